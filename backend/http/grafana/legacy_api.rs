//! The routes that only the legacy SimpleJson plugin calls.

use axum::Json;
use axum::extract::State;
use serde_json::{Map, Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::costs::query::label_prefix;
use crate::http::grafana::catalog::Target;
use crate::http::grafana::request::GrafanaRequest;
use crate::http::grafana::settings::Settings;
use crate::http::grafana::tables::Table;
use crate::http::grafana::{rows, values};
use crate::http::shared::extract::JsonBody;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

/// The most JSON of the request that is sent back in each annotation.
const MOST_ECHOED_BYTES: usize = 4_096;

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(search))
        .routes(documented!(list_annotations))
}

/// List targets or a variable's values, for the legacy plugin
#[utoipa::path(
    post,
    path = "/grafana/search",
    tag = "Grafana",
    operation_id = "grafana_search",
    request_body = GrafanaRequest,
    responses((
        status = 200,
        description = "The values of the dimension in `target`, or else all targets.",
        body = Vec<Value>,
    )),
)]
async fn search(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<GrafanaRequest>,
) -> Result<Json<Vec<Value>>> {
    let text = request.target.as_deref().unwrap_or_default();
    let settings = Settings::read(text, &Value::Null)?;
    if !is_dimension(&settings.name) {
        let names = Target::all().map(|target| json!(target.name()));
        return Ok(Json(names.collect()));
    }
    let values = values::of_dimension(&app, &scope, settings, None, &request).await?;
    Ok(Json(values.into_iter().map(Value::from).collect()))
}

fn is_dimension(name: &str) -> bool {
    label_prefix(name).is_some() || Target::all().any(|target| target.dimensions().has(name))
}

/// List annotations, for the legacy plugin
#[utoipa::path(
    post,
    path = "/grafana/annotations",
    tag = "Grafana",
    operation_id = "grafana_list_annotations",
    request_body = GrafanaRequest,
    responses((
        status = 200,
        description = "Those of `annotation.query`; by default, node removals.",
        body = Vec<Value>,
    )),
)]
async fn list_annotations(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<GrafanaRequest>,
) -> Result<Json<Vec<Value>>> {
    let text = request.annotation["query"].as_str().unwrap_or_default();
    let settings = Settings::read(text, &Value::Null)?;
    let table = match settings.name.as_str() {
        "" | "node_removals" => Table::NodeRemovals,
        "template_changes" => Table::TemplateChanges,
        unknown => {
            let message = format!("{unknown:?} is not one of node_removals, template_changes");
            return Err(Error::bad_parameter("annotation.query", message));
        }
    };

    let mut rows = rows::of_table(&app, &scope, table, settings, &request).await?;
    let echo = echo_of(&request.annotation);
    for row in &mut rows.items {
        row["annotation"] = echo.clone();
    }
    Ok(Json(rows.items))
}

/// The plugin wants its annotation back in every row. To keep the answer small, the echo has only
/// the fields that identify the annotation, and is null if even those are long.
fn echo_of(annotation: &Value) -> Value {
    let mut fields = Map::new();
    for name in ["name", "datasource", "enable", "iconColor", "query"] {
        fields.insert(name.to_owned(), annotation[name].clone());
    }
    let echo = Value::Object(fields);
    if echo.to_string().len() > MOST_ECHOED_BYTES {
        return Value::Null;
    }
    echo
}
