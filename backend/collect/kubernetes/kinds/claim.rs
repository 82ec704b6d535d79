//! Reads a claim: Karpenter's request for one node. That is a NodeClaim, or in older releases a
//! Machine.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::collect::kubernetes::kinds::condition::RawCondition;
use crate::collect::kubernetes::kinds::lenient::{Text, lenient};
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::quantities::Quantities;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::snapshot::{self, Condition, Snapshot, Taint};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    metadata: Meta,
    #[serde(deserialize_with = "lenient")]
    spec: Spec,
    #[serde(deserialize_with = "lenient")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    expire_after: Text,
    termination_grace_period: Text,
    #[serde(deserialize_with = "lenient")]
    node_class_ref: ClassRef,
    #[serde(deserialize_with = "lenient")]
    machine_template_ref: ClassRef,
    #[serde(deserialize_with = "lenient")]
    requirements: Vec<Requirement>,
    #[serde(deserialize_with = "lenient")]
    resources: Requests,
    #[serde(deserialize_with = "lenient")]
    taints: Vec<Taint>,
    #[serde(deserialize_with = "lenient")]
    startup_taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requests {
    requests: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClassRef {
    kind: Text,
    name: Text,
}

impl ClassRef {
    fn into_reference(self, default_kind: &str) -> Option<Reference> {
        let name = self.name.short()?;
        let kind = self.kind.short().unwrap_or_else(|| default_kind.to_owned());
        Some(Reference { kind, name })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement {
    key: Text,
    operator: Text,
    values: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(rename = "providerID")]
    provider_id: Text,
    #[serde(rename = "imageID")]
    image_id: Text,
    node_name: Text,
    capacity: Quantities,
    allocatable: Quantities,
    #[serde(deserialize_with = "lenient")]
    conditions: Vec<RawCondition>,
}

impl WatchedObject for Claim {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self {
            metadata,
            spec,
            status,
        } = self;
        let node_class = spec.node_class_ref.into_reference("EC2NodeClass");
        let machine_template = spec.machine_template_ref.into_reference("AWSNodeTemplate");
        let claim = snapshot::Claim {
            node_name: status.node_name.short(),
            image_id: status.image_id.short(),
            expire_after: spec.expire_after.short(),
            termination_grace_period: spec.termination_grace_period.short(),
            class: node_class.or(machine_template),
            required: required_labels(spec.requirements),
            requested_pods: spec.resources.requests.pods(),
            taints: spec.taints,
            startup_taints: spec.startup_taints,
        };
        let snapshot = Snapshot {
            provider_id: status.provider_id.short(),
            conditions: conditions_by_name(status.conditions),
            capacity: status.capacity.resources(),
            allocatable: status.allocatable.allocatable(),
            capacity_list: status.capacity.list(),
            allocatable_list: status.allocatable.list(),
            claim: Some(claim),
            ..metadata.into_snapshot()
        };
        Some(Content::Node(Box::new(snapshot)))
    }
}

/// The labels for which the requirements allow exactly one value.
fn required_labels(requirements: Vec<Requirement>) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    for mut requirement in requirements {
        if requirement.operator.get() == Some("In")
            && requirement.values.len() == 1
            && let Some(key) = requirement.key.short()
            && let Some(value) = requirement.values.remove(0).short()
        {
            labels.insert(key, value);
        }
    }
    labels
}

/// A Machine has `MachineLaunched` where a NodeClaim has `Launched`. Both get the shorter name.
fn conditions_by_name(conditions: Vec<RawCondition>) -> BTreeMap<String, Condition> {
    let mut by_name = BTreeMap::new();
    for (name, condition) in conditions.into_iter().filter_map(RawCondition::into_entry) {
        by_name.insert(name.trim_start_matches("Machine").to_owned(), condition);
    }
    by_name
}
