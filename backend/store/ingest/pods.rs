//! Storing pods, and finding the Node that each ran on.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_times::{PodTimes, Prior};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;
use crate::store::ingest::watches::Marks;

#[derive(Clone, Copy)]
struct Seen<'a> {
    sighting: &'a Sighting,
    pod: &'a Pod,
}

/// A pod's latest run, as it is stored.
struct Run {
    node_name: Option<String>,
    times: PodTimes,
}

impl Run {
    /// Whether a later list has the pod although it ended, or has it on another node. Only a restored etcd does that.
    fn is_undone_by(&self, seen: Seen) -> bool {
        let Seen { sighting, pod } = seen;
        let is_running = sighting.listed && !sighting.deleted && pod.finished_at.is_none();
        let has_moved = self.node_name.is_some() && self.node_name != pod.node_name;
        let settled_at = self
            .times
            .ended_at
            .or(self.times.scheduled_at.filter(|_| has_moved));
        is_running && settled_at.is_some_and(|at| at < sighting.at)
    }
}

pub struct Pods<'a> {
    /// The sightings of each pod, oldest first.
    unstored: BTreeMap<ObjectId, Vec<Seen<'a>>>,
    stored: Vec<uuid::Uuid>,
    /// What was known of every pod when the batch began.
    prior: Prior,
}

impl<'a> Pods<'a> {
    pub fn new(marks: &Marks) -> Self {
        let prior = Prior {
            times: None,
            watched_until: marks.known_until(Resource::Pods),
            is_backdated: marks.is_backdated,
        };
        Self {
            unstored: BTreeMap::new(),
            stored: Vec::new(),
            prior,
        }
    }

    pub fn add(&mut self, cluster: ClusterId, sighting: &'a Sighting, pod: &'a Pod) {
        let sightings = self
            .unstored
            .entry(cluster.object(&sighting.uid))
            .or_default();
        if sightings.last().is_none_or(|last| {
            last.sighting.version <= sighting.version || last.sighting.at < sighting.at
        }) {
            sightings.push(Seen { sighting, pod });
        }
    }

    async fn flush(&mut self, conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
        let unstored = std::mem::take(&mut self.unstored);
        if unstored.is_empty() {
            return Ok(());
        }
        let runs = stored_runs(conn, &Vec::from_iter(unstored.keys().map(|id| id.0))).await?;
        let mut rows = Vec::new();
        let mut returned = Vec::new();
        for (id, sightings) in &unstored {
            let (Some(first), Some(last)) = (sightings.first(), sightings.last()) else {
                continue;
            };
            let run = runs.get(id);
            let mut times = run.map(|run| run.times);
            if run.is_some_and(|run| run.is_undone_by(*first)) {
                returned.push(id.0);
                times = Some(PodTimes::of_return(first.pod, first.sighting.header()));
            }
            for seen in sightings {
                if times.is_none_or(|times| times.ended_at.is_none()) {
                    times = Some(PodTimes::of(
                        seen.pod,
                        seen.sighting.header(),
                        Prior {
                            times,
                            ..self.prior
                        },
                    ));
                }
            }
            rows.extend(times.map(|times| row(cluster, *id, last.pod, times)));
        }
        if !returned.is_empty() {
            sqlx::query_file!(
                "backend/store/ingest/sql/set_pods_aside.sql",
                &returned,
                self.prior.watched_until
            )
            .execute(&mut *conn)
            .await?;
        }
        let stored =
            sqlx::query_file_scalar!("backend/store/ingest/sql/store_pods.sql", Value::from(rows));
        self.stored.extend(stored.fetch_all(conn).await?);
        Ok(())
    }

    /// Ends the pods that a complete list lacked, when they were last known to run.
    pub async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        cluster: ClusterId,
        present: &[String],
        last_seen_at: Time,
    ) -> Result<()> {
        self.flush(conn, cluster).await?;
        let ended = sqlx::query_scalar!(
            "UPDATE pods SET ended_at = greatest($3, created_at, scheduled_at)
             WHERE cluster_id = $1 AND ended_at IS NULL AND id <> ALL($2) RETURNING id",
            cluster.0,
            &present
                .iter()
                .map(|uid| cluster.object(uid).0)
                .collect::<Vec<_>>(),
            last_seen_at,
        );
        self.stored.extend(ended.fetch_all(conn).await?);
        Ok(())
    }

    /// `came_or_went` names the objects whose lifetimes have changed, which can move pods from one Node to another.
    /// Returns the objects whose price or causes follow from these pods.
    pub async fn store(
        mut self,
        conn: &mut PgConnection,
        cluster: ClusterId,
        came_or_went: &[&str],
    ) -> Result<Vec<ObjectId>> {
        self.flush(conn, cluster).await?;
        if self.stored.is_empty() && came_or_went.is_empty() {
            return Ok(Vec::new());
        }
        let affected = sqlx::query_file_scalar!(
            "backend/store/ingest/sql/place_pods.sql",
            cluster.0,
            &self.stored,
            came_or_went as _,
        );
        Ok(affected
            .fetch_all(conn)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }
}

async fn stored_runs(
    conn: &mut PgConnection,
    ids: &[uuid::Uuid],
) -> Result<HashMap<ObjectId, Run>> {
    let rows = sqlx::query!(
        "SELECT id, node_name, created_at, scheduled_at, ended_at, times_corrected FROM pods WHERE id = ANY($1)",
        ids,
    );
    let mut runs = HashMap::new();
    for row in rows.fetch_all(conn).await? {
        let times = PodTimes {
            created_at: row.created_at,
            scheduled_at: row.scheduled_at,
            ended_at: row.ended_at,
            is_corrected: row.times_corrected,
        };
        runs.insert(
            ObjectId(row.id),
            Run {
                node_name: row.node_name,
                times,
            },
        );
    }
    Ok(runs)
}

fn row(cluster: ClusterId, id: ObjectId, pod: &Pod, times: PodTimes) -> Value {
    let mut row = json!(pod);
    row["id"] = json!(id);
    row["cluster_id"] = json!(cluster);
    row["workload"] = json!(pod.workload());
    row["is_workload"] = json!(pod.is_workload());
    row["created_at"] = json!(times.created_at);
    row["scheduled_at"] = json!(times.scheduled_at);
    row["ended_at"] = json!(times.ended_at);
    row["times_corrected"] = json!(times.is_corrected);
    row
}
