//! Discounts, rates, and the labels that costs are grouped by.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;

use super::conclude;
use crate::{
    domain::{classify::Cloud, price::Rule},
    http::{
        auth::Admin,
        extract::Segment,
        pages::{
            chrome::Chrome,
            form::{Button, Form, Typed},
            render,
        },
    },
    service::{App, Result},
};

const PATH: &str = "/settings/terms";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(async |app, chrome| page(app, chrome, Typed::default()).await).post(add))
        .route("/settings/terms/labels", post(set_labels))
        .route("/settings/terms/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/terms.html")]
struct TermsPage {
    chrome: Chrome,
    rules: Vec<Rule>,
    labels: Vec<String>,
    cluster_names: Vec<String>,
    typed: Typed,
}

async fn page(State(app): State<App>, chrome: Chrome, typed: Typed) -> Result<Response> {
    let page = TermsPage {
        chrome,
        rules: app.price_rules().await?,
        labels: app.cost_labels().await?,
        cluster_names: app.names(None).await?.0,
        typed,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn add(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let outcome = async { app.add_price_rule(&actor, &typed.read()?).await }.await;
    conclude(outcome, PATH, chrome, |chrome| page(State(app), chrome, typed)).await
}

#[derive(Deserialize)]
struct Labels {
    keys: String,
}

async fn set_labels(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Form(labels): Form<Labels>,
) -> Result<Response> {
    let keys: Vec<_> = labels.keys.replace(',', " ").split_whitespace().map(str::to_owned).collect();
    conclude(app.set_cost_labels(&actor, &keys).await, PATH, chrome, |chrome| {
        page(State(app), chrome, Typed::default())
    })
    .await
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    conclude(app.delete_price_rule(&actor, &id).await, PATH, chrome, |chrome| {
        page(State(app), chrome, Typed::default())
    })
    .await
}
