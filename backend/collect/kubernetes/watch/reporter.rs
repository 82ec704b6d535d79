//! Passes on what is learnt about one resource to the writer, which stores it. What the writer
//! knows already is left out.
//!
//! A sighting is one object as it was seen at one moment.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use tokio::sync::mpsc::Sender;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::{Observation, Progress, Sighting};

pub struct Reporter {
    pub resource: Resource,
    sink: Sender<Observation>,
    /// A hash of what was last reported of each object, by UID. A change to fields that we do not
    /// keep leaves the hash as it is, and is not reported.
    ///
    /// The hashes outlast a list. The next list then waits for the writer only with what has
    /// changed, however slow the database is.
    reported_hashes: HashMap<String, u64>,
    hasher: RandomState,
}

impl Reporter {
    pub fn new(sink: Sender<Observation>, resource: Resource) -> Self {
        Self {
            resource,
            sink,
            reported_hashes: HashMap::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn has_listener(&self) -> bool {
        !self.sink.is_closed()
    }

    /// Makes a sighting of an object that exists, unless it is of no interest or has not changed.
    /// The caller must pass the sighting to [`Self::object`].
    pub fn sight_present(&mut self, object: impl WatchedObject) -> Option<Sighting> {
        let sighting = self.sight(object)?;
        let hash = self.hasher.hash_one(&sighting.content);
        let last_hash = self.reported_hashes.insert(sighting.uid.clone(), hash);
        if last_hash == Some(hash) {
            return None;
        }
        Some(sighting)
    }

    /// Makes a sighting of an object that was deleted, unless it is of no interest.
    pub fn sight_deleted(&mut self, object: impl WatchedObject) -> Option<Sighting> {
        let mut sighting = self.sight(object)?;
        sighting.deleted = true;
        self.reported_hashes.remove(&sighting.uid);
        Some(sighting)
    }

    fn sight(&self, object: impl WatchedObject) -> Option<Sighting> {
        let uid = object.metadata().uid.clone();
        let version = object.metadata().resource_version.parse().unwrap_or(0);
        let content = object.into_content()?;
        Some(Sighting {
            resource: self.resource,
            uid,
            version,
            at: time::now(),
            listed: false,
            deleted: false,
            unseen_since: None,
            content,
        })
    }

    pub async fn object(&self, sighting: Sighting) {
        self.send(Observation::Object(Box::new(sighting))).await;
    }

    /// Reports that the objects with these UIDs, and no others, existed at a time.
    pub async fn listed(&mut self, present: Vec<String>, at: Time) {
        self.forget_all_but(&present);
        let resource = self.resource;
        self.send(Observation::Listed {
            resource,
            present,
            at,
        })
        .await;
    }

    fn forget_all_but(&mut self, uids: &[String]) {
        let uids: HashSet<&String> = uids.iter().collect();
        self.reported_hashes.retain(|uid, _| uids.contains(uid));
    }

    pub async fn progress(&self, progress: Progress) {
        let resource = self.resource;
        self.send(Observation::Progress { resource, progress })
            .await;
    }

    /// Reports that the resource is not being watched, and why.
    pub async fn interrupted(&self, state: WatchState, fault: Option<&Fault>) {
        let resource = self.resource;
        let detail = fault.map(Fault::to_string);
        self.send(Observation::Interrupted {
            resource,
            state,
            detail,
        })
        .await;
    }

    async fn send(&self, observation: Observation) {
        // This fails only when the writer is gone, and then the session is ending anyway.
        let _ = self.sink.send(observation).await;
    }
}
