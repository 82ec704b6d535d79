//! The ways to run nodes on EKS.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::karpenter;
use crate::domain::records::classify::membership::Membership;

const CAPACITY_TYPE: &str = "eks.amazonaws.com/capacityType";

fn is_compute_type(node: &Snapshot, name: &str) -> bool {
    node.label("eks.amazonaws.com/compute-type") == Some(name)
}

pub fn fargate(node: &Snapshot) -> Option<Membership> {
    is_compute_type(node, "fargate").then(|| Membership::new(None, Some(CapacityType::OnDemand)))
}

pub fn auto_mode(node: &Snapshot) -> Option<Membership> {
    (is_compute_type(node, "auto") || node.has_label("eks.amazonaws.com/nodeclass"))
        .then(|| karpenter::detect(node).unwrap_or_default())
}

pub fn hybrid(node: &Snapshot) -> Option<Membership> {
    is_compute_type(node, "hybrid").then(Membership::default)
}

pub fn managed_group(node: &Snapshot) -> Option<Membership> {
    let group = node.label("eks.amazonaws.com/nodegroup")?;
    Some(Membership::new(
        Some(group),
        node.label(CAPACITY_TYPE).and_then(CapacityType::from_label),
    ))
}

pub fn eksctl(node: &Snapshot) -> Option<Membership> {
    Some(Membership::new(
        Some(node.label("alpha.eksctl.io/nodegroup-name")?),
        None,
    ))
}

pub fn is_capacity_block(node: &Snapshot) -> bool {
    let reservation = [
        "karpenter.k8s.aws/capacity-reservation-type",
        "eks.amazonaws.com/capacity-reservation-type",
    ];
    node.label(CAPACITY_TYPE) == Some("CAPACITY_BLOCK")
        || node.first_label(&reservation) == Some("capacity-block")
}
