//! Bringing cost lines up to date with changes of prices, in the background.
//!
//! Each change of prices has a number, and a cluster's price mark is the last number for which its
//! nodes have been queued. [`queue_one`] moves a mark on, and [`reprice_some`] works the queue off.
//!
//! A collector locks its cluster's ledger before it reads prices. So once that lock has been free
//! after a change, all lines with older prices are committed, and a search for the nodes to reprice
//! misses none. Reading and computing hold no lock. Only the writing of one batch does, and it
//! first checks that what was read is still current.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;
use sqlx::{Connection, PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::Time;
use crate::store::costs::lines;
use crate::store::costs::pricing::{PricedBatch, Pricing, Span};
use crate::store::postgres::columns::column;
use crate::store::prices::changes;

const NODES_AT_ONCE: i64 = 500;

/// A row of the queue: a node whose cost may have changed `since` a time.
struct Request {
    id: Uuid,
    cluster: ClusterId,
    node: NodeId,
    since: Time,
}

/// How many nodes, and clusters with their fees, wait to be repriced.
pub async fn backlog(conn: &mut PgConnection) -> Result<i64> {
    sqlx::query_scalar!(
        r#"SELECT (SELECT count(DISTINCT node_id) FROM reprice_queue) + (
               SELECT count(*) FROM ledgers LEFT JOIN price_marks mark USING (cluster_id)
               WHERE fees_stale OR coalesce(mark.number, 0) < (SELECT number FROM price_clock)
           ) AS "count!""#
    )
    .fetch_one(conn)
    .await
}

/// Queues the nodes and fees of one cluster that has changes past its mark. Returns false if there
/// is no such cluster whose ledger is free. It needs no transaction.
pub async fn queue_one(conn: &mut PgConnection) -> Result<bool> {
    let latest_change = changes::latest(conn).await?;
    let behind = sqlx::query_scalar!(
        "UPDATE ledgers SET fees_stale = true
         WHERE cluster_id = (
             SELECT cluster_id FROM ledgers LEFT JOIN price_marks mark USING (cluster_id)
             WHERE coalesce(mark.number, 0) < $1
             ORDER BY mark.number NULLS FIRST
             LIMIT 1
             FOR NO KEY UPDATE OF ledgers SKIP LOCKED
         )
         RETURNING cluster_id",
        latest_change,
    )
    .fetch_optional(&mut *conn)
    .await?;
    let Some(cluster) = behind else {
        return Ok(false);
    };

    sqlx::query_file!(
        "backend/store/costs/sql/queue_nodes.sql",
        cluster,
        latest_change
    )
    .execute(&mut *conn)
    .await?;

    // A change is of no more use once every cluster's mark has passed it.
    sqlx::query!(
        "DELETE FROM price_changes WHERE number <= (
             SELECT min(coalesce(mark.number, 0))
             FROM ledgers LEFT JOIN price_marks mark USING (cluster_id)
         )"
    )
    .execute(conn)
    .await?;
    Ok(true)
}

/// Queues the live nodes whose monthly caps must be followed further ahead.
pub async fn queue_capped(conn: &mut PgConnection) -> Result<()> {
    sqlx::query_file!("backend/store/costs/sql/queue_capped.sql")
        .execute(conn)
        .await?;
    Ok(())
}

/// Reprices some of the queued nodes, live ones first. Returns false if none was queued.
/// It makes its own transactions.
pub async fn reprice_some(conn: &mut PgConnection) -> Result<bool> {
    let requests = sqlx::query_file_as!(
        Request,
        "backend/store/costs/sql/take_queued.sql",
        NODES_AT_ONCE
    )
    .fetch_all(&mut *conn)
    .await?;
    let Some(cluster) = requests.first().map(|request| request.cluster) else {
        return Ok(false);
    };

    let change_when_read = changes::latest(conn).await?;
    let mut pricing = Pricing::load(conn, cluster, &unchanged_until(&requests)).await?;
    while let Some(batch) = pricing.next_batch().await? {
        let mut tx = conn.begin().await?;
        lines::lock_ledger(&mut tx, cluster).await?;
        if changes::latest(&mut tx).await? != change_when_read {
            tx.rollback().await?;
            break;
        }
        store_and_dequeue(&mut tx, batch, &requests).await?;
        tx.commit().await?;
    }

    // The requests that are left were overtaken by a change, and are free to be taken again.
    sqlx::query!(
        "UPDATE reprice_queue SET taken_until = DEFAULT WHERE id = ANY($1)",
        &column(&requests, |request| request.id)
    )
    .execute(conn)
    .await?;
    Ok(true)
}

/// For each node, the last second before the earliest of its changes.
fn unchanged_until(requests: &[Request]) -> HashMap<NodeId, Option<Time>> {
    let mut by_node = HashMap::new();
    for request in requests {
        let last_unchanged = Some(request.since - TimeDelta::seconds(1));
        let earliest = by_node.entry(request.node).or_insert(last_unchanged);
        *earliest = last_unchanged.min(*earliest);
    }
    by_node
}

/// Stores the lines of the nodes that no collector has derived again since they were read, and
/// takes those nodes off the queue.
async fn store_and_dequeue(
    conn: &mut PgConnection,
    mut batch: PricedBatch,
    requests: &[Request],
) -> Result<()> {
    let current = still_current(conn, &batch.spans).await?;
    batch.spans.retain(|span| current.contains(&span.node));
    let new_lines = &mut batch.entries.lines;
    new_lines.retain(|line| line.node_id.is_some_and(|node| current.contains(&node)));
    lines::store_batch(conn, batch).await?;

    let served: Vec<_> = requests
        .iter()
        .filter(|request| current.contains(&request.node))
        .map(|request| request.id)
        .collect();
    sqlx::query!("DELETE FROM reprice_queue WHERE id = ANY($1)", &served)
        .execute(conn)
        .await?;
    Ok(())
}

/// The nodes whose rows are as they were when the spans were read.
async fn still_current(conn: &mut PgConnection, spans: &[Span]) -> Result<HashSet<NodeId>> {
    let current = sqlx::query_scalar!(
        r#"SELECT read.id AS "id!: NodeId"
           FROM unnest($1::uuid[], $2::text[]) AS read (id, row_version)
           LEFT JOIN nodes USING (id)
           WHERE nodes.xmin::text IS NOT DISTINCT FROM read.row_version"#,
        &column(spans, |span| span.node.0),
        &column(spans, |span| span.row_version.as_deref()) as &[Option<&str>],
    )
    .fetch_all(conn)
    .await?;
    Ok(current.into_iter().collect())
}
