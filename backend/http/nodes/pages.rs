//! The pages that list nodes: all of them, and those that are due to expire.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use chrono::TimeDelta;

use crate::domain::access::scope::Scope;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::page::Page;
use crate::domain::base::time::{Range, Time};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::nodes::expiry::{Expiry, ExpiryFilter};
use crate::domain::nodes::view::{Node, NodeFilter, NodeState};
use crate::http::shared::extract::Query;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/nodes", get(list))
        .route("/nodes/expiries", get(expiries))
}

#[derive(Template)]
#[template(path = "nodes/list.html")]
struct ListPage {
    layout: PageLayout,
    filter: NodeFilter,
    nodes: Page<Node>,
    unseen_clusters: Vec<UnseenCluster>,
    /// How well the time that the list is about was watched, unless that time is the present.
    coverage: Option<Coverage>,
    filter_names: FilterNames,
}

async fn list(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(filter): Query<NodeFilter>,
) -> Result<Response> {
    let filter_names = app
        .clusters
        .filter_names(&scope, filter.cluster.only())
        .await?;
    let nodes = app
        .nodes
        .list(&scope, &filter, &layout.page_request())
        .await?;
    let places = layout.places();
    let unseen_clusters = app.clusters.unseen(&scope, &places).await?;
    let mut coverage = None;
    if let Some(range) = past_range(&filter, layout.now) {
        coverage = Some(app.clusters.coverage(&scope, &places, range).await?);
    }
    let page = ListPage {
        layout,
        filter,
        nodes,
        unseen_clusters,
        coverage,
        filter_names,
    };
    render(&page)
}

/// The time that a filter asks about. Returns `None` if it has neither an instant nor a start.
fn past_range(filter: &NodeFilter, now: Time) -> Option<Range> {
    if let Some(at) = filter.at {
        return Some(Range {
            from: at,
            to: at + TimeDelta::seconds(1),
        });
    }
    let from = filter.from?;
    let to = filter.to.unwrap_or(now);
    Some(Range { from, to })
}

#[derive(Template)]
#[template(path = "nodes/expiries.html")]
struct ExpiriesPage {
    layout: PageLayout,
    expiries: Vec<Expiry>,
    unseen_clusters: Vec<UnseenCluster>,
    filter_names: FilterNames,
}

async fn expiries(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(filter): Query<ExpiryFilter>,
) -> Result<Response> {
    let filter_names = app
        .clusters
        .filter_names(&scope, filter.cluster.only())
        .await?;
    let expiries = app.nodes.expiries(&scope, &filter).await?;
    let unseen_clusters = app.clusters.unseen(&scope, &layout.places()).await?;
    let page = ExpiriesPage {
        layout,
        expiries,
        unseen_clusters,
        filter_names,
    };
    render(&page)
}
