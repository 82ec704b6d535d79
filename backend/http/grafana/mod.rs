//! `/grafana`: the protocols of Grafana's `simpod-json-datasource` and of the SimpleJson plugin before it.

pub mod catalog;
pub mod metrics;
pub mod notices;
pub mod request;
pub mod settings;
pub mod tables;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;

use crate::domain::access::scope::Scope;
use crate::domain::series::metric::SHARED_DIMENSIONS;
use crate::http::grafana::catalog::Target;
use crate::http::grafana::request::{GrafanaRequest, refuse};
use crate::http::grafana::settings::Settings;
use crate::http::grafana::tables::Table;
use crate::http::shared::extract::JsonBody;
use crate::http::shared::problem::Problem;
use crate::http::shared::routing::documented;
use crate::service::app::App;
use crate::service::shared::error::Result;

const MOST_TARGETS: usize = 50;

type Body = JsonBody<GrafanaRequest>;
type Reply = Result<Json<Vec<Value>>>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::default()
        .routes(documented!(test_connection))
        .route("/grafana/", axum::routing::get(test_connection))
        .routes(documented!(list_metrics))
        .routes(documented!(list_options))
        .routes(documented!(query))
        .routes(documented!(list_variable))
        .routes(documented!(list_tag_keys))
        .routes(documented!(list_tag_values))
        .routes(documented!(search))
        .routes(documented!(list_annotations))
}

/// Adds to a problem document the members that Grafana displays: `message` for a query, `error` for the connection test.
pub async fn show_problems(response: Response) -> Response {
    let Some(problem) = response.extensions().get::<Problem>() else {
        return response;
    };
    let mut body = json!(problem);
    body["message"] = json!(problem.detail);
    body["error"] = json!({"code": problem.status.as_u16(), "message": problem.detail});
    (response.into_parts().0, Json(body)).into_response()
}

/// Test the connection and the token
#[utoipa::path(get, path = "/grafana", tag = "Grafana", operation_id = "grafana_test_connection", responses((status = 200, description = "It works.", body = String)))]
async fn test_connection() -> &'static str {
    "ok\n"
}

/// List the targets, with their editors
#[utoipa::path(post, path = "/grafana/metrics", tag = "Grafana", operation_id = "grafana_list_metrics", request_body = GrafanaRequest,
    responses((status = 200, description = "The metrics and tables.", body = Vec<Value>)))]
async fn list_metrics() -> Json<Vec<Value>> {
    Json(Target::all().map(Target::editor).collect())
}

/// List the choices of one control of an editor
#[utoipa::path(post, path = "/grafana/metric-payload-options", tag = "Grafana", operation_id = "grafana_list_options", request_body = GrafanaRequest,
    responses((status = 200, description = "The values of the dimension in `name`.", body = Vec<Value>)))]
async fn list_options(State(app): State<App>, scope: Scope, JsonBody(request): Body) -> Reply {
    let of = request
        .target
        .as_deref()
        .and_then(|name| Target::named(name).ok());
    let filters =
        Value::from_iter(SHARED_DIMENSIONS.map(|name| (name, request.payload[name].clone())));
    let settings = Settings::read(request.key.as_deref().unwrap_or_default(), &filters)?;
    Ok(Json(catalog::options(
        &catalog::values(&app, &scope, settings, of, &request).await?,
    )))
}

/// Run the queries of a panel
#[utoipa::path(post, path = "/grafana/query", tag = "Grafana", operation_id = "grafana_query", request_body = GrafanaRequest,
    responses((status = 200, description = "Series and tables.", body = Vec<Value>)))]
async fn query(State(app): State<App>, scope: Scope, JsonBody(request): Body) -> Reply {
    if request.targets.len() > MOST_TARGETS {
        return Err(refuse("targets", format!("may be at most {MOST_TARGETS}")));
    }
    let mut frames = Vec::new();
    for target in &request.targets {
        let Some(name) = target
            .target
            .as_deref()
            .filter(|name| !name.is_empty() && target.hide != Some(true))
        else {
            continue;
        };
        let mut settings = Settings::read(name, &target.payload)?;
        let answer = match Target::named(&settings.name)? {
            Target::Table(table) => {
                vec![table.frame(table.rows(&app, &scope, settings, &request).await?)]
            }
            Target::Metric(metric) => {
                let format = settings.take_one("format", |word| match word {
                    "series" | "table" => Ok(word.to_owned()),
                    _ => Err(format!("{word:?} is not one of series, table")),
                })?;
                let query = metrics::query(&app, &scope, metric, settings, &request).await?;
                let lines = app.series.lines(&scope, &query).await?;
                match format.as_deref().or(target.form.as_deref()) {
                    Some("table") => vec![metrics::table(&query, &lines)],
                    _ => metrics::series(&query, &lines),
                }
            }
        };
        frames.extend(answer.into_iter().map(|mut frame| {
            frame["refId"] = json!(target.ref_id);
            frame
        }));
    }
    Ok(Json(frames))
}

/// List a variable's values
#[utoipa::path(post, path = "/grafana/variable", tag = "Grafana", operation_id = "grafana_list_variable", request_body = GrafanaRequest,
    responses((status = 200, description = "The values of the dimension in `payload.target`.", body = Vec<Value>)))]
async fn list_variable(State(app): State<App>, scope: Scope, JsonBody(request): Body) -> Reply {
    let values = catalog::values(
        &app,
        &scope,
        Settings::read("", &request.payload)?,
        None,
        &request,
    )
    .await?;
    Ok(Json(
        values
            .iter()
            .map(|value| json!({"__text": value, "__value": value}))
            .collect(),
    ))
}

/// List the keys of ad-hoc filters
#[utoipa::path(post, path = "/grafana/tag-keys", tag = "Grafana", operation_id = "grafana_list_tag_keys", request_body = GrafanaRequest,
    responses((status = 200, description = "The dimensions that all metrics have.", body = Vec<Value>)))]
async fn list_tag_keys() -> Json<Vec<Value>> {
    Json(
        SHARED_DIMENSIONS
            .iter()
            .map(|name| json!({"type": "string", "text": name}))
            .collect(),
    )
}

/// List the values of an ad-hoc filter
#[utoipa::path(post, path = "/grafana/tag-values", tag = "Grafana", operation_id = "grafana_list_tag_values", request_body = GrafanaRequest,
    responses((status = 200, description = "The values of the dimension in `key`.", body = Vec<Value>)))]
async fn list_tag_values(State(app): State<App>, scope: Scope, JsonBody(request): Body) -> Reply {
    let settings = Settings::read(request.key.as_deref().unwrap_or_default(), &Value::Null)?;
    Ok(Json(
        catalog::values(&app, &scope, settings, None, &request)
            .await?
            .iter()
            .map(|value| json!({"text": value}))
            .collect(),
    ))
}

/// List targets or a variable's values, for the legacy plugin
#[utoipa::path(post, path = "/grafana/search", tag = "Grafana", operation_id = "grafana_search", request_body = GrafanaRequest,
    responses((status = 200, description = "The values of the dimension in `target`, or else all targets.", body = Vec<Value>)))]
async fn search(State(app): State<App>, scope: Scope, JsonBody(request): Body) -> Reply {
    let settings = Settings::read(request.target.as_deref().unwrap_or_default(), &Value::Null)?;
    let is_dimension =
        Target::all().any(|target| target.dimensions().contains(&settings.name.as_str()));
    if is_dimension || settings.name.starts_with("label:") {
        return Ok(Json(
            catalog::values(&app, &scope, settings, None, &request)
                .await?
                .into_iter()
                .map(Value::from)
                .collect(),
        ));
    }
    Ok(Json(
        Target::all().map(|target| json!(target.name())).collect(),
    ))
}

/// List annotations, for the legacy plugin
#[utoipa::path(post, path = "/grafana/annotations", tag = "Grafana", operation_id = "grafana_list_annotations", request_body = GrafanaRequest,
    responses((status = 200, description = "Those of `annotation.query`; by default, node removals.", body = Vec<Value>)))]
async fn list_annotations(State(app): State<App>, scope: Scope, JsonBody(request): Body) -> Reply {
    let settings = Settings::read(
        request.annotation["query"].as_str().unwrap_or_default(),
        &Value::Null,
    )?;
    let table = match settings.name.as_str() {
        "" | "node_removals" => Table::NodeRemovals,
        "template_changes" => Table::TemplateChanges,
        odd => {
            return Err(refuse(
                "annotation.query",
                format!("{odd:?} is not one of node_removals, template_changes"),
            ));
        }
    };
    // It is sent back in every row, so only what identifies it.
    let echo = ["name", "datasource", "enable", "iconColor", "query"]
        .map(|field| (field, request.annotation[field].clone()));
    let echo = Some(Value::from_iter(echo)).filter(|echo| echo.to_string().len() <= 4_096);
    let mut rows = table.rows(&app, &scope, settings, &request).await?.items;
    for row in &mut rows {
        row["annotation"] = json!(echo);
    }
    Ok(Json(rows))
}
