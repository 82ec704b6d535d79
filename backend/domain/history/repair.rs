//! Karpenter's node repair. It leaves no event, but each cloud's provider waits a known time for known conditions.

use chrono::TimeDelta;

use crate::domain::base::cloud::Cloud;
use crate::domain::history::cause::{Cause, EndCause, EndKind};
use crate::domain::history::node_evidence::{NodeEvidence, SKEW, condition};
use crate::domain::kubernetes::snapshot::Condition;

/// A condition of a Node for which Karpenter deletes its claim.
struct Policy {
    condition: &'static str,
    /// The statuses that count. `None` is `Unknown`.
    statuses: &'static [Option<bool>],
    tolerated_minutes: i64,
    kind: EndKind,
}

const fn not_ready(tolerated_minutes: i64) -> Policy {
    Policy {
        statuses: &[Some(false), None],
        ..failed("Ready", tolerated_minutes)
    }
}

const fn failed(condition: &'static str, tolerated_minutes: i64) -> Policy {
    Policy {
        condition,
        statuses: &[Some(false)],
        tolerated_minutes,
        kind: EndKind::Unhealthy,
    }
}

const AWS: &[Policy] = &[
    not_ready(30),
    failed("StorageReady", 30),
    failed("NetworkingReady", 30),
    failed("KernelReady", 30),
    failed("ContainerRuntimeReady", 30),
    failed("AcceleratedHardwareReady", 10),
];
const AZURE: &[Policy] = &[
    Policy {
        condition: "PreemptionScheduled",
        statuses: &[Some(true)],
        tolerated_minutes: 0,
        kind: EndKind::SpotInterrupted,
    },
    failed("kubernetes.azure.com/NodeHealthy", 0),
    not_ready(10),
];
/// Other providers' policies are not known, so only the longest known wait counts.
const ELSEWHERE: &[Policy] = &[not_ready(30)];

pub fn cause(case: &NodeEvidence) -> Option<EndCause> {
    case.record.claim.as_ref()?;
    let node = case.record.node.as_ref()?;
    let policies = match case.record.class.cloud {
        Some(Cloud::Aws) => AWS,
        Some(Cloud::Azure) => AZURE,
        _ => ELSEWHERE,
    };
    let policy = policies.iter().find(|policy| {
        node.latest
            .conditions
            .get(policy.condition)
            .is_some_and(|state| policy.was_due(state, case))
    })?;
    Some(Cause::inferred(
        policy.kind,
        policy.summary(),
        condition(node, policy.condition),
    ))
}

impl Policy {
    fn was_due(&self, state: &Condition, case: &NodeEvidence) -> bool {
        let Some(since) = state.since else {
            return false;
        };
        let Some(removed_at) = case.record.removed_at() else {
            return false;
        };
        let lasted = removed_at - since;
        // A node also fails as it shuts down, which is the effect of its removal and not the cause.
        let came_first = lasted >= TimeDelta::zero();
        self.statuses.contains(&state.holds)
            && came_first
            && lasted + SKEW >= TimeDelta::minutes(self.tolerated_minutes)
    }

    fn summary(&self) -> String {
        let name = self.condition;
        match self.tolerated_minutes {
            _ if self.kind == EndKind::SpotInterrupted => {
                "Azure had announced the spot machine's eviction".to_owned()
            }
            0 => format!("Its condition {name} had failed"),
            minutes => format!("Its condition {name} had failed for {minutes} minutes or more"),
        }
    }
}
