//! The REST routes that list and import instance types.

use axum::Json;
use axum::extract::{Request, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::prices::file;
use crate::domain::prices::instance_type::InstanceType;
use crate::http::shared::auth::Admin;
use crate::http::shared::body::read_body;
use crate::http::shared::extract::Query;
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const TYPES: Export = Export {
    name: "instance-types",
    columns: "cloud instance_type vcpus memory_mib arch gpus gpu_model local_ssd_gib \
              max_pods instance_store_gb zones",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_instance_types))
        .routes(documented!(import_instance_types))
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
#[utoipa::path(
    get,
    path = "/instance-types",
    tag = "Prices",
    params(TypeFilter, Paging),
    responses((
        status = 200,
        description = "Types, by cloud and name.",
        content((Page<InstanceType> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_instance_types(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<TypeFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let context = (app, scope, filter);
    paging
        .reply(TYPES, context, |(app, scope, filter), page| {
            let cloud = filter.cloud.as_deref();
            let instance_type = filter.instance_type.as_deref();
            Box::pin(app.prices.instance_types(scope, cloud, instance_type, page))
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
/// For admins. A CSV file, optionally with the columns `cloud`, `arch`, `gpus`, `gpu_model`,
/// `local_ssd_gib`, `max_pods` and `instance_store_gb`. All rows are stored, or none.
#[utoipa::path(
    post,
    path = "/instance-types/import",
    tag = "Prices",
    params(TypeImport),
    request_body(
        content = String,
        content_type = "text/csv",
        example = "cloud,instance_type,vcpus,memory_mib\naws,m5.large,2,8192\n",
    ),
    responses((status = 200, description = "How many types were stored.", body = ImportedTypes)),
)]
async fn import_instance_types(
    State(app): State<App>,
    Admin(actor): Admin,
    Query(import): Query<TypeImport>,
    request: Request,
) -> Result<Json<ImportedTypes>> {
    let file = read_body(request, "An instance-type file", file::MAX_BYTES).await?;
    let instance_types = app
        .prices
        .import_instance_types(&actor, import.cloud, file)
        .await?;
    Ok(Json(ImportedTypes { instance_types }))
}
