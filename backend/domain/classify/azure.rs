//! AKS.

use super::{CapacityType, Membership, karpenter};
use crate::domain::node::Snapshot;

pub fn auto_provisioning(node: &Snapshot) -> Option<Membership> {
    karpenter::detect(node).filter(|_| node.has_label_prefix("karpenter.azure.com/"))
}

pub fn aks(node: &Snapshot) -> Option<Membership> {
    node.first_label(&["kubernetes.azure.com/cluster", "kubernetes.azure.com/agentpool"])?;
    let priority = node.first_label(&["kubernetes.azure.com/priority", "kubernetes.azure.com/scalesetpriority"]);
    Some(Membership::new(
        node.first_label(&["kubernetes.azure.com/agentpool", "agentpool"]),
        CapacityType::from_label(priority.unwrap_or("regular")),
    ))
}
