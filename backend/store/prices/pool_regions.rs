//! Finding where Karpenter could launch, whether or not it has yet.

use sqlx::{PgConnection, Result};

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;

/// The region in which a cluster's pools launch.
pub struct PoolRegion {
    pub cluster: ClusterId,
    pub cloud: Cloud,
    pub region: String,
}

/// Those of all clusters that have a Karpenter pool, by the clusters' names.
pub async fn all(conn: &mut PgConnection) -> Result<Vec<PoolRegion>> {
    load(conn, None).await
}

/// That of one cluster, which need not have a pool yet.
pub async fn of_cluster(conn: &mut PgConnection, cluster: ClusterId) -> Result<Option<PoolRegion>> {
    Ok(load(conn, Some(cluster)).await?.pop())
}

async fn load(conn: &mut PgConnection, only: Option<ClusterId>) -> Result<Vec<PoolRegion>> {
    sqlx::query_file_as!(
        PoolRegion,
        "backend/store/prices/sql/pool_regions.sql",
        only.map(|cluster| cluster.0),
    )
    .fetch_all(conn)
    .await
}

/// The regions of a cloud for which there are prices of machines.
pub async fn priced(conn: &mut PgConnection, cloud: Cloud) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        "SELECT DISTINCT region FROM prices
         WHERE cloud = $1 AND component = 'instance' AND region <> '*'",
        cloud.as_str(),
    )
    .fetch_all(conn)
    .await
}
