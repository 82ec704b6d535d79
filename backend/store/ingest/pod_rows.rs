//! Reading and writing rows of the table `pods`, each of which is one run of a pod.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_times::PodTimes;
use crate::store::postgres::columns::column;

/// Where and when a pod's latest run took place, as it is stored.
pub struct StoredRun {
    pub node_name: Option<String>,
    pub times: PodTimes,
}

/// A run that is about to be stored.
pub struct PodRow<'a> {
    pub id: ObjectId,
    pub pod: &'a Pod,
    /// The run's times, which take the place of those that the pod states.
    pub times: PodTimes,
}

/// The latest run of each of these pods that has one. That run has the pod's own id.
pub async fn latest_runs(
    conn: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<ObjectId, StoredRun>> {
    let rows = sqlx::query!(
        "SELECT id, node_name, created_at, scheduled_at, ended_at, times_corrected
         FROM pods WHERE id = ANY($1)",
        ids,
    )
    .fetch_all(conn)
    .await?;

    let mut runs = HashMap::new();
    for row in rows {
        let run = StoredRun {
            node_name: row.node_name,
            times: PodTimes {
                created_at: row.created_at,
                scheduled_at: row.scheduled_at,
                ended_at: row.ended_at,
                is_corrected: row.times_corrected,
            },
        };
        runs.insert(ObjectId(row.id), run);
    }
    Ok(runs)
}

/// Frees the ids of these pods for their next runs. A run that is still open ends at `ended_at`.
pub async fn set_aside(
    conn: &mut PgConnection,
    ids: &[Uuid],
    ended_at: Option<Time>,
) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    sqlx::query_file!("backend/store/ingest/sql/set_pods_aside.sql", ids, ended_at)
        .execute(conn)
        .await?;
    Ok(())
}

/// Stores runs, and returns the ids of those that are new or have changed.
pub async fn upsert(
    conn: &mut PgConnection,
    cluster: ClusterId,
    rows: &[PodRow<'_>],
) -> Result<Vec<Uuid>> {
    sqlx::query_file_scalar!(
        "backend/store/ingest/sql/store_pods.sql",
        cluster.0,
        &column(rows, |row| row.id.0),
        &column(rows, |row| row.pod.namespace.as_str()) as &[&str],
        &column(rows, |row| row.pod.name.as_str()) as &[&str],
        &column(rows, |row| row.pod.node_name.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.owner_kind.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.owner_name.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.workload()),
        &column(rows, |row| row.pod.is_workload()),
        &column(rows, |row| row.pod.requests.cpu_millis) as &[Option<i64>],
        &column(rows, |row| row.pod.requests.memory_bytes) as &[Option<i64>],
        &column(rows, |row| row.pod.requests.gpus) as &[Option<i32>],
        &column(rows, |row| row.pod.requests.gpu_slices) as &[Option<i32>],
        &column(rows, |row| row.pod.do_not_disrupt.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.disruption.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.provisioned.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.times.created_at),
        &column(rows, |row| row.times.scheduled_at) as &[Option<Time>],
        &column(rows, |row| row.times.ended_at) as &[Option<Time>],
        &column(rows, |row| row.times.is_corrected),
    )
    .fetch_all(conn)
    .await
}
