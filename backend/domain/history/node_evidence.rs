//! A [`NodeEvidence`] holds all the facts from which the rules explain one node.
//!
//! The store loads the facts. The methods here pick out those that several rules ask for.

use chrono::TimeDelta;

use crate::domain::base::ids::{EventId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::cause::{EndCause, EndKind, Evidence, StartCause};
use crate::domain::history::event::Recorded;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// A group's new node has this long to register after cluster-autoscaler asked for it.
pub const SCALE_UP_LEAD: TimeDelta = TimeDelta::minutes(15);
/// How far the clocks of cluster-autoscaler and the API server may differ.
pub const SCALE_UP_SKEW: TimeDelta = TimeDelta::seconds(10);
/// How far our clock and a provisioner's may differ.
pub const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(15);
/// An event that is older than this when a node's removal begins is not its cause.
const OLDEST_RELEVANT_EVENT: TimeDelta = TimeDelta::hours(1);

/// All that was recorded of one node and around it.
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
    /// cluster-autoscaler's scale-ups, oldest first. They name a group, never a node.
    pub scale_ups: &'a [Recorded],
    /// Karpenter's nominations for the claims that were created around the node's, oldest first.
    pub nominations: &'a [Nomination],
    pub pool: Option<&'a PoolFacts>,
    pub pods: Option<&'a PodFacts>,
    pub earlier: Option<&'a Earlier>,
}

/// What was seen of the pods on a Node.
#[derive(Debug, Default)]
pub struct PodFacts {
    /// The pods that were pending when the node was asked for, oldest first.
    pub waited: Vec<WaitedPod>,
    /// How many DaemonSets started a pod on the node as it joined.
    pub daemons: Option<usize>,
    /// The workloads' pods that are still on a draining node, as `namespace/name`.
    pub not_evicted: Vec<String>,
}

/// A workload's pod that was pending when its node was asked for.
#[derive(Clone, Debug)]
pub struct WaitedPod {
    pub id: ObjectId,
    /// The pod's `namespace/name`.
    pub path: String,
    pub created_at: Time,
    pub scheduled_at: Time,
}

/// What the NodePool of a node has said over time.
#[derive(Debug, Default)]
pub struct PoolFacts {
    /// Set for a pool of fixed size.
    pub replicas: Option<i64>,
    /// The times at which `replicas` was lowered.
    pub shrunk_at: Vec<Time>,
    /// The times at which a pool of this name was deleted.
    pub deleted_at: Vec<Time>,
}

/// A `Nominated` event, in which Karpenter names the new claim that a pod should run on, with what
/// became of that claim and that pod.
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

/// What was derived for a node the last time.
#[derive(Debug)]
pub struct Earlier {
    pub start: StartCause,
    pub end: Option<EndCause>,
    /// Why the node that this one was launched to replace had to go.
    pub launched_for: Option<EndKind>,
    /// The events that these causes cite, and that are no longer stored.
    pub lost_events: Vec<EventId>,
}

impl NodeEvidence<'_> {
    /// The events of the node's whole life that have one of these reasons.
    pub fn events_with(&self, reasons: &[&str]) -> Vec<&Recorded> {
        let events = self.events.iter().copied();
        events
            .filter(|recorded| recorded.event.has_reason(reasons))
            .collect()
    }

    /// The *final* events: those from shortly before the removal began, and from then on.
    pub fn final_events(&self) -> impl DoubleEndedIterator<Item = &Recorded> {
        let since = self
            .record
            .removed_at()
            .map(|at| at - OLDEST_RELEVANT_EVENT);
        let events = self.events.iter().copied();
        events.filter(move |recorded| since.is_some_and(|since| recorded.event.last_at >= since))
    }

    /// The final events that have one of these reasons.
    pub fn final_evidence(&self, reasons: &[&str]) -> Vec<Evidence> {
        self.final_events()
            .filter(|recorded| recorded.event.has_reason(reasons))
            .map(Evidence::from)
            .collect()
    }

    /// The final events that have one of these reasons, and came early enough to be the cause.
    pub fn warnings(&self, reasons: &[&str]) -> Vec<Evidence> {
        let mut warnings = self.final_evidence(reasons);
        warnings.retain(|warning| !self.is_too_late(warning));
        warnings
    }

    /// Whether something came only once the drain was under way, and so did not cause it.
    pub fn is_too_late(&self, evidence: &Evidence) -> bool {
        match (evidence.at, self.record.draining_at) {
            (Some(at), Some(draining_at)) => at > draining_at + CLOCK_SKEW,
            _ => false,
        }
    }

    /// A taint that the Node had at the end.
    pub fn taint(&self, key: &str) -> Option<Evidence> {
        let node = self.record.node.as_ref()?;
        let taint = node.latest.taint(key)?;
        let detail = format!("Taint with the effect {}", taint.effect);
        Some(Evidence::new(node.tainted_at(key), "Node", key, detail))
    }

    /// The `deletionTimestamp` of the claim or the Node, whichever came first.
    pub fn deletion(&self) -> Option<Evidence> {
        let objects = self.record.objects();
        let deleted = objects.filter(|object| object.latest.deleting_at.is_some());
        let first = deleted.min_by_key(|object| object.latest.deleting_at)?;
        Some(Evidence::new(
            first.latest.deleting_at,
            first.kind(),
            "deletionTimestamp",
            "Deletion began",
        ))
    }
}

/// Cites a condition of an object, whatever its status.
pub fn cite_condition(object: &Object, name: &str) -> Option<Evidence> {
    let condition = object.latest.conditions.get(name)?;
    let status = match condition.holds {
        Some(true) => "True",
        Some(false) => "False",
        None => "Unknown",
    };

    let mut parts = vec![status];
    parts.extend(condition.reason.as_deref());
    parts.extend(condition.message.as_deref());
    // A message often only repeats the reason.
    parts.dedup();

    let detail = parts.join(": ");
    Some(Evidence::new(condition.since, object.kind(), name, detail))
}
