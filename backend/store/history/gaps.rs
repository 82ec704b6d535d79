//! The times in which clusters were not watched.

use std::collections::HashMap;

use chrono::TimeDelta;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::coverage::Gap;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::sight::Sight;
use crate::domain::base::time::{Range, Time};
use crate::domain::kubernetes::resource::Resource;
use crate::store::postgres::clocks;

/// The gaps that have ended, and that touch this time.
pub async fn gaps(
    conn: &mut PgConnection,
    clusters: &[ClusterId],
    from: Option<Time>,
    to: Option<Time>,
) -> Result<Vec<Gap>> {
    let clusters: Vec<_> = clusters.iter().map(|id| id.0).collect();
    sqlx::query_as!(
        Gap,
        r#"SELECT c.name AS cluster, c.id AS cluster_id, starts_at AS "from!", ends_at AS "to?"
           FROM gaps JOIN clusters c ON c.id = cluster_id
           WHERE resource = 'nodes' AND starts_at IS NOT NULL AND cluster_id = ANY($1)
             AND ($2::timestamptz IS NULL OR ends_at > $2) AND ($3::timestamptz IS NULL OR starts_at < $3)"#,
        &clusters,
        from,
        to,
    )
    .fetch_all(conn)
    .await
}

/// When each cluster's nodes were first listed.
pub async fn first_lists(conn: &mut PgConnection) -> Result<HashMap<ClusterId, Time>> {
    let query = sqlx::query!(
        r#"SELECT cluster_id AS "cluster_id: ClusterId", min(ends_at) AS "at!" FROM gaps
           WHERE resource = 'nodes' AND starts_at IS NULL GROUP BY cluster_id"#
    );
    let rows = query.fetch_all(conn).await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.cluster_id, row.at))
        .collect())
}

/// When one of the resources was not watched in these clusters, within a range.
pub async fn sight(
    conn: &mut PgConnection,
    clusters: &[ClusterId],
    resources: &[Resource],
    range: Range,
) -> Result<Sight> {
    let clusters: Vec<_> = clusters.iter().map(|id| id.0).collect();
    let resources: Vec<_> = resources.iter().map(Resource::to_string).collect();
    // Times are whole seconds, so the present ends with this one.
    let present = clocks::now(conn).await? + TimeDelta::seconds(1);
    let rows = sqlx::query_file!(
        "backend/store/history/sql/unwatched.sql",
        &clusters,
        &resources,
        range.from,
        range.to,
        present
    );
    let mut sight = Sight::default();
    for row in rows.fetch_all(conn).await? {
        sight.add(row.id, row.until, row.gaps.0);
    }
    Ok(sight)
}
