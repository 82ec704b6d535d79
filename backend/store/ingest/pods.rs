//! The pods of one batch: working out each pod's times, and finding the Node that it ran on.
//!
//! A row of the table `pods` is one run of a pod. A pod has a second run only if a restored etcd
//! brings it back.

use std::collections::BTreeMap;

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_times::{PodTimes, Prior};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;
use crate::store::ingest::marks::Marks;
use crate::store::ingest::pod_rows::{self, PodRow, StoredRun};
use crate::store::postgres::columns::column;

#[derive(Clone, Copy)]
struct PodSighting<'a> {
    sighting: &'a Sighting,
    pod: &'a Pod,
}

impl PodSighting<'_> {
    /// Whether this is a later list that has the pod although its run ended, or has it on another
    /// node. Only a restored etcd does that.
    fn undoes(self, run: &StoredRun) -> bool {
        let Self { sighting, pod } = self;
        let is_listed_running = sighting.listed && !sighting.deleted && pod.finished_at.is_none();
        if !is_listed_running {
            return false;
        }

        if let Some(ended_at) = run.times.ended_at {
            return ended_at < sighting.at;
        }
        let has_moved = run.node_name.is_some() && run.node_name != pod.node_name;
        has_moved && run.times.scheduled_at.is_some_and(|at| at < sighting.at)
    }
}

pub struct Pods<'a> {
    cluster: ClusterId,
    /// The sightings of each pod, oldest first.
    unstored: BTreeMap<ObjectId, Vec<PodSighting<'a>>>,
    /// The pods whose rows this batch has added or changed.
    changed: Vec<Uuid>,
    /// What was known of all pods when the batch began.
    prior: Prior,
}

impl<'a> Pods<'a> {
    pub fn new(cluster: ClusterId, marks: &Marks) -> Self {
        Self {
            cluster,
            unstored: BTreeMap::new(),
            changed: Vec::new(),
            prior: Prior {
                times: None,
                watched_until: marks.known_until(Resource::Pods),
                is_backdated: marks.is_backdated,
            },
        }
    }

    pub fn add(&mut self, sighting: &'a Sighting, pod: &'a Pod) {
        let id = self.cluster.object(&sighting.uid);
        let sightings = self.unstored.entry(id).or_default();

        // A lower version at a later time is no replay: etcd was restored from a backup.
        let is_replay = sightings.last().is_some_and(|last| {
            sighting.version < last.sighting.version && sighting.at <= last.sighting.at
        });
        if !is_replay {
            sightings.push(PodSighting { sighting, pod });
        }
    }

    /// Ends the pods that a complete list lacked, at the time when they were last known to run.
    /// `present` holds the UIDs that the list had.
    pub async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        present: &[String],
        last_seen_at: Time,
    ) -> Result<()> {
        self.flush(conn).await?;

        let cluster = self.cluster;
        let ended = sqlx::query_scalar!(
            "UPDATE pods SET ended_at = greatest($3, created_at, scheduled_at)
             WHERE cluster_id = $1 AND ended_at IS NULL AND id <> ALL($2)
             RETURNING id",
            cluster.0,
            &column(present, |uid| cluster.object(uid).0),
            last_seen_at,
        )
        .fetch_all(conn)
        .await?;
        self.changed.extend(ended);
        Ok(())
    }

    /// Stores the pods, and returns the objects whose price or causes follow from them.
    ///
    /// `came_or_went` names the objects whose lifetimes have changed. A pod knows its Node only by
    /// name, and may then belong to another one.
    pub async fn store(
        &mut self,
        conn: &mut PgConnection,
        came_or_went: &[&str],
    ) -> Result<Vec<ObjectId>> {
        self.flush(conn).await?;
        if self.changed.is_empty() && came_or_went.is_empty() {
            return Ok(Vec::new());
        }

        let affected = sqlx::query_file_scalar!(
            "backend/store/ingest/sql/place_pods.sql",
            self.cluster.0,
            &self.changed,
            came_or_went as &[&str],
        )
        .fetch_all(conn)
        .await?;
        Ok(affected.into_iter().flatten().collect())
    }

    /// Writes the rows of the pods that have been sighted so far.
    async fn flush(&mut self, conn: &mut PgConnection) -> Result<()> {
        let unstored = std::mem::take(&mut self.unstored);
        if unstored.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = unstored.keys().map(|id| id.0).collect();
        let stored_runs = pod_rows::latest_runs(conn, &ids).await?;

        let mut rows = Vec::new();
        let mut returned = Vec::new();
        for (id, sightings) in &unstored {
            let (Some(first), Some(last)) = (sightings.first(), sightings.last()) else {
                continue;
            };
            let times_so_far = match stored_runs.get(id) {
                Some(run) if first.undoes(run) => {
                    returned.push(id.0);
                    Some(PodTimes::of_return(first.pod, first.sighting.header()))
                }
                Some(run) => Some(run.times),
                None => None,
            };
            if let Some(times) = self.advance_times(times_so_far, sightings) {
                rows.push(PodRow {
                    id: *id,
                    pod: last.pod,
                    times,
                });
            }
        }

        pod_rows::set_aside(conn, &returned, self.prior.watched_until).await?;
        let changed = pod_rows::upsert(conn, self.cluster, &rows).await?;
        self.changed.extend(changed);
        Ok(())
    }

    /// A run's times after each of its pod's sightings in turn. A run that has ended never changes.
    fn advance_times(
        &self,
        mut times: Option<PodTimes>,
        sightings: &[PodSighting],
    ) -> Option<PodTimes> {
        for PodSighting { sighting, pod } in sightings {
            if times.is_some_and(|times| times.ended_at.is_some()) {
                break;
            }
            let prior = Prior {
                times,
                ..self.prior
            };
            times = Some(PodTimes::of(pod, sighting.header(), prior));
        }
        times
    }
}
