//! Noting the times for which a cluster's rollups of pods and churn are out of date.

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::ClusterId;
use crate::domain::costs::changed_time::ChangedTime;

/// Notes that what the cluster's pods pay may have changed in some time.
pub async fn mark(conn: &mut PgConnection, cluster: ClusterId, time: ChangedTime) -> Result<()> {
    sqlx::query!(
        "INSERT INTO stale_spans (cluster_id, starts_at, ends_at) VALUES ($1, $2, $3)",
        cluster.0,
        time.from,
        time.to,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes that the churn of these nodes, as they are stored now, may change or have changed.
pub async fn mark_churn(conn: &mut PgConnection, nodes: &[Uuid]) -> Result<()> {
    sqlx::query_file!("backend/store/allocation/sql/mark_churn.sql", nodes)
        .execute(conn)
        .await?;
    Ok(())
}

/// Has all rollups of one cluster made anew, or else those of every cluster.
pub async fn mark_all(conn: &mut PgConnection, cluster: Option<ClusterId>) -> Result<()> {
    // This waits for whoever is writing a cluster's rollups from what held before.
    sqlx::query!(
        "INSERT INTO allocations (cluster_id)
         SELECT cluster_id FROM ledgers WHERE $1::uuid IS NULL OR cluster_id = $1
         ORDER BY cluster_id
         ON CONFLICT (cluster_id) DO UPDATE SET allocated_until = NULL",
        cluster.map(|id| id.0),
    )
    .execute(conn)
    .await?;
    Ok(())
}
