//! A cluster's own page, and its forms that change the cluster.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::{MAX_LIMIT, Page, PageRequest};
use crate::domain::clusters::cluster::{Cluster, ClusterStatus, Source};
use crate::domain::costs::query::Attribute;
use crate::domain::kubernetes::resource::WatchState;
use crate::domain::nodes::view::{Node, NodeFilter};
use crate::domain::pools::pool::Pool;
use crate::http::costs::card::CostCard;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::requests::ClusterChange;
use crate::service::shared::error::Result;
use crate::service::shared::places::PoolFilter;

/// How many of the newest nodes the page lists.
const NEWEST_NODES: u32 = 10;

pub fn routes() -> Router<App> {
    Router::new().route("/clusters/{id}", get(open).merge(post(change)))
}

#[derive(Template)]
#[template(path = "clusters/detail.html")]
struct DetailPage {
    layout: PageLayout,
    cluster: Cluster,
    pools: Vec<Pool>,
    nodes: Page<Node>,
    /// Leads to the list of all the cluster's nodes.
    all_nodes: Link,
    cost: CostCard,
    allow_apply: bool,
    refused: RefusedChange,
}

/// What the settings show again after a change was refused.
#[derive(Default)]
struct RefusedChange {
    name: Option<String>,
    had_kubeconfig: bool,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    show_detail(&app, &scope, layout, &id, RefusedChange::default()).await
}

async fn show_detail(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    id: &str,
    refused: RefusedChange,
) -> Result<Response> {
    let cluster = app.clusters.get(scope, id).await?;

    let own_pools = PoolFilter::of_cluster(cluster.id);
    let all = PageRequest::first(MAX_LIMIT);
    let pools = app.pools.list(scope, &own_pools, &all).await?.items;

    let own_nodes = NodeFilter {
        cluster: own_pools.cluster,
        ..NodeFilter::default()
    };
    let newest = PageRequest::first(NEWEST_NODES);
    let nodes = app.nodes.list(scope, &own_nodes, &newest).await?;

    let costs_link = Link::to("/costs").with("cluster", &cluster.name);
    let cost = CostCard::of(app, scope, Attribute::Cluster, cluster.id, costs_link).await?;

    let page = DetailPage {
        all_nodes: nodes_link(&cluster),
        allow_apply: app.config.allow_apply,
        layout,
        cluster,
        pools,
        nodes,
        cost,
        refused,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

fn nodes_link(cluster: &Cluster) -> Link {
    let nodes = Link::to("/nodes");
    // Another cluster may have taken the name of an archived one, so that is found by its id.
    if cluster.archived_at.is_some() {
        return nodes.with("cluster", cluster.id).with("state", "all");
    }
    nodes.with("cluster", &cluster.name)
}

async fn change(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    Form(change): Form<ClusterChange>,
) -> Result<Response> {
    match app.clusters.change(&actor, &id, &change).await {
        Ok(cluster) => {
            let path = format!("/clusters/{}", cluster.id);
            Ok(confirm(path, "The change is saved."))
        }
        Err(error) => {
            let path = layout.here.path().to_owned();
            let refused = RefusedChange {
                name: change.name,
                had_kubeconfig: change.kubeconfig.is_some(),
            };
            show_detail(&app, &scope, layout.refused(&path, error), &id, refused).await
        }
    }
}
