//! What a cloud account's own records say about a node: why its instance stopped, and what its group did.

use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::history::node_evidence::{NodeEvidence, condition};
use crate::domain::kubernetes::snapshot::Machine;

/// Words in an Auto Scaling activity's cause. The first that it has wins.
const ENDS: &[(&str, EndKind, &str)] = &[
    (
        "spot instance interruption",
        EndKind::SpotInterrupted,
        "AWS reclaimed the spot instance",
    ),
    (
        "instance refresh",
        EndKind::Rollout,
        "Its Auto Scaling group replaced it in an instance refresh",
    ),
    (
        "maximum instance lifetime",
        EndKind::Expired,
        "It reached its group's maximum instance lifetime",
    ),
    ("terminated or stopped", EndKind::Unknown, ""),
    (
        "health check",
        EndKind::Unhealthy,
        "It failed a health check of its Auto Scaling group",
    ),
    (
        "shrinking the capacity",
        EndKind::ScaledDown,
        "Its Auto Scaling group was shrunk",
    ),
];
const STARTS: &[(&str, StartKind, &str)] = &[
    (
        "instance refresh",
        StartKind::Rollout,
        "Its Auto Scaling group launched it in an instance refresh",
    ),
    (
        "needing to be replaced",
        StartKind::Replacement,
        "Its Auto Scaling group launched it for an unhealthy instance",
    ),
    (
        "increasing the capacity",
        StartKind::ScaleUp,
        "Its Auto Scaling group was below its desired size",
    ),
];

fn said<Kind: Copy>(
    case: &NodeEvidence,
    reason: &str,
    table: &[(&str, Kind, &str)],
) -> Option<Cause<Kind>> {
    let activity = case.all(&[reason]).pop()?;
    let (_, kind, summary) = table
        .iter()
        .find(|(words, ..)| activity.event.message.to_lowercase().contains(words))?;
    (!summary.is_empty()).then(|| Cause::observed(*kind, *summary, [Evidence::from(activity)]))
}

pub fn group_launch(case: &NodeEvidence) -> Option<StartCause> {
    said(case, GroupActivity::LAUNCHED, STARTS)
}

pub fn group_termination(case: &NodeEvidence) -> Option<EndCause> {
    said(case, GroupActivity::TERMINATED, ENDS)
}

pub fn spot_termination(case: &NodeEvidence) -> Option<EndCause> {
    let stopped = condition(case.record.instance.as_ref()?, Machine::STOPPED)
        .filter(|stopped| stopped.detail.contains("Server.SpotInstance"))?;
    Some(Cause::observed(
        EndKind::SpotInterrupted,
        "AWS reclaimed the spot instance",
        [stopped],
    ))
}

pub fn never_joined(case: &NodeEvidence) -> Option<EndCause> {
    let instance = case
        .record
        .instance
        .as_ref()
        .filter(|_| case.record.objects().next().is_none())?;
    Some(Cause::inferred(
        EndKind::NeverRegistered,
        "The instance ran, and was never seen to join the cluster",
        [condition(instance, Machine::STOPPED)?],
    ))
}
