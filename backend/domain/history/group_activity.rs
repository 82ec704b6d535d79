//! Turns what a cloud's group of instances did, or failed to do, into an event.
//!
//! A group is an Auto Scaling group or its like on another cloud. As events, its activities are
//! stored, shown and cited like those of Kubernetes.

use chrono::TimeDelta;

use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::history::event::{CLOUD_SOURCE, Event, Subject};

const MAX_SUBJECT_CHARACTERS: usize = 400;
const MAX_POOL_CHARACTERS: usize = 253;
const MAX_MESSAGE_CHARACTERS: usize = 2_000;

/// Something that a group did or failed to do.
#[derive(Clone, Debug)]
pub struct GroupActivity {
    /// Tells this activity from all others. The event's id is derived from it.
    pub uid: String,
    /// The cloud's name for the group.
    pub group: String,
    /// The event's subject is the instance, with its UID, or else the group.
    pub event: Event,
}

impl GroupActivity {
    /// The reason of an event in which a group launched an instance.
    pub const LAUNCHED: &str = "GroupLaunched";
    /// The reason of an event in which a group failed to launch an instance.
    pub const LAUNCH_FAILED: &str = "GroupLaunchFailed";
    /// The reason of an event in which a group terminated an instance.
    pub const TERMINATED: &str = "GroupTerminated";

    /// How far back the activities of a group are read the first time.
    pub const FIRST_SPAN: TimeDelta = TimeDelta::hours(24);

    pub fn new(
        uid: String,
        group: &str,
        instance: Option<&str>,
        at: Time,
        reason: &str,
        message: &str,
    ) -> Self {
        let kind = match instance {
            Some(_) => "Instance",
            None => "Group",
        };
        let subject = Subject {
            kind: kind.to_owned(),
            namespace: None,
            name: clean(instance.unwrap_or(group), MAX_SUBJECT_CHARACTERS),
            uid: instance.map(object_uid),
        };
        let event = Event {
            at,
            last_at: at,
            count: 1,
            source: CLOUD_SOURCE.to_owned(),
            reason: reason.to_owned(),
            message: clean(message, MAX_MESSAGE_CHARACTERS),
            warning: reason == Self::LAUNCH_FAILED,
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

    /// The event to store. One that names no instance is filed under the group's pool, which is
    /// the name that people know.
    pub fn event_in(&self, pool: Option<&str>) -> Event {
        let mut event = self.event.clone();
        let names_instance = event.subject.uid.is_some();
        if !names_instance && let Some(pool) = pool {
            event.subject = Subject {
                kind: "Pool".to_owned(),
                name: clean(pool, MAX_POOL_CHARACTERS),
                ..Subject::default()
            };
        }
        event
    }
}

/// The UID under which a cloud's instance is kept among the objects of a cluster.
pub fn object_uid(instance: &str) -> String {
    format!("instance/{instance}")
}
