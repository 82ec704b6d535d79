//! The list of nodes, and a node's receipt.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use chrono::TimeDelta;

use super::{chrome::Chrome, link::Link, marks::Marked, render, show};
use crate::{
    domain::{
        classify::CapacityType,
        history::expiry::{Expiry, ExpiryFilter},
        node::{Node, NodeDetail, NodeFilter, NodeState, Phase},
        page::Page,
        time::Time,
    },
    http::extract::{Query, Segment},
    service::{App, Result},
};

pub fn routes() -> Router<App> {
    Router::new().route("/nodes", get(list)).route("/nodes/expiries", get(expiries)).route("/nodes/{id}", get(detail))
}

#[derive(Template)]
#[template(path = "nodes/list.html")]
struct ListPage {
    chrome: Chrome,
    filter: NodeFilter,
    nodes: Page<Node>,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn list(State(app): State<App>, chrome: Chrome, Query(filter): Query<NodeFilter>) -> Result<Response> {
    let (cluster_names, pool_names) = app.names(filter.cluster.as_deref()).await?;
    let nodes = app.nodes(&filter, &chrome.page()).await?;
    render(&ListPage { chrome, filter, nodes, cluster_names, pool_names }, None)
}

#[derive(Template)]
#[template(path = "nodes/expiries.html")]
struct ExpiriesPage {
    chrome: Chrome,
    expiries: Vec<Expiry>,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn expiries(State(app): State<App>, chrome: Chrome, Query(filter): Query<ExpiryFilter>) -> Result<Response> {
    let (cluster_names, pool_names) = app.names(filter.cluster.as_deref()).await?;
    render(&ExpiriesPage { chrome, expiries: app.expiries(&filter).await?, cluster_names, pool_names }, None)
}

#[derive(Template)]
#[template(path = "nodes/detail.html")]
struct DetailPage<'a> {
    chrome: Chrome,
    detail: &'a NodeDetail,
    node: &'a Node,
    /// Whether its cluster cannot be seen now.
    unseen: bool,
}

async fn detail(State(app): State<App>, chrome: Chrome, Segment(id): Segment) -> Result<Response> {
    let detail = app.node(&id).await?;
    let cluster = app.cluster(&detail.node.cluster_id.to_string()).await?;
    let unseen = cluster.is_unseen() || cluster.leaves_out(&detail.node);
    render(&DetailPage { chrome, detail: &detail, node: &detail.node, unseen }, None)
}

impl DetailPage<'_> {
    /// Each phase with its start and how long it lasted.
    fn phases(&self) -> Vec<(Phase, Time, String)> {
        let phases = self.node.phases();
        let length = |index: usize, at: &Time| match (phases.get(index + 1), self.node.ended_after) {
            (Some((Phase::Gone, _)), Some(last_seen)) => format!("≥ {}", show::between(at, &last_seen)),
            (Some((_, next)), _) => show::between(at, next),
            (None, _) if self.node.ended_at.is_none() => format!("{} so far", show::between(at, &self.chrome.now)),
            (None, _) => String::new(),
        };
        phases.iter().enumerate().map(|(index, (phase, at))| (*phase, *at, length(index, at))).collect()
    }

    /// Its pool's history around its life.
    fn in_history(&self) -> Link {
        let (node, margin) = (self.node, TimeDelta::hours(1));
        let link =
            Link::to("/history").with("cluster", &node.cluster).with("pool", node.pool.as_deref().unwrap_or_default());
        let to = node.ended_at.map(|at| at + margin).filter(|to| *to < self.chrome.now).map(|to| show::stamp(&to));
        link.with("from", show::stamp(&(node.started_at - margin))).with("to", to.unwrap_or_default())
    }

    /// The cloud's nominal size where that is known, else what the Node reports.
    fn size(&self) -> String {
        let facts = self.detail.instance_type_facts.as_ref();
        let cpus = facts
            .and_then(|facts| facts.vcpus)
            .map(|vcpus| vcpus.to_string())
            .or(self.node.cpu_millis.map(show::cores));
        let memory = facts.and_then(|facts| facts.memory_mib?.checked_mul(1 << 20)).or(self.node.memory_bytes);
        let gpus = self.node.gpus.filter(|gpus| *gpus > 0).map(|gpus| show::count(gpus, "GPU"));
        let parts: Vec<_> =
            [cpus.map(|cpus| format!("{cpus} vCPU")), memory.map(show::gib), gpus].into_iter().flatten().collect();
        if parts.is_empty() { show::UNKNOWN.to_owned() } else { parts.join(", ") }
    }
}
