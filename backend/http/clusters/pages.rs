//! The list of clusters, a cluster's own page, and connecting one.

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
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::requests::{ClusterChange, NewCluster};
use crate::service::shared::error::Result;
use crate::service::shared::places::PoolFilter;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/clusters", get(list))
        .route("/clusters/connect", get(connect_form).merge(post(connect)))
        .route("/clusters/{id}", get(detail).merge(post(change)))
}

#[derive(Template)]
#[template(path = "clusters/list.html")]
struct ListPage {
    chrome: PageLayout,
    clusters: Vec<Cluster>,
    archived: Vec<Cluster>,
}

async fn list(State(app): State<App>, scope: Scope, chrome: PageLayout) -> Result<Response> {
    let (clusters, archived) = app
        .clusters
        .list(&scope)
        .await?
        .into_iter()
        .partition(|cluster| cluster.archived_at.is_none());
    render(
        &ListPage {
            chrome,
            clusters,
            archived,
        },
        None,
    )
}

#[derive(Template)]
#[template(path = "clusters/detail.html")]
struct DetailPage {
    chrome: PageLayout,
    cluster: Cluster,
    pools: Vec<Pool>,
    nodes: Page<Node>,
    /// The list of its nodes.
    all_nodes: Link,
    cost: CostCard,
    allow_apply: bool,
    refused: Refused,
}

/// What the settings show again after a change was refused.
#[derive(Default)]
struct Refused {
    name: Option<String>,
    had_kubeconfig: bool,
}

async fn detail(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    show_detail(&app, &scope, chrome, &id, Refused::default()).await
}

async fn show_detail(
    app: &App,
    scope: &Scope,
    chrome: PageLayout,
    id: &str,
    refused: Refused,
) -> Result<Response> {
    let cluster = app.clusters.get(scope, id).await?;
    let own = PoolFilter::of_cluster(cluster.id);
    let page = DetailPage {
        pools: app
            .pools
            .list(scope, &own, &PageRequest::first(MAX_LIMIT))
            .await?
            .items,
        nodes: app
            .nodes
            .list(
                scope,
                &NodeFilter {
                    cluster: own.cluster,
                    ..NodeFilter::default()
                },
                &PageRequest::first(10),
            )
            .await?,
        all_nodes: match cluster.archived_at {
            None => Link::to("/nodes").with("cluster", &cluster.name),
            Some(_) => Link::to("/nodes")
                .with("cluster", cluster.id)
                .with("state", "all"),
        },
        cost: CostCard::of(
            app,
            scope,
            Attribute::Cluster,
            cluster.id,
            Link::to("/costs").with("cluster", &cluster.name),
        )
        .await?,
        allow_apply: app.config.allow_apply,
        refused,
        cluster,
        chrome,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn change(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    Form(change): Form<ClusterChange>,
) -> Result<Response> {
    match app.clusters.change(&actor, &id, &change).await {
        Ok(cluster) => Ok(confirm(
            format!("/clusters/{}", cluster.id),
            "The change is saved.",
        )),
        Err(error) => {
            let path = chrome.here.path().to_owned();
            let refused = Refused {
                name: change.name,
                had_kubeconfig: change.kubeconfig.is_some(),
            };
            show_detail(&app, &scope, chrome.refused(&path, error), &id, refused).await
        }
    }
}

#[derive(Template)]
#[template(path = "clusters/connect.html")]
struct ConnectPage {
    chrome: PageLayout,
    typed: Kept,
    is_first: bool,
}

/// What a refused form shows again. The kubeconfig holds credentials, and is never sent back.
#[derive(Default)]
struct Kept {
    name: String,
    context: String,
}

async fn connect_form(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
) -> Result<Response> {
    show_connect_form(&app, &scope, chrome, Kept::default()).await
}

async fn show_connect_form(
    app: &App,
    scope: &Scope,
    chrome: PageLayout,
    typed: Kept,
) -> Result<Response> {
    let page = ConnectPage {
        chrome,
        typed,
        is_first: app.clusters.names(scope).await?.is_empty(),
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn connect(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    chrome: PageLayout,
    Form(mut new): Form<NewCluster>,
) -> Result<Response> {
    new.name.take_if(|name| name.trim().is_empty());
    new.context = new
        .context
        .map(|context| context.trim().to_owned())
        .filter(|context| !context.is_empty());
    match app.clusters.connect(&actor, &new).await {
        Ok(cluster) => Ok(confirm(
            format!("/clusters/{}", cluster.id),
            "The cluster is connected.",
        )),
        Err(error) => {
            let typed = Kept {
                name: new.name.unwrap_or_default(),
                context: new.context.unwrap_or_default(),
            };
            show_connect_form(
                &app,
                &scope,
                chrome.refused("/clusters/connect", error),
                typed,
            )
            .await
        }
    }
}
