//! Cost lines, which follow from each node's billing and the prices.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;
use sqlx::types::Json;

use super::{Conn, Result, prices};
use crate::domain::{
    cost::{Billing, CostKind, CostLine, DailyCost, PriceBasis},
    ids::{ClusterId, NodeId},
    money::Money,
    price::{Shape, SourcedPrice, type_key},
    time::Range,
};

/// Writes the lines of these nodes anew. The caller holds [`prices::hold_still`] and the nodes' rows.
pub async fn rewrite(conn: &mut Conn, nodes: &[(NodeId, Option<&Billing>)]) -> Result<()> {
    let keys = |billing: &Billing| billing.shapes().filter_map(Shape::type_key).collect::<BTreeSet<_>>();
    let billed = || nodes.iter().filter_map(|(id, billing)| Some((id, (*billing)?)));
    let types: BTreeSet<_> = billed().flat_map(|(_, billing)| keys(billing)).collect();
    let prices = prices::of_types(conn, &Vec::from_iter(types)).await?;
    let mut by_type: HashMap<String, Vec<&SourcedPrice>> = HashMap::new();
    for sourced in &prices {
        by_type.entry(type_key(&sourced.price.instance_type)).or_default().push(sourced);
    }

    let mut lines = Vec::new();
    for (id, billing) in billed() {
        let candidates: Vec<_> = keys(billing).iter().filter_map(|key| by_type.get(key)).flatten().copied().collect();
        for stretch in billing.stretches(&candidates) {
            let quote = stretch.quote.as_ref().ok();
            lines.push(json!({
                "node_id": id,
                "kind": CostKind::Compute,
                "starts_at": stretch.from,
                "ends_at": stretch.to,
                "type_key": stretch.type_key,
                "rate": quote.map(|quote| quote.rate),
                "currency": quote.map(|quote| &quote.currency),
                "basis": quote.map(|quote| quote.basis),
                "source": quote.map(|quote| &quote.source),
                "price_from": quote.map(|quote| quote.price_from),
                "unpriced_reason": stretch.quote.as_ref().err(),
            }));
        }
    }
    let ids: Vec<_> = nodes.iter().map(|(id, _)| id.0).collect();
    sqlx::query!("DELETE FROM cost_lines WHERE node_id = ANY($1)", &ids).execute(&mut *conn).await?;
    sqlx::query!(
        "INSERT INTO cost_lines SELECT * FROM jsonb_populate_recordset(NULL::cost_lines, $1)",
        Json(lines) as _
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Reprices some of the queued nodes, live ones first, and says how many. Needs a transaction.
pub async fn reprice_some(conn: &mut Conn) -> Result<usize> {
    prices::hold_still(conn).await?;
    let nodes = sqlx::query!(
        "WITH taken AS (
             SELECT n.id, n.billing FROM reprice_queue q JOIN nodes n ON n.id = q.node_id
             ORDER BY q.live DESC LIMIT 500 FOR NO KEY UPDATE SKIP LOCKED
         ), dequeued AS (
             DELETE FROM reprice_queue WHERE node_id IN (SELECT id FROM taken)
         )
         SELECT id, billing FROM taken"
    );
    let nodes = nodes.fetch_all(&mut *conn).await?;
    if !nodes.is_empty() {
        rewrite(conn, &nodes.iter().map(|node| (node.id, node.billing.as_ref())).collect::<Vec<_>>()).await?;
    }
    Ok(nodes.len())
}

/// How many nodes wait to be repriced.
pub async fn backlog(conn: &mut Conn) -> Result<i64> {
    sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM reprice_queue"#).fetch_one(conn).await
}

/// A node's lines so far. One that a future price will start is left out.
/// Amounts are differences of rounded running totals, so that they add up to its cost to the last decimal.
pub async fn of_node(conn: &mut Conn, node: NodeId) -> Result<Vec<CostLine>> {
    sqlx::query_as!(
        CostLine,
        r#"SELECT kind AS "kind!: CostKind", starts_at AS "from!", accrued_to AS "to!", seconds AS "seconds!",
                  rate AS "rate_per_hour: Money", currency,
                  round(sum(rate * seconds) OVER so_far / 3600, 10)
                      - round((sum(rate * seconds) OVER so_far - rate * seconds) / 3600, 10) AS "amount: Money",
                  basis AS "price_basis: PriceBasis", source, price_from, unpriced_reason
           FROM accrued_lines
           WHERE node_id = $1 AND starts_at <= greatest(now(), (SELECT started_at FROM nodes WHERE id = $1))
           WINDOW so_far AS (PARTITION BY currency ORDER BY kind, starts_at)
           ORDER BY kind, starts_at"#,
        node.0,
    )
    .fetch_all(conn)
    .await
}

/// Cost by day and cluster. `range` starts at midnight.
pub async fn daily(conn: &mut Conn, range: Range) -> Result<Vec<DailyCost>> {
    sqlx::query_as!(
        DailyCost,
        r#"SELECT day AS "day!", cluster_id AS "cluster_id!: ClusterId", currency,
                  coalesce(sum(rate * extract(epoch FROM least(accrued_to, day + interval '1 day', $2) - greatest(starts_at, day))::bigint), 0)
                      AS "rate_seconds!"
           FROM accrued_lines,
                generate_series(date_trunc('day', greatest(starts_at, $1)), least(accrued_to, $2) - interval '1 second', '1 day') day
           WHERE (ends_at IS NULL OR ends_at > $1) AND starts_at < $2 AND seconds > 0
           GROUP BY 1, 2, 3"#,
        range.from,
        range.to,
    )
    .fetch_all(conn)
    .await
}
