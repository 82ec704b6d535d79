//! Merges the phases of a node's life and the events about it into one list, in order of time.

use crate::domain::history::cause::Evidence;
use crate::domain::history::event::Recorded;
use crate::domain::nodes::view::{EnteredPhase, Moment, Node};

/// A node's phases and events, oldest first.
pub fn timeline(node: &Node, events: Vec<Recorded>) -> Vec<Moment> {
    let mut moments = Vec::new();
    for EnteredPhase { phase, at } in node.phases() {
        moments.push(Moment {
            at,
            phase: Some(phase),
            source: None,
            reason: None,
            message: None,
            count: None,
        });
    }
    for recorded in &events {
        let evidence = Evidence::from(recorded);
        moments.push(Moment {
            at: recorded.event.at,
            phase: None,
            source: Some(evidence.source),
            reason: Some(evidence.name),
            message: Some(evidence.detail),
            count: Some(recorded.event.count),
        });
    }

    moments.sort_by_key(|moment| moment.at);
    moments
}
