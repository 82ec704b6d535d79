//! Nodes.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::{Meta, Quantities, RawCondition, Text, lenient};
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::kubernetes::snapshot::{Snapshot, System, Taint};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "providerID")]
    provider_id: Text,
    #[serde(deserialize_with = "lenient")]
    taints: Vec<Taint>,
    #[serde(deserialize_with = "lenient")]
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    capacity: Quantities,
    allocatable: Quantities,
    conditions: Option<Vec<RawCondition>>,
    node_info: NodeInfo,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeInfo {
    architecture: Text,
    operating_system: Text,
    os_image: Text,
    kubelet_version: Text,
}

impl WatchedObject for Node {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self {
            metadata,
            spec,
            status,
        } = self;
        let info = status.node_info;
        Some(Content::Node(Box::new(Snapshot {
            provider_id: spec.provider_id.short(),
            taints: spec.taints,
            unschedulable: spec.unschedulable,
            conditions: status
                .conditions
                .into_iter()
                .flatten()
                .filter_map(RawCondition::into_entry)
                .collect(),
            capacity: status.capacity.resources(),
            allocatable: status.allocatable.resources(),
            storage_bytes: status.capacity.storage_bytes(),
            system: System {
                os: info.operating_system.short(),
                arch: info.architecture.short(),
                os_image: info.os_image.short(),
                kubelet_version: info.kubelet_version.short(),
            },
            ..metadata.into_snapshot()
        })))
    }
}
