//! Price feeds, imports and instance types.

use askama::Template;
use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::job::Job;
use crate::domain::base::page::Page;
use crate::domain::base::text::count;
use crate::domain::prices::price::{PriceComponent, PriceKind, SourcedPrice};
use crate::domain::prices::view::{PriceFilter, PriceImport, PriceSource};
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::form::{Button, Form, MAX_UPLOAD_BYTES, Typed, Upload, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub const PATH: &str = "/settings/prices";

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            PATH,
            get(async |app, scope, chrome| sources(app, scope, chrome, Typed::default()).await)
                .merge(post(import_prices)),
        )
        .route("/settings/prices/table", get(table))
        .route("/settings/prices/refresh", post(refresh))
        .route(
            "/settings/prices/instance-types",
            post(import_instance_types),
        )
        .route("/settings/prices/{id}/delete", post(delete))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))
}

#[derive(Template)]
#[template(path = "prices/sources.html")]
struct SourcesPage {
    chrome: PageLayout,
    sources: Vec<PriceSource>,
    jobs: Vec<Job>,
    repricing: i64,
    instance_types: i64,
    typed: Typed,
}

async fn sources(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    typed: Typed,
) -> Result<Response> {
    let page = SourcesPage {
        chrome,
        sources: app.prices.sources(&scope).await?,
        jobs: app.background.jobs(&scope).await?,
        repricing: app.ledger.repricing_backlog(&scope).await?,
        instance_types: app.prices.count_instance_types(&scope).await?,
        typed,
    };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Template)]
#[template(path = "prices/table.html")]
struct TablePage {
    chrome: PageLayout,
    prices: Page<SourcedPrice>,
}

async fn table(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<PriceFilter>,
) -> Result<Response> {
    render(
        &TablePage {
            prices: app.prices.list(&scope, &filter, &chrome.page()).await?,
            chrome,
        },
        None,
    )
}

#[derive(Deserialize)]
struct PriceFields {
    kind: PriceKind,
}

async fn import_prices(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    upload: Upload<Typed>,
) -> Result<Response> {
    let PriceFields { kind } = upload.fields.read()?;
    match app
        .prices
        .import(&actor, upload.file_name.as_deref(), kind, upload.file)
        .await
    {
        Ok(import) => Ok(confirm(PATH, &outcome(&import, kind))),
        Err(error) => {
            sources(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, error),
                upload.fields,
            )
            .await
        }
    }
}

fn outcome(import: &PriceImport, kind: PriceKind) -> String {
    let source = &import.source;
    if import.already_imported {
        return format!(
            "These prices were already imported, as {}. Nothing has changed.",
            source.name
        );
    }
    let prices = show::count(source.prices, &format!("{kind} price"));
    let nodes = count(import.live_nodes_priced, "live node");
    let mut sentences = format!("The file is imported, with {prices}. It prices {nodes}.");
    if let Some(unusable) = source
        .unusable_rows
        .as_ref()
        .filter(|unusable| unusable.count > 0)
    {
        sentences += &format!(
            " Nothing can use {} of it; the list below says why.",
            count(unusable.count, "row")
        );
    }
    for earlier in &import.replaces {
        sentences += &format!(
            " It replaces {} of {}.",
            count(earlier.prices, "price"),
            earlier.name
        );
    }
    sentences
}

async fn import_instance_types(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    upload: Upload<Typed>,
) -> Result<Response> {
    let cloud = upload.fields.filled("cloud").map(str::to_owned);
    match app
        .prices
        .import_instance_types(&actor, cloud, upload.file)
        .await
    {
        Ok(_) => Ok(confirm(PATH, "The instance types are imported.")),
        Err(error) => {
            sources(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, error),
                upload.fields,
            )
            .await
        }
    }
}

async fn refresh(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    _: Form<Button>,
) -> Result<Response> {
    match app.background.run_jobs(&actor).await {
        Ok(_) => Ok(confirm(PATH, "The background jobs are starting.")),
        Err(error) => {
            sources(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, error),
                Typed::default(),
            )
            .await
        }
    }
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.prices.delete_import(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The imported prices are deleted.")),
        Err(error) => {
            sources(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, without_id(error, "import")),
                Typed::default(),
            )
            .await
        }
    }
}
