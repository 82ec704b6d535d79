//! The list of pools, and a pool's own page.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};

use super::{chrome::Chrome, costs::CostCard, link::Link, render, show};
use crate::{
    domain::{
        cost::query::Attribute,
        node::{Node, NodeFilter},
        page::Page,
        pool::Pool,
    },
    http::extract::{Query, Segment},
    service::{App, Result, fleet::PoolFilter},
};

pub fn routes() -> Router<App> {
    Router::new().route("/pools", get(list)).route("/pools/{id}", get(detail))
}

#[derive(Template)]
#[template(path = "pools/list.html")]
struct ListPage {
    chrome: Chrome,
    pools: Page<Pool>,
    cluster_names: Vec<String>,
}

async fn list(State(app): State<App>, chrome: Chrome, Query(filter): Query<PoolFilter>) -> Result<Response> {
    render(
        &ListPage { pools: app.pools(&filter, &chrome.page()).await?, cluster_names: app.names(None).await?.0, chrome },
        None,
    )
}

#[derive(Template)]
#[template(path = "pools/detail.html")]
struct DetailPage {
    chrome: Chrome,
    pool: Pool,
    nodes: Page<Node>,
    /// The list of its nodes.
    all_nodes: Link,
    cost: CostCard,
}

async fn detail(State(app): State<App>, chrome: Chrome, Segment(id): Segment) -> Result<Response> {
    let pool = app.pool(&id).await?;
    let nodes =
        app.nodes(&NodeFilter { pool: Some(pool.id.to_string()), ..NodeFilter::default() }, &chrome.page()).await?;
    let all_nodes = Link::to("/nodes").with("cluster", &pool.cluster).with("pool", &pool.name);
    render(
        &DetailPage {
            cost: CostCard::of(
                &app,
                Attribute::Pool,
                pool.id,
                Link::to("/costs")
                    .with("cluster", &pool.cluster)
                    .with("pool", &pool.name)
                    .with("group_by", Attribute::InstanceType),
            )
            .await?,
            chrome,
            pool,
            nodes,
            all_nodes,
        },
        None,
    )
}
