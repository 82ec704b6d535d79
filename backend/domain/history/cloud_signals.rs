//! Explains a node by the events and taints that its cloud's agents leave in the cluster: those of
//! aws-node-termination-handler, of AKS and of GKE.

use chrono::TimeDelta;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::node_evidence::{NodeEvidence, cite_condition};

/// For this long after a node's start, an event of an AKS upgrade counts as its cause.
const SURGE_REACH: TimeDelta = TimeDelta::minutes(15);

/// The forms in which aws-node-termination-handler passes on one kind of notice.
struct HandlerNotice {
    /// The reason of the event, when the handler reads the instance's metadata.
    reason: &'static str,
    /// How the message begins, when the handler reads a queue. All events then have one reason.
    queue_message: &'static str,
    taint: &'static str,
}

const SPOT_INTERRUPTION: HandlerNotice = HandlerNotice {
    reason: "SpotInterruption",
    queue_message: "Spot Interruption notice",
    taint: "aws-node-termination-handler/spot-itn",
};
const SCHEDULED_MAINTENANCE: HandlerNotice = HandlerNotice {
    reason: "ScheduledEvent",
    queue_message: "AWS Health scheduled change",
    taint: "aws-node-termination-handler/scheduled-maintenance",
};
const GROUP_TERMINATION: HandlerNotice = HandlerNotice {
    reason: "ASGLifecycle",
    queue_message: "ASG Lifecycle Termination",
    taint: "aws-node-termination-handler/asg-lifecycle-termination",
};

impl HandlerNotice {
    /// The events and the taint of this notice that came early enough to be the cause.
    fn evidence(&self, facts: &NodeEvidence) -> Vec<Evidence> {
        let events = facts
            .final_events()
            .filter(|recorded| self.matches(&recorded.event));
        let mut evidence: Vec<_> = events.map(Evidence::from).collect();
        evidence.extend(facts.taint(self.taint));
        evidence.retain(|sign| !facts.is_too_late(sign));
        evidence
    }

    fn matches(&self, event: &Event) -> bool {
        if !event.source.contains("termination-handler") {
            return false;
        }
        if event.reason == "SQSTermination" {
            return event.message.starts_with(self.queue_message);
        }
        event.reason == self.reason && !event.message.starts_with("ASG Lifecycle Launch")
    }
}

/// The handler passed on a spot interruption or a scheduled maintenance.
pub fn aws_notice(facts: &NodeEvidence) -> Option<EndCause> {
    let interruption = SPOT_INTERRUPTION.evidence(facts);
    if !interruption.is_empty() {
        let summary = "AWS reclaimed the spot instance";
        return Some(Cause::observed(
            EndKind::SpotInterrupted,
            summary,
            interruption,
        ));
    }

    let maintenance = SCHEDULED_MAINTENANCE.evidence(facts);
    if !maintenance.is_empty() {
        let summary = "AWS scheduled maintenance for the instance";
        return Some(Cause::observed(EndKind::Maintenance, summary, maintenance));
    }
    None
}

/// The handler said that the node's Auto Scaling group terminates it, but not why.
pub fn aws_group_termination(facts: &NodeEvidence) -> Option<EndCause> {
    let evidence = GROUP_TERMINATION.evidence(facts);
    if evidence.is_empty() {
        return None;
    }
    let summary = "Its Auto Scaling group terminated it, to shrink or to replace it";
    Some(Cause::inferred(EndKind::ScaledDown, summary, evidence))
}

/// AKS announced an eviction, an upgrade, a move or a repair. Freezes and reboots do not remove a
/// node, so they are no cause.
pub fn aks_notice(facts: &NodeEvidence) -> Option<EndCause> {
    if facts.record.class.cloud != Some(Cloud::Azure) {
        return None;
    }

    let evictions = facts.warnings(&["PreemptScheduled"]);
    if !evictions.is_empty() {
        let summary = "Azure evicted the spot machine";
        return Some(Cause::observed(
            EndKind::SpotInterrupted,
            summary,
            evictions,
        ));
    }

    let mut upgrades = facts.final_evidence(&["Upgrade"]);
    upgrades.retain(|upgrade| upgrade.detail.starts_with("Deleting node"));
    if !upgrades.is_empty() {
        let summary = "AKS upgraded its pool";
        return Some(Cause::observed(EndKind::Rollout, summary, upgrades));
    }

    let moves = facts.warnings(&["RedeployScheduled"]);
    if !moves.is_empty() {
        let summary = "Azure moved the machine to another host";
        return Some(Cause::observed(EndKind::Maintenance, summary, moves));
    }

    let repairs = facts.warnings(&["NodeReimageStart", "NodeRedeployStart"]);
    if !repairs.is_empty() {
        let summary = "AKS was repairing it";
        return Some(Cause::inferred(EndKind::Unhealthy, summary, repairs));
    }
    None
}

/// AKS said that it created or reimaged the node in an upgrade.
pub fn aks_surge(facts: &NodeEvidence) -> Option<StartCause> {
    let new_until = facts.record.started_at + SURGE_REACH;
    let openings = ["Successfully reimaged node", "Created a surge node"];

    let mut evidence = Vec::new();
    for recorded in facts.events_with(&["Upgrade", "Surge"]) {
        if recorded.event.at <= new_until && recorded.event.starts_with_any(&openings) {
            evidence.push(Evidence::from(recorded));
        }
    }
    if evidence.is_empty() {
        return None;
    }

    let summary = "AKS brought it up in an upgrade of its pool";
    Some(Cause::observed(StartKind::Rollout, summary, evidence))
}

/// A spot machine on Google Cloud shut down unasked, so it was probably preempted. Google sends no
/// event of its own.
pub fn gke_preemption(facts: &NodeEvidence) -> Option<EndCause> {
    let node = facts.record.node.as_ref()?;
    let class = &facts.record.class;
    let can_be_preempted = matches!(
        class.capacity_type,
        Some(CapacityType::Spot | CapacityType::Preemptible)
    );
    if class.cloud != Some(Cloud::Gcp) || !can_be_preempted {
        return None;
    }

    let mut evidence = Vec::new();
    evidence.extend(facts.taint("cloud.google.com/impending-node-termination"));
    evidence.extend(facts.taint("node.cloudprovider.kubernetes.io/shutdown"));
    // The kubelet uses one reason for a shutdown and for its cancellation.
    if let Some(last) = facts.warnings(&["Shutdown"]).pop()
        && last.detail.ends_with("shutdown event")
    {
        evidence.push(last);
    }
    if let Some(ready) = cite_condition(node, "Ready")
        && ready.detail.contains("node is shutting down")
    {
        evidence.push(ready);
    }
    evidence.retain(|sign| !facts.is_too_late(sign));
    if evidence.is_empty() {
        return None;
    }

    let summary = "The spot machine shut down without being scaled down";
    Some(Cause::inferred(EndKind::SpotInterrupted, summary, evidence))
}
