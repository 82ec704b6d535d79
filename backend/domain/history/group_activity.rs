//! What a cloud's group of instances did or failed to do.

use chrono::TimeDelta;

use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::history::event::{Event, SOURCE, Subject};

/// Something that a group did or failed to do.
#[derive(Clone, Debug)]
pub struct GroupActivity {
    pub uid: String,
    pub group: String,
    /// Its subject is the instance, with its UID, or else the group.
    pub event: Event,
}

impl GroupActivity {
    pub const LAUNCHED: &str = "GroupLaunched";
    pub const LAUNCH_FAILED: &str = "GroupLaunchFailed";
    pub const TERMINATED: &str = "GroupTerminated";

    /// How far the first look goes back.
    pub const FIRST_SPAN: TimeDelta = TimeDelta::hours(24);

    pub fn new(
        uid: String,
        group: &str,
        instance: Option<&str>,
        at: Time,
        reason: &str,
        message: &str,
    ) -> Self {
        let subject = Subject {
            kind: if instance.is_some() {
                "Instance"
            } else {
                "Group"
            }
            .to_owned(),
            namespace: None,
            name: clean(instance.unwrap_or(group), 400),
            uid: instance.map(object_uid),
        };
        let event = Event {
            at,
            last_at: at,
            count: 1,
            source: SOURCE.to_owned(),
            warning: reason == Self::LAUNCH_FAILED,
            reason: reason.to_owned(),
            message: clean(message, 2_000),
            subject,
        };
        Self {
            uid,
            group: group.to_owned(),
            event,
        }
    }

    pub fn failed_launch(uid: String, group: &str, at: Time, message: &str) -> Self {
        Self::new(uid, group, None, at, Self::LAUNCH_FAILED, message)
    }

    /// Its event. One of a whole group is filed under the group's pool, which is the name that people know.
    pub fn event_in(&self, pool: Option<&str>) -> Event {
        let mut event = self.event.clone();
        if let Some(pool) = pool.filter(|_| event.subject.uid.is_none()) {
            event.subject = Subject {
                kind: "Pool".to_owned(),
                name: clean(pool, 253),
                ..Subject::default()
            };
        }
        event
    }
}

pub fn object_uid(instance: &str) -> String {
    format!("instance/{instance}")
}
