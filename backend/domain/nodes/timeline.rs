//! A node's life as a list of moments.

use crate::domain::history::cause::Evidence;
use crate::domain::history::event::Recorded;
use crate::domain::nodes::view::{Moment, Node};

/// A node's phases and events, in order.
pub fn timeline(node: &Node, events: Vec<Recorded>) -> Vec<Moment> {
    let phases = node.phases().into_iter().map(|(phase, at)| Moment {
        at,
        phase: Some(phase),
        source: None,
        reason: None,
        message: None,
        count: None,
    });
    let events = events.into_iter().map(|recorded| {
        let Evidence {
            source,
            name,
            detail,
            ..
        } = (&recorded).into();
        Moment {
            at: recorded.event.at,
            phase: None,
            source: Some(source),
            reason: Some(name),
            message: Some(detail),
            count: Some(recorded.event.count),
        }
    });
    let mut timeline: Vec<_> = phases.chain(events).collect();
    timeline.sort_by_key(|moment| moment.at);
    timeline
}
