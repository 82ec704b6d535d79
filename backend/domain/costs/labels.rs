//! The labels that an admin has chosen to group and filter costs by.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::costs::query::CostDimension;

/// The keys of the labels that costs can be grouped and filtered by.
#[derive(Serialize, ToSchema)]
pub struct CostLabels {
    /// Node labels, for `label:KEY`.
    pub keys: Vec<String>,
    /// Pod labels, for `pod_label:KEY`.
    pub pod_keys: Vec<String>,
}

impl CostLabels {
    pub fn dimensions(&self) -> Vec<CostDimension> {
        let of_nodes = self.keys.iter().cloned().map(CostDimension::Label);
        let of_pods = self.pod_keys.iter().cloned().map(CostDimension::PodLabel);
        of_nodes.chain(of_pods).collect()
    }
}
