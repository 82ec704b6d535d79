//! Recognises the ways to run nodes on AKS. Each returns `None` for a node of another kind.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::karpenter;
use crate::domain::records::classify::membership::Membership;

const AGENT_POOL: &str = "kubernetes.azure.com/agentpool";

/// Node auto-provisioning is a managed Karpenter, so its nodes have Karpenter's labels too.
pub fn auto_provisioning(node: &Snapshot) -> Option<Membership> {
    let membership = karpenter::detect(node)?;
    let is_on_azure = node.has_label_prefix("karpenter.azure.com/");
    is_on_azure.then_some(membership)
}

pub fn aks(node: &Snapshot) -> Option<Membership> {
    let markers = ["kubernetes.azure.com/cluster", AGENT_POOL];
    let is_aks = node.first_label(&markers).is_some();
    if !is_aks {
        return None;
    }

    let pool = node.first_label(&[AGENT_POOL, "agentpool"]);
    let priority = node.first_label(&[
        "kubernetes.azure.com/priority",
        "kubernetes.azure.com/scalesetpriority",
    ]);
    match priority {
        Some(priority) => Some(Membership::new(pool, CapacityType::from_label(priority))),
        None => Some(Membership::new(pool, None).on_demand_by_default()),
    }
}
