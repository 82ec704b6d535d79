//! Storing failures: capacity that was asked for and did not come.

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::{ClusterId, NodeId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::autoscaler::Backoff;
use crate::domain::history::failure::Failure;
use crate::domain::state::derive::DerivedNode;
use crate::store::postgres::columns::column;

pub struct FailureRow {
    /// An id that a repeat of the failure would have too.
    pub id: Uuid,
    /// The node whose launch failed, if the failure has one.
    pub node: Option<NodeId>,
    pub failure: Failure,
}

/// Stores the failures that are not stored yet.
pub async fn store(conn: &mut PgConnection, cluster: ClusterId, rows: &[FailureRow]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let failures = column(rows, |row| &row.failure);
    let capacity_types = column(&failures, |failure| {
        failure.capacity_type.map(CapacityType::as_str)
    });

    sqlx::query_file!(
        "backend/store/ingest/sql/store_failures.sql",
        cluster.0,
        &column(rows, |row| row.id),
        &column(rows, |row| row.node.map(|node| node.0)) as &[Option<Uuid>],
        &column(&failures, |failure| failure.at),
        &column(&failures, |failure| failure.kind.as_str()) as &[&str],
        &column(&failures, |failure| failure.message.as_str()) as &[&str],
        &column(&failures, |failure| failure.pool.as_deref()) as &[Option<&str>],
        &column(&failures, |failure| failure.instance_type.as_deref()) as &[Option<&str>],
        &column(&failures, |failure| failure.zone.as_deref()) as &[Option<&str>],
        &capacity_types as &[Option<&str>],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Stores the failures of those nodes whose launch failed. Each has the id of its node.
pub async fn store_of_launches(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[DerivedNode],
) -> Result<()> {
    let mut rows = Vec::new();
    for node in nodes {
        if let Some(failure) = &node.explanation.failure {
            rows.push(FailureRow {
                id: node.record.id.0,
                node: Some(node.record.id),
                failure: failure.clone(),
            });
        }
    }
    store(conn, cluster, &rows).await
}

pub async fn delete(conn: &mut PgConnection, ids: &[Uuid]) -> Result<()> {
    sqlx::query!("DELETE FROM failures WHERE id = ANY($1)", ids)
        .execute(conn)
        .await?;
    Ok(())
}

/// Makes these the only ongoing back-offs of the autoscaler that keeps the ConfigMap `status`.
pub async fn set_backoffs(
    conn: &mut PgConnection,
    cluster: ClusterId,
    status: ObjectId,
    backoffs: &[Backoff],
    seen_at: Time,
) -> Result<()> {
    let mut rows = Vec::new();
    for backoff in backoffs {
        rows.push(FailureRow {
            id: cluster.backoff(&backoff.group, backoff.since),
            node: None,
            failure: Failure::of_backoff(backoff, seen_at),
        });
    }
    store(conn, cluster, &rows).await?;

    sqlx::query!(
        "UPDATE failures SET ongoing = (id = ANY($3)), status_id = $2
         WHERE (cluster_id = $1 AND ongoing AND status_id = $2) OR id = ANY($3)",
        cluster.0,
        status.0,
        &column(&rows, |row| row.id),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Ends the back-offs whose ConfigMap a complete list lacked. `present` holds the UIDs that it had.
pub async fn end_absent(
    conn: &mut PgConnection,
    cluster: ClusterId,
    present: &[String],
) -> Result<()> {
    sqlx::query!(
        "UPDATE failures SET ongoing = false
         WHERE cluster_id = $1 AND ongoing AND (status_id IS NULL OR status_id <> ALL($2))",
        cluster.0,
        &column(present, |uid| cluster.object(uid).0),
    )
    .execute(conn)
    .await?;
    Ok(())
}
