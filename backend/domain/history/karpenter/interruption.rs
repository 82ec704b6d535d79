//! Explains the nodes that their cloud took away, by Karpenter's events.
//!
//! Karpenter passes on the cloud's warning in one event, and says in another that it is terminating
//! the node because of an interruption.

use crate::domain::base::cloud::Cloud;
use crate::domain::history::cause::{Cause, EndCause, EndKind};
use crate::domain::history::node_evidence::NodeEvidence;

/// The reasons of the event in which Karpenter says that it acts on an interruption.
pub const INTERRUPTED: &[&str] = &["TerminatingOnInterruption", "NodeTerminatingOnInterruption"];

/// These also follow Karpenter's own terminations, so alone they say nothing.
const STATE_CHANGES: &[&str] = &[
    "InstanceStopping",
    "InstanceTerminating",
    "CapacityReservationInstanceInterrupted",
];

/// One kind of warning that a cloud gives.
struct Warning {
    reasons: &'static [&'static str],
    kind: EndKind,
    /// What the cloud did, in words that follow its name.
    action: &'static str,
}

const WARNINGS: &[Warning] = &[
    Warning {
        reasons: &["SpotInterrupted", "InstanceSpotInterrupted"],
        kind: EndKind::SpotInterrupted,
        action: "reclaimed the spot instance",
    },
    Warning {
        reasons: &["InstanceUnhealthy"],
        kind: EndKind::Maintenance,
        action: "scheduled maintenance for the instance, or its status check failed",
    },
];

/// The cause is observed if Karpenter acted on a warning, and inferred if it only passed one on.
pub fn cause(facts: &NodeEvidence) -> Option<EndCause> {
    let terminations = facts.final_evidence(INTERRUPTED);
    if terminations.is_empty() {
        return by_warning_alone(facts);
    }

    for warning in WARNINGS {
        let mut evidence = facts.final_evidence(warning.reasons);
        if !evidence.is_empty() {
            evidence.extend(terminations);
            return Some(Cause::observed(
                warning.kind,
                summary(facts, warning),
                evidence,
            ));
        }
    }

    let mut evidence = facts.final_evidence(STATE_CHANGES);
    evidence.extend(terminations);
    let summary = "Its instance was stopped, terminated or reclaimed outside Karpenter";
    Some(EndCause::unknown(summary, evidence))
}

fn by_warning_alone(facts: &NodeEvidence) -> Option<EndCause> {
    for warning in WARNINGS {
        let evidence = facts.warnings(warning.reasons);
        if !evidence.is_empty() {
            return Some(Cause::inferred(
                warning.kind,
                summary(facts, warning),
                evidence,
            ));
        }
    }
    None
}

fn summary(facts: &NodeEvidence, warning: &Warning) -> String {
    // Karpenter's providers for other clouds send these events too.
    let cloud = match facts.record.class.cloud {
        Some(Cloud::Aws) => "AWS",
        _ => "The cloud",
    };
    format!("{cloud} {}", warning.action)
}
