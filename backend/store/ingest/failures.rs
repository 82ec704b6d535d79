//! Storing failures.

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::autoscaler::Backoff;
use crate::domain::history::failure::Failure;

/// Each failure comes with an id that a repeat would also have, and with its node if it has one.
pub async fn store(
    conn: &mut PgConnection,
    cluster: ClusterId,
    failures: impl Iterator<Item = (Uuid, Option<NodeId>, Failure)>,
) -> Result<()> {
    let row = |(id, node, failure): (Uuid, Option<NodeId>, Failure)| {
        let Failure {
            at,
            kind,
            pool,
            instance_type,
            zone,
            capacity_type,
            message,
        } = failure;
        json!({
            "id": id, "cluster_id": cluster, "node_id": node, "at": at, "kind": kind, "pool": pool,
            "instance_type": instance_type, "zone": zone, "capacity_type": capacity_type, "message": message, "ongoing": false,
        })
    };
    let rows: Vec<_> = failures.map(row).collect();
    if rows.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO failures SELECT * FROM jsonb_populate_recordset(NULL::failures, $1) ON CONFLICT DO NOTHING",
        Value::from(rows)
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn forget(conn: &mut PgConnection, ids: &[Uuid]) -> Result<()> {
    sqlx::query!("DELETE FROM failures WHERE id = ANY($1)", ids)
        .execute(conn)
        .await
        .map(drop)
}

/// Makes these the ongoing back-offs of the autoscaler that keeps the ConfigMap `status`.
pub async fn set_backoffs(
    conn: &mut PgConnection,
    cluster: ClusterId,
    status: ObjectId,
    backoffs: &[Backoff],
    seen_at: Time,
) -> Result<()> {
    let id = |backoff: &Backoff| cluster.backoff(&backoff.group, backoff.since);
    let failures: Vec<_> = backoffs
        .iter()
        .map(|backoff| (id(backoff), None, Failure::of_backoff(backoff, seen_at)))
        .collect();
    let ids: Vec<_> = backoffs.iter().map(id).collect();
    store(conn, cluster, failures.into_iter()).await?;
    sqlx::query!(
        "UPDATE failures SET ongoing = (id = ANY($3)), status_id = $2
         WHERE cluster_id = $1 AND ongoing AND status_id = $2 OR id = ANY($3)",
        cluster.0,
        status.0,
        &ids
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Ends the back-offs that no ConfigMap of a complete list told of.
pub async fn end_absent(
    conn: &mut PgConnection,
    cluster: ClusterId,
    present: &[String],
) -> Result<()> {
    let present: Vec<_> = present.iter().map(|uid| cluster.object(uid).0).collect();
    sqlx::query!(
        "UPDATE failures SET ongoing = false
         WHERE cluster_id = $1 AND ongoing AND (status_id IS NULL OR status_id <> ALL($2))",
        cluster.0,
        &present,
    )
    .execute(conn)
    .await
    .map(drop)
}
