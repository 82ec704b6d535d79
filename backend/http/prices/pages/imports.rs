//! Handles the forms that import prices and instance types.

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::text::count;
use crate::domain::prices::price::PriceKind;
use crate::domain::prices::view::PriceImport;
use crate::http::prices::pages::sources::{PATH, show_sources};
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::form::Typed;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::routing::post;
use crate::http::shared::show;
use crate::http::shared::upload::Upload;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, post(import_prices))
        .route("/settings/prices/instance-types", post(import_types))
}

#[derive(Deserialize)]
struct PriceFields {
    kind: PriceKind,
}

async fn import_prices(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    upload: Upload<Typed>,
) -> Result<Response> {
    let PriceFields { kind } = upload.fields.read()?;
    let name = upload.file_name.as_deref();
    match app.prices.import(&actor, name, kind, upload.file).await {
        Ok(import) => Ok(confirm(PATH, &summary_of(&import, kind))),
        Err(error) => show_sources(&app, &scope, layout.refused(PATH, error), upload.fields).await,
    }
}

/// Tells the user what an import has done.
fn summary_of(import: &PriceImport, kind: PriceKind) -> String {
    let source = &import.source;
    if import.already_imported {
        let name = &source.name;
        return format!("These prices were already imported, as {name}. Nothing has changed.");
    }

    let prices = show::count(source.prices, &format!("{kind} price"));
    let nodes = count(import.live_nodes_priced, "live node");
    let mut summary = format!("The file is imported, with {prices}. It prices {nodes}.");
    if let Some(unusable) = &source.unusable_rows
        && unusable.count > 0
    {
        let rows = count(unusable.count, "row");
        summary += &format!(" Nothing can use {rows} of it; the list below says why.");
    }
    for earlier in &import.replaces {
        let replaced_prices = count(earlier.prices, "price");
        summary += &format!(" It replaces {replaced_prices} of {}.", earlier.name);
    }
    summary
}

async fn import_types(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    upload: Upload<Typed>,
) -> Result<Response> {
    let cloud = upload.fields.filled("cloud").map(str::to_owned);
    let file = upload.file;
    match app.prices.import_instance_types(&actor, cloud, file).await {
        Ok(_) => Ok(confirm(PATH, "The instance types are imported.")),
        Err(error) => show_sources(&app, &scope, layout.refused(PATH, error), upload.fields).await,
    }
}
