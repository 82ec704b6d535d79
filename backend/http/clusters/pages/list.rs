//! The page that lists clusters.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::clusters::cluster::Cluster;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route("/clusters", get(open))
}

#[derive(Template)]
#[template(path = "clusters/list.html")]
struct ListPage {
    layout: PageLayout,
    clusters: Vec<Cluster>,
    archived: Vec<Cluster>,
}

async fn open(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    let all_clusters = app.clusters.list(&scope).await?;
    let (watched, archived) = all_clusters
        .into_iter()
        .partition(|cluster| cluster.archived_at.is_none());
    let page = ListPage {
        layout,
        clusters: watched,
        archived,
    };
    render(&page)
}
