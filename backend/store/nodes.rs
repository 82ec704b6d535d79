//! Reading nodes. `ingest` writes them.

use super::{Conn, Result, containing};
use crate::domain::{
    cost::PriceBasis,
    ids::{ClusterId, NodeId, PoolId},
    money::{Amounts, Money},
    node::{Node, NodeFilter, Object},
    time::Time,
};

/// A filter with its cluster and pool looked up.
#[derive(Default)]
pub struct Selection {
    pub filter: NodeFilter,
    pub cluster: Option<ClusterId>,
    pub pools: Option<Vec<PoolId>>,
}

/// Newest first.
pub async fn list(
    conn: &mut Conn,
    selection: &Selection,
    after: Option<(Time, NodeId)>,
    rows: i64,
) -> Result<Vec<Node>> {
    let Selection { filter, cluster, pools } = selection;
    let pools = pools.as_ref().map(|pools| pools.iter().map(|id| id.0).collect::<Vec<_>>());
    let ids = sqlx::query_scalar!(
        "SELECT n.id FROM nodes n
         WHERE ($1::uuid IS NULL OR n.cluster_id = $1)
           AND ($2::uuid[] IS NULL OR n.pool_id = ANY($2))
           AND ($3 <> 'ended' OR n.ended_at IS NOT NULL)
           AND ($3 <> 'live' OR n.ended_at IS NULL
                AND n.cluster_id NOT IN (SELECT id FROM clusters WHERE archived_at IS NOT NULL))
           AND ($4::timestamptz IS NULL OR n.started_at <= $4 AND (n.ended_at IS NULL OR n.ended_at > $4)
                AND n.cluster_id NOT IN (SELECT id FROM clusters WHERE archived_at < $4))
           AND ($5::timestamptz IS NULL OR n.ended_at IS NULL OR n.ended_at >= $5)
           AND ($6::timestamptz IS NULL OR n.started_at < $6)
           AND ($7::text IS NULL OR n.search LIKE $7)
           AND ($8::text IS NULL OR n.provisioner = $8)
           AND ($9::text IS NULL OR n.cloud = $9)
           AND ($10::text IS NULL OR n.region = $10)
           AND ($11::text IS NULL OR n.zone = $11)
           AND ($12::text IS NULL OR n.instance_type = $12)
           AND ($13::text IS NULL OR n.capacity_type = $13 OR $13 = 'spot' AND n.capacity_type = 'preemptible')
           AND ($14::boolean IS NULL OR EXISTS (
                SELECT FROM compute_line_at(n.id, coalesce($4, now())) WHERE (rate IS NOT NULL) = $14))
           AND ($15::timestamptz IS NULL OR (n.started_at, n.id) < ($15, $16))
         ORDER BY n.started_at DESC, n.id DESC LIMIT $17",
        cluster.map(|id| id.0),
        pools.as_deref(),
        filter.state().as_str(),
        filter.at,
        filter.from,
        filter.to,
        filter.q.as_deref().map(containing),
        filter.provisioner.map(|provisioner| provisioner.as_str()),
        filter.cloud.map(|cloud| cloud.as_str()),
        filter.region,
        filter.zone,
        filter.instance_type,
        filter.capacity_type.map(|capacity_type| capacity_type.as_str()),
        filter.priced,
        after.map(|(started_at, _)| started_at),
        after.map(|(_, id)| id.0),
        rows,
    );
    let ids = ids.fetch_all(&mut *conn).await?;
    load(conn, &ids, filter.at).await
}

/// The nodes with these ids, in that order, priced `at` an instant or now.
pub async fn load(conn: &mut Conn, ids: &[NodeId], at: Option<Time>) -> Result<Vec<Node>> {
    sqlx::query_as!(
        Node,
        r#"SELECT n.id, n.name, n.claim_name, c.name AS cluster, n.cluster_id, p.name AS "pool?", n.pool_id,
                  n.provisioner, n.cloud, n.region, n.zone, n.instance_type, n.instance_id, n.capacity_type,
                  n.os, n.arch, n.gpus, n.cpu_millis, n.memory_bytes, n.kubelet_version, n.image, n.ready,
                  n.started_at, n.ready_at, n.ended_at, n.ended_after,
                  line.rate AS "price_per_hour?: Money", line.basis AS "price_basis?: PriceBasis",
                  line.currency AS "currency?",
                  CASE WHEN n.billing IS NULL THEN 'No machine was launched' ELSE line.unpriced_reason END
                      AS "unpriced_reason?",
                  total.cost AS "cost?: Money", total.costs AS "costs!: Amounts",
                  total.unpriced_seconds AS "unpriced_seconds!"
           FROM unnest($1::uuid[]) WITH ORDINALITY AS wanted (id, position)
           JOIN nodes n USING (id)
           JOIN clusters c ON c.id = n.cluster_id
           LEFT JOIN pools p ON p.id = n.pool_id
           LEFT JOIN LATERAL compute_line_at(n.id, coalesce($2, now())) line ON true
           CROSS JOIN LATERAL (
               SELECT CASE WHEN count(currency) = 1 THEN sum(amount) WHEN n.billing IS NULL THEN 0 END AS cost,
                      coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', amount::text) ORDER BY currency)
                          FILTER (WHERE currency IS NOT NULL), '[]') AS costs,
                      coalesce(sum(seconds) FILTER (WHERE currency IS NULL), 0)::bigint AS unpriced_seconds
               FROM (
                   SELECT currency, round(sum(rate * seconds) / 3600, 10) AS amount, sum(seconds) AS seconds
                   FROM accrued_lines WHERE node_id = n.id AND starts_at <= greatest(now(), n.started_at)
                   GROUP BY currency
               ) by_currency
           ) total
           ORDER BY wanted.position"#,
        &ids.iter().map(|id| id.0).collect::<Vec<_>>(),
        at,
    )
    .fetch_all(conn)
    .await
}

/// The node that an id leads to, also after its record was merged into another.
pub async fn resolve(conn: &mut Conn, id: NodeId) -> Result<Option<NodeId>> {
    sqlx::query_scalar!("SELECT node_id FROM objects WHERE id = $1", id.0).fetch_optional(conn).await
}

pub async fn objects(conn: &mut Conn, id: NodeId) -> Result<Vec<Object>> {
    sqlx::query_scalar!("SELECT body FROM objects WHERE node_id = $1 ORDER BY created_at, id", id.0)
        .fetch_all(conn)
        .await
}
