//! Karpenter's NodeClaims, and the Machines that came before them.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::{Meta, Quantities, RawCondition, Text, lenient};
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::snapshot::{self, Snapshot};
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
    fn or_kind(self, kind: &str) -> Option<Reference> {
        Some(Reference {
            kind: self.kind.short().unwrap_or_else(|| kind.to_owned()),
            name: self.name.short()?,
        })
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
        let required = spec.requirements.into_iter().filter_map(|requirement| {
            let [value]: [Text; 1] = requirement
                .values
                .try_into()
                .ok()
                .filter(|_| requirement.operator.0.as_deref() == Some("In"))?;
            Some((requirement.key.short()?, value.short()?))
        });
        // A Machine's conditions are `MachineLaunched` and so on.
        let conditions = status
            .conditions
            .into_iter()
            .filter_map(RawCondition::into_entry);
        let conditions = conditions
            .map(|(name, condition)| (name.trim_start_matches("Machine").to_owned(), condition));
        Some(Content::Node(Box::new(Snapshot {
            provider_id: status.provider_id.short(),
            conditions: conditions.collect(),
            capacity: status.capacity.resources(),
            allocatable: status.allocatable.resources(),
            claim: Some(snapshot::Claim {
                node_name: status.node_name.short(),
                image_id: status.image_id.short(),
                expire_after: spec.expire_after.short(),
                termination_grace_period: spec.termination_grace_period.short(),
                class: spec
                    .node_class_ref
                    .or_kind("EC2NodeClass")
                    .or(spec.machine_template_ref.or_kind("AWSNodeTemplate")),
                required: required.collect(),
                requested_pods: spec.resources.requests.pods(),
            }),
            ..metadata.into_snapshot()
        })))
    }
}
