//! The REST routes for costs, for the labels that they are grouped by, and for their rollups.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{Attribute, CostQuery};
use crate::domain::costs::summary::CostSummary;
use crate::domain::costs::total::CostTotal;
use crate::http::costs::request::{CostRange, CostRequest, Filters, LeftOutGroups};
use crate::http::shared::auth::Admin;
use crate::http::shared::csv_file::Column;
use crate::http::shared::extract::{JsonBody, Query};
use crate::http::shared::list::Paging;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

/// The columns of an export that follow those of the group.
const FIGURES: [&str; 9] = [
    "cost",
    "billed_cost",
    "currency",
    "node_hours",
    "unpriced_hours",
    "unpriced_extra_hours",
    "spot_savings",
    "guessed_cost",
    "unwatched_hours",
];

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_costs))
        .routes(documented!(get_cost_summary))
        .routes(documented!(get_cost_labels, set_cost_labels))
        .routes(documented!(rebuild_costs))
}

/// One page of costs.
#[derive(Serialize, ToSchema)]
struct CostList {
    items: Vec<Cost>,
    /// Pass it as `cursor` for the next page. Null on the last one.
    next_cursor: Option<String>,
    /// Of all pages. Its unwatched time includes the buckets that have no item.
    total: CostTotal,
}

/// The columns of an export: the bucket, the group, the figures, and the ids of the group.
fn columns(query: &CostQuery) -> Vec<Column> {
    let field = |name: &str| vec![name.to_owned()];
    let mut columns = vec![field("start"), field("end")];
    for dimension in &query.group_by {
        columns.push(vec!["group".to_owned(), dimension.to_string()]);
    }
    columns.extend(FIGURES.map(field));

    let is_by_cluster = query.group_by.contains(&Attribute::Cluster.into());
    let is_by_pool = query.group_by.contains(&Attribute::Pool.into());
    // Pools of different clusters may have the same name, so a pool's row names its cluster.
    if is_by_pool && !is_by_cluster {
        columns.push(field("cluster"));
    }
    if is_by_cluster || is_by_pool {
        columns.push(field("cluster_id"));
    }
    if is_by_pool {
        columns.push(field("pool_id"));
    }
    columns
}

/// List costs
///
/// One item for each bucket, group and currency, of live and ended nodes. Without `limit` they all
/// come at once, at most 100,000. Network, load balancers, persistent volumes, sustained-use
/// discounts and commitments are never in `cost`.
#[utoipa::path(
    get,
    path = "/costs",
    tag = "Costs",
    params(CostRange, LeftOutGroups, Filters, Paging),
    responses((
        status = 200,
        description = "Costs, oldest first.",
        content((CostList = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_costs(
    State(app): State<App>,
    scope: Scope,
    CostRequest { query, except }: CostRequest,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let mut answer = app.costs.answer(&scope, &query).await?;
    answer.leave_out(&query.group_by, &except);
    let total = answer.total(query.range);

    let sort_key = |cost: &Cost| {
        (
            cost.start,
            cost.group.clone(),
            cost.cluster_id,
            cost.pool_id,
            cost.currency.clone(),
        )
    };
    let list_of = |page: Page<Cost>| CostList {
        items: page.items,
        next_cursor: page.next_cursor,
        total,
    };
    paging.reply_whole("costs", &columns(&query), answer.items, sort_key, list_of)
}

/// Run rate, month to date and month-end projection
#[utoipa::path(
    get,
    path = "/costs/summary",
    tag = "Costs",
    params(Filters),
    responses((status = 200, description = "Where the month stands.", body = CostSummary)),
)]
async fn get_cost_summary(
    State(app): State<App>,
    scope: Scope,
    Filters(filter): Filters,
) -> Result<Json<CostSummary>> {
    let summary = app.costs.summary(&scope, &filter).await?;
    Ok(Json(summary))
}

/// The node labels that costs can be grouped and filtered by.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"keys": ["team"]})))]
struct CostLabels {
    keys: Vec<String>,
}

/// Get the labels that costs can be grouped by
#[utoipa::path(
    get,
    path = "/costs/labels",
    tag = "Costs",
    responses((status = 200, description = "Their keys.", body = CostLabels)),
)]
async fn get_cost_labels(State(app): State<App>, scope: Scope) -> Result<Json<CostLabels>> {
    let keys = app.ledger.labels(&scope).await?;
    Ok(Json(CostLabels { keys }))
}

/// Choose the labels that costs can be grouped by
///
/// For admins. At most 10. A new one also covers the past, once every node has been gone through.
#[utoipa::path(
    put,
    path = "/costs/labels",
    tag = "Costs",
    request_body = CostLabels,
    responses((status = 200, description = "Their keys.", body = CostLabels)),
)]
async fn set_cost_labels(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(labels): JsonBody<CostLabels>,
) -> Result<Json<CostLabels>> {
    let keys = app.ledger.set_labels(&actor, &labels.keys).await?;
    Ok(Json(CostLabels { keys }))
}

/// Rebuild the rollups from the cost lines
///
/// For admins. Meanwhile answers stay right, and take longer.
#[utoipa::path(
    post,
    path = "/costs/rebuild",
    tag = "Costs",
    responses((status = 202, description = "It has begun.")),
)]
async fn rebuild_costs(State(app): State<App>, Admin(actor): Admin) -> Result<StatusCode> {
    app.ledger.rebuild_rollups(&actor).await?;
    Ok(StatusCode::ACCEPTED)
}
