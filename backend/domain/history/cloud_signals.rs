//! What aws-node-termination-handler, AKS and GKE say about a node.

use chrono::TimeDelta;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::node_evidence::{NodeEvidence, condition};

/// The handler's signs of one kind of notice. In queue mode every event has one reason, so the message decides.
fn handler_signs(
    case: &NodeEvidence,
    reason: &str,
    queue_message: &str,
    taint: &str,
) -> Vec<Evidence> {
    let events = case.last_events().filter(|recorded| {
        let event = &recorded.event;
        let is_launch = event.message.starts_with("ASG Lifecycle Launch");
        event.source.contains("termination-handler")
            && (event.reason == reason && !is_launch
                || event.reason == "SQSTermination" && event.message.starts_with(queue_message))
    });
    let signs = events
        .map(Evidence::from)
        .chain(case.taint(&format!("aws-node-termination-handler/{taint}")));
    signs.filter(|sign| !case.is_too_late(sign)).collect()
}

fn first_of<const N: usize>(options: [(Vec<Evidence>, EndKind, &str); N]) -> Option<EndCause> {
    options
        .into_iter()
        .find(|(evidence, ..)| !evidence.is_empty())
        .map(|(evidence, kind, summary)| Cause::observed(kind, summary, evidence))
}

pub fn aws_notice(case: &NodeEvidence) -> Option<EndCause> {
    first_of([
        (
            handler_signs(
                case,
                "SpotInterruption",
                "Spot Interruption notice",
                "spot-itn",
            ),
            EndKind::SpotInterrupted,
            "AWS reclaimed the spot instance",
        ),
        (
            handler_signs(
                case,
                "ScheduledEvent",
                "AWS Health scheduled change",
                "scheduled-maintenance",
            ),
            EndKind::Maintenance,
            "AWS scheduled maintenance for the instance",
        ),
    ])
}

pub fn aws_group_termination(case: &NodeEvidence) -> Option<EndCause> {
    let evidence = handler_signs(
        case,
        "ASGLifecycle",
        "ASG Lifecycle Termination",
        "asg-lifecycle-termination",
    );
    let summary = "Its Auto Scaling group terminated it, to shrink or to replace it";
    (!evidence.is_empty()).then(|| Cause::inferred(EndKind::ScaledDown, summary, evidence))
}

/// Freezes and reboots do not remove a node, so they are no cause.
pub fn aks_notice(case: &NodeEvidence) -> Option<EndCause> {
    case.record
        .class
        .cloud
        .filter(|cloud| *cloud == Cloud::Azure)?;
    let deletions = case
        .last(&["Upgrade"])
        .into_iter()
        .filter(|upgrade| upgrade.detail.starts_with("Deleting node"));
    let observed = first_of([
        (
            case.warnings(&["PreemptScheduled"]),
            EndKind::SpotInterrupted,
            "Azure evicted the spot machine",
        ),
        (
            deletions.collect(),
            EndKind::Rollout,
            "AKS upgraded its pool",
        ),
        (
            case.warnings(&["RedeployScheduled"]),
            EndKind::Maintenance,
            "Azure moved the machine to another host",
        ),
    ]);
    let repairs = case.warnings(&["NodeReimageStart", "NodeRedeployStart"]);
    observed.or_else(|| {
        (!repairs.is_empty())
            .then(|| Cause::inferred(EndKind::Unhealthy, "AKS was repairing it", repairs))
    })
}

pub fn aks_surge(case: &NodeEvidence) -> Option<StartCause> {
    let soon = case.record.started_at + TimeDelta::minutes(15);
    let mut events = case.all(&["Upgrade", "Surge"]);
    events.retain(|recorded| {
        recorded.event.at <= soon
            && ["Successfully reimaged node", "Created a surge node"]
                .iter()
                .any(|words| recorded.event.message.starts_with(words))
    });
    (!events.is_empty()).then(|| {
        Cause::observed(
            StartKind::Rollout,
            "AKS brought it up in an upgrade of its pool",
            events.into_iter().map(Evidence::from),
        )
    })
}

/// Google sends no event. A spot machine that shuts down unasked was probably preempted.
pub fn gke_preemption(case: &NodeEvidence) -> Option<EndCause> {
    let (class, node) = (&case.record.class, case.record.node.as_ref()?);
    if class.cloud != Some(Cloud::Gcp)
        || !matches!(
            class.capacity_type,
            Some(CapacityType::Spot | CapacityType::Preemptible)
        )
    {
        return None;
    }
    // One reason serves a shutdown and its cancellation.
    let shutdown = case
        .warnings(&["Shutdown"])
        .pop()
        .filter(|last| last.detail.ends_with("shutdown event"));
    let taints = [
        "cloud.google.com/impending-node-termination",
        "node.cloudprovider.kubernetes.io/shutdown",
    ]
    .map(|key| case.taint(key));
    let not_ready =
        condition(node, "Ready").filter(|ready| ready.detail.contains("node is shutting down"));
    let evidence: Vec<_> = taints
        .into_iter()
        .chain([shutdown, not_ready])
        .flatten()
        .filter(|sign| !case.is_too_late(sign))
        .collect();
    (!evidence.is_empty()).then(|| {
        Cause::inferred(
            EndKind::SpotInterrupted,
            "The spot machine shut down without being scaled down",
            evidence,
        )
    })
}
