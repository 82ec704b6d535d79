//! A node's life as a list of moments.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::history::cause::Evidence;
use crate::domain::history::event::Recorded;
use crate::domain::nodes::view::{Node, Phase};

/// A phase that a node entered, or an event that told of it.
#[derive(Debug, Serialize, ToSchema)]
pub struct Moment {
    pub at: DateTime<Utc>,
    /// Set for a phase.
    pub phase: Option<Phase>,
    /// The other fields are set for an event.
    pub source: Option<String>,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub count: Option<i64>,
}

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
