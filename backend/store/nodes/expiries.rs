//! Reading the ages of Karpenter's nodes.

use serde_json::json;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::nodes::expiry::{AgeingNode, AgeingPool};

/// The pools that have live nodes which Karpenter may remove for their age.
pub async fn pools(conn: &mut PgConnection, places: &ClustersAndPools) -> Result<Vec<AgeingPool>> {
    let rows = sqlx::query_file!(
        "backend/store/nodes/sql/ageing_pools.sql",
        json!(places.clusters),
        json!(places.pools),
    )
    .fetch_all(conn)
    .await?;

    let mut pools = Vec::new();
    for row in rows {
        pools.push(AgeingPool {
            cluster: row.cluster,
            id: row.id,
            name: row.name,
            manifest: row.manifest.unwrap_or_default(),
            nodes: row.nodes.0,
        });
    }
    Ok(pools)
}
