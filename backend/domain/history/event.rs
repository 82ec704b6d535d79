//! Kubernetes events, and which node each tells of. Stored as JSON, so a new field needs a default.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::EventId;
use crate::domain::base::time::Time;
use crate::domain::history::cause::Evidence;
use crate::domain::kubernetes::bounds;

/// An event as its source wrote it. Repeats raise `count`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// When it first happened.
    pub at: DateTime<Utc>,
    pub last_at: DateTime<Utc>,
    pub count: i64,
    /// The component that sent it.
    pub source: String,
    pub reason: String,
    pub message: String,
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub id: EventId,
    pub event: Event,
}

impl Event {
    /// What Kubernetes puts before the message of an event that stands for several.
    pub const COMBINED: &str = "(combined from similar events): ";

    /// What a combined event says last, as an event of its own. `None` for any other event.
    ///
    /// From the tenth different message about one object, Kubernetes's recorder keeps a single event, and overwrites its
    /// message with each new one. So its first time and its count belong to other messages.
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

    /// Holds its times to what can be true of an event that was `seen_at` a time. Returns a time that was replaced.
    ///
    /// Its creation is no bound: a recorder writes an expired event anew, with its first time.
    pub fn hold_times(&mut self, seen_at: Time) -> Option<Time> {
        let is_possible = |stated: Time| bounds::creation(stated, seen_at, None) == stated;
        let wrong = [self.last_at, self.at]
            .into_iter()
            .find(|stated| !is_possible(*stated))?;
        if !is_possible(self.last_at) {
            self.last_at = seen_at;
        }
        if !is_possible(self.at) {
            self.at = self.last_at;
        }
        self.last_at = self.last_at.max(self.at);
        Some(wrong)
    }

    pub fn is(&self, reasons: &[&str]) -> bool {
        reasons.contains(&self.reason.as_str())
    }
}

impl Subject {
    /// `namespace/name`, or the name alone.
    pub fn path(&self) -> String {
        self.namespace.as_ref().map_or_else(
            || self.name.clone(),
            |namespace| format!("{namespace}/{}", self.name),
        )
    }
}

impl From<&Recorded> for Evidence {
    fn from(Recorded { id, event }: &Recorded) -> Self {
        let detail = if event.subject.kind == "Pod" {
            format!("{}: {}", event.subject.path(), event.message)
        } else {
            event.message.clone()
        };
        let source = if event.source.is_empty() {
            "Event"
        } else {
            &event.source
        };
        Self {
            event_id: Some(*id),
            ..Self::new(Some(event.at), source, &event.reason, detail)
        }
    }
}

/// The source of the events that are made from a cloud's own records.
pub const SOURCE: &str = "cloud";
