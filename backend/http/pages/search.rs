//! The search box.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};

use super::{chrome::Chrome, link::Link, marks::Marked, render, show};
use crate::{
    domain::{
        history::view::{FeedEvent, FeedFilter},
        node::{Node, NodeFilter, NodeState},
        page::{Page, PageRequest},
        pod::{PodFilter, PodRun},
    },
    service::{App, Result},
};

pub fn routes() -> Router<App> {
    Router::new().route("/search", get(search))
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    chrome: Chrome,
    nodes: Page<Node>,
    pods: Vec<PodRun>,
    /// When no node matches: events that do.
    events: Vec<FeedEvent>,
    /// The names and addresses of clusters and pools.
    places: Vec<(String, String)>,
}

async fn search(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    let words = chrome.here.get("q").trim().to_lowercase();
    if words.is_empty() {
        return Ok(Redirect::to("/nodes").into_response());
    }
    let filter = NodeFilter { q: Some(words.clone()), state: Some(NodeState::All), ..NodeFilter::default() };
    let nodes = app.nodes(&filter, &chrome.page()).await?;
    let pods =
        app.pods(&PodFilter { q: Some(words.clone()), ..PodFilter::default() }, &PageRequest::first(10)).await?.items;
    let mut events = Vec::new();
    if nodes.items.is_empty() {
        events = app
            .events(&FeedFilter { q: Some(words.clone()), ..FeedFilter::default() }, &PageRequest::first(20))
            .await?
            .items;
    }
    let (clusters, pools) = app.names(None).await?;
    let named = |kind: &str, names: Vec<String>| -> Vec<_> {
        let found = names.into_iter().filter(|name| name.to_lowercase().contains(&words)).take(10);
        found.map(|name| (format!("Nodes of {kind} {name}"), Link::to("/nodes").with(kind, name).to_string())).collect()
    };
    let places = [named("cluster", clusters), named("pool", pools)].concat();
    if let ([only], [], [], None) = (nodes.items.as_slice(), places.as_slice(), pods.as_slice(), chrome.page().cursor) {
        return Ok(Redirect::to(&format!("/nodes/{}", only.id)).into_response());
    }
    render(&SearchPage { chrome, nodes, pods, events, places }, None)
}
