//! The REST route that plans a change to a cluster.

use axum::Json;
use axum::extract::State;

use crate::domain::access::scope::Scope;
use crate::domain::plans::request::PlanRequest;
use crate::domain::plans::view::Plan;
use crate::http::shared::extract::JsonBody;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Routes {
    Routes::default().routes(documented!(create_plan))
}

/// Plan a change
///
/// What Karpenter would launch and terminate if the cluster got these workloads, pools and node
/// classes. It changes and stores nothing, so a viewer may ask. Pods that fit nowhere are part of
/// the answer, and no error. A faulty manifest is a 422 that names its line.
#[utoipa::path(
    post,
    path = "/plans",
    tag = "Templates",
    request_body = PlanRequest,
    responses((status = 200, description = "What Karpenter would do.", body = Plan)),
)]
async fn create_plan(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<PlanRequest>,
) -> Result<Json<Plan>> {
    Ok(Json(app.plans.plan(&scope, request).await?))
}
