//! The node labels that costs can be grouped by.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use serde::Deserialize;

use super::conclude;
use crate::{
    http::{
        auth::Admin,
        pages::{chrome::Chrome, form::Form, link::Link, render},
    },
    service::{App, Result},
};

const PATH: &str = "/settings/cost-labels";

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(async |app, chrome| page(app, chrome, None).await).post(save))
}

#[derive(Template)]
#[template(path = "settings/cost_labels.html")]
struct LabelsPage {
    chrome: Chrome,
    keys: Vec<String>,
    /// What a refused form held.
    typed: Option<String>,
}

async fn page(State(app): State<App>, chrome: Chrome, typed: Option<String>) -> Result<Response> {
    let page = LabelsPage { chrome, keys: app.cost_labels().await?, typed };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Deserialize)]
struct Labels {
    keys: String,
}

async fn save(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Form(labels): Form<Labels>,
) -> Result<Response> {
    let keys: Vec<_> = labels.keys.replace(',', " ").split_whitespace().map(str::to_owned).collect();
    let outcome = app.set_cost_labels(&actor, &keys).await;
    conclude(outcome, PATH, chrome, |chrome| page(State(app), chrome, Some(labels.keys))).await
}
