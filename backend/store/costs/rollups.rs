//! Keeping the rollups up with the time, and emptying them.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::store::costs::fees;
use crate::store::costs::roll_up::roll_up;

/// Brings one cluster's fees and rollups up to date. Returns false if no cluster needs that.
/// It needs a transaction.
pub async fn advance_one(conn: &mut PgConnection) -> Result<bool> {
    let due = sqlx::query!(
        r#"SELECT l.cluster_id AS "cluster: ClusterId", date_trunc('hour', w.watched_until) AS until
           FROM ledgers l
           LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND w.resource = 'nodes'
           WHERE fees_stale OR date_trunc('hour', w.watched_until) > rolled_until
           ORDER BY rolled_until
           LIMIT 1
           FOR NO KEY UPDATE OF l SKIP LOCKED"#
    )
    .fetch_optional(&mut *conn)
    .await?;
    let Some(due) = due else {
        return Ok(false);
    };

    fees::rewrite(conn, due.cluster).await?;
    roll_up_until(conn, due.cluster, due.until).await?;
    Ok(true)
}

/// Sums a cluster's lines from where its rollups end up to `until`, which is `None` if its Nodes
/// have never been listed.
async fn roll_up_until(
    conn: &mut PgConnection,
    cluster: ClusterId,
    until: Option<Time>,
) -> Result<()> {
    roll_up!(
        "-- Where the rollups ended before this statement.
         WITH old_end AS (
             SELECT rolled_until FROM ledgers WHERE cluster_id = $1
         ),

         -- The ledger, with where they end after it.
         advanced_ledger AS (
             UPDATE ledgers SET rolled_until = greatest(rolled_until, $2), fees_stale = false
             WHERE cluster_id = $1
         ),

         -- The parts of the lines that lie between the two. Alike ones are counted together.
         pieces AS (
             SELECT slice_ids, kind, rate, saving, basis,
                    cpu_millis, memory_bytes, gpus, cpu_rate, memory_rate, gpu_rate,
                    greatest(starts_at, (TABLE old_end)) AS starts_at,
                    least(ends_at, $2) AS ends_at,
                    count(*) AS weight
             FROM cost_lines
             -- An open end is matched as the index `cost_lines_end` spells it.
             WHERE cluster_id = $1 AND coalesce(ends_at, 'infinity') > (TABLE old_end)
               AND starts_at < $2
             -- By every column but the weight.
             GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13
         )",
        cluster.0,
        until,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Empties the rollups. Queries read the lines until [`advance_one`] has filled them again.
/// It needs a transaction.
pub async fn rebuild(conn: &mut PgConnection) -> Result<()> {
    // The locks come by themselves, so that the deletion sees the rollups of whoever held them.
    sqlx::query!("SELECT FROM ledgers ORDER BY cluster_id FOR NO KEY UPDATE")
        .execute(&mut *conn)
        .await?;
    sqlx::query!(
        "WITH deleted_rollups AS (DELETE FROM rollups)
         UPDATE ledgers SET rolled_until = DEFAULT"
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the hourly rollups that are too old to be written or read. The daily ones stay.
pub async fn forget_hours(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!("DELETE FROM rollups WHERE NOT is_daily AND bucket < now() - interval '37 days'")
        .execute(conn)
        .await?;
    Ok(())
}
