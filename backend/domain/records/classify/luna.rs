//! Recognises the nodes of Elotl Luna. Luna has no pools of its own, but creates the cloud's.

use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;
use crate::domain::records::classify::{aws, azure, google, others};

pub fn detect(node: &Snapshot) -> Option<Membership> {
    if node.label("node.elotl.co/created-by") != Some("luna") {
        return None;
    }

    let mut membership = google::gke(node)
        .or_else(|| azure::aks(node))
        .or_else(|| others::oke(node))
        .or_else(|| aws::managed_group(node))
        .unwrap_or_default();
    membership.role = match node.label("node.elotl.co/destiny") {
        Some("bin-packing") => Some(NodeRole::BinPacked),
        Some(_) => Some(NodeRole::BinSelected),
        None => None,
    };
    Some(membership)
}
