//! The list of pods.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};

use super::{chrome::Chrome, marks::Marked, render, show};
use crate::{
    domain::{
        page::Page,
        pod::{PodFilter, PodRun},
    },
    http::extract::Query,
    service::{App, Result},
};

pub fn routes() -> Router<App> {
    Router::new().route("/pods", get(list))
}

#[derive(Template)]
#[template(path = "pods.html")]
struct ListPage {
    chrome: Chrome,
    pods: Page<PodRun>,
    cluster_names: Vec<String>,
}

async fn list(State(app): State<App>, chrome: Chrome, Query(filter): Query<PodFilter>) -> Result<Response> {
    let (pods, (cluster_names, _)) = (app.pods(&filter, &chrome.page()).await?, app.names(None).await?);
    render(&ListPage { chrome, pods, cluster_names }, None)
}
