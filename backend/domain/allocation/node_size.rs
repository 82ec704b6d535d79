//! How large a node is, and how much of it pods can ask for.
//!
//! Costs are split among pods by these amounts. GPUs are counted in slices, the sevenths of a card
//! that MIG partitions are made of, so that whole cards and partitions can be compared.

use crate::domain::allocation::shares::{Capacity, Quantities};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::gpu_devices;
use crate::domain::kubernetes::snapshot::Resources;

/// What a node has told of its size.
#[derive(Clone, Copy, Debug)]
pub struct NodeSize {
    /// The `capacity` of its Node or claim. Each GPU slot counts there, so a shared card counts
    /// several times.
    pub resources: Resources,
    /// Its physical GPU cards.
    pub gpu_cards: Option<i32>,
    pub provisioner: Option<Provisioner>,
    /// Whether the node has registered with the cluster.
    pub has_joined: bool,
}

impl Capacity {
    /// The capacity of a node, from its record or its [`NodeSize`]. It is `None` for a node that
    /// joined and never told its size, whose cost cannot be split among its pods.
    pub fn of(node: impl Into<NodeSize>) -> Option<Self> {
        let size: NodeSize = node.into();
        if size.has_joined && size.resources.cpu_millis.is_none() {
            return None;
        }

        let physical = quantities(&size.resources, size.gpu_cards.map(i64::from));
        // A Fargate node is made for one pod, which pays for all of it whatever it requests.
        if size.provisioner == Some(Provisioner::Fargate) {
            return Some(Self {
                physical,
                offered: Quantities::default(),
            });
        }

        // Every card is on offer, even before the device plugin has announced a slot for it.
        let on_offer = Resources {
            gpus: size.resources.gpus.max(size.gpu_cards).max(Some(0)),
            ..size.resources
        };
        Some(Self {
            physical,
            offered: schedulable(&on_offer),
        })
    }
}

/// What a pod requests or a node offers, with its GPUs in slices.
pub fn schedulable(resources: &Resources) -> Quantities {
    quantities(resources, gpu_devices::slices(resources))
}

fn quantities(resources: &Resources, gpus: Option<i64>) -> Quantities {
    Quantities {
        cpu: resources.cpu_millis.unwrap_or(0),
        memory: resources.memory_bytes.unwrap_or(0),
        gpus: gpus.unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A node that has joined, with 4 cores, no memory, and this many GPU cards and slots.
    fn node(gpu_cards: i32, gpu_slots: i32) -> NodeSize {
        NodeSize {
            resources: Resources {
                cpu_millis: Some(4_000),
                gpus: Some(gpu_slots),
                ..Resources::default()
            },
            gpu_cards: Some(gpu_cards),
            provisioner: None,
            has_joined: true,
        }
    }

    #[test]
    fn a_node_offers_its_gpu_slots_or_else_its_cards() {
        let shared = node(1, 4);
        let capacity = Capacity::of(shared).unwrap();
        assert_eq!(capacity.physical, quantities(&shared.resources, Some(1)));
        assert_eq!(capacity.offered, quantities(&shared.resources, Some(4 * 7)));

        let unannounced = node(2, 0);
        let offered = Capacity::of(unannounced).unwrap().offered;
        assert_eq!(offered, quantities(&unannounced.resources, Some(2 * 7)));
    }

    #[test]
    fn a_fargate_node_offers_nothing_so_that_its_pod_pays_for_all_of_it() {
        let fargate = NodeSize {
            provisioner: Some(Provisioner::Fargate),
            ..node(0, 0)
        };
        let offered = Capacity::of(fargate).unwrap().offered;
        assert_eq!(offered, Quantities::default());
    }

    #[test]
    fn only_a_node_that_joined_without_a_size_has_no_capacity() {
        let mut sizeless = NodeSize {
            resources: Resources::default(),
            ..node(0, 0)
        };
        assert!(Capacity::of(sizeless).is_none());

        sizeless.has_joined = false;
        assert!(Capacity::of(sizeless).is_some());
    }
}
