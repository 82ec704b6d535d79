//! Passes on what is learnt about one resource to the writer, which stores it. What the writer
//! knows already is left out.
//!
//! A sighting is one object as it was seen at one moment.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use tokio::sync::mpsc::Sender;
use uuid::Uuid;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::pod_spec::PodSpec;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::{Content, Observation, Progress, Sighting};

pub struct Reporter {
    pub resource: Resource,
    sink: Sender<Observation>,
    /// A hash of what was last reported of each object, by UID. A change to fields that we do not
    /// keep leaves the hash as it is, and is not reported.
    ///
    /// The hashes outlast a list. The next list then waits for the writer only with what has
    /// changed, however slow the database is.
    reported_hashes: HashMap<Uuid, u64>,
    hasher: RandomState,
    /// The spec of the last pod. A list is in the order of names, so the next pod often shares it.
    last_spec: Arc<PodSpec>,
}

impl Reporter {
    pub fn new(sink: Sender<Observation>, resource: Resource) -> Self {
        Self {
            resource,
            sink,
            reported_hashes: HashMap::new(),
            hasher: RandomState::new(),
            last_spec: Arc::default(),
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
        let last_hash = self.reported_hashes.insert(compact(&sighting.uid), hash);
        if last_hash == Some(hash) {
            return None;
        }
        Some(sighting)
    }

    /// Makes a sighting of an object that was deleted, unless it is of no interest.
    pub fn sight_deleted(&mut self, object: impl WatchedObject) -> Option<Sighting> {
        let mut sighting = self.sight(object)?;
        sighting.deleted = true;
        self.reported_hashes.remove(&compact(&sighting.uid));
        Some(sighting)
    }

    fn sight(&mut self, object: impl WatchedObject) -> Option<Sighting> {
        let uid = object.metadata().uid.clone();
        let version = object.metadata().resource_version.parse().unwrap_or(0);
        let mut content = object.into_content()?;
        if let Content::Pod(pod) = &mut content {
            self.share_spec(&mut pod.spec);
        }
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

    fn share_spec(&mut self, spec: &mut Arc<PodSpec>) {
        if *spec == self.last_spec {
            *spec = Arc::clone(&self.last_spec);
        } else {
            self.last_spec = Arc::clone(spec);
        }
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
        let uids: HashSet<Uuid> = uids.iter().map(|uid| compact(uid)).collect();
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

/// A UID in 16 bytes. Kubernetes does not promise that it is a UUID, so any other is hashed.
fn compact(uid: &str) -> Uuid {
    Uuid::try_parse(uid).unwrap_or_else(|_| Uuid::new_v5(&Uuid::nil(), uid.as_bytes()))
}
