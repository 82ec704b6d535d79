//! Finds what is wrong with a node, if anything is.

use chrono::TimeDelta;

use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::records::downtime::LONGEST_SILENCE;
use crate::domain::records::object::Object;
use crate::domain::records::record::{LONGEST_LAUNCH, LONGEST_TEARDOWN, NodeRecord};

vocabulary! {
    /// What is wrong with a node. `stuck`: it is not ready 10 minutes after it was requested.
    /// `orphan`: its Node or claim is gone, and the other or its instance stays. `dead`: its
    /// kubelet has been silent for an hour. `stopped`: its machine is powered off, and its Node is
    /// kept. `left-over`: it has gone, and a restored etcd has brought its Node or claim back.
    Trouble {
        Stuck = "stuck", "Stuck";
        Orphan = "orphan", "Orphan";
        Dead = "dead", "Dead";
        Stopped = "stopped", "Stopped";
        LeftOver = "left-over", "Left over";
    }
}

impl Trouble {
    /// A stopped node needs no attention, because some autoscalers stop machines on purpose.
    pub fn needs_attention(self) -> bool {
        self != Self::Stopped
    }
}

/// A trouble, and the instant from which it counts.
#[derive(Clone, Copy)]
pub struct Onset {
    pub trouble: Trouble,
    pub at: Time,
}

impl Onset {
    fn new(trouble: Trouble, at: Time) -> Self {
        Self { trouble, at }
    }
}

impl NodeRecord {
    /// What is wrong with the node, and from when on that counts. The time may be in the future: a
    /// node that is still booting will be stuck then, unless it has become ready.
    pub fn trouble(&self) -> Option<Onset> {
        first_trouble(self)
    }
}

fn first_trouble(record: &NodeRecord) -> Option<Onset> {
    let left_overs = record.objects().flat_map(|object| &object.left_over);
    if let Some(since) = left_overs.map(|left_over| left_over.since).min() {
        return Some(Onset::new(Trouble::LeftOver, since));
    }
    if record.ended_at.is_some() {
        return None;
    }
    if let Some(stop) = record.stops.last()
        && stop.to.is_none()
    {
        return Some(Onset::new(Trouble::Stopped, stop.from));
    }

    let candidates = [dead(record), orphaned_or_stuck(record)];
    candidates
        .into_iter()
        .flatten()
        .min_by_key(|onset| onset.at)
}

fn dead(record: &NodeRecord) -> Option<Onset> {
    let node = record.node.as_ref()?;
    if node.gone.is_some() {
        return None;
    }
    let silent_since = node.silent_since()?;
    Some(Onset::new(Trouble::Dead, silent_since + LONGEST_SILENCE))
}

/// The trouble of a live node that has lost one of its objects, or has never become ready.
fn orphaned_or_stuck(record: &NodeRecord) -> Option<Onset> {
    let remaining = record.objects().find(|object| object.gone.is_none());
    let gone = record.objects().find_map(|object| object.gone);

    match (remaining, gone) {
        // The instance runs, and has never joined the cluster.
        (None, None) => Some(Onset::new(Trouble::Stuck, record.started_at)),
        // The instance runs on after its Node and claim.
        (None, Some(_)) => Some(Onset::new(Trouble::Orphan, record.started_at)),
        (Some(remaining), Some(gone)) => {
            // In a normal removal one of the two goes a little before the other.
            let grace = if remaining.latest.deleting_at.is_some() {
                LONGEST_TEARDOWN
            } else {
                TimeDelta::zero()
            };
            Some(Onset::new(Trouble::Orphan, gone.at + grace))
        }
        (Some(first), None) => never_ready(record, first),
    }
}

fn never_ready(record: &NodeRecord, first: &Object) -> Option<Onset> {
    if record.ready_at.is_some() || record.draining_at.is_some() {
        return None;
    }

    // A Node that was not ready when a list found it may have been ready before.
    let age_when_found = first.first_seen_at - first.latest.created_at;
    if !first.is_claim() && first.found_by_list && age_when_found >= LONGEST_LAUNCH {
        return None;
    }
    Some(Onset::new(
        Trouble::Stuck,
        record.began_at() + LONGEST_LAUNCH,
    ))
}
