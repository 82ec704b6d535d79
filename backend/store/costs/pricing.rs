//! Working out the cost lines of some stored nodes, batch by batch.
//!
//! The nodes and their prices are read once, and the computing runs off the async runtime.

use std::collections::HashMap;
use std::sync::Arc;

use sqlx::types::Json;
use sqlx::{Error, PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::{self, Time};
use crate::domain::costs::billing::Billing;
use crate::domain::costs::ledger::Entries;
use crate::domain::costs::node_lines::{BilledNode, CostLabel};
use crate::domain::costs::profile::Profile;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::prices::catalog::Catalog;
use crate::store::costs::catalog;

/// A batch ends once it has this many lines, which keeps its memory small and its transaction
/// short.
const BATCH_LINES: usize = 2_000;

/// The part of a node's lines that is written anew.
#[derive(Clone)]
pub struct Span {
    pub node: NodeId,
    /// Where the part starts. `None` is the node's whole life.
    pub since: Option<Time>,
    /// The version of the node's row when it was read. `None` if there was no such node.
    pub row_version: Option<String>,
}

/// The new lines of some spans.
#[derive(Default)]
pub struct PricedBatch {
    pub spans: Vec<Span>,
    pub entries: Entries,
}

struct NodeToPrice {
    span: Span,
    node: BilledNode,
}

/// Nodes that are being priced.
pub struct Pricing {
    nodes: Arc<[NodeToPrice]>,
    catalog: Arc<Catalog>,
    /// How many of the nodes the batches so far have taken.
    priced_count: usize,
}

impl Pricing {
    /// Reads the nodes and their prices. `unchanged_until` has, for each node, the last instant at
    /// which its cost stays as it is, or `None` if all of its cost may change.
    pub async fn load(
        conn: &mut PgConnection,
        cluster: ClusterId,
        unchanged_until: &HashMap<NodeId, Option<Time>>,
    ) -> Result<Self> {
        let mut nodes = nodes_to_price(conn, cluster, unchanged_until).await?;
        let catalog = catalog_for(conn, &nodes).await?;
        if catalog.has_monthly_caps() {
            for node in &mut nodes {
                node.span.since = None;
            }
        }
        Ok(Self {
            nodes: nodes.into(),
            catalog: Arc::new(catalog),
            priced_count: 0,
        })
    }

    /// Prices the next nodes. Returns `None` once all have been priced.
    pub async fn next_batch(&mut self) -> Result<Option<PricedBatch>> {
        if self.priced_count == self.nodes.len() {
            return Ok(None);
        }
        let nodes = Arc::clone(&self.nodes);
        let catalog = Arc::clone(&self.catalog);
        let first = self.priced_count;

        let batch = off_runtime(move || price_one_batch(&nodes[first..], &catalog)).await?;
        self.priced_count += batch.spans.len();
        Ok(Some(batch))
    }
}

/// Computes on a thread of its own, so that requests and watches go on meanwhile.
pub async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Error::WorkerCrashed)
}

/// Prices the first of the nodes, as many as fill a batch.
fn price_one_batch(nodes: &[NodeToPrice], catalog: &Catalog) -> PricedBatch {
    let book = catalog.book();
    let now = time::now();
    let mut batch = PricedBatch::default();
    for NodeToPrice { span, node } in nodes {
        batch.spans.push(span.clone());
        node.add_lines(&mut batch.entries, &book, span.since, now);
        if batch.entries.lines.len() >= BATCH_LINES {
            break;
        }
    }
    batch
}

async fn catalog_for(conn: &mut PgConnection, nodes: &[NodeToPrice]) -> Result<Catalog> {
    let mut machines = Vec::new();
    let mut starts = Vec::new();
    for NodeToPrice { span, node } in nodes {
        if let Some(billing) = &node.billing {
            machines.push(billing);
            starts.push(span.since.unwrap_or(billing.from));
        }
    }
    let earliest_start = starts.into_iter().min().unwrap_or_default();
    catalog::for_machines(conn, &machines, earliest_start).await
}

async fn nodes_to_price(
    conn: &mut PgConnection,
    cluster: ClusterId,
    unchanged_until: &HashMap<NodeId, Option<Time>>,
) -> Result<Vec<NodeToPrice>> {
    let ids: Vec<_> = unchanged_until.keys().map(|id| id.0).collect();
    let rows = sqlx::query_file!("backend/store/costs/sql/billed_nodes.sql", &ids)
        .fetch_all(conn)
        .await?;

    let mut nodes = Vec::new();
    for row in rows {
        let unchanged_until = unchanged_until.get(&row.id).copied().flatten();
        let since = match (&row.billing, unchanged_until) {
            (Some(billing), Some(instant)) if billing.can_resume_at(instant) => Some(instant),
            _ => None,
        };
        let Json(templates) = row.templates;
        let Json(labels) = row.labels;
        let Json(profile) = row.profile;

        nodes.push(NodeToPrice {
            span: Span {
                node: row.id,
                since,
                row_version: row.row_version,
            },
            node: BilledNode {
                cluster,
                id: row.id,
                profile,
                templates,
                labels,
                billing: row.billing,
            },
        });
    }
    Ok(nodes)
}
