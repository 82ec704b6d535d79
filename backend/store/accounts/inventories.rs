//! What inventories are matched against, and what they note besides instances.

use sqlx::{PgConnection, Result};

use crate::domain::accounts::assign::ClusterInventory;
use crate::domain::accounts::matching::KnownNode;
use crate::domain::accounts::places::WatchedCluster;
use crate::domain::base::ids::{CloudAccountId, ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::costs::tier::ClusterTier;
use crate::store::postgres::columns::column;

/// A cluster that has had instances in one region of an account.
pub struct ClusterInAccount {
    pub account_id: CloudAccountId,
    pub region: String,
    pub cluster_id: ClusterId,
    pub listed_at: Time,
}

/// Lists which clusters have had instances in which regions of which accounts.
pub async fn tenancies(conn: &mut PgConnection) -> Result<Vec<ClusterInAccount>> {
    sqlx::query_as!(
        ClusterInAccount,
        "SELECT account_id, region, cluster_id, listed_at FROM account_clusters"
    )
    .fetch_all(conn)
    .await
}

/// Like [`tenancies`], for one account.
pub async fn tenancies_of(
    conn: &mut PgConnection,
    account: CloudAccountId,
) -> Result<Vec<ClusterInAccount>> {
    let mut all = tenancies(conn).await?;
    all.retain(|tenancy| tenancy.account_id == account);
    Ok(all)
}

/// The nodes to which these instances may belong, oldest first. The ids must be in lower case.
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

/// The clusters that are not archived, as one region of an account sees them.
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
        "INSERT INTO account_clusters AS old (account_id, region, cluster_id, name, listed_at)
         VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (account_id, region, cluster_id) DO UPDATE
         SET name = coalesce(excluded.name, old.name), listed_at = excluded.listed_at",
        account.0,
        region,
        cluster.0,
        holding.name,
        at,
    )
    .execute(&mut *conn)
    .await?;

    set_pool_bounds(conn, account, cluster, holding).await
}

async fn set_pool_bounds(
    conn: &mut PgConnection,
    account: CloudAccountId,
    cluster: ClusterId,
    holding: &ClusterInventory,
) -> Result<()> {
    let ids = Vec::from_iter(holding.pools.keys().map(|pool| pool.0));
    let bounds = Vec::from_iter(holding.pools.values());
    let declared = column(&bounds, |bounds| bounds.declared.as_ref());
    let provisioners = column(&declared, |pool| pool.map(|pool| pool.provisioner.as_str()));
    let names = column(&declared, |pool| pool.map(|pool| pool.name.as_str()));

    sqlx::query_file!(
        "backend/store/accounts/sql/bound_pools.sql",
        account.0,
        cluster.0,
        holding.lacks_pools,
        &ids,
        &provisioners as &[Option<&str>],
        &names as &[Option<&str>],
        &column(&bounds, |bounds| bounds.min) as &[Option<i64>],
        &column(&bounds, |bounds| bounds.max) as &[Option<i64>],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes a cluster's tier. If the tier is new or has changed, the fees are worked out again.
pub async fn note_tier(
    conn: &mut PgConnection,
    cluster: ClusterId,
    tier: ClusterTier,
    at: Time,
) -> Result<()> {
    sqlx::query_file!(
        "backend/store/accounts/sql/note_tier.sql",
        cluster.0,
        at,
        tier.as_str(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The time from which the next inventory of a region must read its groups' activities. It is
/// `None` before the first inventory.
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
        "INSERT INTO activity_marks (account_id, region, since) VALUES ($1, $2, $3)
         ON CONFLICT (account_id, region) DO UPDATE SET since = excluded.since",
        account.0,
        region,
        since,
    )
    .execute(conn)
    .await?;
    Ok(())
}
