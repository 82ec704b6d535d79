//! Explains the nodes that Karpenter removed of its own accord, and those that replaced them.
//!
//! Karpenter calls such a removal a *disruption*, and once called it deprovisioning.

use chrono::TimeDelta;

use crate::domain::base::certainty::Certainty;
use crate::domain::base::time::parse_go_duration;
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::event::{Event, Recorded};
use crate::domain::history::karpenter::interruption::INTERRUPTED;
use crate::domain::history::node_evidence::{NodeEvidence, cite_condition};

/// The reasons of the event on a node that is launched as a replacement.
const LAUNCHING: &[&str] = &[
    "DisruptionLaunching",
    "DeprovisioningLaunching",
    "DeprovisioningLaunchingNode",
];
/// The reasons of the event on a node that is disrupted.
const TERMINATING: &[&str] = &[
    "DisruptionTerminating",
    "DeprovisioningTerminating",
    "DeprovisioningTerminatingNode",
];

/// The condition of a claim that Karpenter has chosen for a disruption.
const DISRUPTION_REASON: &str = "DisruptionReason";
/// The annotation with which releases without claims mark a drifted Node.
const VOLUNTARY_DISRUPTION: &str = "karpenter.sh/voluntary-disruption";

/// How much earlier than its due time, by another clock, an expiry can seem to happen.
const EXPIRY_EARLY: TimeDelta = TimeDelta::seconds(2);
/// How much later than its due time a removal is still taken for an expiry.
const EXPIRY_LATE: TimeDelta = TimeDelta::minutes(5);

/// Why the node that this one was launched to replace had to go.
pub fn launched_for(facts: &NodeEvidence) -> Option<EndKind> {
    let launches = facts.events_with(LAUNCHING);
    launches.into_iter().find_map(kind_in_event)
}

/// Why this node had to go, if Karpenter may have launched another to replace it.
pub fn removed_for(facts: &NodeEvidence, end: &EndCause) -> Option<EndKind> {
    let is_replaceable = matches!(
        end.kind,
        EndKind::Drifted | EndKind::Underutilized | EndKind::Expired
    );
    if !is_replaceable || end.certainty != Certainty::Observed {
        return None;
    }

    for recorded in facts.events_with(TERMINATING) {
        let command = command_in(&recorded.event);
        if command.is_some_and(|command| command.ends_with("/Delete")) {
            return None;
        }
    }
    Some(end.kind)
}

/// Karpenter said that it launched the node to replace others.
pub fn replacement(facts: &NodeEvidence) -> Option<StartCause> {
    let mut evidence = Vec::new();
    for recorded in facts.events_with(LAUNCHING) {
        let event = &recorded.event;
        if command_in(event).is_some() || event.message.starts_with("Launching node for") {
            evidence.push(Evidence::from(recorded));
        }
    }
    if evidence.is_empty() {
        return None;
    }

    let summary = match launched_for(facts) {
        Some(kind) => format!("Karpenter launched it to replace capacity that was {kind}"),
        None => "Karpenter launched it to replace other capacity".to_owned(),
    };
    Some(Cause::observed(StartKind::Replacement, summary, evidence))
}

/// Karpenter said that it disrupts the node, in a condition of the claim or in an event.
pub fn removal(facts: &NodeEvidence) -> Option<EndCause> {
    // Karpenter says this only of a claim that it was not deleting yet, whatever it had meant to
    // do.
    if !facts.final_evidence(INTERRUPTED).is_empty() {
        return None;
    }

    let events = standing_terminations(facts);
    let mut evidence = Vec::from_iter(cite_claim_condition(facts, DISRUPTION_REASON));
    evidence.extend(events.iter().copied().map(Evidence::from));
    if evidence.is_empty() {
        return None;
    }

    let by_condition = claim_condition_reason(facts, DISRUPTION_REASON).and_then(kind_of_command);
    let by_last_event = events.into_iter().rev().find_map(kind_in_event);
    let Some(kind) = by_condition.or(by_last_event) else {
        return Some(unexplained_removal(facts, evidence));
    };

    let summary = match kind {
        EndKind::Empty => "Karpenter removed it because it was empty".to_owned(),
        EndKind::Underutilized => "Karpenter consolidated its pods onto other nodes".to_owned(),
        EndKind::Expired => "Karpenter removed it because it had expired".to_owned(),
        // Drift is the only other kind of disruption.
        _ => {
            evidence.extend(cite_claim_condition(facts, "Drifted"));
            let reason = claim_condition_reason(facts, "Drifted");
            format!("Karpenter removed it because {}", describe_drift(reason))
        }
    };
    Some(Cause::observed(kind, summary, evidence))
}

/// The final events that announce a disruption, without those of one that Karpenter abandoned.
fn standing_terminations<'a>(facts: &'a NodeEvidence) -> Vec<&'a Recorded> {
    let claim = facts.record.claim.as_ref();
    let abandoned = claim.and_then(|claim| claim.withdrawn.get(DISRUPTION_REASON));

    let mut standing = Vec::new();
    for recorded in facts.final_events() {
        let event = &recorded.event;
        let was_abandoned = abandoned.is_some_and(|abandoned| event.last_at < abandoned.at);
        if event.has_reason(TERMINATING) && !was_abandoned {
            standing.push(recorded);
        }
    }
    standing
}

/// v0.27 names no cause, and a later release may name one that we do not know.
fn unexplained_removal(facts: &NodeEvidence, mut evidence: Vec<Evidence>) -> EndCause {
    if facts.record.snapshot.annotation(VOLUNTARY_DISRUPTION) == Some("drifted") {
        evidence.push(Evidence::new(None, "Node", VOLUNTARY_DISRUPTION, "drifted"));
        let summary = "Karpenter removed it while it was marked as drifted";
        return Cause::inferred(EndKind::Drifted, summary, evidence);
    }

    let summary = "Karpenter removed it, for a reason that it did not give \
        or that nodeledger does not know";
    EndCause::unknown(summary, evidence)
}

/// The node was removed as it reached its `expireAfter`. From v1 on, expiry leaves no event and no
/// condition.
pub fn expiry(facts: &NodeEvidence) -> Option<EndCause> {
    let record = facts.record;
    let claim = record.claim.as_ref()?;
    let expire_after = claim.latest.claim.as_ref()?.expire_after.as_deref()?;
    let lifetime = parse_go_duration(expire_after)?;
    let due_at = claim.latest.created_at.checked_add_signed(lifetime)?;

    let delay = record.removed_at()? - due_at;
    if !record.is_removal_timed() || !(-EXPIRY_EARLY..EXPIRY_LATE).contains(&delay) {
        return None;
    }

    let summary = format!("Its age matched its expireAfter of {expire_after}");
    let evidence = Evidence::new(Some(due_at), claim.kind(), "spec.expireAfter", expire_after);
    Some(Cause::inferred(EndKind::Expired, summary, [evidence]))
}

/// Cites a condition of the claim, if it is true.
fn cite_claim_condition(facts: &NodeEvidence, name: &str) -> Option<Evidence> {
    let claim = facts.record.claim.as_ref()?;
    let is_true = claim.latest.holding(name).is_some();
    if is_true {
        cite_condition(claim, name)
    } else {
        None
    }
}

/// The reason that a condition of the claim gives, if it is true.
fn claim_condition_reason<'a>(facts: &'a NodeEvidence, name: &str) -> Option<&'a str> {
    let claim = facts.record.claim.as_ref()?;
    claim.latest.holding(name)?.reason.as_deref()
}

/// The *command* in a message such as `Disrupting Node: Drifted/Replace`, which is what follows
/// the colon.
fn command_in(event: &Event) -> Option<&str> {
    let (opening, command) = event.message.split_once(": ")?;
    let (verb, noun) = opening.split_once(' ')?;

    let is_known_verb = matches!(verb, "Disrupting" | "Deprovisioning" | "Launching");
    let is_known_noun = matches!(noun, "Node" | "NodeClaim" | "Machine");
    (is_known_verb && is_known_noun).then_some(command.trim())
}

fn kind_in_event(recorded: &Recorded) -> Option<EndKind> {
    kind_of_command(command_in(&recorded.event)?)
}

fn kind_of_command(command: &str) -> Option<EndKind> {
    match command.split('/').next()? {
        "Empty" | "Emptiness" => Some(EndKind::Empty),
        "Underutilized" | "Consolidation" => Some(EndKind::Underutilized),
        "Drifted" | "Drift" => Some(EndKind::Drifted),
        "Expiration" => Some(EndKind::Expired),
        _ => None,
    }
}

/// Words the reason of a `Drifted` condition so that it can follow "because".
fn describe_drift(reason: Option<&str>) -> String {
    let words = match reason.unwrap_or("Drifted") {
        "NodePoolDrifted" | "ProvisionerDrifted" => "its pool's template changed",
        "RequirementsDrifted" => "it no longer met its pool's requirements",
        "NodeClassDrift" | "NodeTemplateDrift" => "its node class changed",
        "AMIDrift" | "ImageDrift" => "another image was selected",
        "K8sVersionDrift" => "the cluster's Kubernetes version changed",
        "KubeletIdentityDrift" => "the cluster's kubelet identity changed",
        "ClusterConfigDrift" => "the cluster's configuration changed",
        "SubnetDrift" => "its subnet was no longer selected",
        "SecurityGroupDrift" => "other security groups were selected",
        "Drifted" => "it had drifted",
        other => return format!("it had drifted ({other})"),
    };
    words.to_owned()
}
