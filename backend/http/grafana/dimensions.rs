//! The dimensions of a target: the facts, such as `pool`, that it can be grouped or filtered by.

use crate::domain::costs::query::{LABEL_PREFIX, POD_LABEL_PREFIX};
use crate::domain::series::metric::Metric;

pub struct Dimensions {
    pub names: Vec<&'static str>,
    /// Whether each `label:KEY` is a dimension as well.
    pub has_labels: bool,
    /// The same for each `pod_label:KEY`.
    pub has_pod_labels: bool,
}

impl Dimensions {
    pub fn of_metric(metric: Metric) -> Self {
        Self {
            names: metric.dimensions(),
            has_labels: metric.is_of_ledger(),
            has_pod_labels: metric.is_split_among_pods(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(&name)
            || (self.has_labels && name.starts_with(LABEL_PREFIX))
            || (self.has_pod_labels && name.starts_with(POD_LABEL_PREFIX))
    }

    /// The names as a message lists them.
    pub fn listed(&self) -> String {
        self.names.join(", ")
    }
}
