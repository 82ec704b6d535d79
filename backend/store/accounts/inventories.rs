//! What inventories are matched against, and what they note besides instances.

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::accounts::assign::ClusterInventory;
use crate::domain::accounts::matching::KnownNode;
use crate::domain::accounts::places::WatchedCluster;
use crate::domain::base::ids::{CloudAccountId, ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::costs::tier::ClusterTier;

/// A cluster that has had instances in one region of an account.
pub struct ClusterInAccount {
    pub account_id: CloudAccountId,
    pub region: String,
    pub cluster_id: ClusterId,
    pub listed_at: Time,
}

pub async fn tenancies(conn: &mut PgConnection) -> Result<Vec<ClusterInAccount>> {
    sqlx::query_as!(
        ClusterInAccount,
        "SELECT account_id, region, cluster_id, listed_at FROM account_clusters"
    )
    .fetch_all(conn)
    .await
}

pub async fn tenancies_of(
    conn: &mut PgConnection,
    account: CloudAccountId,
) -> Result<Vec<ClusterInAccount>> {
    let mut all = tenancies(conn).await?;
    all.retain(|tenancy| tenancy.account_id == account);
    Ok(all)
}

/// Oldest first: the nodes of watched clusters that have these instance ids, and the live ones that have none.
pub async fn known_nodes(
    conn: &mut PgConnection,
    instance_ids: &[String],
) -> Result<Vec<KnownNode>> {
    sqlx::query_file_as!(
        KnownNode,
        "backend/store/accounts/sql/known_nodes.sql",
        instance_ids
    )
    .fetch_all(conn)
    .await
}

pub async fn watched_clusters(
    conn: &mut PgConnection,
    account: CloudAccountId,
    region: &str,
) -> Result<Vec<WatchedCluster>> {
    sqlx::query_file_as!(
        WatchedCluster,
        "backend/store/accounts/sql/watched_clusters.sql",
        account.0,
        region
    )
    .fetch_all(conn)
    .await
}

/// Notes that a cluster was listed, and the bounds of its pools.
pub async fn note_holding(
    conn: &mut PgConnection,
    account: CloudAccountId,
    region: &str,
    cluster: ClusterId,
    holding: &ClusterInventory,
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO account_clusters AS old VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (account_id, region, cluster_id) DO UPDATE SET name = coalesce($4, old.name), listed_at = $5",
        account.0,
        region,
        cluster.0,
        holding.name,
        at,
    )
    .execute(&mut *conn)
    .await?;

    let pools = holding.pools.iter().map(|(id, bounds)| {
        let (provisioner, name) = bounds.declared.clone().unzip();
        json!({"id": id, "provisioner": provisioner, "name": name, "min_nodes": bounds.min, "max_nodes": bounds.max})
    });
    let pools = Value::from_iter(pools);
    sqlx::query_file!(
        "backend/store/accounts/sql/bound_pools.sql",
        account.0,
        cluster.0,
        pools,
        holding.lacks_pools
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Notes a cluster's tier if it is new or has changed, and then has its fees worked out again.
pub async fn note_tier(
    conn: &mut PgConnection,
    cluster: ClusterId,
    tier: ClusterTier,
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "WITH changed AS (
             INSERT INTO cluster_tiers (cluster_id, since, tier) SELECT $1, $2, $3
             WHERE $3 IS DISTINCT FROM (SELECT tier FROM cluster_tiers WHERE cluster_id = $1 ORDER BY since DESC LIMIT 1)
             ON CONFLICT (cluster_id, since) DO UPDATE SET tier = excluded.tier
             RETURNING cluster_id
         )
         UPDATE ledgers SET fees_stale = true WHERE cluster_id IN (TABLE changed)",
        cluster.0,
        at,
        tier.as_str(),
    )
    .execute(conn)
    .await
    .map(drop)
}

/// From when activities are needed. `None` before the first look.
pub async fn activity_mark(
    conn: &mut PgConnection,
    account: CloudAccountId,
    region: &str,
) -> Result<Option<Time>> {
    sqlx::query_scalar!(
        "SELECT since FROM activity_marks WHERE account_id = $1 AND region = $2",
        account.0,
        region
    )
    .fetch_optional(conn)
    .await
}

pub async fn set_activity_mark(
    conn: &mut PgConnection,
    account: CloudAccountId,
    region: &str,
    since: Time,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO activity_marks VALUES ($1, $2, $3)
         ON CONFLICT (account_id, region) DO UPDATE SET since = excluded.since",
        account.0,
        region,
        since,
    )
    .execute(conn)
    .await
    .map(drop)
}
