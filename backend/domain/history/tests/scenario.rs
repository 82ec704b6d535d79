//! Builds the objects and events of one node, and explains it.
//!
//! An event is written as `Kind/name source Reason message`. The Node of every scenario is called
//! `a`, and its claim is called `claim`.

use chrono::TimeDelta;
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, EventId};
use crate::domain::base::time::at;
use crate::domain::history::event::{Event, Recorded};
use crate::domain::history::explain::{Explanation, explain};
use crate::domain::history::node_evidence::{Context, NodeEvidence, PoolFacts};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::group::group;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

pub const CLUSTER: ClusterId = ClusterId(Uuid::nil());

/// A claim that was requested at 10:00 and then launched.
pub fn claim() -> Snapshot {
    Snapshot::request("claim").launched("i-1", "10:00:03")
}

/// The Node of [`claim`].
pub fn node() -> Snapshot {
    Snapshot::machine("a", "i-1").created("10:00:30")
}

/// An object that was first seen at a time of day.
pub fn seen(snapshot: &Snapshot, clock: &str) -> Object {
    Object::new(CLUSTER, snapshot.seen(clock).header(), snapshot)
}

/// An object that was seen only as it was deleted.
pub fn gone(snapshot: &Snapshot, clock: &str) -> Object {
    Object::new(CLUSTER, snapshot.gone(clock).header(), snapshot)
}

pub fn recorded(event: Event) -> Recorded {
    Recorded {
        id: EventId(Uuid::nil()),
        event,
    }
}

/// Explains objects that were gone at `end`, with events from a minute before.
pub fn explanation_of(snapshots: &[Snapshot], events: &[&str], end: &str) -> Explanation {
    let objects: Vec<_> = snapshots
        .iter()
        .map(|snapshot| gone(snapshot, end))
        .collect();
    explanation_of_objects(&objects, events, end, None)
}

/// Explains objects, with events that are a second apart and begin a minute before `end`.
pub fn explanation_of_objects(
    objects: &[Object],
    events: &[&str],
    end: &str,
    pool: Option<&PoolFacts>,
) -> Explanation {
    let mut all_events = Vec::new();
    let mut next_at = at(end) - TimeDelta::minutes(1);
    for text in events {
        all_events.push(recorded(Event {
            at: next_at,
            last_at: next_at,
            ..Event::example(end, text)
        }));
        next_at += TimeDelta::seconds(1);
    }

    let events_of_node = all_events.iter().filter(|recorded| {
        let target = recorded.event.target();
        target.is_some_and(|target| matches!(target.name, "a" | "claim"))
    });
    explain(&NodeEvidence {
        record: &NodeRecord::of(&group(objects)[0]).unwrap(),
        events: events_of_node.collect(),
        context: Context {
            scale_ups: &all_events,
            pool,
            ..Context::default()
        },
    })
}

/// The kind and the certainty of the end that [`explanation_of`] finds, such as `empty observed`.
pub fn end_of(snapshots: &[Snapshot], events: &[&str], end: &str) -> String {
    let cause = explanation_of(snapshots, events, end).end.unwrap();
    format!("{} {}", cause.kind, cause.certainty)
}
