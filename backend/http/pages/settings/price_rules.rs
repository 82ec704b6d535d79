//! Discounts and rates.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::Response,
    routing::{get, post},
};

use super::conclude;
use crate::{
    domain::{classify::Cloud, price::PriceRule},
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

const PATH: &str = "/settings/price-rules";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(async |app, chrome| page(app, chrome, Typed::default()).await).post(add))
        .route("/settings/price-rules/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/price_rules.html")]
struct RulesPage {
    chrome: Chrome,
    rules: Vec<PriceRule>,
    cluster_names: Vec<String>,
    typed: Typed,
}

async fn page(State(app): State<App>, chrome: Chrome, typed: Typed) -> Result<Response> {
    let page = RulesPage { chrome, rules: app.price_rules().await?, cluster_names: app.names(None).await?.0, typed };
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
