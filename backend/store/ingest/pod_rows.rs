//! Reading and writing rows of the table `pods`, with the owners and earlier runs that they have.

use std::collections::{BTreeMap, HashMap};

use sqlx::types::Json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::allocation::owner::{self, Owner};
use crate::domain::allocation::run::{LatestRun, Run, Terms};
use crate::domain::base::ids::{ClusterId, ObjectId, OwnerId};
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_spec::PodSpec;
use crate::domain::kubernetes::pod_times::PodTimes;
use crate::domain::kubernetes::snapshot::Resources;
use crate::store::allocation::run_row::RunRow;
use crate::store::postgres::columns::column;

/// Where, when and on what terms a pod runs or ran, as it is stored.
pub struct StoredPod {
    pub node_name: Option<String>,
    pub spec_id: Option<Uuid>,
    pub times: PodTimes,
    pub run: LatestRun,
}

/// A pod that is about to be stored.
pub struct PodRow<'a> {
    pub id: ObjectId,
    pub pod: &'a Pod,
    /// These take the place of the times and the requests that the pod states.
    pub times: PodTimes,
    pub run: LatestRun,
    /// The runs that have ended since the pod was last stored.
    pub ended_runs: Vec<Run>,
}

type OwnLabels<'a> = Json<BTreeMap<&'a str, &'a str>>;

/// What only the planner needs is not kept of a pod that has ended.
impl<'a> PodRow<'a> {
    fn live_pod(&self) -> Option<&'a Pod> {
        self.times.ended_at.is_none().then_some(self.pod)
    }

    pub fn live_spec(&self) -> Option<&'a PodSpec> {
        Some(&self.live_pod()?.spec)
    }

    fn own_labels(&self) -> Option<OwnLabels<'a>> {
        let labels = owner::own_labels(self.live_pod()?);
        (!labels.is_empty()).then_some(Json(labels))
    }

    fn volume_claims(&self) -> Option<Json<&'a [String]>> {
        let claims = self.live_pod()?.volume_claims.as_slice();
        (!claims.is_empty()).then_some(Json(claims))
    }
}

/// The stored state of each of these pods that has one.
pub async fn by_id(conn: &mut PgConnection, ids: &[Uuid]) -> Result<HashMap<ObjectId, StoredPod>> {
    let rows = sqlx::query!(
        "SELECT id, node_name, created_at, scheduled_at, ended_at, times_corrected,
                workload, owner_id, run_since, claims_devices, spec_id,
                cpu_millis, memory_bytes, gpus, gpu_slices, gpu_parts, gpu_percent
         FROM pods WHERE id = ANY($1)",
        ids,
    )
    .fetch_all(conn)
    .await?;

    let mut pods = HashMap::new();
    for row in rows {
        let terms = Terms {
            workload: row.workload,
            owner: row.owner_id.map(OwnerId),
            requests: Resources {
                cpu_millis: row.cpu_millis,
                memory_bytes: row.memory_bytes,
                gpus: row.gpus,
                gpu_slices: row.gpu_slices,
                gpu_parts: row.gpu_parts,
                gpu_percent: row.gpu_percent,
            },
            claims_devices: row.claims_devices,
        };
        let pod = StoredPod {
            run: LatestRun {
                terms,
                since: row.run_since,
            },
            node_name: row.node_name,
            spec_id: row.spec_id,
            times: PodTimes {
                created_at: row.created_at,
                scheduled_at: row.scheduled_at,
                ended_at: row.ended_at,
                is_corrected: row.times_corrected,
            },
        };
        pods.insert(ObjectId(row.id), pod);
    }
    Ok(pods)
}

/// Frees the ids of these pods for their next lives. A life that is still open ends at `ended_at`.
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

/// Adds the owners that are not stored yet.
pub async fn add_owners(
    conn: &mut PgConnection,
    cluster: ClusterId,
    owners: &[Owner<'_>],
) -> Result<()> {
    if owners.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO owners (cluster_id, id, workload, labels)
         SELECT $1::uuid, owner.* FROM unnest($2::uuid[], $3::text[], $4::jsonb[]) AS owner
         ON CONFLICT DO NOTHING",
        cluster.0,
        &column(owners, |owner| owner.id.0),
        &column(owners, |owner| owner.workload.as_str()) as &[&str],
        &column(owners, |owner| Json(&owner.labels)) as &[Json<&BTreeMap<&str, &str>>],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Keeps the runs that a change of these pods has ended.
pub async fn add_ended_runs(conn: &mut PgConnection, rows: &[PodRow<'_>]) -> Result<()> {
    let runs = rows.iter().flat_map(|row| &row.ended_runs);
    let runs: Vec<_> = runs.map(RunRow::from).collect();
    if runs.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO earlier_runs (cluster_id, node_name, run)
         SELECT cluster_id, node_name, run
         FROM unnest($1::pod_run[]) AS run JOIN pods ON id = pod_id
         WHERE node_name IS NOT NULL",
        &runs as &[RunRow],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Stores pods, and returns the ids of those that are new or have changed.
pub async fn upsert(
    conn: &mut PgConnection,
    cluster: ClusterId,
    rows: &[PodRow<'_>],
    spec_ids: &HashMap<&PodSpec, Uuid>,
) -> Result<Vec<Uuid>> {
    let terms = column(rows, |row| &row.run.terms);
    sqlx::query_file_scalar!(
        "backend/store/ingest/sql/store_pods.sql",
        cluster.0,
        &column(rows, |row| row.id.0),
        &column(rows, |row| row.pod.namespace.as_str()) as &[&str],
        &column(rows, |row| row.pod.name.as_str()) as &[&str],
        &column(rows, |row| row.pod.node_name.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.owner_kind.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.owner_name.as_deref()) as &[Option<&str>],
        &column(&terms, |terms| terms.workload.as_str()) as &[&str],
        &column(rows, |row| row.pod.is_workload()),
        &column(&terms, |terms| terms.requests.cpu_millis) as &[Option<i64>],
        &column(&terms, |terms| terms.requests.memory_bytes) as &[Option<i64>],
        &column(&terms, |terms| terms.requests.gpus) as &[Option<i32>],
        &column(&terms, |terms| terms.requests.gpu_slices) as &[Option<i32>],
        &column(rows, |row| row.pod.do_not_disrupt.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.disruption.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.pod.provisioned.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.times.created_at),
        &column(rows, |row| row.times.scheduled_at) as &[Option<Time>],
        &column(rows, |row| row.times.ended_at) as &[Option<Time>],
        &column(rows, |row| row.times.is_corrected),
        &column(&terms, |terms| terms.owner.map(|owner| owner.0)) as &[Option<Uuid>],
        &column(rows, |row| row.run.since) as &[Option<Time>],
        &column(&terms, |terms| terms.requests.gpu_parts) as &[Option<i32>],
        &column(&terms, |terms| terms.requests.gpu_percent) as &[Option<i32>],
        &column(&terms, |terms| terms.claims_devices),
        &column(rows, |row| spec_ids.get(row.live_spec()?).copied()) as &[Option<Uuid>],
        &column(rows, PodRow::own_labels) as &[Option<OwnLabels>],
        &column(rows, PodRow::volume_claims) as &[Option<Json<&[String]>>],
        &column(rows, |row| row.pod.is_terminating),
        &column(rows, |row| row.pod.is_unready),
        &column(rows, |row| row.pod.is_unschedulable),
    )
    .fetch_all(conn)
    .await
}
