//! The search box.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};

use crate::domain::access::scope::Scope;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::search;
use crate::domain::history::view::{FeedEvent, FeedFilter};
use crate::domain::nodes::pods::{PodFilter, PodRun};
use crate::domain::nodes::view::{Node, NodeFilter, NodeState};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::marks::Marked;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::shared::error::Result;

const MOST_PODS: u32 = 10;
const MOST_EVENTS: u32 = 20;
const MOST_PLACES: usize = 20;

pub fn routes() -> Router<App> {
    Router::new().route("/search", get(search))
}

#[derive(Template)]
#[template(path = "overview/search.html")]
struct SearchPage {
    chrome: PageLayout,
    nodes: Page<Node>,
    pods: Page<PodRun>,
    /// When no node matches: events that do.
    events: Page<FeedEvent>,
    /// What the events were searched for.
    event_words: String,
    places: Vec<Place>,
}

/// A cluster or pool whose name matches.
struct Place {
    title: String,
    link: Link,
}

async fn search(State(app): State<App>, scope: Scope, chrome: PageLayout) -> Result<Response> {
    let words = chrome.here.get("q").trim().to_lowercase();
    if words.is_empty() {
        return Ok(Redirect::to("/nodes").into_response());
    }
    let node_filter = NodeFilter {
        q: Some(words.clone()),
        state: Some(NodeState::All),
        ..NodeFilter::default()
    };
    let nodes = app.nodes.list(&scope, &node_filter, &chrome.page()).await?;
    let pod_filter = PodFilter {
        q: Some(words.clone()),
        ..PodFilter::default()
    };
    let pods = app
        .nodes
        .pods(&scope, &pod_filter, &PageRequest::first(MOST_PODS))
        .await?;
    let places = places_named(&app, &scope, &words).await?;

    let is_first_page = chrome.page().cursor.is_none();
    if let [only] = nodes.items.as_slice()
        && is_first_page
        && places.is_empty()
        && pods.items.is_empty()
    {
        return Ok(Redirect::to(&format!("/nodes/{}", only.id)).into_response());
    }

    let event_words = search::pod_words(search::node_words(&words)).to_owned();
    let mut events = Page {
        items: Vec::new(),
        next_cursor: None,
    };
    if nodes.items.is_empty() {
        let event_filter = FeedFilter {
            q: Some(event_words.clone()),
            ..FeedFilter::default()
        };
        events = app
            .history
            .events(&scope, &event_filter, &PageRequest::first(MOST_EVENTS))
            .await?;
    }
    render(
        &SearchPage {
            chrome,
            nodes,
            pods,
            events,
            event_words,
            places,
        },
        None,
    )
}

async fn places_named(app: &App, scope: &Scope, words: &str) -> Result<Vec<Place>> {
    let FilterNames { clusters, pools } = app.clusters.filter_names(scope, None).await?;
    let mut places = Vec::new();
    for (kind, names) in [("cluster", clusters), ("pool", pools)] {
        for name in names
            .iter()
            .filter(|name| name.to_lowercase().contains(words))
        {
            places.push(Place {
                title: format!("Nodes of {kind} {name}"),
                link: Link::to("/nodes").with(kind, name),
            });
        }
    }
    Ok(places)
}
