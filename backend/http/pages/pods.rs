//! The list of pods.

use askama::Template;
use axum::{Router, extract::State, response::Response};

use super::{chrome::Chrome, marks::Marked, render, show};
use crate::{
    domain::{
        page::Page,
        pod::{PodFilter, PodRun},
        unseen::UnseenCluster,
    },
    http::{extract::Query, routing::get},
    service::{App, Result},
};

pub fn routes() -> Router<App> {
    Router::new().route("/pods", get(list))
}

#[derive(Template)]
#[template(path = "nodes/pods.html")]
struct ListPage {
    chrome: Chrome,
    pods: Page<PodRun>,
    unseen_clusters: Vec<UnseenCluster>,
    cluster_names: Vec<String>,
}

async fn list(
    State(app): State<App>,
    chrome: Chrome,
    Query(filter): Query<PodFilter>,
) -> Result<Response> {
    let pods = app.pods(&filter, &chrome.page()).await?;
    let unseen_clusters = app.unseen_clusters(&chrome.places()).await?;
    let (cluster_names, _) = app.names(None).await?;
    render(
        &ListPage {
            chrome,
            pods,
            unseen_clusters,
            cluster_names,
        },
        None,
    )
}
