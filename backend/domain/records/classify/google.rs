//! GKE.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

pub fn autopilot(node: &Snapshot) -> Option<Membership> {
    // A Standard cluster has Autopilot's nodes too, for pods that select one of its compute classes.
    let class = node.label("cloud.google.com/compute-class");
    let is_autopilot =
        node.name.starts_with("gk3-") || matches!(class, Some("autopilot" | "autopilot-spot"));
    if is_autopilot { gke(node) } else { None }
}

pub fn gke(node: &Snapshot) -> Option<Membership> {
    let pool = node.label("cloud.google.com/gke-nodepool");
    let is_gke = pool.is_some() || node.kubelet_has("-gke.");
    is_gke.then(|| Membership::new(pool, capacity_type(node)).or_on_demand())
}

pub fn capacity_type(node: &Snapshot) -> Option<CapacityType> {
    let is_labelled = |model: &CapacityType| {
        node.label(&format!("cloud.google.com/gke-{model}")) == Some("true")
            || node.label("cloud.google.com/gke-provisioning") == Some(model.as_str())
    };
    [CapacityType::Spot, CapacityType::Preemptible]
        .into_iter()
        .find(is_labelled)
}
