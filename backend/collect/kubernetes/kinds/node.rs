//! Reads a Node.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::condition::RawCondition;
use crate::collect::kubernetes::kinds::lenient::{Text, lenient};
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::quantities::Quantities;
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
        let conditions = status.conditions.unwrap_or_default();
        let system = System {
            os: status.node_info.operating_system.short(),
            arch: status.node_info.architecture.short(),
            os_image: status.node_info.os_image.short(),
            kubelet_version: status.node_info.kubelet_version.short(),
        };
        let snapshot = Snapshot {
            provider_id: spec.provider_id.short(),
            taints: spec.taints,
            unschedulable: spec.unschedulable,
            conditions: conditions
                .into_iter()
                .filter_map(RawCondition::into_entry)
                .collect(),
            capacity: status.capacity.resources(),
            allocatable: status.allocatable.allocatable(),
            capacity_list: status.capacity.list(),
            allocatable_list: status.allocatable.list(),
            storage_bytes: status.capacity.storage_bytes(),
            registered_cards: registered_cards(&metadata),
            system,
            ..metadata.into_snapshot()
        };
        Some(Content::Node(Box::new(snapshot)))
    }
}

/// Counts the cards in HAMi's or Volcano's annotation. In all formats, a card's id starts with
/// `GPU-`.
fn registered_cards(metadata: &Meta) -> Option<i32> {
    let of_hami = metadata.annotation("hami.io/node-nvidia-register");
    let cards = of_hami.or(metadata.annotation("volcano.sh/node-vgpu-register"))?;
    let words = cards.split(['"', ':', ',']);
    match words.filter(|word| word.starts_with("GPU-")).count() {
        0 => None,
        count => count.try_into().ok(),
    }
}
