//! Pools, and the live figures of pools and clusters.

use std::collections::HashMap;

use super::{Conn, Result, selection::Places};
use crate::domain::{
    ids::{ClusterId, PoolId},
    money::{Amounts, Money},
    pod::Usage,
    pool::{Pool, Tally},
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
    let found = sqlx::query!(
        r#"SELECT p.id, c.name AS cluster, p.cluster_id, p.name, p.provisioner, p.min_nodes, p.max_nodes, p.declared_by IS NOT NULL AS "declared!",
                  usage_of(ARRAY(SELECT id FROM nodes WHERE pool_id = p.id AND ended_at IS NULL)) AS "usage: Usage"
           FROM pools p JOIN clusters c ON c.id = p.cluster_id
           WHERE (p.cluster_id = $1 OR $1 IS NULL AND (c.archived_at IS NULL OR $2::text IS NOT NULL))
             AND ($2 IS NULL OR p.name = $2 OR p.id::text = lower($2))
             AND ($3::text IS NULL OR (p.name, p.id) > ($3, $4))
           ORDER BY p.name, p.id LIMIT $5"#,
        cluster.map(|id| id.0),
        id_or_name,
        after_name,
        after_id.map(|id| id.0),
        rows,
    );
    let pools = found.fetch_all(conn).await?.into_iter().map(|row| Pool {
        id: row.id,
        cluster: row.cluster,
        cluster_id: row.cluster_id,
        name: row.name,
        provisioner: row.provisioner,
        declared: row.declared,
        min_nodes: row.min_nodes,
        max_nodes: row.max_nodes,
        usage: row.usage,
        tally: Tally::default(),
    });
    Ok(pools.collect())
}

pub async fn ids(conn: &mut Conn, cluster: Option<ClusterId>, id_or_name: &str) -> Result<Vec<PoolId>> {
    sqlx::query_scalar!(
        "SELECT id FROM pools WHERE ($1::uuid IS NULL OR cluster_id = $1) AND (name = $2 OR id::text = lower($2))",
        cluster.map(|id| id.0),
        id_or_name,
    )
    .fetch_all(conn)
    .await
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
    let rows = sqlx::query!(
        r#"SELECT n.cluster_id, n.pool_id, n.provisioner, n.cloud, n.region, line.currency AS "currency?",
                  count(*) AS "live!",
                  count(*) FILTER (WHERE n.capacity_type IN ('spot', 'preemptible')) AS "spot!",
                  count(line.unpriced_reason) AS "unpriced!",
                  sum(line.rate) AS "rate?: Money"
           FROM nodes n
           JOIN clusters c ON c.id = n.cluster_id AND c.archived_at IS NULL
           LEFT JOIN LATERAL compute_line_at(n.id, now()) line ON line.is_live
           WHERE n.ended_at IS NULL AND ($1::uuid IS NULL OR n.cluster_id = $1) AND ($2::uuid[] IS NULL OR n.pool_id = ANY($2))
           GROUP BY 1, 2, 3, 4, 5, 6"#,
        places.cluster.map(|id| id.0),
        places.pool_ids() as _,
    );
    let tallies = rows.fetch_all(conn).await?.into_iter().map(|row| {
        let mut run_rate = Amounts::default();
        if let (Some(rate), Some(currency)) = (row.rate, &row.currency) {
            run_rate.add(rate, currency);
        }
        let tally = Tally {
            live_nodes: row.live,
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
