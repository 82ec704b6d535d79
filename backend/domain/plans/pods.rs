//! Turns what is kept of pods into the planner's groups.

use std::sync::Arc;

use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::{self, Pod};
use crate::domain::plans::scenario::{PodGroup, PodRole};

/// The group that has only this pod. A pod that has finished gives an empty group.
pub fn group_of(pod: &Pod, now: Time) -> PodGroup {
    let annotation = pod.do_not_disrupt.as_deref();
    PodGroup {
        namespace: pod.namespace.clone(),
        workload: pod.workload(),
        role: role_of(pod.owner_kind.as_deref()),
        labels: Arc::new(pod.labels.clone()),
        constraints: Arc::new(pod.spec.constraints.clone()),
        containers: Arc::new(pod.spec.lasting_containers()),
        volume_claims: pod.volume_claims.clone(),
        node: pod.node_name.clone(),
        count: u32::from(pod.finished_at.is_none()),
        is_protected: annotation.is_some_and(|text| pod::is_protected(text, pod.scheduled_at, now)),
        is_terminating: pod.is_terminating,
        is_unready: pod.is_unready,
    }
}

/// The role of a pod whose owner is of this kind.
pub fn role_of(owner_kind: Option<&str>) -> PodRole {
    match owner_kind {
        Some("DaemonSet") => PodRole::Daemon,
        Some("Node") => PodRole::Static,
        _ => PodRole::Workload,
    }
}
