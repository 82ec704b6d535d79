//! Storing pods, and finding the Node that each ran on.

use std::collections::BTreeMap;

use serde::Serialize;
use sqlx::types::Json;

use crate::{
    domain::{
        ids::{ClusterId, ObjectId},
        observation::Sighting,
        pod::Pod,
        time::Time,
    },
    store::{Conn, Result},
};

#[derive(Serialize)]
struct Row<'a> {
    id: ObjectId,
    cluster_id: ClusterId,
    #[serde(flatten)]
    pod: &'a Pod,
    workload: String,
    is_workload: bool,
    ended_at: Option<Time>,
    #[serde(skip)]
    version: u64,
}

#[derive(Default)]
pub struct Pods<'a> {
    unstored: BTreeMap<ObjectId, Row<'a>>,
    stored: Vec<uuid::Uuid>,
}

impl<'a> Pods<'a> {
    pub fn add(&mut self, cluster: ClusterId, sighting: &Sighting, pod: &'a Pod) {
        let id = cluster.object(&sighting.uid);
        if self.unstored.get(&id).is_none_or(|known| known.version <= sighting.version) {
            let last_seen_at = sighting.unseen_since.map(|since| since.max(pod.scheduled_at.unwrap_or(pod.created_at)));
            let ended_at = pod.finished_at.or(sighting.deleted.then_some(last_seen_at.unwrap_or(sighting.at)));
            self.unstored.insert(
                id,
                Row {
                    id,
                    cluster_id: cluster,
                    pod,
                    workload: pod.workload(),
                    is_workload: pod.is_workload(),
                    ended_at,
                    version: sighting.version,
                },
            );
        }
    }

    async fn flush(&mut self, conn: &mut Conn) -> Result<()> {
        let rows = std::mem::take(&mut self.unstored);
        if rows.is_empty() {
            return Ok(());
        }
        let stored = sqlx::query_scalar!(
            "INSERT INTO pods AS old SELECT * FROM jsonb_populate_recordset(NULL::pods, $1)
             ON CONFLICT (id) DO UPDATE SET
                 (node_name, scheduled_at, ended_at, cpu_millis, memory_bytes, do_not_disrupt) = (
                     coalesce(old.node_name, excluded.node_name), coalesce(old.scheduled_at, excluded.scheduled_at),
                     excluded.ended_at, excluded.cpu_millis, excluded.memory_bytes, excluded.do_not_disrupt),
                 disruption = excluded.disruption, provisioned = coalesce(excluded.provisioned, old.provisioned)
             WHERE old.ended_at IS NULL
               AND (old.node_name, old.ended_at, old.cpu_millis, old.memory_bytes, old.do_not_disrupt) IS DISTINCT FROM
                   (excluded.node_name, excluded.ended_at, excluded.cpu_millis, excluded.memory_bytes, excluded.do_not_disrupt)
             RETURNING id",
            Json(rows.values().collect::<Vec<_>>()) as _,
        );
        self.stored.extend(stored.fetch_all(conn).await?);
        Ok(())
    }

    /// Ends the pods that a complete list lacked, when they were last known to run.
    pub async fn end_absent(
        &mut self,
        conn: &mut Conn,
        cluster: ClusterId,
        present: &[String],
        last_seen_at: Time,
    ) -> Result<()> {
        self.flush(conn).await?;
        let ended = sqlx::query_scalar!(
            "UPDATE pods SET ended_at = greatest($3, created_at, scheduled_at)
             WHERE cluster_id = $1 AND ended_at IS NULL AND id <> ALL($2) RETURNING id",
            cluster.0,
            &present.iter().map(|uid| cluster.object(uid).0).collect::<Vec<_>>(),
            last_seen_at,
        );
        self.stored.extend(ended.fetch_all(conn).await?);
        Ok(())
    }

    /// `came_or_went` names the objects whose lifetimes have changed, which can move pods from one Node to another.
    /// Returns the objects whose price or causes follow from these pods.
    pub async fn store(mut self, conn: &mut Conn, cluster: ClusterId, came_or_went: &[&str]) -> Result<Vec<ObjectId>> {
        self.flush(conn).await?;
        if self.stored.is_empty() && came_or_went.is_empty() {
            return Ok(Vec::new());
        }
        let affected = sqlx::query_file_scalar!(
            "backend/store/ingest/sql/place_pods.sql",
            cluster.0,
            &self.stored,
            came_or_went as _,
        );
        Ok(affected.fetch_all(conn).await?.into_iter().flatten().collect())
    }
}
