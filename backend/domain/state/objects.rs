//! Folding the sightings of a cluster's Nodes, claims and instances into objects.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::records::object::Object;

/// Some of one cluster's objects.
pub struct KnownObjects {
    pub cluster: ClusterId,
    pub by_id: HashMap<ObjectId, Object>,
}

impl KnownObjects {
    /// Starts from the objects that earlier sightings have given, if there are any.
    pub fn new(cluster: ClusterId, objects: Vec<Object>) -> Self {
        let by_id = objects
            .into_iter()
            .map(|object| (object.id, object))
            .collect();
        Self { cluster, by_id }
    }

    /// Takes in a sighting, and returns the id of its object if that is new or has changed.
    /// A sighting of anything but a Node, a claim or an instance is passed over.
    ///
    /// `absent_at` is an instant at which a new object is known not to have existed yet. It is for
    /// clusters whose clock dates new objects too early.
    pub fn absorb(&mut self, sighting: &Sighting, absent_at: Option<Time>) -> Option<ObjectId> {
        let Content::Node(snapshot) = &sighting.content else {
            return None;
        };
        let id = self.cluster.object(&sighting.uid);

        match self.by_id.entry(id) {
            Entry::Occupied(mut known) => {
                let object = known.get_mut();
                let has_changed = object.absorb(self.cluster, sighting.header(), snapshot);
                has_changed.then_some(id)
            }
            Entry::Vacant(unknown) => {
                let object = unknown.insert(Object::new(self.cluster, sighting.header(), snapshot));
                if let Some(absent_at) = absent_at {
                    object.was_absent(absent_at);
                }
                Some(id)
            }
        }
    }
}
