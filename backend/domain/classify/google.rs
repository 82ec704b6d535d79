//! GKE.

use super::{CapacityType, Membership};
use crate::domain::node::Snapshot;

pub fn autopilot(node: &Snapshot) -> Option<Membership> {
    gke(node).filter(|_| node.name.starts_with("gk3-"))
}

pub fn gke(node: &Snapshot) -> Option<Membership> {
    let pool = node.label("cloud.google.com/gke-nodepool");
    let is = |model: &str| {
        node.label(&format!("cloud.google.com/gke-{model}")) == Some("true")
            || node.label("cloud.google.com/gke-provisioning") == Some(model)
    };
    let capacity_type = || {
        let interruptible = [CapacityType::Spot, CapacityType::Preemptible];
        interruptible.into_iter().find(|model| is(model.as_str())).unwrap_or(CapacityType::OnDemand)
    };
    (pool.is_some() || node.kubelet_has("-gke.")).then(|| Membership::new(pool, Some(capacity_type())))
}
