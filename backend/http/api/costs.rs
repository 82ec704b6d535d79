//! `/costs`.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Routes, list::Paging};
use crate::{
    domain::{
        cost::{answer::Cost, total::CostSummary},
        page::Page,
    },
    http::{
        auth::Admin,
        cost_request::{CostRange, CostRequest, Filters},
        extract::{JsonBody, Query},
        routing::documented,
    },
    service::{App, Result},
};

const FIGURES: &str = "cost billed_cost currency node_hours unpriced_hours unpriced_extra_hours spot_savings";

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_costs))
        .routes(documented!(get_cost_summary))
        .routes(documented!(get_cost_labels, set_cost_labels))
        .routes(documented!(rebuild_costs))
}

/// List costs
///
/// One item for each bucket, group and currency, of live and ended nodes. Without `limit` they all come at once, at most
/// 100,000. Network, load balancers and persistent volumes are left out.
#[utoipa::path(get, path = "/costs", tag = "Costs", params(CostRange, Filters, Paging),
    responses((status = 200, description = "Costs, oldest first.", content((Page<Cost> = "application/json"), (String = "text/csv")))))]
async fn list_costs(
    State(app): State<App>,
    CostRequest(query): CostRequest,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let groups = query.group_by.iter().map(|dimension| vec!["group".to_owned(), dimension.to_string()]);
    let plain = |names: &'static str| names.split(' ').map(|name| vec![name.to_owned()]);
    let columns: Vec<_> = plain("start end").chain(groups).chain(plain(FIGURES)).collect();
    paging.reply_whole("costs", &columns, app.costs(&query).await?, |cost| {
        (cost.start, cost.group.clone(), cost.currency.clone())
    })
}

/// Run rate, month to date and month-end projection
#[utoipa::path(get, path = "/costs/summary", tag = "Costs", params(Filters), responses((status = 200, description = "Where the month stands.", body = CostSummary)))]
async fn get_cost_summary(State(app): State<App>, Filters(filter): Filters) -> Result<Json<CostSummary>> {
    app.cost_summary(&filter).await.map(Json)
}

/// The node labels that costs can be grouped and filtered by.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"keys": ["team"]})))]
struct CostLabels {
    keys: Vec<String>,
}

/// Get the labels that costs can be grouped by
#[utoipa::path(get, path = "/costs/labels", tag = "Costs", responses((status = 200, description = "Their keys.", body = CostLabels)))]
async fn get_cost_labels(State(app): State<App>) -> Result<Json<CostLabels>> {
    Ok(Json(CostLabels { keys: app.cost_labels().await? }))
}

/// Choose the labels that costs can be grouped by
///
/// For admins. At most 10. A new one also covers the past, once every node has been gone through.
#[utoipa::path(put, path = "/costs/labels", tag = "Costs", request_body = CostLabels, responses((status = 200, description = "Their keys.", body = CostLabels)))]
async fn set_cost_labels(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(labels): JsonBody<CostLabels>,
) -> Result<Json<CostLabels>> {
    Ok(Json(CostLabels { keys: app.set_cost_labels(&actor, &labels.keys).await? }))
}

/// Rebuild the rollups from the cost lines
///
/// For admins. Meanwhile answers stay right, and take longer.
#[utoipa::path(post, path = "/costs/rebuild", tag = "Costs", responses((status = 202, description = "It has begun.")))]
async fn rebuild_costs(State(app): State<App>, Admin(actor): Admin) -> Result<StatusCode> {
    app.rebuild_rollups(&actor).await.map(|()| StatusCode::ACCEPTED)
}
