//! Price feeds, imports and instance types.

use askama::Template;
use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;

use super::conclude;
use crate::{
    domain::{
        classify::Cloud,
        job::Job,
        page::Page,
        price::{PriceComponent, PriceFilter, PriceKind, PriceSource, SourcedPrice},
    },
    http::{
        auth::Admin,
        extract::{Query, Segment},
        pages::{
            chrome::Chrome,
            form::{Button, Form, MAX_UPLOAD_BYTES, Upload},
            render, show,
        },
    },
    service::{App, Result},
};

pub const PATH: &str = "/settings/prices";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(sources).post(import_prices))
        .route("/settings/prices/table", get(table))
        .route("/settings/prices/refresh", post(refresh))
        .route("/settings/prices/instance-types", post(import_instance_types))
        .route("/settings/prices/{id}/delete", post(delete))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))
}

#[derive(Template)]
#[template(path = "settings/prices.html")]
struct SourcesPage {
    chrome: Chrome,
    sources: Vec<PriceSource>,
    jobs: Vec<Job>,
    repricing: i64,
    instance_types: i64,
}

async fn sources(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    let page = SourcesPage {
        chrome,
        sources: app.price_sources().await?,
        jobs: app.jobs().await?,
        repricing: app.repricing_backlog().await?,
        instance_types: app.count_instance_types().await?,
    };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Template)]
#[template(path = "settings/price_table.html")]
struct TablePage {
    chrome: Chrome,
    prices: Page<SourcedPrice>,
}

async fn table(State(app): State<App>, chrome: Chrome, Query(filter): Query<PriceFilter>) -> Result<Response> {
    render(&TablePage { prices: app.prices(&filter, &chrome.page()).await?, chrome }, None)
}

#[derive(Deserialize)]
struct PriceFields {
    kind: PriceKind,
}

async fn import_prices(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    upload: Upload<PriceFields>,
) -> Result<Response> {
    let outcome = app.import_prices(&actor, upload.file_name.as_deref(), upload.fields.kind, upload.file).await;
    conclude(outcome, PATH, chrome, |chrome| sources(State(app), chrome)).await
}

#[derive(Deserialize)]
struct TypeFields {
    cloud: Option<String>,
}

async fn import_instance_types(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    upload: Upload<TypeFields>,
) -> Result<Response> {
    let outcome = app.import_instance_types(&actor, upload.fields.cloud, upload.file).await;
    conclude(outcome, PATH, chrome, |chrome| sources(State(app), chrome)).await
}

async fn refresh(State(app): State<App>, Admin(actor): Admin, chrome: Chrome, _: Form<Button>) -> Result<Response> {
    conclude(app.run_jobs(&actor).await, PATH, chrome, |chrome| sources(State(app), chrome)).await
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    conclude(app.delete_price_import(&actor, &id).await, PATH, chrome, |chrome| sources(State(app), chrome)).await
}
