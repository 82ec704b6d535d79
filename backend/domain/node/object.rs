//! All that was seen of one Kubernetes object. Stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::domain::{
    classify::classify, cluster::Resource, ids::ObjectId, observation::Sighting, price::Shape, time::Time,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub id: ObjectId,
    pub resource: Resource,
    pub latest: Snapshot,
    version: u64,
    pub first_seen_at: Time,
    changed_at: Time,
    /// When it first became ready. The condition's own time moves with every later flap.
    pub ready_at: Option<Time>,
    /// What it was billed as before, oldest first, each with the time at which that ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    pub gone: Option<Gone>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gone {
    /// When its deletion was seen, or its absence noticed.
    pub at: Time,
    /// The last instant at which it is known to have existed.
    pub last_seen_at: Time,
}

impl Object {
    pub fn new(id: ObjectId, sighting: &Sighting, snapshot: &Snapshot) -> Self {
        let mut object = Self {
            id,
            resource: sighting.resource,
            latest: Snapshot::default(),
            version: 0,
            first_seen_at: sighting.at,
            changed_at: sighting.at,
            ready_at: None,
            earlier_shapes: Vec::new(),
            gone: None,
        };
        object.absorb(sighting, snapshot);
        object
    }

    /// Takes in a sighting, and says whether that changed anything. A repeat or a replay does not.
    pub fn absorb(&mut self, sighting: &Sighting, snapshot: &Snapshot) -> bool {
        // A lower version at a later time is no replay: etcd was restored from a backup.
        let replayed = sighting.version < self.version && sighting.at <= self.changed_at;
        let repeated = self.latest == *snapshot && self.gone.is_some() == sighting.deleted;
        let outdated = self.gone.is_some_and(|gone| sighting.at < gone.at);
        if replayed || repeated || outdated {
            return false;
        }
        let before = Shape::from(classify(&self.latest));
        if before.gave_way_to(&classify(snapshot).into()) {
            self.earlier_shapes.push((before, sighting.at));
        }
        let ready_since = snapshot.holding("Ready").map(|ready| ready.since.unwrap_or(sighting.at));
        self.ready_at = self.ready_at.or(ready_since);
        self.latest = snapshot.clone();
        self.version = sighting.version;
        self.changed_at = sighting.at;
        self.gone = sighting.deleted.then_some(Gone { at: sighting.at, last_seen_at: sighting.at });
        true
    }

    /// Notes that a list made `at` lacked the object, whose watch had been sound up to `watched_until`.
    pub fn miss(&mut self, watched_until: Option<Time>, at: Time) {
        let last_seen_at = watched_until.unwrap_or_default().max(self.changed_at).min(at);
        self.gone = Some(Gone { at, last_seen_at });
    }
}
