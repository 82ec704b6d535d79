//! Pools, and the live figures of pools and clusters.

use std::collections::HashMap;

use super::{Conn, Result, selection::Places, unseen};
use crate::domain::{
    ids::{ClusterId, PoolId},
    money::{Amounts, Money},
    pod::Usage,
    pool::{Pool, Tally},
    search,
    unseen::Unseen,
};

/// The pools with this id or name, or all; by name, with empty tallies. Archived clusters count only when asked for.
pub async fn list(
    conn: &mut Conn,
    cluster: Option<ClusterId>,
    id_or_name: Option<&str>,
    after: Option<(String, PoolId)>,
    rows: Option<i64>,
) -> Result<Vec<Pool>> {
    let (after_name, after_id) = after.unzip();
    let unseen_clusters = unseen::by_cluster(conn).await?;
    let wanted = id_or_name.map(search::alternatives);
    let found = sqlx::query_file!(
        "backend/store/pools/list.sql",
        cluster.map(|id| id.0),
        wanted.as_deref(),
        after_name,
        after_id.map(|id| id.0),
        rows,
        unseen_clusters,
    );
    let pools = found.fetch_all(conn).await?.into_iter().map(|row| Pool {
        id: row.id,
        cluster: row.cluster,
        cluster_id: row.cluster_id,
        name: row.name,
        provisioner: row.provisioner,
        declared: row.declared,
        deleted: row.deleted,
        unseen: row.unseen,
        min_nodes: row.min_nodes,
        max_nodes: row.max_nodes,
        usage: row.usage,
        tally: Tally::default(),
    });
    Ok(pools.collect())
}

pub async fn ids(conn: &mut Conn, cluster: Option<ClusterId>, id_or_name: &str) -> Result<Vec<PoolId>> {
    sqlx::query_scalar!(
        "SELECT DISTINCT id FROM pools JOIN unnest($2::text[]) wanted ON name = wanted OR id::text = lower(wanted)
         WHERE $1::uuid IS NULL OR cluster_id = $1",
        cluster.map(|id| id.0),
        &search::alternatives(id_or_name),
    )
    .fetch_all(conn)
    .await
}

/// The clusters that have these pools.
pub async fn clusters_of(conn: &mut Conn, pools: &[PoolId]) -> Result<Vec<ClusterId>> {
    let ids: Vec<_> = pools.iter().map(|id| id.0).collect();
    sqlx::query_scalar!("SELECT DISTINCT cluster_id FROM pools WHERE id = ANY($1)", &ids).fetch_all(conn).await
}

pub async fn names(conn: &mut Conn, cluster: Option<ClusterId>) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        "SELECT DISTINCT name FROM pools WHERE $1::uuid IS NULL OR cluster_id = $1 ORDER BY name",
        cluster.map(|id| id.0)
    )
    .fetch_all(conn)
    .await
}

pub async fn names_by_id(conn: &mut Conn) -> Result<HashMap<PoolId, String>> {
    Ok(sqlx::query!("SELECT id, name FROM pools")
        .fetch_all(conn)
        .await?
        .into_iter()
        .map(|row| (row.id, row.name))
        .collect())
}

/// Some live nodes of one cluster and pool.
pub type TallyPart = (ClusterId, Option<PoolId>, Tally);

/// Parts that add up to the tally of any pool or cluster among these.
pub async fn tallies(conn: &mut Conn, places: &Places) -> Result<Vec<TallyPart>> {
    let rows =
        sqlx::query_file!("backend/store/pools/tallies.sql", places.cluster.map(|id| id.0), places.pool_ids() as _,);
    let tallies = rows.fetch_all(conn).await?.into_iter().map(|row| {
        let mut run_rate = Amounts::default();
        if let (Some(rate), Some(currency)) = (row.rate, &row.currency) {
            run_rate.add(rate, currency);
        }
        let tally = Tally {
            live_nodes: row.live,
            launching_nodes: row.launching,
            spot_nodes: row.spot,
            unpriced_nodes: row.unpriced,
            run_rate,
            provisioners: row.provisioner.into_iter().collect(),
            locations: [(row.cloud, row.region)].into(),
        };
        (row.cluster_id, row.pool_id, tally)
    });
    Ok(tallies.collect())
}
