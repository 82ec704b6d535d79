//! The REST routes for the rules that name workloads.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::allocation::rule::WorkloadRule;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::JsonBody;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Routes {
    Routes::default().routes(documented!(get_workload_rules, set_workload_rules))
}

/// The first rule that matches a pod names its workload, in place of the built-in name.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"rules": [
    {"kind": "Pipeline", "label": "example.com/pipeline"},
    {"kind": "Job", "prefix": "render-"}
]})))]
struct WorkloadRules {
    rules: Vec<WorkloadRule>,
}

/// Get the rules that name workloads
#[utoipa::path(
    get,
    path = "/costs/workload-rules",
    tag = "Costs",
    responses((status = 200, description = "The rules.", body = WorkloadRules)),
)]
async fn get_workload_rules(State(app): State<App>, scope: Scope) -> Result<Json<WorkloadRules>> {
    let rules = app.workload_rules.list(&scope).await?;
    Ok(Json(WorkloadRules { rules }))
}

/// Replace the rules that name workloads
///
/// For admins. At most 50. They hold for the past too, at once.
#[utoipa::path(
    put,
    path = "/costs/workload-rules",
    tag = "Costs",
    request_body = WorkloadRules,
    responses((status = 200, description = "The rules.", body = WorkloadRules)),
)]
async fn set_workload_rules(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<WorkloadRules>,
) -> Result<Json<WorkloadRules>> {
    let replace_all = |rules: &mut Vec<WorkloadRule>| *rules = new.rules;
    let rules = app.workload_rules.edit(&actor, replace_all).await?;
    Ok(Json(WorkloadRules { rules }))
}
