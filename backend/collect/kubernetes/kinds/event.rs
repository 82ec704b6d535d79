//! Events. Controllers fill in the old fields and the scheduler the new ones.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::{Meta, Text, Timestamp};
use crate::collect::kubernetes::kinds::object::WatchedObject;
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
        let (series, subject) = (self.series.unwrap_or_default(), self.involved_object);
        let at = [
            self.first_timestamp,
            self.event_time,
            self.last_timestamp,
            self.metadata.creation_timestamp,
        ]
        .iter()
        .find_map(|time| time.0)?;
        let event = event::Event {
            at,
            last_at: series
                .last_observed_time
                .0
                .or(self.last_timestamp.0)
                .unwrap_or(at)
                .max(at),
            count: series.count.or(self.count).unwrap_or(1).max(1),
            source: self
                .source
                .component
                .short()
                .or(self.reporting_component.short())
                .unwrap_or_default(),
            reason: self.reason.short().unwrap_or_default(),
            message: self.message.0.unwrap_or_default(),
            warning: self.kind.0.as_deref() == Some("Warning"),
            subject: Subject {
                kind: subject.kind.short().unwrap_or_default(),
                namespace: subject.namespace.short(),
                name: subject.name.short().unwrap_or_default(),
                uid: subject.uid.short(),
            },
        };
        event.is_relevant().then(|| Content::Event(Box::new(event)))
    }
}
