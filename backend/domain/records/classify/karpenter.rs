//! Recognises the nodes of Karpenter, in every generation of its API.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

pub fn detect(node: &Snapshot) -> Option<Membership> {
    let pool = node.first_label(&["karpenter.sh/nodepool", "karpenter.sh/provisioner-name"])?;
    let capacity_label = node.label("karpenter.sh/capacity-type");
    let capacity_type = capacity_label.and_then(CapacityType::from_label);
    Some(Membership::new(Some(pool), capacity_type))
}

/// The provisioner of a pool whose node class is of this kind.
pub fn provisioner_of_class(kind: Option<&str>) -> Provisioner {
    match kind {
        Some("NodeClass") => Provisioner::EksAuto,
        Some("AKSNodeClass") => Provisioner::AksNap,
        _ => Provisioner::Karpenter,
    }
}
