//! The list of nodes, and a node's receipt.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use chrono::TimeDelta;

use crate::domain::access::scope::Scope;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::certainty::Certainty;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::page::Page;
use crate::domain::base::time::{Range, Time};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::nodes::expiry::{Expiry, ExpiryFilter};
use crate::domain::nodes::view::{Node, NodeDetail, NodeFilter, NodeState, Phase};
use crate::domain::records::trouble::Trouble;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::marks::Marked;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::{show, status};
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/nodes", get(list))
        .route("/nodes/expiries", get(expiries))
        .route("/nodes/{id}", get(detail))
}

#[derive(Template)]
#[template(path = "nodes/list.html")]
struct ListPage {
    chrome: PageLayout,
    filter: NodeFilter,
    nodes: Page<Node>,
    unseen_clusters: Vec<UnseenCluster>,
    /// Of the time that the list is about, if that is not the present.
    coverage: Option<Coverage>,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn list(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<NodeFilter>,
) -> Result<Response> {
    let FilterNames {
        clusters: cluster_names,
        pools: pool_names,
    } = app
        .clusters
        .filter_names(&scope, filter.cluster.only())
        .await?;
    let nodes = app.nodes.list(&scope, &filter, &chrome.page()).await?;
    let unseen_clusters = app.clusters.unseen(&scope, &chrome.places()).await?;
    let coverage = match past_range(&filter, chrome.now) {
        Some(range) => Some(
            app.clusters
                .coverage(&scope, &chrome.places(), range)
                .await?,
        ),
        None => None,
    };
    render(
        &ListPage {
            chrome,
            filter,
            nodes,
            unseen_clusters,
            coverage,
            cluster_names,
            pool_names,
        },
        None,
    )
}

fn past_range(filter: &NodeFilter, now: Time) -> Option<Range> {
    match filter.at {
        Some(at) => Some(Range {
            from: at,
            to: at + TimeDelta::seconds(1),
        }),
        None => Some(Range {
            from: filter.from?,
            to: filter.to.unwrap_or(now),
        }),
    }
}

#[derive(Template)]
#[template(path = "nodes/expiries.html")]
struct ExpiriesPage {
    chrome: PageLayout,
    expiries: Vec<Expiry>,
    unseen_clusters: Vec<UnseenCluster>,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn expiries(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<ExpiryFilter>,
) -> Result<Response> {
    let FilterNames {
        clusters: cluster_names,
        pools: pool_names,
    } = app
        .clusters
        .filter_names(&scope, filter.cluster.only())
        .await?;
    let expiries = app.nodes.expiries(&scope, &filter).await?;
    let unseen_clusters = app.clusters.unseen(&scope, &chrome.places()).await?;
    render(
        &ExpiriesPage {
            chrome,
            expiries,
            unseen_clusters,
            cluster_names,
            pool_names,
        },
        None,
    )
}

#[derive(Template)]
#[template(path = "nodes/detail.html")]
struct DetailPage<'a> {
    chrome: PageLayout,
    detail: &'a NodeDetail,
    node: &'a Node,
    /// Its own cluster, if the node has not ended and cannot be seen.
    unseen_clusters: Vec<UnseenCluster>,
    /// Whether its present state could not be stored, although its cluster is seen.
    is_left_out: bool,
}

async fn detail(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let detail = app.nodes.get(&scope, &id).await?;
    let node = &detail.node;
    let cluster = app
        .clusters
        .get(&scope, &node.cluster_id.to_string())
        .await?;
    let unseen_clusters = if node.unseen.is_some() {
        Vec::from_iter(UnseenCluster::of(&cluster))
    } else {
        Vec::new()
    };
    let is_left_out = node.ended_at.is_none() && cluster.leaves_out(node);
    render(
        &DetailPage {
            chrome,
            detail: &detail,
            node,
            unseen_clusters,
            is_left_out,
        },
        None,
    )
}

impl DetailPage<'_> {
    /// Each phase with its start and how long it lasted.
    fn phases(&self) -> Vec<(Phase, Time, String)> {
        let phases = self.node.phases();
        let length =
            |index: usize, at: &Time| match (phases.get(index + 1), self.node.lost_sight_at()) {
                (Some((Phase::Gone, _)), Some(last_seen)) => {
                    format!("≥ {}", show::between(at, &last_seen))
                }
                (Some((_, next)), _) => show::between(at, next),
                (None, _) if self.node.ended_at.is_some() => String::new(),
                (None, Some(last_seen)) => format!("≥ {}", show::between(at, &last_seen)),
                (None, None) => format!("{} so far", show::between(at, &self.chrome.now)),
            };
        phases
            .iter()
            .enumerate()
            .map(|(index, (phase, at))| (*phase, *at, length(index, at)))
            .collect()
    }

    /// Its pool's history around its life.
    fn in_history(&self) -> Link {
        let (node, margin) = (self.node, TimeDelta::hours(1));
        let link = Link::to("/history")
            .with("cluster", &node.cluster)
            .with("pool", node.pool.as_deref().unwrap_or_default());
        let to = node
            .ended_at
            .map(|at| at + margin)
            .filter(|to| *to < self.chrome.now)
            .map(|to| show::stamp(&to));
        link.with("from", show::stamp(&(node.started_at - margin)))
            .with("to", to.unwrap_or_default())
    }

    /// The cloud's nominal size where that is known, else what the Node reports.
    fn size(&self) -> String {
        let facts = self.detail.instance_type_facts.as_ref();
        let cpus = facts
            .and_then(|facts| facts.vcpus)
            .map(|vcpus| vcpus.to_string())
            .or(self.node.cpu_millis.map(show::cores));
        let memory = facts
            .and_then(|facts| facts.memory_mib?.checked_mul(1 << 20))
            .or(self.node.memory_bytes);
        let gpus = self
            .node
            .gpus
            .filter(|gpus| *gpus > 0)
            .map(|gpus| show::count(gpus, "GPU"));
        let parts: Vec<_> = [
            cpus.map(|cpus| format!("{cpus} vCPU")),
            memory.map(show::gib),
            gpus,
        ]
        .into_iter()
        .flatten()
        .collect();
        if parts.is_empty() {
            show::UNKNOWN.to_owned()
        } else {
            parts.join(", ")
        }
    }
}
