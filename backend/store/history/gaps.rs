//! Reading the times in which clusters were not watched.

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
use crate::store::postgres::columns::column;

/// The gaps in the watching of nodes that have ended, and that overlap the time from `from` to
/// `to`. The time before a cluster's first list is not among them.
pub async fn gaps(
    conn: &mut PgConnection,
    clusters: &[ClusterId],
    from: Option<Time>,
    to: Option<Time>,
) -> Result<Vec<Gap>> {
    sqlx::query_as!(
        Gap,
        r#"SELECT c.name AS cluster, c.id AS cluster_id, starts_at AS "from!", ends_at AS "to?"
           FROM gaps
           JOIN clusters c ON c.id = cluster_id
           WHERE resource = 'nodes'
             AND starts_at IS NOT NULL
             AND cluster_id = ANY($1)
             AND ($2::timestamptz IS NULL OR ends_at > $2)
             AND ($3::timestamptz IS NULL OR starts_at < $3)"#,
        &column(clusters, |id| id.0),
        from,
        to,
    )
    .fetch_all(conn)
    .await
}

/// When each cluster's nodes were first listed. That list ended the gap that has no start.
pub async fn first_lists(conn: &mut PgConnection) -> Result<HashMap<ClusterId, Time>> {
    let rows = sqlx::query!(
        r#"SELECT cluster_id AS "cluster_id: ClusterId", min(ends_at) AS "listed_at!"
           FROM gaps
           WHERE resource = 'nodes' AND starts_at IS NULL
           GROUP BY cluster_id"#
    )
    .fetch_all(conn)
    .await?;

    let mut by_cluster = HashMap::new();
    for row in rows {
        by_cluster.insert(row.cluster_id, row.listed_at);
    }
    Ok(by_cluster)
}

/// The times within a range at which one of the resources was not watched in these clusters.
pub async fn sight(
    conn: &mut PgConnection,
    clusters: &[ClusterId],
    resources: &[Resource],
    range: Range,
) -> Result<Sight> {
    // Times are whole seconds, so the present lasts until the next second begins.
    let present = clocks::now(conn).await? + TimeDelta::seconds(1);
    let rows = sqlx::query_file!(
        "backend/store/history/sql/unwatched.sql",
        &column(clusters, |id| id.0),
        &column(resources, Resource::to_string),
        range.from,
        range.to,
        present,
    )
    .fetch_all(conn)
    .await?;

    let mut sight = Sight::default();
    for row in rows {
        sight.add(row.id, row.until, row.gaps.0);
    }
    Ok(sight)
}
