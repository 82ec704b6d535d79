//! AKS.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::karpenter;
use crate::domain::records::classify::membership::Membership;

pub fn auto_provisioning(node: &Snapshot) -> Option<Membership> {
    karpenter::detect(node).filter(|_| node.has_label_prefix("karpenter.azure.com/"))
}

pub fn aks(node: &Snapshot) -> Option<Membership> {
    node.first_label(&[
        "kubernetes.azure.com/cluster",
        "kubernetes.azure.com/agentpool",
    ])?;
    let priority = node.first_label(&[
        "kubernetes.azure.com/priority",
        "kubernetes.azure.com/scalesetpriority",
    ]);
    let pool = node.first_label(&["kubernetes.azure.com/agentpool", "agentpool"]);
    Some(match priority {
        Some(priority) => Membership::new(pool, CapacityType::from_label(priority)),
        None => Membership::new(pool, None).or_on_demand(),
    })
}
