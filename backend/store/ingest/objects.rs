//! The objects that one batch touches, held in memory until its end.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use crate::{
    domain::{
        cluster::Resource,
        ids::{ClusterId, ObjectId},
        node::{Object, Snapshot},
        observation::{Content, Observation, Sighting},
        time::Time,
    },
    store::{Conn, Result},
};

pub struct Objects {
    cluster: ClusterId,
    loaded: HashMap<ObjectId, Object>,
    changed: HashSet<ObjectId>,
}

impl Objects {
    pub async fn load(conn: &mut Conn, cluster: ClusterId, batch: &[Observation]) -> Result<Self> {
        let sighted = batch.iter().filter_map(|observation| match observation {
            Observation::Object(sighting) if matches!(sighting.content, Content::Node(_)) => {
                Some(cluster.object(&sighting.uid).0)
            }
            _ => None,
        });
        let ids: Vec<_> = sighted.collect();
        let stored = sqlx::query_scalar!("SELECT body FROM objects WHERE id = ANY($1)", &ids).fetch_all(conn).await?;
        let loaded = stored.into_iter().map(|object| (object.id, object)).collect();
        Ok(Self { cluster, loaded, changed: HashSet::new() })
    }

    pub fn absorb(&mut self, sighting: &Sighting, snapshot: &Snapshot) {
        let id = self.cluster.object(&sighting.uid);
        let changed = match self.loaded.entry(id) {
            Entry::Occupied(mut known) => known.get_mut().absorb(sighting, snapshot),
            Entry::Vacant(place) => {
                place.insert(Object::new(id, sighting, snapshot));
                true
            }
        };
        if changed {
            self.changed.insert(id);
        }
    }

    /// Ends the objects of a resource that a complete list lacked.
    pub async fn end_absent(
        &mut self,
        conn: &mut Conn,
        resource: Resource,
        present: &[String],
        watched_until: Option<Time>,
        at: Time,
    ) -> Result<()> {
        let present: HashSet<_> = present.iter().map(|uid| self.cluster.object(uid)).collect();
        let absent = sqlx::query_scalar!(
            "SELECT body FROM objects WHERE cluster_id = $1 AND resource = $2 AND gone_at IS NULL AND id <> ALL($3)",
            self.cluster.0,
            resource.as_str(),
            &present.iter().map(|id| id.0).collect::<Vec<_>>(),
        );
        for object in absent.fetch_all(conn).await? {
            self.loaded.entry(object.id).or_insert(object);
        }
        for object in self.loaded.values_mut() {
            // A list that is written again says nothing about what came after it.
            if object.resource == resource
                && object.gone.is_none()
                && !present.contains(&object.id)
                && object.first_seen_at <= at
            {
                object.miss(watched_until, at);
                self.changed.insert(object.id);
            }
        }
        Ok(())
    }

    pub fn into_changed(self) -> Vec<Object> {
        self.loaded.into_values().filter(|object| self.changed.contains(&object.id)).collect()
    }
}
