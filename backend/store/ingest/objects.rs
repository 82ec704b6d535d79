//! The Nodes, claims and instances that one batch touches, held in memory until the batch ends.

use std::collections::{HashMap, HashSet};

use sqlx::types::Json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::SKEW;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::records::object::Object;
use crate::domain::state::objects::KnownObjects;
use crate::store::ingest::marks::Marks;
use crate::store::postgres::columns::column;

pub struct Objects {
    loaded: KnownObjects,
    changed: HashSet<ObjectId>,
    /// The sighted objects that were stored as present before this batch.
    were_present: HashSet<ObjectId>,
}

/// A complete list of the instances that a cluster has in one region of a cloud account.
pub struct InstanceList<'a> {
    /// The account and region, as each instance notes them.
    pub scope: String,
    pub sightings: &'a [Sighting],
    /// When the list before this one was taken.
    pub previous_at: Option<Time>,
    pub at: Time,
    /// Whether the instances that the list lacks have stopped, and have not merely left our sight.
    pub absent_have_stopped: bool,
}

impl Objects {
    /// Reads what is stored of the objects that a batch has sightings of.
    pub async fn load(
        conn: &mut PgConnection,
        cluster: ClusterId,
        batch: &[Observation],
    ) -> Result<Self> {
        let mut sighted = Vec::new();
        for observation in batch {
            if let Observation::Object(sighting) = observation
                && matches!(sighting.content, Content::Node(_))
            {
                sighted.push(cluster.object(&sighting.uid).0);
            }
        }

        let stored = by_id(conn, &sighted).await?;
        let were_present = stored
            .iter()
            .filter(|object| object.gone.is_none())
            .map(|object| object.id)
            .collect();
        Ok(Self {
            loaded: KnownObjects::new(cluster, stored),
            changed: HashSet::new(),
            were_present,
        })
    }

    pub fn absorb(&mut self, sighting: &Sighting, marks: &Marks) {
        // Where the API server dates objects too early, a new one cannot be older than the mark.
        let absent_at = if marks.is_backdated {
            marks.known_until(sighting.resource)
        } else {
            None
        };
        if let Some(id) = self.loaded.absorb(sighting, absent_at) {
            self.changed.insert(id);
        }
    }

    /// Ends the objects of a resource that a complete list lacked. The list was taken `at` a time,
    /// and had the UIDs in `present`.
    pub async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        present: &[String],
        watched_until: Option<Time>,
        at: Time,
    ) -> Result<()> {
        let cluster = self.loaded.cluster;
        let present = column(present, |uid| cluster.object(uid).0);
        let absent = sqlx::query_scalar!(
            "SELECT body FROM objects
             WHERE cluster_id = $1 AND resource = $2 AND gone_at IS NULL AND id <> ALL($3)",
            cluster.0,
            resource.as_str(),
            &present,
        )
        .fetch_all(&mut *conn)
        .await?;
        self.add_unless_loaded(absent);
        self.load_left_over(conn, resource).await?;

        let present: HashSet<_> = present.into_iter().map(ObjectId).collect();
        for object in self.loaded.by_id.values_mut() {
            // A list that is written again says nothing about the objects that came after it.
            let list_tells_of_it = object.resource == resource && object.first_seen_at <= at;
            if !list_tells_of_it || present.contains(&object.id) {
                continue;
            }

            if object.gone.is_none() {
                object.miss(watched_until, at);
                self.changed.insert(object.id);
            } else if let Some(left_over) = &object.left_over
                && left_over.since <= at
            {
                object.left_over = None;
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
        for object in self.loaded.by_id.values_mut() {
            if object.resource == resource && object.revive(watched_until) {
                self.changed.insert(object.id);
            }
        }
        Ok(())
    }

    /// Loads the left-over objects: those that had gone, and that a restored etcd brought back.
    async fn load_left_over(&mut self, conn: &mut PgConnection, resource: Resource) -> Result<()> {
        let left_over = sqlx::query_scalar!(
            "SELECT o.body FROM nodes n JOIN objects o ON o.node_id = n.id
             WHERE n.trouble = 'left-over' AND n.cluster_id = $1 AND o.resource = $2",
            self.loaded.cluster.0,
            resource.as_str(),
        )
        .fetch_all(conn)
        .await?;
        self.add_unless_loaded(left_over);
        Ok(())
    }

    /// An object that is in memory already may be further on than its stored state.
    fn add_unless_loaded(&mut self, stored: Vec<Object>) {
        for object in stored {
            self.loaded.by_id.entry(object.id).or_insert(object);
        }
    }

    fn put_changed(&mut self, object: Object) {
        self.changed.insert(object.id);
        self.loaded.by_id.insert(object.id, object);
    }

    /// Takes back the sightings that lie after `now`. The cluster was watched by a sound clock up
    /// to `known_until`.
    pub async fn take_back(
        &mut self,
        conn: &mut PgConnection,
        known_until: Time,
        now: Time,
    ) -> Result<()> {
        let ahead = sqlx::query_scalar!(
            "SELECT body FROM objects
             WHERE cluster_id = $1
               AND greatest(gone_at, (body ->> 'changed_at')::timestamptz) > $2",
            self.loaded.cluster.0,
            now + SKEW,
        )
        .fetch_all(conn)
        .await?;

        for mut object in ahead {
            object.take_back(known_until, now);
            object.revise();
            self.put_changed(object);
        }
        Ok(())
    }

    /// Ends the instances that a complete list of their account's region lacked.
    pub async fn end_unlisted(
        &mut self,
        conn: &mut PgConnection,
        list: &InstanceList<'_>,
    ) -> Result<()> {
        let cluster = self.loaded.cluster;
        let absent = sqlx::query_scalar!(
            "SELECT body FROM objects
             WHERE cluster_id = $1 AND resource = 'instances' AND gone_at IS NULL AND id <> ALL($2)
               AND body -> 'latest' -> 'machine' ->> 'scope' = $3",
            cluster.0,
            &column(list.sightings, |sighting| cluster.object(&sighting.uid).0),
            list.scope,
        )
        .fetch_all(conn)
        .await?;

        for mut instance in absent {
            if instance.first_seen_at > list.at {
                continue;
            }
            // One whose state was unknown lately is not known to have run up to the last list.
            let machine = instance.latest.machine.as_ref();
            let ran_alone_at = machine.and_then(|machine| machine.ran_alone_at);
            instance.miss(ran_alone_at.or(list.previous_at), list.at);
            if list.absent_have_stopped {
                instance.stop();
            }
            self.put_changed(instance);
        }
        Ok(())
    }

    pub fn changed(&self) -> impl Iterator<Item = &Object> {
        self.changed
            .iter()
            .filter_map(|id| self.loaded.by_id.get(id))
    }

    /// The names of the objects that appeared or disappeared in this batch.
    pub fn names_that_came_or_went(&self) -> Vec<&str> {
        self.changed()
            .filter(|object| object.gone.is_some() || !self.were_present.contains(&object.id))
            .map(|object| object.latest.name.as_str())
            .collect()
    }

    pub async fn store(&self, conn: &mut PgConnection) -> Result<()> {
        let changed: Vec<_> = self.changed().collect();
        upsert(conn, self.loaded.cluster, &changed).await
    }

    pub fn into_loaded(self) -> HashMap<ObjectId, Object> {
        self.loaded.by_id
    }
}

/// The stored objects that have one of these ids.
pub async fn by_id(conn: &mut PgConnection, ids: &[Uuid]) -> Result<Vec<Object>> {
    sqlx::query_scalar!("SELECT body FROM objects WHERE id = ANY($1)", ids)
        .fetch_all(conn)
        .await
}

/// Applies today's rules to objects that older rules may have stored, and stores those that change.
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
    upsert(conn, cluster, &revised).await
}

async fn upsert(conn: &mut PgConnection, cluster: ClusterId, objects: &[&Object]) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    sqlx::query_file!(
        "backend/store/ingest/sql/store_objects.sql",
        cluster.0,
        &column(objects, |object| object.id.0),
        &column(objects, |object| object.resource.as_str()) as &[&str],
        &column(objects, |object| object.latest.name.as_str()) as &[&str],
        &column(objects, |object| object.provider_key()) as &[Option<String>],
        &column(objects, |object| object.owner.map(|owner| owner.0)) as &[Option<Uuid>],
        &column(objects, |object| object.latest.created_at),
        &column(objects, |object| object.gone.map(|gone| gone.at)) as &[Option<Time>],
        &column(objects, |object| Json(*object)) as &[Json<&Object>],
    )
    .execute(conn)
    .await?;
    Ok(())
}
