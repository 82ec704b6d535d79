//! What the rules get to look at.

use chrono::TimeDelta;

use crate::domain::base::ids::{EventId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::cause::{EndCause, EndKind, Evidence, StartCause};
use crate::domain::history::event::Recorded;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// A group's new node has this long to register after the autoscaler asked for it.
pub const SCALE_UP_LEAD: TimeDelta = TimeDelta::minutes(15);
/// Allows for the clocks of the autoscaler and the API server.
pub const SCALE_UP_SKEW: TimeDelta = TimeDelta::seconds(10);
/// Allows for our clock and a provisioner's.
pub const SKEW: TimeDelta = TimeDelta::seconds(15);
/// An event that is older than this when a node's removal begins is not its cause.
const RELEVANCE: TimeDelta = TimeDelta::hours(1);

pub struct NodeEvidence<'a> {
    pub record: &'a NodeRecord,
    /// The events that tell of its Node or claim, oldest first.
    pub events: Vec<&'a Recorded>,
    pub context: Context<'a>,
}

/// What was recorded around a node.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// When nodeledger first made contact with the cluster.
    pub first_contact: Option<Time>,
    /// The autoscaler's scale-ups, oldest first. They name a group, never a node.
    pub scale_ups: &'a [Recorded],
    /// Karpenter's nominations for the claims that were created around its own, oldest first.
    pub nominations: &'a [Nomination],
    pub pool: Option<&'a PoolFacts>,
    pub pods: Option<&'a PodFacts>,
    pub earlier: Option<&'a Earlier>,
}

/// What was seen of the pods on a Node.
#[derive(Debug, Default)]
pub struct PodFacts {
    /// Oldest first.
    pub waited: Vec<WaitedPod>,
    /// How many DaemonSets started a pod on it as it joined.
    pub daemons: Option<usize>,
    /// While it drains: the workloads' pods that are still on it, as `namespace/name`.
    pub not_evicted: Vec<String>,
}

/// What a pool's object has said over time.
#[derive(Debug, Default)]
pub struct PoolFacts {
    /// Set for a pool of fixed size.
    pub replicas: Option<i64>,
    pub shrunk_at: Vec<Time>,
    pub deleted_at: Vec<Time>,
}

impl NodeEvidence<'_> {
    pub fn all(&self, reasons: &[&str]) -> Vec<&Recorded> {
        self.events
            .iter()
            .copied()
            .filter(|recorded| recorded.event.is(reasons))
            .collect()
    }

    /// The events from shortly before its removal began, and from then on.
    pub fn last_events(&self) -> impl DoubleEndedIterator<Item = &Recorded> {
        let since = self.record.removed_at().map(|at| at - RELEVANCE);
        self.events
            .iter()
            .copied()
            .filter(move |recorded| since.is_some_and(|since| recorded.event.last_at >= since))
    }

    /// Whether something came only once the drain was under way, and so did not cause it.
    pub fn is_too_late(&self, evidence: &Evidence) -> bool {
        evidence
            .at
            .zip(self.record.draining_at)
            .is_some_and(|(at, draining_at)| at > draining_at + SKEW)
    }

    /// The last events with these reasons, unless they came too late to be the cause.
    pub fn warnings(&self, reasons: &[&str]) -> Vec<Evidence> {
        self.last(reasons)
            .into_iter()
            .filter(|evidence| !self.is_too_late(evidence))
            .collect()
    }

    pub fn last(&self, reasons: &[&str]) -> Vec<Evidence> {
        self.last_events()
            .filter(|recorded| recorded.event.is(reasons))
            .map(Evidence::from)
            .collect()
    }

    /// A condition of its claim, if it is true.
    pub fn claim_condition(&self, name: &str) -> Option<(Option<&str>, Evidence)> {
        let claim = self.record.claim.as_ref()?;
        Some((
            claim.latest.holding(name)?.reason.as_deref(),
            condition(claim, name)?,
        ))
    }

    /// A taint that its Node had at the end.
    pub fn taint(&self, key: &str) -> Option<Evidence> {
        let node = self.record.node.as_ref()?;
        let taint = node.latest.taint(key)?;
        Some(Evidence::new(
            node.tainted_at(key),
            "Node",
            key,
            format!("Taint with the effect {}", taint.effect),
        ))
    }

    pub fn deletion(&self) -> Option<Evidence> {
        let object = self
            .record
            .objects()
            .filter(|object| object.latest.deleting_at.is_some())
            .min_by_key(|object| object.latest.deleting_at)?;
        Some(Evidence::new(
            object.latest.deleting_at,
            object.kind(),
            "deletionTimestamp",
            "Deletion began",
        ))
    }
}

/// A condition of an object, whatever its status.
pub fn condition(object: &Object, name: &str) -> Option<Evidence> {
    let condition = object.latest.conditions.get(name)?;
    let status = condition
        .holds
        .map_or("Unknown", |holds| if holds { "True" } else { "False" });
    let mut parts = vec![status];
    parts.extend(
        [&condition.reason, &condition.message]
            .into_iter()
            .flatten()
            .map(String::as_str),
    );
    parts.dedup();
    Some(Evidence::new(
        condition.since,
        object.kind(),
        name,
        parts.join(": "),
    ))
}

/// What was derived for a node the last time.
#[derive(Debug)]
pub struct Earlier {
    pub start: StartCause,
    pub end: Option<EndCause>,
    pub launched_for: Option<EndKind>,
    /// The events that its causes cite, and that are no longer stored.
    pub lost_events: Vec<EventId>,
}

/// A workload's pod that was pending when its node was asked for.
#[derive(Clone, Debug)]
pub struct WaitedPod {
    pub id: ObjectId,
    /// As `namespace/name`.
    pub path: String,
    pub created_at: Time,
    pub scheduled_at: Time,
}

/// A `Nominated` event, with what became of its claim and its pod.
#[derive(Clone, Debug)]
pub struct Nomination {
    pub recorded: Recorded,
    pub pool: String,
    pub claim_created_at: Time,
    pub claim_deleted_at: Option<Time>,
    pub pod_created_at: Time,
    /// When the pod got a node or was deleted.
    pub pod_waited_until: Option<Time>,
}
