//! Recognises the ways to run nodes on EKS. Each returns `None` for a node of another kind.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::karpenter;
use crate::domain::records::classify::membership::Membership;

const CAPACITY_TYPE: &str = "eks.amazonaws.com/capacityType";

fn is_compute_type(node: &Snapshot, name: &str) -> bool {
    node.label("eks.amazonaws.com/compute-type") == Some(name)
}

pub fn fargate(node: &Snapshot) -> Option<Membership> {
    if !is_compute_type(node, "fargate") {
        return None;
    }
    Some(Membership::new(None, Some(CapacityType::OnDemand)))
}

/// EKS Auto Mode is a managed Karpenter, so its nodes have Karpenter's labels too.
pub fn auto_mode(node: &Snapshot) -> Option<Membership> {
    let has_marker = is_compute_type(node, "auto") || node.has_label("eks.amazonaws.com/nodeclass");
    if !has_marker {
        return None;
    }
    Some(karpenter::detect(node).unwrap_or_default())
}

pub fn hybrid(node: &Snapshot) -> Option<Membership> {
    is_compute_type(node, "hybrid").then(Membership::default)
}

pub fn managed_group(node: &Snapshot) -> Option<Membership> {
    let group = node.label("eks.amazonaws.com/nodegroup")?;
    let capacity_type = node.label(CAPACITY_TYPE).and_then(CapacityType::from_label);
    Some(Membership::new(Some(group), capacity_type))
}

pub fn eksctl(node: &Snapshot) -> Option<Membership> {
    let group = node.label("alpha.eksctl.io/nodegroup-name")?;
    Some(Membership::new(Some(group), None))
}

/// Whether the node runs in an EC2 Capacity Block, which is paid for up front.
pub fn is_capacity_block(node: &Snapshot) -> bool {
    let reservation_type = node.first_label(&[
        "karpenter.k8s.aws/capacity-reservation-type",
        "eks.amazonaws.com/capacity-reservation-type",
    ]);
    node.label(CAPACITY_TYPE) == Some("CAPACITY_BLOCK")
        || reservation_type == Some("capacity-block")
}
