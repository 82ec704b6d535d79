//! Elotl Luna. It has no pools of its own; on GKE, AKS and OKE it makes the cloud's.

use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;
use crate::domain::records::classify::{aws, azure, google, others};

pub fn detect(node: &Snapshot) -> Option<Membership> {
    (node.label("node.elotl.co/created-by") == Some("luna")).then(|| {
        let of_cloud = [google::gke, azure::aks, others::oke, aws::managed_group]
            .iter()
            .find_map(|cloud| cloud(node));
        let role = node.label("node.elotl.co/destiny").map(|destiny| {
            if destiny == "bin-packing" {
                NodeRole::BinPacked
            } else {
                NodeRole::BinSelected
            }
        });
        Membership {
            role,
            ..of_cloud.unwrap_or_default()
        }
    })
}
