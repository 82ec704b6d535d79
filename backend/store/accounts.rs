//! Cloud accounts, and what their inventories are matched against.

use super::{Conn, Result};
use crate::domain::{
    ids::{self, CloudAccountId, ClusterId, ObjectId},
    inventory::{CloudAccount, Holding, KnownNode, NewCloudAccount},
    time::Time,
};

pub const NAME_TAKEN: &str = "cloud_accounts_name";

/// By name.
pub async fn list(conn: &mut Conn) -> Result<Vec<CloudAccount>> {
    sqlx::query_as!(
        CloudAccount,
        r#"SELECT id, name, cloud, scope, regions, role_arn, credentials IS NOT NULL AS "has_credentials!", created_at FROM cloud_accounts ORDER BY name"#
    )
    .fetch_all(conn)
    .await
}

/// Encrypted.
pub async fn credentials(conn: &mut Conn, id: CloudAccountId) -> Result<Option<Vec<u8>>> {
    Ok(sqlx::query_scalar!("SELECT credentials FROM cloud_accounts WHERE id = $1", id.0)
        .fetch_optional(conn)
        .await?
        .flatten())
}

pub async fn insert(conn: &mut Conn, new: &NewCloudAccount, credentials: Option<&[u8]>) -> Result<CloudAccountId> {
    let id: CloudAccountId = ids::fresh();
    sqlx::query!(
        "INSERT INTO cloud_accounts (id, name, cloud, scope, regions, role_arn, credentials) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        id.0,
        new.name.trim(),
        new.cloud.as_str(),
        new.scope,
        &new.regions,
        new.role_arn,
        credentials,
    )
    .execute(conn)
    .await?;
    Ok(id)
}

pub async fn update(
    conn: &mut Conn,
    id: CloudAccountId,
    new: &NewCloudAccount,
    credentials: Option<&[u8]>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE cloud_accounts SET name = $2, scope = $3, regions = $4, role_arn = $5, credentials = $6 WHERE id = $1",
        id.0,
        new.name.trim(),
        new.scope,
        &new.regions,
        new.role_arn,
        credentials,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn delete(conn: &mut Conn, id: CloudAccountId) -> Result<()> {
    sqlx::query!("DELETE FROM cloud_accounts WHERE id = $1", id.0).execute(conn).await.map(drop)
}

/// A cluster that has had instances in one region of an account.
pub struct Tenancy {
    pub account_id: CloudAccountId,
    pub region: String,
    pub cluster_id: ClusterId,
    pub name: Option<String>,
    pub listed_at: Time,
}

pub async fn tenancies(conn: &mut Conn) -> Result<Vec<Tenancy>> {
    sqlx::query_as!(Tenancy, "SELECT * FROM account_clusters").fetch_all(conn).await
}

/// Oldest first: the nodes of watched clusters that have these instance ids, and the live ones that have none.
pub async fn known_nodes(conn: &mut Conn, instance_ids: &[String]) -> Result<Vec<KnownNode>> {
    sqlx::query_as!(
        KnownNode,
        r#"SELECT n.id AS "object: ObjectId", n.cluster_id AS cluster, n.pool_id AS pool, n.name, n.instance_id,
                  EXISTS (SELECT FROM objects WHERE node_id = n.id AND resource <> 'instances' AND gone_at IS NULL) AS "is_present!"
           FROM nodes n JOIN clusters c ON c.id = n.cluster_id AND c.archived_at IS NULL
           WHERE lower(n.instance_id) = ANY($1) OR n.instance_id IS NULL AND n.ended_at IS NULL ORDER BY n.started_at"#,
        instance_ids,
    )
    .fetch_all(conn)
    .await
}

/// Notes that a cluster was listed, and the bounds of its pools.
pub async fn note_holding(
    conn: &mut Conn,
    account: CloudAccountId,
    region: &str,
    cluster: ClusterId,
    holding: &Holding,
    at: Time,
) -> Result<()> {
    let pools = holding.pools.iter().map(|(id, bounds)| {
        let (provisioner, name) = bounds.declared.clone().unzip();
        serde_json::json!({"id": id, "provisioner": provisioner, "name": name, "min_nodes": bounds.min, "max_nodes": bounds.max})
    });
    sqlx::query!(
        "WITH noted AS (
             INSERT INTO account_clusters AS old VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (account_id, region, cluster_id) DO UPDATE SET name = coalesce($4, old.name), listed_at = $5
         ), bounds AS (
             SELECT * FROM jsonb_populate_recordset(NULL::pools, $6)
         ), declared AS (
             INSERT INTO pools (id, cluster_id, provisioner, name, min_nodes, max_nodes, bounded_by)
             SELECT id, $3, provisioner, name, min_nodes, max_nodes, $1 FROM bounds WHERE name IS NOT NULL ON CONFLICT DO NOTHING
         )
         UPDATE pools p SET (min_nodes, max_nodes, bounded_by) = (SELECT min_nodes, max_nodes, $1 FROM bounds WHERE id = p.id)
         WHERE cluster_id = $3 AND (bounded_by = $1 OR id IN (SELECT id FROM bounds))",
        account.0,
        region,
        cluster.0,
        holding.name,
        at,
        serde_json::Value::from_iter(pools),
    )
    .execute(conn)
    .await
    .map(drop)
}
