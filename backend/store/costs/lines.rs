//! Writing cost lines, which follow from each node's billing and the prices. Only the lines that differ are written.

use std::collections::HashMap;

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::ledger::{self, Entries, LedgerLine, StoredLine};
use crate::domain::costs::lines::{CostKind, CostLine};
use crate::domain::prices::quote::PriceBasis;
use crate::store::bills::matching;
use crate::store::costs::pricing::{Batch, Pricing, Span};
use crate::store::costs::rollups::roll_up;

/// Whoever changes a cluster's cost lines or rollups holds this until the transaction ends.
pub(super) async fn lock_ledger(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "SELECT FROM ledgers WHERE cluster_id = $1 FOR NO KEY UPDATE",
        cluster.0
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Writes the lines of these nodes anew; an id that is no node's loses its lines. The caller holds the nodes' rows.
pub async fn rewrite(conn: &mut PgConnection, cluster: ClusterId, ids: &[Uuid]) -> Result<()> {
    // Before any price is read, so that the queue for a change of prices cannot miss these lines.
    lock_ledger(conn, cluster).await?;
    let whole_lives = ids.iter().map(|id| (NodeId(*id), None)).collect();
    let mut pricing = Pricing::load(conn, cluster, &whole_lives).await?;
    while let Some(batch) = pricing.next_batch().await? {
        store_batch(conn, batch).await?;
    }
    // A cluster's fees wait for the first Node that tells its region.
    let wake_fees = sqlx::query!(
        "UPDATE ledgers SET knows_region = true, fees_stale = true
         WHERE cluster_id = $1 AND NOT knows_region AND EXISTS (
             SELECT FROM nodes WHERE id = ANY($2) AND cloud IS NOT NULL AND region IS NOT NULL AND registered_at IS NOT NULL
         )",
        cluster.0,
        ids,
    );
    wake_fees.execute(conn).await.map(drop)
}

/// The caller has locked the ledger.
pub(super) async fn store_batch(conn: &mut PgConnection, batch: Batch) -> Result<()> {
    let stored = stored_lines(conn, &batch.spans, None).await?;
    let resumed = batch
        .spans
        .iter()
        .filter_map(|span| Some((span.node, span.since?)))
        .collect();
    replace(conn, &stored, batch.entries, &resumed).await
}

/// The caller has locked the ledger.
pub(super) async fn store_fees(
    conn: &mut PgConnection,
    cluster: ClusterId,
    entries: Entries,
) -> Result<()> {
    let stored = stored_lines(conn, &[], Some(cluster)).await?;
    replace(conn, &stored, entries, &HashMap::new()).await
}

async fn stored_lines(
    conn: &mut PgConnection,
    spans: &[Span],
    fees_of: Option<ClusterId>,
) -> Result<Vec<StoredLine>> {
    let nodes: Vec<_> = spans.iter().map(|span| span.node.0).collect();
    let instants: Vec<_> = spans.iter().map(|span| span.since).collect();
    let rows = sqlx::query_file!(
        "backend/store/costs/sql/stored_lines.sql",
        &nodes,
        &instants as &[Option<Time>],
        fees_of.map(|id| id.0),
    );
    let mut stored = Vec::new();
    for row in rows.fetch_all(conn).await? {
        let line = LedgerLine {
            cluster_id: row.cluster_id,
            node_id: row.node_id,
            kind: row.kind,
            item: row.item,
            starts_at: row.starts_at,
            ends_at: row.ends_at,
            is_live: row.is_live,
            slice_ids: row.slice_ids,
            price_keys: row.price_keys,
            rate: row.rate,
            saving: row.saving,
            currency: row.currency,
            basis: row.basis,
            source: row.source,
            price_from: row.price_from,
            unpriced_reason: row.unpriced_reason,
        };
        stored.push(StoredLine {
            place: row.place,
            line,
        });
    }
    Ok(stored)
}

async fn replace(
    conn: &mut PgConnection,
    stored: &[StoredLine],
    wanted: Entries,
    resumed: &HashMap<NodeId, Time>,
) -> Result<()> {
    // Both are sorted, so that two writers cannot deadlock.
    let name_slices_and_markets = sqlx::query!(
        "WITH sliced AS (INSERT INTO slices SELECT * FROM jsonb_populate_recordset(NULL::slices, $1) ON CONFLICT DO NOTHING)
         INSERT INTO markets SELECT * FROM jsonb_populate_recordset(NULL::markets, $2) ON CONFLICT DO NOTHING",
        Value::from_iter(wanted.slices.into_values()),
        json!(wanted.markets),
    );
    name_slices_and_markets.execute(&mut *conn).await?;

    let difference = ledger::difference(stored, wanted.lines, resumed);
    if difference.removed.is_empty() && difference.added.is_empty() {
        return Ok(());
    }
    let added = json!(difference.added);
    matching::note_moves(conn, &added).await?;
    roll_up!(
        "WITH old AS (DELETE FROM cost_lines WHERE ctid = ANY($1::text[]::tid[]) RETURNING *, -1 AS sign),
         new AS (INSERT INTO cost_lines SELECT * FROM jsonb_populate_recordset(NULL::cost_lines, $2) RETURNING *, 1 AS sign),
         pieces AS (
             SELECT slice_ids, kind, rate, saving, basis, starts_at, least(ends_at, rolled_until) AS ends_at, sum(sign) AS sign
             FROM (TABLE old UNION ALL TABLE new) changed JOIN ledgers USING (cluster_id)
             WHERE starts_at < rolled_until GROUP BY 1, 2, 3, 4, 5, 6, 7 HAVING sum(sign) <> 0
         )",
        &difference.removed,
        added,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// A node's lines so far. One that a future price will start is left out.
/// Amounts are differences of rounded running totals, so that they add up to its cost to the last decimal.
pub async fn of_node(conn: &mut PgConnection, node: NodeId) -> Result<Vec<CostLine>> {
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
