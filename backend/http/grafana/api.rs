//! The routes that Grafana's `simpod-json-datasource` calls.

use axum::Json;
use axum::extract::State;
use serde_json::{Map, Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::series::metric::SHARED_DIMENSIONS;
use crate::http::grafana::catalog::{self, Target};
use crate::http::grafana::request::GrafanaRequest;
use crate::http::grafana::settings::Settings;
use crate::http::grafana::{panel, values};
use crate::http::shared::extract::JsonBody;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(test_connection))
        .route("/grafana/", axum::routing::get(test_connection))
        .routes(documented!(list_metrics))
        .routes(documented!(list_options))
        .routes(documented!(query))
        .routes(documented!(list_variable))
        .routes(documented!(list_tag_keys))
        .routes(documented!(list_tag_values))
}

/// Test the connection and the token
#[utoipa::path(
    get,
    path = "/grafana",
    tag = "Grafana",
    operation_id = "grafana_test_connection",
    responses((status = 200, description = "It works.", body = String)),
)]
async fn test_connection() -> &'static str {
    "ok\n"
}

/// List the targets, with their editors
#[utoipa::path(
    post,
    path = "/grafana/metrics",
    tag = "Grafana",
    operation_id = "grafana_list_metrics",
    request_body = GrafanaRequest,
    responses((status = 200, description = "The metrics and tables.", body = Vec<Value>)),
)]
async fn list_metrics() -> Json<Vec<Value>> {
    Json(Target::all().map(Target::editor).collect())
}

/// List the choices of one control of an editor
#[utoipa::path(
    post,
    path = "/grafana/metric-payload-options",
    tag = "Grafana",
    operation_id = "grafana_list_options",
    request_body = GrafanaRequest,
    responses((
        status = 200,
        description = "The values of the dimension in `name`.",
        body = Vec<Value>,
    )),
)]
async fn list_options(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<GrafanaRequest>,
) -> Result<Json<Vec<Value>>> {
    let target_name = request.target.as_deref().unwrap_or_default();
    let target = Target::named(target_name).ok();

    // The payload has all of the editor's controls. Only the shared filters narrow the choices.
    let mut filters = Map::new();
    for dimension in SHARED_DIMENSIONS {
        filters.insert(dimension.to_owned(), request.payload[dimension].clone());
    }

    let dimension = request.key.as_deref().unwrap_or_default();
    let settings = Settings::read(dimension, &Value::Object(filters))?;
    let values = values::of_dimension(&app, &scope, settings, target, &request).await?;
    Ok(Json(catalog::options(&values)))
}

/// Run the queries of a panel
#[utoipa::path(
    post,
    path = "/grafana/query",
    tag = "Grafana",
    operation_id = "grafana_query",
    request_body = GrafanaRequest,
    responses((status = 200, description = "Series and tables.", body = Vec<Value>)),
)]
async fn query(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<GrafanaRequest>,
) -> Result<Json<Vec<Value>>> {
    let frames = panel::frames(&app, &scope, &request).await?;
    Ok(Json(frames))
}

/// List a variable's values
#[utoipa::path(
    post,
    path = "/grafana/variable",
    tag = "Grafana",
    operation_id = "grafana_list_variable",
    request_body = GrafanaRequest,
    responses((
        status = 200,
        description = "The values of the dimension in `payload.target`.",
        body = Vec<Value>,
    )),
)]
async fn list_variable(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<GrafanaRequest>,
) -> Result<Json<Vec<Value>>> {
    let settings = Settings::read("", &request.payload)?;
    let mut entries = Vec::new();
    for value in values::of_dimension(&app, &scope, settings, None, &request).await? {
        entries.push(json!({"__text": value, "__value": value}));
    }
    Ok(Json(entries))
}

/// List the keys of ad-hoc filters
#[utoipa::path(
    post,
    path = "/grafana/tag-keys",
    tag = "Grafana",
    operation_id = "grafana_list_tag_keys",
    request_body = GrafanaRequest,
    responses((
        status = 200,
        description = "The dimensions that all metrics have.",
        body = Vec<Value>,
    )),
)]
async fn list_tag_keys() -> Json<Vec<Value>> {
    let keys = SHARED_DIMENSIONS.map(|name| json!({"type": "string", "text": name}));
    Json(keys.to_vec())
}

/// List the values of an ad-hoc filter
#[utoipa::path(
    post,
    path = "/grafana/tag-values",
    tag = "Grafana",
    operation_id = "grafana_list_tag_values",
    request_body = GrafanaRequest,
    responses((
        status = 200,
        description = "The values of the dimension in `key`.",
        body = Vec<Value>,
    )),
)]
async fn list_tag_values(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<GrafanaRequest>,
) -> Result<Json<Vec<Value>>> {
    let dimension = request.key.as_deref().unwrap_or_default();
    let settings = Settings::read(dimension, &Value::Null)?;
    let mut entries = Vec::new();
    for value in values::of_dimension(&app, &scope, settings, None, &request).await? {
        entries.push(json!({"text": value}));
    }
    Ok(Json(entries))
}
