//! Reads an Event.
//!
//! An Event has two sets of fields for its source, times and count. Most controllers fill in the
//! old set, and the scheduler fills in the new one.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::{Text, Timestamp};
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::base::time::Time;
use crate::domain::history::event::{self, Subject};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    metadata: Meta,
    involved_object: Reference,
    reason: Text,
    message: Text,
    #[serde(rename = "type")]
    kind: Text,
    source: Source,
    reporting_component: Text,
    first_timestamp: Timestamp,
    last_timestamp: Timestamp,
    event_time: Timestamp,
    count: Option<i64>,
    series: Option<Series>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    kind: Text,
    namespace: Text,
    name: Text,
    uid: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    component: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Series {
    count: Option<i64>,
    last_observed_time: Timestamp,
}

impl WatchedObject for Event {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let first_at = self.first_time()?;
        let series = self.series.unwrap_or_default();
        let last_at = series
            .last_observed_time
            .get()
            .or(self.last_timestamp.get());
        let count = series.count.or(self.count).unwrap_or(1);
        let source = self
            .source
            .component
            .short()
            .or(self.reporting_component.short());

        let event = event::Event {
            at: first_at,
            last_at: last_at.unwrap_or(first_at).max(first_at),
            count: count.max(1),
            source: source.unwrap_or_default(),
            reason: self.reason.short().unwrap_or_default(),
            message: self.message.long().unwrap_or_default(),
            warning: self.kind.get() == Some("Warning"),
            subject: self.involved_object.into_subject(),
        };
        if !event.is_relevant() {
            return None;
        }
        Some(Content::Event(Box::new(event)))
    }
}

impl Event {
    /// When the event first happened, from the best field that is filled in.
    fn first_time(&self) -> Option<Time> {
        self.first_timestamp
            .get()
            .or(self.event_time.get())
            .or(self.last_timestamp.get())
            .or(self.metadata.creation_timestamp.get())
    }
}

impl Reference {
    fn into_subject(self) -> Subject {
        Subject {
            kind: self.kind.short().unwrap_or_default(),
            namespace: self.namespace.short(),
            name: self.name.short().unwrap_or_default(),
            uid: self.uid.short(),
        }
    }
}
