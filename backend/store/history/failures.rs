//! Failed launches.

use serde_json::json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::time::Time;
use crate::domain::history::view::{FailureCount, FeedFilter, ListedFailure};
use crate::store::postgres::patterns::containing;

/// `sqlx::query_as!` with the table `matching`, which holds the failures that a filter selects. Its own parameters start at `$8`.
macro_rules! query_failures {
    ($row:ident, $filter:expr, $places:expr, $sql:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::query_as!(
            $row,
            "WITH matching AS NOT MATERIALIZED (
                 SELECT f.* FROM failures f LEFT JOIN nodes n ON n.id = f.node_id
                 WHERE is_among(f.cluster_id, ids_of($1))
                   -- An autoscaler's group that never grew is known only by its name.
                   AND (n.pool_id = ANY(ids_of($2)) OR is_among(coalesce(f.pool, n.pool_id::text), texts_of($3)))
                   AND ($4::uuid IS NULL OR f.node_id = $4)
                   AND ($5::timestamptz IS NULL OR f.at >= $5) AND ($6::timestamptz IS NULL OR f.at < $6)
                   AND ($7::text IS NULL OR lower(concat_ws(' ', f.kind, coalesce(f.instance_type, '*'), coalesce(f.zone, '*'),
                        coalesce(f.capacity_type, '*'), f.pool, f.message)) LIKE $7)
             ) " + $sql,
            json!($places.clusters),
            json!($places.pools),
            json!($filter.pool),
            $filter.node.map(|id| id.0),
            $filter.from,
            $filter.to,
            $filter.q.as_deref().map(containing)
            $(, $parameter)*
        )
    };
}

/// Latest first. With `ongoing`, only the back-offs that still last.
pub async fn failures(
    conn: &mut PgConnection,
    filter: &FeedFilter,
    places: &ClustersAndPools,
    ongoing: bool,
    after: Option<(Time, Uuid)>,
    rows: i64,
) -> Result<Vec<ListedFailure>> {
    query_failures!(
        ListedFailure,
        filter,
        places,
        "SELECT f.id, f.at, c.name AS cluster, f.cluster_id, f.kind, f.pool, f.instance_type, f.zone, f.capacity_type,
                f.message, f.node_id, f.ongoing
         FROM matching f JOIN clusters c ON c.id = f.cluster_id
         WHERE (NOT $8 OR f.ongoing AND c.archived_at IS NULL) AND ($9::timestamptz IS NULL OR (f.at, f.id) < ($9, $10))
         ORDER BY f.at DESC, f.id DESC LIMIT $11",
        ongoing,
        after.map(|(at, _)| at),
        after.map(|(_, id)| id),
        rows,
    )
    .fetch_all(conn)
    .await
}

pub async fn failure_counts(
    conn: &mut PgConnection,
    filter: &FeedFilter,
    places: &ClustersAndPools,
) -> Result<Vec<FailureCount>> {
    query_failures!(
        FailureCount,
        filter,
        places,
        r#"SELECT kind, instance_type, zone, capacity_type, count(*) AS "failures!", max(at) AS "last_at!"
           FROM matching GROUP BY 1, 2, 3, 4 ORDER BY max(at) DESC"#,
    )
    .fetch_all(conn)
    .await
}
