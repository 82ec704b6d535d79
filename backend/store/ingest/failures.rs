//! Storing failures.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    domain::{
        history::{Failure, autoscaler::Backoff},
        ids::{ClusterId, NodeId},
        time::Time,
    },
    store::{Conn, Result},
};

/// Each failure comes with an id that a repeat would also have, and with its node if it has one.
pub async fn store(
    conn: &mut Conn,
    cluster: ClusterId,
    failures: impl Iterator<Item = (Uuid, Option<NodeId>, Failure)>,
) -> Result<()> {
    let row = |(id, node, failure): (Uuid, Option<NodeId>, Failure)| {
        let Failure { at, kind, pool, instance_type, zone, capacity_type, message } = failure;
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

/// Makes these the cluster's ongoing back-offs.
pub async fn set_backoffs(conn: &mut Conn, cluster: ClusterId, backoffs: &[Backoff], seen_at: Time) -> Result<()> {
    let id = |backoff: &Backoff| cluster.backoff(&backoff.group, backoff.since);
    let failures: Vec<_> =
        backoffs.iter().map(|backoff| (id(backoff), None, Failure::of_backoff(backoff, seen_at))).collect();
    let ids: Vec<_> = backoffs.iter().map(id).collect();
    store(conn, cluster, failures.into_iter()).await?;
    sqlx::query!(
        "UPDATE failures SET ongoing = (id = ANY($2)) WHERE cluster_id = $1 AND ongoing OR id = ANY($2)",
        cluster.0,
        &ids
    )
    .execute(conn)
    .await
    .map(drop)
}
