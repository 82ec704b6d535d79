//! Reading the ages of Karpenter's nodes.

use serde_json::json;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::nodes::expiry::{AgeingNode, AgeingPool};

pub async fn pools(conn: &mut PgConnection, places: &ClustersAndPools) -> Result<Vec<AgeingPool>> {
    let rows = sqlx::query!(
        r#"SELECT c.name AS cluster, p.id, p.name,
                  (SELECT live -> 'manifest' FROM templates t
                   WHERE t.cluster_id = c.id AND t.name = p.name AND kind IN ('NodePool', 'Provisioner') AND live IS NOT NULL
                   ORDER BY kind LIMIT 1) AS manifest,
                  json_agg(json_build_array(n.id, coalesce(n.claim_name, n.name), o.created_at, o.body #> '{latest,claim,expire_after}'))
                      AS "nodes!: Json<Vec<AgeingNode>>"
           FROM nodes n JOIN objects o ON o.id = n.id JOIN pools p ON p.id = n.pool_id JOIN clusters c ON c.id = n.cluster_id
           WHERE n.ended_at IS NULL AND n.draining_at IS NULL AND c.archived_at IS NULL AND (n.claim_name IS NOT NULL OR n.provisioner = 'karpenter')
             AND is_among(c.id, ids_of($1)) AND is_among(p.id, ids_of($2))
           GROUP BY c.id, p.id"#,
        json!(places.clusters),
        json!(places.pools),
    );
    let pools = rows
        .fetch_all(conn)
        .await?
        .into_iter()
        .map(|row| AgeingPool {
            cluster: row.cluster,
            id: row.id,
            name: row.name,
            manifest: row.manifest.unwrap_or_default(),
            nodes: row.nodes.0,
        });
    Ok(pools.collect())
}
