//! Explains the nodes that Karpenter's node repair removed.
//!
//! A repair leaves no event, but each cloud's provider waits a known time for known conditions.

use chrono::TimeDelta;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::history::cause::{Cause, EndCause, EndKind};
use crate::domain::history::node_evidence::{CLOCK_SKEW, NodeEvidence, cite_condition};
use crate::domain::kubernetes::snapshot::Snapshot;

/// A condition of a Node for which Karpenter deletes its claim.
struct Policy {
    condition: &'static str,
    /// The statuses that count as unhealthy. `None` is `Unknown`.
    statuses: &'static [Option<bool>],
    /// How long Karpenter waits for the condition to recover.
    tolerated_minutes: i64,
    kind: EndKind,
}

const fn not_ready_for(tolerated_minutes: i64) -> Policy {
    Policy {
        statuses: &[Some(false), None],
        ..false_for("Ready", tolerated_minutes)
    }
}

const fn false_for(condition: &'static str, tolerated_minutes: i64) -> Policy {
    Policy {
        condition,
        statuses: &[Some(false)],
        tolerated_minutes,
        kind: EndKind::Unhealthy,
    }
}

const AWS: &[Policy] = &[
    not_ready_for(30),
    false_for("StorageReady", 30),
    false_for("NetworkingReady", 30),
    false_for("KernelReady", 30),
    false_for("ContainerRuntimeReady", 30),
    false_for("AcceleratedHardwareReady", 10),
];
const AZURE: &[Policy] = &[
    Policy {
        condition: "PreemptionScheduled",
        statuses: &[Some(true)],
        tolerated_minutes: 0,
        kind: EndKind::SpotInterrupted,
    },
    false_for("kubernetes.azure.com/NodeHealthy", 0),
    not_ready_for(10),
];
/// Other providers' policies are not known, so only the longest known wait counts.
const ELSEWHERE: &[Policy] = &[not_ready_for(30)];

/// The Node had been unhealthy for as long as Karpenter tolerates when its removal began.
pub fn cause(facts: &NodeEvidence) -> Option<EndCause> {
    let record = facts.record;
    let is_karpenters = record.claim.is_some();
    if !is_karpenters {
        return None;
    }
    let node = record.node.as_ref()?;
    let removed_at = record.removed_at()?;

    let policies = match record.class.cloud {
        Some(Cloud::Aws) => AWS,
        Some(Cloud::Azure) => AZURE,
        _ => ELSEWHERE,
    };
    let policy = policies
        .iter()
        .find(|policy| policy.was_due(&node.latest, removed_at))?;

    let evidence = cite_condition(node, policy.condition);
    Some(Cause::inferred(policy.kind, policy.summary(), evidence))
}

impl Policy {
    fn was_due(&self, node: &Snapshot, removed_at: Time) -> bool {
        let Some(condition) = node.conditions.get(self.condition) else {
            return false;
        };
        let Some(since) = condition.since else {
            return false;
        };

        let is_unhealthy = self.statuses.contains(&condition.holds);
        // A node also fails as it shuts down, which is the effect of its removal and not the cause.
        let came_first = since <= removed_at;
        let tolerated = TimeDelta::minutes(self.tolerated_minutes);
        is_unhealthy && came_first && removed_at - since + CLOCK_SKEW >= tolerated
    }

    fn summary(&self) -> String {
        if self.kind == EndKind::SpotInterrupted {
            return "Azure had announced the spot machine's eviction".to_owned();
        }
        let name = self.condition;
        match self.tolerated_minutes {
            0 => format!("Its condition {name} had failed"),
            minutes => format!("Its condition {name} had failed for {minutes} minutes or more"),
        }
    }
}
