//! Reading churn: what launching and removing nodes costs beyond the work that they do.

use futures::TryStreamExt;
use serde_json::json;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::Place;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::Range;
use crate::domain::costs::churn::{Churn, ChurnTally, Life};
use crate::domain::costs::comparison::Launches;

/// The churn of the nodes in the scope's clusters and pools, within a range.
pub async fn findings(
    conn: &mut PgConnection,
    scope: &QueryContext,
    range: Range,
) -> Result<Vec<Churn>> {
    let mut lives = sqlx::query_file_scalar!(
        "backend/store/costs/sql/node_lives.sql",
        json!(scope.places.clusters),
        json!(scope.places.pools),
        range.from,
        range.to,
    )
    .fetch(conn);

    let mut tally = ChurnTally::default();
    while let Some(Json(life)) = lives.try_next().await? {
        tally.add(&life, range);
    }
    Ok(tally.findings(&scope.sight, range))
}

/// How many nodes started within a range, in each cluster and pool.
pub async fn launches(conn: &mut PgConnection, range: Range) -> Result<Launches> {
    let rows = sqlx::query!(
        r#"SELECT cluster_id, pool_id, count(*) AS "launches!" FROM nodes
           WHERE started_at >= $1 AND started_at < $2
           GROUP BY cluster_id, pool_id"#,
        range.from,
        range.to,
    )
    .fetch_all(conn)
    .await?;

    let mut launches = Launches::new();
    for row in rows {
        let place = Place {
            cluster_id: Some(row.cluster_id),
            pool_id: row.pool_id,
        };
        launches.insert(place, row.launches);
    }
    Ok(launches)
}
