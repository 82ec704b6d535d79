//! Passing on what a watcher learns, and leaving out what the writer knows already.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use tokio::sync::mpsc::Sender;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::{Observation, Sighting};

pub struct Reporter<'a> {
    sink: &'a Sender<Observation>,
    resource: Resource,
    /// A hash of what was last reported, by UID, so that a change to nothing that we keep is not written. It outlasts
    /// a list: the next one then waits for the writer only with what has changed, however slow the database is.
    reported: HashMap<String, u64>,
    hasher: RandomState,
}

impl<'a> Reporter<'a> {
    pub fn new(sink: &'a Sender<Observation>, resource: Resource) -> Self {
        Self {
            sink,
            resource,
            reported: HashMap::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn is_heard(&self) -> bool {
        !self.sink.is_closed()
    }

    /// A sighting of the object as of now, unless it is of no interest or nothing new.
    pub fn news<K: WatchedObject>(&mut self, object: K, deleted: bool) -> Option<Sighting> {
        let uid = object.metadata().uid.clone();
        let version = object.metadata().resource_version.parse().unwrap_or(0);
        let content = object.into_content()?;
        let hash = self.hasher.hash_one(&content);
        if deleted {
            self.reported.remove(&uid);
        } else if self.reported.insert(uid.clone(), hash) == Some(hash) {
            return None;
        }
        let at = time::now();
        Some(Sighting {
            resource: self.resource,
            uid,
            version,
            at,
            listed: false,
            deleted,
            unseen_since: None,
            content,
        })
    }

    /// Reports that the objects were these and no others `at` a time.
    pub async fn listed(&mut self, present: Vec<String>, at: Time) {
        let uids: HashSet<&String> = present.iter().collect();
        self.reported.retain(|uid, _| uids.contains(uid));
        drop(uids);
        self.send(Observation::Listed {
            resource: self.resource,
            present,
            at,
        })
        .await;
    }

    pub async fn interrupt(&self, state: WatchState, fault: Option<&Fault>) {
        let detail = fault.map(Fault::to_string);
        self.send(Observation::Interrupted {
            resource: self.resource,
            state,
            detail,
        })
        .await;
    }

    /// With the receiver gone, the session is being torn down, and there is nothing to do about it.
    pub async fn send(&self, observation: Observation) {
        let _ = self.sink.send(observation).await;
    }
}
