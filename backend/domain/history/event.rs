//! An [`Event`] is a Kubernetes event as nodeledger keeps it.
//!
//! [`super::target`] finds the node that it tells of. Events are stored as JSON, so a new field
//! needs a default.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::EventId;
use crate::domain::base::time::Time;
use crate::domain::history::cause::Evidence;
use crate::domain::kubernetes::bounds;

/// The source of the events that are made from a cloud's own records.
pub const CLOUD_SOURCE: &str = "cloud";

/// An event as its source wrote it. Repeats raise `count`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// When it first happened.
    pub at: DateTime<Utc>,
    /// When it last happened.
    pub last_at: DateTime<Utc>,
    pub count: i64,
    /// The component that sent it.
    pub source: String,
    pub reason: String,
    pub message: String,
    /// Whether its type is `Warning`.
    pub warning: bool,
    pub subject: Subject,
}

/// The object that an event is filed under.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Subject {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub uid: Option<String>,
}

/// An event with the id under which it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub id: EventId,
    pub event: Event,
}

impl Event {
    /// What Kubernetes puts before the message of an event that stands for several.
    pub const COMBINED: &str = "(combined from similar events): ";

    /// What a combined event says last, as an event of its own. Returns `None` for any other event.
    ///
    /// From the tenth different message about one object, Kubernetes's recorder keeps a single
    /// event, and overwrites its message with each new one. So its first time and its count belong
    /// to other messages.
    pub fn uncombined(&self, id: EventId) -> Option<Recorded> {
        let message = self.message.strip_prefix(Self::COMBINED)?;
        Some(Recorded {
            id: id.part(&format!("{} {message}", self.count)),
            event: Self {
                at: self.last_at,
                count: 1,
                message: message.to_owned(),
                ..self.clone()
            },
        })
    }

    /// Replaces the times that cannot be true of an event which was `seen_at` a time, and returns
    /// one that was replaced.
    ///
    /// The creation of the event's object is no bound, because a recorder writes an expired event
    /// anew, with its first time.
    pub fn hold_times(&mut self, seen_at: Time) -> Option<Time> {
        let mut replaced = None;
        if !is_possible(self.last_at, seen_at) {
            replaced = Some(self.last_at);
            self.last_at = seen_at;
        }
        if !is_possible(self.at, seen_at) {
            replaced = replaced.or(Some(self.at));
            self.at = self.last_at;
        }
        if replaced.is_some() {
            self.last_at = self.last_at.max(self.at);
        }
        replaced
    }

    /// Whether the event has one of these reasons.
    pub fn has_reason(&self, reasons: &[&str]) -> bool {
        reasons.contains(&self.reason.as_str())
    }

    /// Whether the event's message starts with one of these texts.
    pub fn starts_with_any(&self, openings: &[&str]) -> bool {
        openings
            .iter()
            .any(|opening| self.message.starts_with(opening))
    }
}

fn is_possible(stated: Time, seen_at: Time) -> bool {
    bounds::creation(stated, seen_at, None) == stated
}

impl Subject {
    /// The subject as `namespace/name`, or its name alone.
    pub fn path(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.clone(),
        }
    }
}

impl From<&Recorded> for Evidence {
    fn from(recorded: &Recorded) -> Self {
        let event = &recorded.event;
        let source = if event.source.is_empty() {
            "Event"
        } else {
            &event.source
        };
        let detail = if event.subject.kind == "Pod" {
            format!("{}: {}", event.subject.path(), event.message)
        } else {
            event.message.clone()
        };

        Self {
            event_id: Some(recorded.id),
            ..Self::new(Some(event.at), source, &event.reason, detail)
        }
    }
}
