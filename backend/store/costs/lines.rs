//! Writing cost lines, and reading those of one node.
//!
//! The lines follow from each node's billing and the prices. Only those that differ from the stored
//! ones are written, and the rollups get the difference at once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{Error, PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::changed_time;
use crate::domain::costs::ledger::{self, Difference, Entries, LedgerLine, StoredLine};
use crate::domain::costs::line_size::{LineSize, RateParts};
use crate::domain::costs::lines::{CostKind, CostLine};
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::prices::quote::PriceBasis;
use crate::domain::prices::shape::Market;
use crate::store::allocation::stale;
use crate::store::bills::matching;
use crate::store::costs::pricing::{PricedBatch, Pricing, Span};
use crate::store::costs::roll_up::roll_up;
use crate::store::postgres::columns::column;

/// Whoever changes a cluster's cost lines or rollups holds this lock until the transaction ends.
pub(super) async fn lock_ledger(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "SELECT FROM ledgers WHERE cluster_id = $1 FOR NO KEY UPDATE",
        cluster.0
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Writes the lines of these nodes anew. An id that is no longer a node's loses its lines.
/// The caller has locked the nodes' rows.
pub async fn rewrite(conn: &mut PgConnection, cluster: ClusterId, ids: &[Uuid]) -> Result<()> {
    // The lock comes before any price is read, so that the queue for a change of prices cannot miss
    // these lines.
    lock_ledger(conn, cluster).await?;

    let whole_lives = ids.iter().map(|id| (NodeId(*id), None)).collect();
    let mut pricing = Pricing::load(conn, cluster, &whole_lives).await?;
    while let Some(batch) = pricing.next_batch().await? {
        store_batch(conn, batch).await?;
    }

    // A cluster's fees wait for the first Node that tells its region.
    sqlx::query!(
        "UPDATE ledgers SET knows_region = true, fees_stale = true
         WHERE cluster_id = $1 AND NOT knows_region AND EXISTS (
             SELECT FROM nodes
             WHERE id = ANY($2)
               AND cloud IS NOT NULL AND region IS NOT NULL AND registered_at IS NOT NULL
         )",
        cluster.0,
        ids,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Replaces the lines in the spans of a batch. The caller has locked the ledger.
pub(super) async fn store_batch(conn: &mut PgConnection, batch: PricedBatch) -> Result<()> {
    let mut resumed_at = HashMap::new();
    for span in &batch.spans {
        if let Some(since) = span.since {
            resumed_at.insert(span.node, since);
        }
    }
    let stored = stored_lines(conn, &batch.spans, None).await?;
    replace(conn, &stored, batch.entries, &resumed_at).await?;
    stale::mark_churn(conn, &column(&batch.spans, |span| span.node.0)).await
}

/// Replaces the lines of a cluster's own fees. The caller has locked the ledger.
pub(super) async fn store_fees(
    conn: &mut PgConnection,
    cluster: ClusterId,
    entries: Entries,
) -> Result<()> {
    let stored = stored_lines(conn, &[], Some(cluster)).await?;
    replace(conn, &stored, entries, &HashMap::new()).await
}

/// The stored lines that reach into the spans, and those of the fees of the cluster `fees_of`.
async fn stored_lines(
    conn: &mut PgConnection,
    spans: &[Span],
    fees_of: Option<ClusterId>,
) -> Result<Vec<StoredLine>> {
    let rows = sqlx::query_file!(
        "backend/store/costs/sql/stored_lines.sql",
        &column(spans, |span| span.node.0),
        &column(spans, |span| span.since) as &[Option<Time>],
        fees_of.map(|id| id.0),
    )
    .fetch_all(conn)
    .await?;

    let stored = rows.into_iter().map(|row| StoredLine {
        place: row.place,
        line: LedgerLine {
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
            size: LineSize {
                cpu_millis: row.cpu_millis,
                memory_bytes: row.memory_bytes,
                gpus: row.gpus,
                gpu_offer: row.gpu_offer,
            },
            rate_parts: RateParts {
                cpu_rate: row.cpu_rate,
                memory_rate: row.memory_rate,
                gpu_rate: row.gpu_rate,
            },
        },
    });
    Ok(stored.collect())
}

/// Turns the `stored` lines into the `wanted` ones. `resumed_at` has the nodes that were priced
/// only from an instant on.
async fn replace(
    conn: &mut PgConnection,
    stored: &[StoredLine],
    wanted: Entries,
    resumed_at: &HashMap<NodeId, Time>,
) -> Result<()> {
    add_slices_and_markets(conn, wanted.slices, wanted.markets).await?;

    let difference = ledger::difference(stored, wanted.lines, resumed_at);
    if difference.removed.is_empty() && difference.added.is_empty() {
        return Ok(());
    }
    mark_stale(conn, stored, &difference).await?;

    // A line holds arrays, which `unnest` cannot take. So the lines travel as JSON, and a test
    // compares their keys with the table's columns.
    let added = json!(difference.added);
    matching::note_moves(conn, &added).await?;

    roll_up!(
        "-- The lines that go, found by where their rows lie. They are taken out of the rollups.
         WITH old_lines AS (
             DELETE FROM cost_lines WHERE ctid = ANY($1::text[]::tid[]) RETURNING *, -1 AS weight
         ),

         -- The lines that come.
         new_lines AS (
             INSERT INTO cost_lines SELECT * FROM jsonb_populate_recordset(NULL::cost_lines, $2)
             RETURNING *, 1 AS weight
         ),

         -- What changes in the time that is rolled up already. Alike lines cancel out.
         pieces AS (
             SELECT slice_ids, kind, rate, saving, basis,
                    cpu_millis, memory_bytes, gpus, cpu_rate, memory_rate, gpu_rate,
                    starts_at,
                    least(ends_at, rolled_until) AS ends_at,
                    sum(weight) AS weight
             FROM (TABLE old_lines UNION ALL TABLE new_lines) changed
             JOIN ledgers USING (cluster_id)
             WHERE starts_at < rolled_until
             -- By every column but the weight.
             GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13
             HAVING sum(weight) <> 0
         )",
        &difference.removed,
        added,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes the time in which a change of one cluster's lines bears on what its pods pay.
async fn mark_stale(
    conn: &mut PgConnection,
    stored: &[StoredLine],
    difference: &Difference,
) -> Result<()> {
    let removed_places: HashSet<_> = difference.removed.iter().collect();
    let mut removed = Vec::new();
    for StoredLine { place, line } in stored {
        if removed_places.contains(place) {
            removed.push(line);
        }
    }

    let any_line = difference.added.first().or(removed.first().copied());
    if let Some(line) = any_line
        && let Some(time) = changed_time::between(removed, &difference.added)
    {
        stale::mark(conn, line.cluster_id, time).await?;
    }
    Ok(())
}

/// A row of the table `slices`. The domain has it as JSON, since a slice's id hashes that text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SliceRow {
    id: Uuid,
    level: i32,
    cluster_id: Uuid,
    pool_id: Option<Uuid>,
    attributes: Value,
    currency: Option<String>,
}

/// Adds those that are not stored yet. Both come sorted, so that two writers cannot deadlock.
async fn add_slices_and_markets(
    conn: &mut PgConnection,
    slices: BTreeMap<Uuid, Value>,
    markets: BTreeSet<Market>,
) -> Result<()> {
    let mut slice_rows: Vec<SliceRow> = Vec::new();
    for slice in slices.into_values() {
        let row = serde_json::from_value(slice).map_err(|error| Error::Encode(error.into()))?;
        slice_rows.push(row);
    }
    let markets = Vec::from_iter(markets);

    sqlx::query_file!(
        "backend/store/costs/sql/add_slices_and_markets.sql",
        &column(&slice_rows, |slice| slice.id),
        &column(&slice_rows, |slice| slice.level),
        &column(&slice_rows, |slice| slice.cluster_id),
        &column(&slice_rows, |slice| slice.pool_id) as &[Option<Uuid>],
        &column(&slice_rows, |slice| &slice.attributes) as &[&Value],
        &column(&slice_rows, |slice| slice.currency.as_deref()) as &[Option<&str>],
        &column(&markets, |market| market.cloud.as_str()) as &[&str],
        &column(&markets, |market| market.region.as_str()) as &[&str],
        &column(&markets, |market| market.list.as_str()) as &[&str],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// A node's lines so far, with amounts that add up to its cost to the last decimal.
pub async fn of_node(conn: &mut PgConnection, node: NodeId) -> Result<Vec<CostLine>> {
    sqlx::query_file_as!(CostLine, "backend/store/costs/sql/node_lines.sql", node.0)
        .fetch_all(conn)
        .await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::kubernetes::snapshot::Snapshot;
    use crate::store::example::Ledger;

    #[tokio::test]
    async fn a_line_has_exactly_the_columns_of_its_table() {
        let ledger = Ledger::new().await;
        let sighting = Snapshot::machine("a", "i-1").seen("10:00");
        ledger.see([sighting]).await;
        let whole_life = Span {
            node: ledger.nodes().await[0].id,
            since: None,
            row_version: None,
        };

        let conn = &mut ledger.conn().await;
        let stored = stored_lines(conn, &[whole_life], None).await.unwrap();
        let line = &stored[0].line;
        ledger.assert_fits_table(line, "cost_lines").await;
    }
}
