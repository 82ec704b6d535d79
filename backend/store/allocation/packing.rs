//! Deleting the pods that are past their retention. Their runs are packed and kept, so that the
//! costs of their time stay exactly as they were.

use chrono::TimeDelta;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;

/// The instant before which a cluster's ended pods have been packed, if any have.
pub async fn packed_until(conn: &mut PgConnection, cluster: ClusterId) -> Result<Option<Time>> {
    let until = sqlx::query_scalar!(
        "SELECT pods_packed_until FROM ledgers WHERE cluster_id = $1",
        cluster.0
    )
    .fetch_optional(conn)
    .await?;
    Ok(until.flatten())
}

/// Packs one cluster's oldest day of ended pods from before `cutoff`, and deletes the pods that no
/// node's receipt shows. Returns how many it deleted, or `None` if no day is due.
/// It needs a transaction.
pub async fn pack_one_day(conn: &mut PgConnection, cutoff: Time) -> Result<Option<u64>> {
    let due = sqlx::query_file!("backend/store/allocation/sql/day_to_pack.sql", cutoff)
        .fetch_optional(&mut *conn)
        .await?;
    let Some(due) = due else {
        return Ok(None);
    };

    let deleted = sqlx::query_file!(
        "backend/store/allocation/sql/pack_runs.sql",
        due.cluster_id,
        due.pods_packed_until,
        due.day + TimeDelta::days(1),
    )
    .execute(conn)
    .await?;
    Ok(Some(deleted.rows_affected()))
}
