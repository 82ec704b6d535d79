//! Reading how far the rollups of pods and churn have got.

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::allocation::plan::Progress;
use crate::domain::allocation::rollup::FORMAT;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Range;
use crate::store::postgres::columns::column;

pub async fn of_clusters(conn: &mut PgConnection, clusters: &[ClusterId]) -> Result<Vec<Progress>> {
    let rows = sqlx::query_file!(
        "backend/store/allocation/sql/progress.sql",
        &column(clusters, |cluster| cluster.0),
        FORMAT,
    )
    .fetch_all(conn)
    .await?;

    let progress = rows.into_iter().map(|row| Progress {
        cluster: row.cluster,
        allocated_until: row.allocated_until,
        stale: Range::merged(row.stale.0),
        accrued_until: row.accrued_until,
        has_later_costs: row.has_later_costs,
        has_watched_pods_since: row.has_watched_pods_since,
    });
    Ok(progress.collect())
}

/// How many days of history wait to be summed, added up over the clusters.
pub async fn days_left(conn: &mut PgConnection) -> Result<i64> {
    sqlx::query_file_scalar!("backend/store/allocation/sql/backlog.sql", FORMAT)
        .fetch_one(conn)
        .await
}
