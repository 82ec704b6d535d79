//! Bringing cost lines up to date with changes of prices, in the background.
//!
//! A collector locks its cluster's ledger before it reads prices. So once that lock has been free after a change, all
//! lines with older prices are committed, and a search for the nodes to reprice misses none. Reading and computing
//! hold no lock. Only the writing of one batch does, which first checks that what it read is still current.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;
use sqlx::{Connection, PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::Time;
use crate::store::costs::lines;
use crate::store::costs::pricing::{Batch, Pricing, Span};
use crate::store::prices::changes;

const NODES_AT_ONCE: i64 = 500;

/// A row of the queue.
struct Request {
    id: Uuid,
    cluster: ClusterId,
    node: NodeId,
    since: Time,
}

/// How many nodes, and clusters with their fees, wait to be repriced.
pub async fn backlog(conn: &mut PgConnection) -> Result<i64> {
    let waiting = sqlx::query_scalar!(
        r#"SELECT (SELECT count(DISTINCT node_id) FROM reprice_queue) + (
               SELECT count(*) FROM ledgers LEFT JOIN price_marks mark USING (cluster_id)
               WHERE fees_stale OR coalesce(mark.number, 0) < (SELECT number FROM price_clock)
           ) AS "count!""#
    );
    waiting.fetch_one(conn).await
}

/// Queues the nodes and fees of one cluster that has changes past its mark, if there is one. Needs no transaction.
pub async fn queue_one(conn: &mut PgConnection) -> Result<bool> {
    let latest = changes::latest(conn).await?;
    let behind = sqlx::query_scalar!(
        r#"UPDATE ledgers SET fees_stale = true WHERE cluster_id = (
               SELECT cluster_id FROM ledgers LEFT JOIN price_marks mark USING (cluster_id)
               WHERE coalesce(mark.number, 0) < $1
               ORDER BY mark.number NULLS FIRST LIMIT 1 FOR NO KEY UPDATE OF ledgers SKIP LOCKED
           ) RETURNING cluster_id"#,
        latest,
    );
    let Some(cluster) = behind.fetch_optional(&mut *conn).await? else {
        return Ok(false);
    };
    sqlx::query_file!("backend/store/costs/sql/queue_nodes.sql", cluster, latest)
        .execute(&mut *conn)
        .await?;
    let forget = sqlx::query!(
        "DELETE FROM price_changes WHERE number <= (
             SELECT min(coalesce(mark.number, 0)) FROM ledgers LEFT JOIN price_marks mark USING (cluster_id)
         )"
    );
    forget.execute(conn).await?;
    Ok(true)
}

/// Queues the live nodes whose monthly caps must be followed further ahead.
pub async fn queue_capped(conn: &mut PgConnection) -> Result<()> {
    let queue = sqlx::query!(
        "INSERT INTO reprice_queue (cluster_id, node_id, is_live, since)
         SELECT n.cluster_id, n.id, true, 'epoch' FROM nodes n JOIN cost_lines l ON l.node_id = n.id
         WHERE n.ended_at IS NULL AND n.cloud = 'digitalocean' AND l.kind = 'compute' AND l.ends_at IS NULL
           AND l.starts_at = date_trunc('month', l.starts_at) AND l.starts_at < now() + interval '1 month'"
    );
    queue.execute(conn).await.map(drop)
}

/// Reprices some of the queued nodes, live ones first, if there are any. It makes its own transactions.
pub async fn reprice_some(conn: &mut PgConnection) -> Result<bool> {
    let take = sqlx::query_file_as!(
        Request,
        "backend/store/costs/sql/take_queued.sql",
        NODES_AT_ONCE
    );
    let requests = take.fetch_all(&mut *conn).await?;
    let Some(cluster) = requests.first().map(|request| request.cluster) else {
        return Ok(false);
    };

    let prices_as_of = changes::latest(conn).await?;
    let mut pricing = Pricing::load(conn, cluster, &unchanged_until(&requests)).await?;
    while let Some(batch) = pricing.next_batch().await? {
        let mut tx = conn.begin().await?;
        lines::lock_ledger(&mut tx, cluster).await?;
        if changes::latest(&mut tx).await? != prices_as_of {
            tx.rollback().await?;
            break;
        }
        write(&mut tx, batch, &requests).await?;
        tx.commit().await?;
    }

    // What was overtaken by a change is tried again at once.
    let ids: Vec<_> = requests.iter().map(|request| request.id).collect();
    sqlx::query!(
        "UPDATE reprice_queue SET taken_until = '-infinity' WHERE id = ANY($1)",
        &ids
    )
    .execute(conn)
    .await?;
    Ok(true)
}

fn unchanged_until(requests: &[Request]) -> HashMap<NodeId, Option<Time>> {
    let mut instants = HashMap::new();
    for request in requests {
        let before = Some(request.since - TimeDelta::seconds(1));
        let earliest = instants.entry(request.node).or_insert(before);
        *earliest = before.min(*earliest);
    }
    instants
}

/// Stores the lines of the nodes that no collector has derived again since they were read, and dequeues those.
async fn write(conn: &mut PgConnection, mut batch: Batch, requests: &[Request]) -> Result<()> {
    let current = still_current(conn, &batch.spans).await?;
    batch.spans.retain(|span| current.contains(&span.node));
    batch
        .entries
        .lines
        .retain(|line| line.node_id.is_some_and(|node| current.contains(&node)));
    lines::store_batch(conn, batch).await?;

    let served = requests
        .iter()
        .filter(|request| current.contains(&request.node));
    let ids: Vec<_> = served.map(|request| request.id).collect();
    sqlx::query!("DELETE FROM reprice_queue WHERE id = ANY($1)", &ids)
        .execute(conn)
        .await
        .map(drop)
}

async fn still_current(conn: &mut PgConnection, spans: &[Span]) -> Result<HashSet<NodeId>> {
    let ids: Vec<_> = spans.iter().map(|span| span.node.0).collect();
    let versions: Vec<_> = spans.iter().map(|span| span.version.clone()).collect();
    let current = sqlx::query_scalar!(
        r#"SELECT read.id AS "id!: NodeId"
           FROM unnest($1::uuid[], $2::text[]) AS read (id, version) LEFT JOIN nodes USING (id)
           WHERE nodes.xmin::text IS NOT DISTINCT FROM read.version"#,
        &ids,
        &versions as &[Option<String>],
    );
    Ok(current.fetch_all(conn).await?.into_iter().collect())
}
