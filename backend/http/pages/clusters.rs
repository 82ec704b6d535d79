//! The list of clusters, a cluster's own page, and connecting one.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};

use super::{chrome::Chrome, costs::CostCard, form::Form, link::Link, render, show};
use crate::{
    domain::{
        cluster::{Cluster, ClusterStatus, Source, WatchState},
        cost::query::Attribute,
        node::{Node, NodeFilter},
        page::{MAX_LIMIT, Page, PageRequest},
        pool::Pool,
    },
    http::{auth::Admin, extract::Segment},
    service::{
        App, Result,
        clusters::{ClusterChange, NewCluster},
        fleet::PoolFilter,
    },
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/clusters", get(list))
        .route("/clusters/connect", get(connect_form).post(connect))
        .route("/clusters/{id}", get(detail).post(change))
}

#[derive(Template)]
#[template(path = "clusters/list.html")]
struct ListPage {
    chrome: Chrome,
    clusters: Vec<Cluster>,
    archived: Vec<Cluster>,
}

async fn list(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    let (clusters, archived) = app.clusters().await?.into_iter().partition(|cluster| cluster.archived_at.is_none());
    render(&ListPage { chrome, clusters, archived }, None)
}

#[derive(Template)]
#[template(path = "clusters/detail.html")]
struct DetailPage {
    chrome: Chrome,
    cluster: Cluster,
    pools: Vec<Pool>,
    nodes: Page<Node>,
    /// The list of its nodes.
    all_nodes: Link,
    cost: CostCard,
    allow_apply: bool,
}

async fn detail(State(app): State<App>, chrome: Chrome, Segment(id): Segment) -> Result<Response> {
    let cluster = app.cluster(&id).await?;
    let id = Some(cluster.id.to_string());
    let page = DetailPage {
        pools: app.pools(&PoolFilter { cluster: id.clone(), pool: None }, &PageRequest::first(MAX_LIMIT)).await?.items,
        nodes: app.nodes(&NodeFilter { cluster: id, ..NodeFilter::default() }, &PageRequest::first(10)).await?,
        all_nodes: match cluster.archived_at {
            None => Link::to("/nodes").with("cluster", &cluster.name),
            Some(_) => Link::to("/nodes").with("cluster", cluster.id).with("state", "all"),
        },
        cost: CostCard::of(&app, Attribute::Cluster, cluster.id, Link::to("/costs").with("cluster", &cluster.name))
            .await?,
        allow_apply: app.config.allow_apply,
        cluster,
        chrome,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn change(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Segment(id): Segment,
    Form(change): Form<ClusterChange>,
) -> Result<Response> {
    match app.change_cluster(&actor, &id, &change).await {
        Ok(cluster) => Ok(Redirect::to(&format!("/clusters/{}", cluster.id)).into_response()),
        Err(error) => {
            let path = chrome.here.path().to_owned();
            detail(State(app), chrome.refused(&path, error), Segment(id)).await
        }
    }
}

#[derive(Template)]
#[template(path = "clusters/connect.html")]
struct ConnectPage {
    chrome: Chrome,
    typed: NewCluster,
    is_first: bool,
}

async fn connect_form(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    show_connect_form(&app, chrome, NewCluster::default()).await
}

async fn show_connect_form(app: &App, chrome: Chrome, typed: NewCluster) -> Result<Response> {
    let page = ConnectPage { chrome, typed, is_first: app.names(None).await?.0.is_empty() };
    render(&page, page.chrome.refusal.as_ref())
}

async fn connect(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Form(mut new): Form<NewCluster>,
) -> Result<Response> {
    new.name.take_if(|name| name.trim().is_empty());
    match app.connect_cluster(&actor, &new).await {
        Ok(cluster) => Ok(Redirect::to(&format!("/clusters/{}", cluster.id)).into_response()),
        Err(error) => show_connect_form(&app, chrome.refused("/clusters/connect", error), new).await,
    }
}
