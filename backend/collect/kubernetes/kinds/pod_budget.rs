//! Reads a PodDisruptionBudget.

use serde::Deserialize;
use serde_json::Value;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::selectors::LabelSelector;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObject};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodBudget {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    selector: Option<LabelSelector>,
    min_available: Value,
    max_unavailable: Value,
    unhealthy_pod_eviction_policy: Word,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    disruptions_allowed: Option<i32>,
}

impl WatchedObject for PodBudget {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let spec = self.spec;
        let budget = cluster_objects::PodBudget {
            namespace: self.metadata.namespace,
            name: self.metadata.name,
            selector: spec.selector.map(LabelSelector::read),
            disruptions_allowed: self.status.disruptions_allowed,
            min_available: number_or_percentage(spec.min_available),
            max_unavailable: number_or_percentage(spec.max_unavailable),
            lets_unready_pods_go: spec.unhealthy_pod_eviction_policy.is("AlwaysAllow"),
        };
        Some(ClusterObject::PodBudget(budget).into())
    }
}

fn number_or_percentage(value: Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        Value::String(percentage) => Some(percentage),
        _ => None,
    }
}
