//! Recognises the ways to run nodes on GKE. Each returns `None` for a node of another kind.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

pub fn autopilot(node: &Snapshot) -> Option<Membership> {
    // A Standard cluster has Autopilot's nodes too, for pods that select one of these classes.
    let compute_class = node.label("cloud.google.com/compute-class");
    let has_autopilot_class = matches!(compute_class, Some("autopilot" | "autopilot-spot"));

    let is_autopilot = node.name.starts_with("gk3-") || has_autopilot_class;
    if is_autopilot { gke(node) } else { None }
}

pub fn gke(node: &Snapshot) -> Option<Membership> {
    let pool = node.label("cloud.google.com/gke-nodepool");
    if pool.is_none() && !node.kubelet_has("-gke.") {
        return None;
    }
    Some(Membership::new(pool, capacity_type(node)).on_demand_by_default())
}

/// The capacity type of a spot or preemptible node. GKE's labels are not read for any other.
pub fn capacity_type(node: &Snapshot) -> Option<CapacityType> {
    let provisioning = node.label("cloud.google.com/gke-provisioning");
    let is_spot = node.label("cloud.google.com/gke-spot") == Some("true");
    let is_preemptible = node.label("cloud.google.com/gke-preemptible") == Some("true");

    if is_spot || provisioning == Some("spot") {
        Some(CapacityType::Spot)
    } else if is_preemptible || provisioning == Some("preemptible") {
        Some(CapacityType::Preemptible)
    } else {
        None
    }
}
