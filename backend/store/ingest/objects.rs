//! The objects that one batch touches, held in memory until its end.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::SKEW;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::records::object::Object;
use crate::store::ingest::instances::Listing;
use crate::store::ingest::watches::Marks;

pub struct Objects {
    cluster: ClusterId,
    loaded: HashMap<ObjectId, Object>,
    changed: HashSet<ObjectId>,
    /// Those that were stored as present before this batch.
    were_present: HashSet<ObjectId>,
}

impl Objects {
    pub async fn load(
        conn: &mut PgConnection,
        cluster: ClusterId,
        batch: &[Observation],
    ) -> Result<Self> {
        let sighted = batch.iter().filter_map(|observation| match observation {
            Observation::Object(sighting) if matches!(sighting.content, Content::Node(_)) => {
                Some(cluster.object(&sighting.uid).0)
            }
            _ => None,
        });
        let ids: Vec<_> = sighted.collect();
        let stored = sqlx::query_scalar!("SELECT body FROM objects WHERE id = ANY($1)", &ids)
            .fetch_all(conn)
            .await?;
        let were_present = stored
            .iter()
            .filter(|object| object.gone.is_none())
            .map(|object| object.id)
            .collect();
        let loaded = stored
            .into_iter()
            .map(|object| (object.id, object))
            .collect();
        Ok(Self {
            cluster,
            loaded,
            changed: HashSet::new(),
            were_present,
        })
    }

    pub fn absorb(&mut self, sighting: &Sighting, snapshot: &Snapshot, marks: &Marks) {
        let id = self.cluster.object(&sighting.uid);
        let changed = match self.loaded.entry(id) {
            Entry::Occupied(mut known) => {
                known
                    .get_mut()
                    .absorb(self.cluster, sighting.header(), snapshot)
            }
            Entry::Vacant(place) => {
                let object = place.insert(Object::new(self.cluster, sighting.header(), snapshot));
                if let Some(absent_at) = marks
                    .known_until(sighting.resource)
                    .filter(|_| marks.is_backdated)
                {
                    object.was_absent(absent_at);
                }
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
        conn: &mut PgConnection,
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
        for object in absent.fetch_all(&mut *conn).await? {
            self.loaded.entry(object.id).or_insert(object);
        }
        self.load_left_over(conn, resource).await?;
        for object in self.loaded.values_mut() {
            // A list that is written again says nothing about what came after it.
            if object.resource != resource
                || present.contains(&object.id)
                || object.first_seen_at > at
            {
                continue;
            }
            if object.gone.is_none() {
                object.miss(watched_until, at);
                self.changed.insert(object.id);
            } else if object
                .left_over
                .take_if(|left_over| left_over.since <= at)
                .is_some()
            {
                self.changed.insert(object.id);
            }
        }
        Ok(())
    }

    /// Lets the left-over objects live again that have proved to be alive by `watched_until`.
    pub async fn revive(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        watched_until: Time,
    ) -> Result<()> {
        self.load_left_over(conn, resource).await?;
        for object in self
            .loaded
            .values_mut()
            .filter(|object| object.resource == resource)
        {
            if object.revive(watched_until) {
                self.changed.insert(object.id);
            }
        }
        Ok(())
    }

    async fn load_left_over(&mut self, conn: &mut PgConnection, resource: Resource) -> Result<()> {
        let left_over = sqlx::query_scalar!(
            "SELECT o.body FROM nodes n JOIN objects o ON o.node_id = n.id
             WHERE n.trouble = 'left-over' AND n.cluster_id = $1 AND o.resource = $2",
            self.cluster.0,
            resource.as_str(),
        );
        for object in left_over.fetch_all(conn).await? {
            self.loaded.entry(object.id).or_insert(object);
        }
        Ok(())
    }

    /// Takes back the sightings that lie after `now`. The cluster was soundly watched up to `known_until`.
    pub async fn take_back(
        &mut self,
        conn: &mut PgConnection,
        known_until: Time,
        now: Time,
    ) -> Result<()> {
        let ahead = sqlx::query_scalar!(
            "SELECT body FROM objects
             WHERE cluster_id = $1 AND greatest(gone_at, (body ->> 'changed_at')::timestamptz) > $2",
            self.cluster.0,
            now + SKEW,
        );
        for mut object in ahead.fetch_all(conn).await? {
            object.take_back(known_until, now);
            object.revise();
            self.changed.insert(object.id);
            self.loaded.insert(object.id, object);
        }
        Ok(())
    }

    /// Ends the instances that a complete list of their account's region lacked.
    pub async fn end_unlisted(
        &mut self,
        conn: &mut PgConnection,
        listing: &Listing<'_>,
        listed: &[Sighting],
    ) -> Result<()> {
        let listed: Vec<_> = listed
            .iter()
            .map(|sighting| self.cluster.object(&sighting.uid).0)
            .collect();
        let absent = sqlx::query_scalar!(
            "SELECT body FROM objects WHERE cluster_id = $1 AND resource = 'instances' AND gone_at IS NULL AND id <> ALL($2)
               AND body -> 'latest' -> 'machine' ->> 'scope' = $3",
            self.cluster.0,
            &listed,
            listing.account.scope_of(listing.region),
        );
        for mut instance in absent
            .fetch_all(conn)
            .await?
            .into_iter()
            .filter(|instance| instance.first_seen_at <= listing.at)
        {
            // One whose state was unknown lately is not known to have run up to the last list.
            let ran_alone_at = instance
                .latest
                .machine
                .as_ref()
                .and_then(|machine| machine.ran_alone_at);
            instance.miss(ran_alone_at.or(listing.before), listing.at);
            if listing.is_real {
                instance.stop();
            }
            self.changed.insert(instance.id);
            self.loaded.insert(instance.id, instance);
        }
        Ok(())
    }

    pub fn changed(&self) -> impl Iterator<Item = &Object> {
        self.changed.iter().filter_map(|id| self.loaded.get(id))
    }

    /// The names of the objects that appeared or disappeared.
    pub fn came_or_went(&self) -> Vec<&str> {
        let moved = self
            .changed()
            .filter(|object| object.gone.is_some() || !self.were_present.contains(&object.id));
        moved.map(|object| object.latest.name.as_str()).collect()
    }

    pub async fn store(&self, conn: &mut PgConnection) -> Result<()> {
        store(conn, self.cluster, &Vec::from_iter(self.changed())).await
    }

    pub fn into_loaded(self) -> HashMap<ObjectId, Object> {
        self.loaded
    }
}

/// Applies today's rules to objects that older ones may have stored.
pub async fn revise(
    conn: &mut PgConnection,
    cluster: ClusterId,
    objects: &mut [Object],
) -> Result<()> {
    let mut revised = Vec::new();
    for object in objects {
        if object.revise() {
            revised.push(&*object);
        }
    }
    store(conn, cluster, &revised).await
}

async fn store(conn: &mut PgConnection, cluster: ClusterId, objects: &[&Object]) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    let rows = objects.iter().map(|object| {
        json!({
            "id": object.id,
            "cluster_id": cluster,
            "node_id": object.id,
            "resource": object.resource,
            "name": object.latest.name,
            "provider_id": object.provider_key(),
            "claim_id": object.owner,
            "created_at": object.latest.created_at,
            "gone_at": object.gone.map(|gone| gone.at),
            "used": false,
            "body": object,
        })
    });
    sqlx::query!(
        "INSERT INTO objects SELECT * FROM jsonb_populate_recordset(NULL::objects, $1)
         ON CONFLICT (id) DO UPDATE SET (provider_id, claim_id, created_at, gone_at, body)
             = (excluded.provider_id, excluded.claim_id, excluded.created_at, excluded.gone_at, excluded.body)",
        Value::from_iter(rows),
    )
    .execute(conn)
    .await
    .map(drop)
}
