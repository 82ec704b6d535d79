//! Explains a node by its cloud account's own records: why its instance stopped, and what its Auto
//! Scaling group did.

use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::history::node_evidence::{NodeEvidence, cite_condition};
use crate::domain::kubernetes::snapshot::Machine;

const SPOT_RECLAIMED: &str = "AWS reclaimed the spot instance";

/// What some words in the cause of an Auto Scaling activity mean.
struct Phrase<Kind> {
    /// The words, in lower case.
    words: &'static str,
    kind: Kind,
    summary: &'static str,
}

/// The first phrase that an activity has wins.
const LAUNCH_PHRASES: &[Phrase<StartKind>] = &[
    Phrase {
        words: "instance refresh",
        kind: StartKind::Rollout,
        summary: "Its Auto Scaling group launched it in an instance refresh",
    },
    Phrase {
        words: "needing to be replaced",
        kind: StartKind::Replacement,
        summary: "Its Auto Scaling group launched it for an unhealthy instance",
    },
    Phrase {
        words: "increasing the capacity",
        kind: StartKind::ScaleUp,
        summary: "Its Auto Scaling group was below its desired size",
    },
];

/// The first phrase that an activity has wins.
const TERMINATION_PHRASES: &[Phrase<EndKind>] = &[
    Phrase {
        words: "spot instance interruption",
        kind: EndKind::SpotInterrupted,
        summary: SPOT_RECLAIMED,
    },
    Phrase {
        words: "instance refresh",
        kind: EndKind::Rollout,
        summary: "Its Auto Scaling group replaced it in an instance refresh",
    },
    Phrase {
        words: "maximum instance lifetime",
        kind: EndKind::Expired,
        summary: "It reached its group's maximum instance lifetime",
    },
    // A health check also finds an instance that someone else has terminated, which explains
    // nothing.
    Phrase {
        words: "terminated or stopped",
        kind: EndKind::Unknown,
        summary: "",
    },
    Phrase {
        words: "health check",
        kind: EndKind::Unhealthy,
        summary: "It failed a health check of its Auto Scaling group",
    },
    Phrase {
        words: "shrinking the capacity",
        kind: EndKind::ScaledDown,
        summary: "Its Auto Scaling group was shrunk",
    },
];

/// The node's group said why it launched the instance.
pub fn group_launch(facts: &NodeEvidence) -> Option<StartCause> {
    read_last_activity(facts, GroupActivity::LAUNCHED, LAUNCH_PHRASES)
}

/// The node's group said why it terminated the instance.
pub fn group_termination(facts: &NodeEvidence) -> Option<EndCause> {
    let cause = read_last_activity(facts, GroupActivity::TERMINATED, TERMINATION_PHRASES);
    cause.filter(|cause| cause.kind != EndKind::Unknown)
}

fn read_last_activity<Kind: Copy>(
    facts: &NodeEvidence,
    reason: &str,
    phrases: &[Phrase<Kind>],
) -> Option<Cause<Kind>> {
    let activity = facts.events_with(&[reason]).pop()?;
    let message = activity.event.message.to_lowercase();
    let phrase = phrases
        .iter()
        .find(|phrase| message.contains(phrase.words))?;

    let evidence = Evidence::from(activity);
    Some(Cause::observed(phrase.kind, phrase.summary, [evidence]))
}

/// EC2 said that it stopped the instance to reclaim spot capacity.
pub fn spot_termination(facts: &NodeEvidence) -> Option<EndCause> {
    let instance = facts.record.instance.as_ref()?;
    let stopped = cite_condition(instance, Machine::STOPPED)?;
    if !stopped.detail.contains("Server.SpotInstance") {
        return None;
    }
    Some(Cause::observed(
        EndKind::SpotInterrupted,
        SPOT_RECLAIMED,
        [stopped],
    ))
}

/// The instance stopped without ever having had a Node or a claim.
pub fn never_joined(facts: &NodeEvidence) -> Option<EndCause> {
    let record = facts.record;
    if record.claim.is_some() || record.node.is_some() {
        return None;
    }

    let stopped = cite_condition(record.instance.as_ref()?, Machine::STOPPED)?;
    let summary = "The instance ran, and was never seen to join the cluster";
    Some(Cause::inferred(
        EndKind::NeverRegistered,
        summary,
        [stopped],
    ))
}
