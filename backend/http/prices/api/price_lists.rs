//! The REST routes that list and import prices, and manage their sources.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::prices::file;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::prices::view::{PriceFilter, PriceImport, PriceSource};
use crate::http::shared::auth::Admin;
use crate::http::shared::body::read_body;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PRICES: Export = Export {
    name: "prices",
    columns: "cloud region zone component instance_type os capacity_type rate unit currency \
        monthly_cap valid_from valid_to kind source",
};
const SOURCES: Export = Export {
    name: "price-sources",
    columns: "id name imported_by prices created_at",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_prices))
        .routes(documented!(import_prices))
        .routes(documented!(list_price_sources))
        .routes(documented!(delete_price_source))
}

/// List prices
#[utoipa::path(
    get,
    path = "/prices",
    tag = "Prices",
    params(PriceFilter, Paging),
    responses((
        status = 200,
        description = "Prices, as they were stored.",
        content((Page<SourcedPrice> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_prices(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<PriceFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let context = (app, scope, filter);
    paging
        .reply(PRICES, context, |(app, scope, filter), page| {
            Box::pin(app.prices.list(scope, filter, page))
        })
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportParameters {
    /// What cost lines call this source.
    name: Option<String>,
    /// For rows that have no `kind` of their own. By default, `list`. A file of either kind
    /// outranks the feeds.
    kind: Option<PriceKind>,
}

/// Import prices
///
/// For admins. A CSV file of at most 64 MiB, optionally with the columns `zone`, `kind`,
/// `component`, `unit` and `valid_to`. `as_of` is the date or time from which a price holds. All
/// rows are stored, or none. Another column that would change a price's meaning refuses the file,
/// and the reply names the rest in `ignored_columns`. The same prices again change nothing.
#[utoipa::path(
    post,
    path = "/prices/import",
    tag = "Prices",
    params(ImportParameters),
    request_body(
        content = String,
        content_type = "text/csv",
        example = "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of\n\
            aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2026-01-01\n",
    ),
    responses((status = 201, description = "The import, and what it does.", body = PriceImport)),
)]
async fn import_prices(
    State(app): State<App>,
    Admin(actor): Admin,
    Query(import): Query<ImportParameters>,
    request: Request,
) -> Result<(StatusCode, Json<PriceImport>)> {
    let file = read_body(request, "A price file", file::MAX_BYTES).await?;
    let name = import.name.as_deref();
    let kind = import.kind.unwrap_or(PriceKind::List);
    let imported = app.prices.import(&actor, name, kind, file).await?;
    Ok((StatusCode::CREATED, Json(imported)))
}

/// List price imports and feeds
#[utoipa::path(
    get,
    path = "/prices/sources",
    tag = "Prices",
    params(Paging),
    responses((
        status = 200,
        description = "Sources, oldest first.",
        content((Page<PriceSource> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_price_sources(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let sources = app.prices.sources(&scope).await?;
    paging.reply_with(SOURCES, sources, |source| source.id)
}

/// Delete a price import
///
/// For admins. The nodes that it priced are priced again without it.
#[utoipa::path(
    delete,
    path = "/prices/sources/{id}",
    tag = "Prices",
    params(("id" = String, Path, description = "The import's id.")),
    responses((status = 204, description = "It is deleted.")),
)]
async fn delete_price_source(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.prices.delete_import(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
