//! Working out the cost lines of some nodes: their prices are read once, and the computing runs off the async runtime.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use sqlx::{Error, PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::time::{self, Time};
use crate::domain::costs::billing::Billing;
use crate::domain::costs::ledger::{Entries, Owner};
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::SourcedPrice;
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::shape::Shape;
use crate::store::prices::{self, instance_types, rules};

/// A batch ends once it has this many lines, which keeps its memory small and its transaction short.
const BATCH_LINES: usize = 2_000;

/// All that can bear on the price of some machines.
pub struct PriceData {
    pub prices: Vec<SourcedPrice>,
    rules: Vec<PriceRule>,
    types: Vec<InstanceType>,
}

impl PriceData {
    pub async fn of_machines(
        conn: &mut PgConnection,
        machines: &[&Billing],
        since: Time,
    ) -> Result<Self> {
        let shapes: Vec<_> = machines
            .iter()
            .flat_map(|billing| billing.shapes())
            .collect();
        let type_keys: BTreeSet<_> = shapes.iter().filter_map(|shape| shape.type_key()).collect();
        let types = instance_types::of_keys(conn, &Vec::from_iter(type_keys)).await?;
        let book_of_types = PriceBook::new(&[], &[], &types);
        let keys: BTreeSet<_> = machines
            .iter()
            .flat_map(|billing| billing.keys(&book_of_types))
            .collect();
        Self::load(conn, &Vec::from_iter(keys), &shapes, since, types).await
    }

    pub async fn of_keys(conn: &mut PgConnection, keys: &[String], shape: &Shape) -> Result<Self> {
        Self::load(conn, keys, &[shape], Time::default(), Vec::new()).await
    }

    async fn load(
        conn: &mut PgConnection,
        keys: &[String],
        shapes: &[&Shape],
        since: Time,
        types: Vec<InstanceType>,
    ) -> Result<Self> {
        let prices = prices::of_markets(conn, keys, shapes, since).await?;
        Ok(Self {
            prices,
            rules: rules::list(conn).await?,
            types,
        })
    }

    pub fn book(&self) -> PriceBook<'_> {
        PriceBook::new(&self.prices, &self.rules, &self.types)
    }
}

/// Which part of a node's lines is written anew.
#[derive(Clone)]
pub struct Span {
    pub node: NodeId,
    /// `None` is all of them.
    pub since: Option<Time>,
    /// Of the node's row when it was read. `None` if there was no such node.
    pub version: Option<String>,
}

/// The lines of some spans.
pub struct Batch {
    pub spans: Vec<Span>,
    pub entries: Entries,
}

struct BilledNode {
    span: Span,
    owner: Owner,
    /// `None` if it has no lines.
    billing: Option<Billing>,
}

/// Nodes that are being priced, batch by batch.
pub struct Pricing {
    nodes: Arc<[BilledNode]>,
    data: Arc<PriceData>,
    done: usize,
}

impl Pricing {
    /// `unchanged_until` has, for each node, the last instant at which its cost stays as it is. `None` is no such instant.
    pub async fn load(
        conn: &mut PgConnection,
        cluster: ClusterId,
        unchanged_until: &HashMap<NodeId, Option<Time>>,
    ) -> Result<Self> {
        let mut nodes = billed_nodes(conn, cluster, unchanged_until).await?;
        let mut data = price_data(conn, &nodes).await?;
        // What is left of a monthly cap depends on the whole month.
        if data
            .prices
            .iter()
            .any(|sourced| sourced.price.monthly_cap.is_some())
        {
            for node in &mut nodes {
                node.span.since = None;
            }
            data = price_data(conn, &nodes).await?;
        }
        Ok(Self {
            nodes: nodes.into(),
            data: Arc::new(data),
            done: 0,
        })
    }

    pub async fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.done == self.nodes.len() {
            return Ok(None);
        }
        let nodes = Arc::clone(&self.nodes);
        let data = Arc::clone(&self.data);
        let done = self.done;
        let batch = off_runtime(move || first_batch(&nodes[done..], &data.book())).await?;
        self.done += batch.spans.len();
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

fn first_batch(nodes: &[BilledNode], book: &PriceBook) -> Batch {
    let now = time::now();
    let mut batch = Batch {
        spans: Vec::new(),
        entries: Entries::default(),
    };
    for node in nodes {
        batch.spans.push(node.span.clone());
        if let Some(billing) = &node.billing {
            let since = node.span.since.unwrap_or(billing.from);
            batch.entries.add(
                &node.owner,
                billing.stretches(node.owner.cluster, book, since, now),
            );
            batch.entries.markets.extend(billing.markets());
        }
        if batch.entries.lines.len() >= BATCH_LINES {
            break;
        }
    }
    batch
}

async fn price_data(conn: &mut PgConnection, nodes: &[BilledNode]) -> Result<PriceData> {
    let mut machines = Vec::new();
    let mut starts = Vec::new();
    for node in nodes {
        if let Some(billing) = &node.billing {
            machines.push(billing);
            starts.push(node.span.since.unwrap_or(billing.from));
        }
    }
    PriceData::of_machines(
        conn,
        &machines,
        starts.into_iter().min().unwrap_or_default(),
    )
    .await
}

async fn billed_nodes(
    conn: &mut PgConnection,
    cluster: ClusterId,
    unchanged_until: &HashMap<NodeId, Option<Time>>,
) -> Result<Vec<BilledNode>> {
    let ids: Vec<_> = unchanged_until.keys().map(|id| id.0).collect();
    let rows = sqlx::query_file!("backend/store/costs/sql/billed_nodes.sql", &ids)
        .fetch_all(conn)
        .await?;
    let mut nodes = Vec::new();
    for row in rows {
        let mut attributes = row
            .labels
            .as_ref()
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        attributes.insert("template".to_owned(), json!(row.template));
        let is_live = row
            .billing
            .as_ref()
            .is_some_and(|billing| billing.to.is_none());
        let since = unchanged_until.get(&row.id).copied().flatten();
        let since = since.filter(|since| {
            row.billing
                .as_ref()
                .is_some_and(|billing| billing.can_resume_at(*since))
        });
        nodes.push(BilledNode {
            span: Span {
                node: row.id,
                since,
                version: row.version,
            },
            owner: Owner {
                cluster,
                node: Some(row.id),
                pool_id: row.pool_id,
                pool: row.pool,
                is_live,
                attributes,
            },
            billing: row.billing,
        });
    }
    Ok(nodes)
}
