//! `/prices`, `/instance-types`, and the `/jobs` that fetch them.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::access::scope::Scope;
use crate::domain::base::job::Job;
use crate::domain::base::page::Page;
use crate::domain::prices::file;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::prices::view::{PriceFilter, PriceImport, PriceSource};
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{Query, Segment, read_body};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PRICES: Export = Export {
    name: "prices",
    columns: "cloud region zone component instance_type os capacity_type rate unit currency monthly_cap valid_from valid_to kind source",
};
const SOURCES: Export = Export {
    name: "price-sources",
    columns: "id name imported_by prices created_at",
};
const TYPES: Export = Export {
    name: "instance-types",
    columns: "cloud instance_type vcpus memory_mib arch gpus gpu_model local_ssd_gib",
};
const JOBS: Export = Export {
    name: "jobs",
    columns: "kind key running failures succeeded_at run_at message remaining",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_prices))
        .routes(documented!(import_prices))
        .routes(documented!(list_price_sources))
        .routes(documented!(delete_price_source))
        .routes(documented!(list_instance_types))
        .routes(documented!(import_instance_types))
        .routes(documented!(list_jobs))
        .routes(documented!(run_jobs))
}

/// List prices
#[utoipa::path(get, path = "/prices", tag = "Prices", params(PriceFilter, Paging),
    responses((status = 200, description = "Prices, as they were stored.", content((Page<SourcedPrice> = "application/json"), (String = "text/csv")))))]
async fn list_prices(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<PriceFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(
            PRICES,
            (app, scope, filter),
            |(app, scope, filter), page| Box::pin(app.prices.list(scope, filter, page)),
        )
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportParameters {
    /// What cost lines call this source.
    name: Option<String>,
    /// For rows that have no `kind` of their own. By default, `list`. A file of either kind outranks the feeds.
    kind: Option<PriceKind>,
}

/// Import prices
///
/// For admins. A CSV file of at most 64 MiB, optionally with the columns `zone`, `kind`, `component`, `unit` and
/// `valid_to`. `as_of` is the date or time from which a price holds. All rows are stored, or none. Another column that
/// would change a price's meaning refuses the file, and the reply names the rest in `ignored_columns`. The same prices
/// again change nothing.
#[utoipa::path(post, path = "/prices/import", tag = "Prices", params(ImportParameters),
    request_body(content = String, content_type = "text/csv",
        example = "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of\naws,us-east-1,m5.large,linux,on-demand,0.096,USD,2026-01-01\n"),
    responses((status = 201, description = "The import, and what it does.", body = PriceImport)))]
async fn import_prices(
    State(app): State<App>,
    Admin(actor): Admin,
    Query(import): Query<ImportParameters>,
    request: Request,
) -> Result<(StatusCode, Json<PriceImport>)> {
    let file = read_body(request, "A price file", file::MAX_BYTES).await?;
    let imported = app
        .prices
        .import(
            &actor,
            import.name.as_deref(),
            import.kind.unwrap_or(PriceKind::List),
            file,
        )
        .await?;
    Ok((StatusCode::CREATED, Json(imported)))
}

/// List price imports and feeds
#[utoipa::path(get, path = "/prices/sources", tag = "Prices", params(Paging),
    responses((status = 200, description = "Sources, oldest first.", content((Page<PriceSource> = "application/json"), (String = "text/csv")))))]
async fn list_price_sources(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_with(SOURCES, app.prices.sources(&scope).await?, |source| {
        source.id
    })
}

/// Delete a price import
///
/// For admins. The nodes that it priced are priced again without it.
#[utoipa::path(delete, path = "/prices/sources/{id}", tag = "Prices", params(("id" = String, Path, description = "The import's id.")),
    responses((status = 204, description = "It is deleted.")))]
async fn delete_price_source(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.prices
        .delete_import(&actor, &id)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TypeFilter {
    /// A cloud, such as `aws`.
    cloud: Option<String>,
    /// An instance type, such as `m5.large`.
    instance_type: Option<String>,
}

/// List instance types
#[utoipa::path(get, path = "/instance-types", tag = "Prices", params(TypeFilter, Paging),
    responses((status = 200, description = "Types, by cloud and name.", content((Page<InstanceType> = "application/json"), (String = "text/csv")))))]
async fn list_instance_types(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<TypeFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(TYPES, (app, scope, filter), |(app, scope, filter), page| {
            Box::pin(app.prices.instance_types(
                scope,
                filter.cloud.as_deref(),
                filter.instance_type.as_deref(),
                page,
            ))
        })
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TypeImport {
    /// For a file that has no `cloud` column.
    cloud: Option<String>,
}

/// What an import stored.
#[derive(Serialize, ToSchema)]
struct ImportedTypes {
    instance_types: usize,
}

/// Import instance types
///
/// For admins. A CSV file, optionally with the columns `cloud`, `arch`, `gpus`, `gpu_model` and `local_ssd_gib`.
/// All rows are stored, or none.
#[utoipa::path(post, path = "/instance-types/import", tag = "Prices", params(TypeImport),
    request_body(content = String, content_type = "text/csv", example = "cloud,instance_type,vcpus,memory_mib\naws,m5.large,2,8192\n"),
    responses((status = 200, description = "How many types were stored.", body = ImportedTypes)))]
async fn import_instance_types(
    State(app): State<App>,
    Admin(actor): Admin,
    Query(import): Query<TypeImport>,
    request: Request,
) -> Result<Json<ImportedTypes>> {
    let file = read_body(request, "An instance-type file", file::MAX_BYTES).await?;
    Ok(Json(ImportedTypes {
        instance_types: app
            .prices
            .import_instance_types(&actor, import.cloud, file)
            .await?,
    }))
}

/// List background jobs
#[utoipa::path(get, path = "/jobs", tag = "Prices", params(Paging),
    responses((status = 200, description = "Jobs, such as price feeds, with their state.", content((Page<Job> = "application/json"), (String = "text/csv")))))]
async fn list_jobs(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_with(JOBS, app.background.jobs(&scope).await?, |job| {
        (job.kind.clone(), job.key.clone())
    })
}

/// Run every job now
///
/// For admins.
#[utoipa::path(post, path = "/jobs/run", tag = "Prices", responses((status = 202, description = "The jobs are due.")))]
async fn run_jobs(State(app): State<App>, Admin(actor): Admin) -> Result<StatusCode> {
    app.background
        .run_jobs(&actor)
        .await
        .map(|()| StatusCode::ACCEPTED)
}
