//! Writing cost lines, which follow from each node's billing and the prices.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::rollups::roll_up;
use crate::{
    domain::{
        classify::Cloud,
        cost::{Billing, ClusterBilling, CostKind, CostLine, PriceBasis, Stretch, query::Level},
        ids::{ClusterId, NodeId, PoolId},
        money::Money,
        price::{Market, PriceBook},
        time::{self, Time},
    },
    store::{Conn, Result, bills, instance_types, price_rules, prices},
};

/// Whose lines they are.
struct Owner {
    cluster: ClusterId,
    node: Option<NodeId>,
    pool: Option<(PoolId, String)>,
    is_live: bool,
    /// Its template and chosen labels, by the names of their dimensions.
    attributes: Map<String, Value>,
}

#[derive(Default)]
struct Rows {
    lines: Vec<Value>,
    slices: BTreeMap<Uuid, Value>,
    markets: BTreeSet<Market>,
}

impl Rows {
    fn slice(&mut self, owner: &Owner, level: Level, all: &Map<String, Value>, currency: Option<&String>) -> Uuid {
        let (pool_id, pool) = owner.pool.clone().filter(|_| level != Level::Cluster).unzip();
        let mut attributes = if level == Level::Full { all.clone() } else { Map::new() };
        attributes.insert("pool".to_owned(), json!(pool));
        let mut slice = json!({"level": level as i32, "cluster_id": owner.cluster, "pool_id": pool_id, "attributes": attributes, "currency": currency});
        let id = owner.cluster.object(&slice.to_string()).0;
        slice["id"] = json!(id);
        self.slices.insert(id, slice);
        id
    }

    fn add(&mut self, owner: &Owner, stretch: Stretch) {
        let (shape, quote) = (stretch.shape, stretch.quote.as_ref().ok());
        let currency = quote.map(|quote| &quote.currency);
        let own = [
            ("cloud", json!(shape.cloud)),
            ("region", json!(shape.region)),
            ("instance_type", json!(shape.instance_type)),
            ("capacity_type", json!(shape.capacity_type)),
            ("provisioner", json!(shape.provisioner)),
            ("kind", json!(stretch.kind)),
        ];
        let attributes =
            owner.attributes.clone().into_iter().chain(own.map(|(name, value)| (name.to_owned(), value))).collect();
        let slices = Level::ALL.map(|level| self.slice(owner, level, &attributes, currency));
        self.lines.push(json!({
            "cluster_id": owner.cluster, "node_id": owner.node, "kind": stretch.kind, "item": stretch.item,
            "starts_at": stretch.from, "ends_at": stretch.to, "is_live": owner.is_live, "slice_ids": slices,
            "price_keys": stretch.keys, "rate": quote.map(|quote| quote.rate), "saving": stretch.saving, "currency": currency,
            "basis": quote.map(|quote| quote.basis), "source": quote.map(|quote| &quote.source),
            "price_from": quote.map(|quote| quote.price_from), "unpriced_reason": stretch.quote.as_ref().err(),
        }));
    }

    /// Puts them in the place of the lines of `nodes`, and of the fees of `cluster`.
    async fn replace(self, conn: &mut Conn, nodes: &[Uuid], cluster: Option<ClusterId>) -> Result<()> {
        // All three are sorted, so that two writers cannot deadlock.
        let (slices, lines) = (Value::from_iter(self.slices.into_values()), Value::from(self.lines));
        sqlx::query!(
            "WITH sliced AS (INSERT INTO slices SELECT * FROM jsonb_populate_recordset(NULL::slices, $1) ON CONFLICT DO NOTHING)
             INSERT INTO markets SELECT * FROM jsonb_populate_recordset(NULL::markets, $2) ON CONFLICT DO NOTHING",
            slices,
            json!(self.markets),
        )
        .execute(&mut *conn)
        .await?;
        bills::note_moves(conn, &lines).await?;
        roll_up!(
            "WITH old AS (DELETE FROM cost_lines WHERE node_id = ANY($1) OR node_id IS NULL AND cluster_id = $2 RETURNING *, -1 AS sign),
             new AS (INSERT INTO cost_lines SELECT * FROM jsonb_populate_recordset(NULL::cost_lines, $3) RETURNING *, 1 AS sign),
             pieces AS (
                 SELECT slice_ids, kind, rate, saving, basis, starts_at, least(ends_at, rolled_until) AS ends_at, sum(sign) AS sign
                 FROM (TABLE old UNION ALL TABLE new) changed JOIN ledgers USING (cluster_id)
                 WHERE starts_at < rolled_until GROUP BY 1, 2, 3, 4, 5, 6, 7 HAVING sum(sign) <> 0
             )",
            nodes,
            cluster.map(|id| id.0),
            lines,
        )
        .execute(conn)
        .await
        .map(drop)
    }
}

/// Writes the lines of these nodes anew; an id that is no node's loses its lines.
/// The caller holds [`prices::hold_still`] and the nodes' rows.
pub async fn rewrite(conn: &mut Conn, clusters: &[ClusterId], ids: &[Uuid]) -> Result<()> {
    let clusters: Vec<_> = clusters.iter().map(|id| id.0).collect();
    sqlx::query!("SELECT FROM ledgers WHERE cluster_id = ANY($1) ORDER BY cluster_id FOR NO KEY UPDATE", &clusters)
        .execute(&mut *conn)
        .await?;
    let nodes = sqlx::query!(
        r#"SELECT n.id AS "id!", n.cluster_id AS "cluster_id!", n.pool_id, p.name AS "pool?", n.billing AS "billing!: Billing",
                  jsonb_build_object('template', (SELECT name FROM node_templates WHERE node_id = n.id ORDER BY kind IN ('NodePool', 'Provisioner') LIMIT 1))
                  || coalesce((
                      SELECT jsonb_object_agg('label:' || key, body -> 'latest' -> 'labels' -> key ORDER BY resource = 'nodes', created_at)
                      FROM cost_labels, objects WHERE node_id = n.id AND body -> 'latest' -> 'labels' ? key), '{}') AS "attributes!"
           FROM nodes n LEFT JOIN pools p ON p.id = n.pool_id WHERE n.id = ANY($1) AND billing IS NOT NULL"#,
        ids,
    );
    let nodes = nodes.fetch_all(&mut *conn).await?;
    let keys = Vec::from_iter(BTreeSet::from_iter(nodes.iter().flat_map(|node| node.billing.keys(node.cluster_id))));
    let since = nodes.iter().map(|node| node.billing.from).min().unwrap_or_default();
    let prices = prices::of_keys(conn, &keys, since).await?;
    let (rules, types) = (price_rules::list(conn).await?, instance_types::of_keys(conn, &keys).await?);
    let (book, now, mut rows) = (PriceBook::new(&prices, &rules, &types), time::now(), Rows::default());
    for node in nodes {
        let attributes = node.attributes.as_object().cloned().unwrap_or_default();
        let owner = Owner {
            cluster: node.cluster_id,
            node: Some(node.id),
            pool: node.pool_id.zip(node.pool),
            is_live: node.billing.to.is_none(),
            attributes,
        };
        rows.markets.extend(node.billing.markets());
        node.billing.stretches(node.cluster_id, &book, now).into_iter().for_each(|stretch| rows.add(&owner, stretch));
    }
    // An EKS cluster's fee has no price until a node tells its region.
    if rows.markets.iter().any(|market| market.cloud == Cloud::Aws) {
        sqlx::query!(
            "UPDATE ledgers SET fees_stale = true WHERE cluster_id = ANY($1) AND NOT fees_stale AND EXISTS (
                 SELECT FROM cost_lines l JOIN slices s ON s.id = slice_ids[1]
                 WHERE node_id IS NULL AND l.cluster_id = ledgers.cluster_id AND attributes ->> 'region' IS NULL)",
            &clusters,
        )
        .execute(&mut *conn)
        .await?;
    }
    rows.replace(conn, ids, None).await
}

/// The caller holds [`prices::hold_still`] and the cluster's ledger.
pub(super) async fn rewrite_fees(conn: &mut Conn, cluster: ClusterId) -> Result<()> {
    let versions =
        sqlx::query!("SELECT version, since FROM cluster_versions WHERE cluster_id = $1 ORDER BY since", cluster.0);
    let versions = versions.fetch_all(&mut *conn).await?.into_iter().map(|row| (row.version, row.since)).collect();
    let region = sqlx::query_scalar!(
        "SELECT region FROM nodes WHERE cluster_id = $1 AND cloud = 'aws' AND region IS NOT NULL ORDER BY started_at DESC LIMIT 1",
        cluster.0
    );
    let mut rows = Rows::default();
    if let Some(billing) = ClusterBilling::of(versions, region.fetch_optional(&mut *conn).await?.flatten()) {
        let (prices, rules) =
            (prices::of_keys(conn, &ClusterBilling::keys(), Time::default()).await?, price_rules::list(conn).await?);
        let owner = Owner { cluster, node: None, pool: None, is_live: true, attributes: Map::new() };
        rows.markets.extend(billing.market());
        billing
            .stretches(cluster, &PriceBook::new(&prices, &rules, &[]))
            .into_iter()
            .for_each(|stretch| rows.add(&owner, stretch));
    }
    rows.replace(conn, &[], Some(cluster)).await
}

/// Reprices some of the queued nodes, live ones first, and says how many. Needs a transaction.
pub async fn reprice_some(conn: &mut Conn) -> Result<usize> {
    prices::hold_still(conn).await?;
    let nodes = sqlx::query!(
        "WITH taken AS (
             SELECT n.id, n.cluster_id FROM reprice_queue q JOIN nodes n ON n.id = q.node_id
             ORDER BY q.live DESC LIMIT 500 FOR NO KEY UPDATE SKIP LOCKED
         ), dequeued AS (
             DELETE FROM reprice_queue WHERE node_id IN (SELECT id FROM taken)
         )
         SELECT id, cluster_id FROM taken"
    );
    let (ids, clusters): (Vec<_>, Vec<_>) =
        nodes.fetch_all(&mut *conn).await?.into_iter().map(|node| (node.id.0, node.cluster_id)).unzip();
    if !ids.is_empty() {
        rewrite(conn, &clusters, &ids).await?;
    }
    Ok(ids.len())
}

/// How many nodes, and clusters with their fees, wait to be repriced.
pub async fn backlog(conn: &mut Conn) -> Result<i64> {
    sqlx::query_scalar!(
        r#"SELECT (SELECT count(*) FROM reprice_queue) + (SELECT count(*) FROM ledgers WHERE fees_stale) AS "count!""#
    )
    .fetch_one(conn)
    .await
}

/// Queues the nodes that lived at or after a time, in one cluster or in all, and the fees.
pub async fn queue_all(conn: &mut Conn, cluster: Option<ClusterId>, since: Time) -> Result<()> {
    prices::change(conn).await?;
    sqlx::query!(
        "WITH fees AS (UPDATE ledgers SET fees_stale = true WHERE $1::uuid IS NULL OR cluster_id = $1)
         INSERT INTO reprice_queue SELECT id, ended_at IS NULL FROM nodes
         WHERE ($1 IS NULL OR cluster_id = $1) AND (ended_at IS NULL OR ended_at >= $2) AND billing IS NOT NULL ON CONFLICT DO NOTHING",
        cluster.map(|id| id.0),
        since,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Queues the live nodes whose monthly caps must be followed further ahead.
pub async fn queue_capped(conn: &mut Conn) -> Result<()> {
    prices::change(conn).await?;
    sqlx::query!(
        "INSERT INTO reprice_queue SELECT n.id, true FROM nodes n JOIN cost_lines l ON l.node_id = n.id
         WHERE n.ended_at IS NULL AND n.cloud = 'digitalocean' AND l.kind = 'compute' AND l.ends_at IS NULL
           AND l.starts_at = date_trunc('month', l.starts_at) AND l.starts_at < now() + interval '1 month' ON CONFLICT DO NOTHING"
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn labels(conn: &mut Conn) -> Result<Vec<String>> {
    sqlx::query_scalar!("SELECT key FROM cost_labels ORDER BY key").fetch_all(conn).await
}

/// Chooses the labels that costs can be grouped by. A new one sends every node through the queue.
pub async fn set_labels(conn: &mut Conn, keys: &[String]) -> Result<()> {
    let added = sqlx::query!(
        "WITH dropped AS (DELETE FROM cost_labels WHERE key <> ALL($1)) INSERT INTO cost_labels SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        keys
    );
    if added.execute(&mut *conn).await?.rows_affected() > 0 {
        queue_all(conn, None, Time::default()).await?;
    }
    Ok(())
}

/// A node's lines so far. One that a future price will start is left out.
/// Amounts are differences of rounded running totals, so that they add up to its cost to the last decimal.
pub async fn of_node(conn: &mut Conn, node: NodeId) -> Result<Vec<CostLine>> {
    sqlx::query_as!(
        CostLine,
        r#"SELECT kind AS "kind!: CostKind", nullif(item, '') AS item, starts_at AS "from!", accrued_to AS "to!", seconds AS "seconds!",
                  rate AS "rate_per_hour: Money", currency,
                  round(sum(rate * seconds) OVER so_far / 3600, 10)
                      - round((sum(rate * seconds) OVER so_far - rate * seconds) / 3600, 10) AS "amount: Money",
                  basis AS "price_basis: PriceBasis", source, price_from, unpriced_reason
           FROM accrued_lines
           WHERE node_id = $1 AND (NOT is_live OR starts_at <= greatest(now(), (SELECT started_at FROM nodes WHERE id = $1)))
           WINDOW so_far AS (PARTITION BY currency ORDER BY kind, item, starts_at ROWS UNBOUNDED PRECEDING)
           ORDER BY kind, accrued_lines.item, starts_at"#,
        node.0,
    )
    .fetch_all(conn)
    .await
}

#[cfg(test)]
mod tests {
    use uuid::uuid;

    use super::*;

    /// The id hashes JSON text, so a change in the order of its keys would give every stored slice a twin.
    #[test]
    fn slices_have_the_ids_of_format_1() {
        let owner = Owner {
            cluster: ClusterId(uuid!("01a2bfde-081a-72d1-bb3f-52f59ebe525b")),
            node: None,
            pool: None,
            is_live: false,
            attributes: Map::new(),
        };
        let attributes = json!({
            "kind": "compute",
            "cloud": "aws",
            "region": "us-west-2",
            "template": "luna",
            "provisioner": "luna",
            "capacity_type": null,
            "instance_type": "m6i.xlarge",
        });
        let currency = "USD".to_owned();
        let id_at = |level| Rows::default().slice(&owner, level, attributes.as_object().unwrap(), Some(&currency));

        assert_eq!(id_at(Level::Full), uuid!("63947a4c-fbd4-57ea-babc-fbba8989789e"));
        assert_eq!(id_at(Level::Pool), uuid!("7cf09fa0-7cd5-5fbe-842a-b49a82145fc8"));
        assert_eq!(id_at(Level::Cluster), uuid!("35f82748-546e-5355-9f62-182ba843432a"));
    }
}
