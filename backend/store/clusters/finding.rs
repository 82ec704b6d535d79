//! Finding a cluster's id by what else is known of the cluster.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::clusters::cluster::{Cluster, Source};

/// The cluster with this id or name. Of several that had the name, it is the latest.
pub async fn find(conn: &mut PgConnection, id_or_name: &str) -> Result<Option<ClusterId>> {
    sqlx::query_scalar!(
        "SELECT id FROM clusters
         WHERE id::text = lower($1) OR name = $1
         ORDER BY archived_at DESC NULLS FIRST
         LIMIT 1",
        id_or_name,
    )
    .fetch_optional(conn)
    .await
}

/// The cluster, archived or not, that this source and context made.
pub async fn find_by_context(
    conn: &mut PgConnection,
    source: Source,
    context: Option<&str>,
) -> Result<Option<ClusterId>> {
    sqlx::query_scalar!(
        "SELECT id FROM clusters
         WHERE source = $1 AND context IS NOT DISTINCT FROM $2
         ORDER BY archived_at DESC NULLS FIRST
         LIMIT 1",
        source.as_str(),
        context,
    )
    .fetch_optional(conn)
    .await
}

/// One of these clusters in which a Node with any of these UIDs has been recorded.
pub async fn with_nodes(
    conn: &mut PgConnection,
    clusters: &[Cluster],
    uids: &[String],
) -> Result<Option<ClusterId>> {
    let mut object_ids = Vec::new();
    for cluster in clusters {
        for uid in uids {
            object_ids.push(cluster.id.object(uid).0);
        }
    }
    sqlx::query_scalar!(
        r#"SELECT cluster_id AS "id: ClusterId" FROM objects WHERE id = ANY($1) LIMIT 1"#,
        &object_ids
    )
    .fetch_optional(conn)
    .await
}
