//! `/costs`.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{Attribute, CostQuery};
use crate::domain::costs::summary::CostSummary;
use crate::domain::costs::total::CostTotal;
use crate::http::costs::request::{CostRange, CostRequest, Filters, LeftOutGroups};
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{JsonBody, Query};
use crate::http::shared::list::{Column, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const FIGURES: &str = "cost billed_cost currency node_hours unpriced_hours unpriced_extra_hours spot_savings \
    guessed_cost unwatched_hours";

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

fn columns(query: &CostQuery) -> Vec<Column> {
    let is_by = |attribute: Attribute| query.group_by.contains(&attribute.into());
    let ids = match (is_by(Attribute::Cluster), is_by(Attribute::Pool)) {
        (false, false) => "",
        (true, false) => "cluster_id",
        (true, true) => "cluster_id pool_id",
        (false, true) => "cluster cluster_id pool_id",
    };
    let groups = query
        .group_by
        .iter()
        .map(|dimension| vec!["group".to_owned(), dimension.to_string()]);
    let plain = |names: &'static str| names.split_whitespace().map(|name| vec![name.to_owned()]);
    plain("start end")
        .chain(groups)
        .chain(plain(FIGURES))
        .chain(plain(ids))
        .collect()
}

/// List costs
///
/// One item for each bucket, group and currency, of live and ended nodes. Without `limit` they all come at once, at most
/// 100,000. Network, load balancers, persistent volumes, sustained-use discounts and commitments are never in `cost`.
#[utoipa::path(get, path = "/costs", tag = "Costs", params(CostRange, LeftOutGroups, Filters, Paging),
    responses((status = 200, description = "Costs, oldest first.", content((CostList = "application/json"), (String = "text/csv")))))]
async fn list_costs(
    State(app): State<App>,
    scope: Scope,
    CostRequest { query, except }: CostRequest,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let mut answer = app.costs.answer(&scope, &query).await?;
    answer.leave_out(&query.group_by, &except);
    let total = answer.total(query.range);
    let key = |cost: &Cost| {
        (
            cost.start,
            cost.group.clone(),
            cost.cluster_id,
            cost.pool_id,
            cost.currency.clone(),
        )
    };
    paging.reply_whole("costs", &columns(&query), answer.items, key, |page| {
        CostList {
            items: page.items,
            next_cursor: page.next_cursor,
            total,
        }
    })
}

/// Run rate, month to date and month-end projection
#[utoipa::path(get, path = "/costs/summary", tag = "Costs", params(Filters), responses((status = 200, description = "Where the month stands.", body = CostSummary)))]
async fn get_cost_summary(
    State(app): State<App>,
    scope: Scope,
    Filters(filter): Filters,
) -> Result<Json<CostSummary>> {
    app.costs.summary(&scope, &filter).await.map(Json)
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
async fn get_cost_labels(State(app): State<App>, scope: Scope) -> Result<Json<CostLabels>> {
    Ok(Json(CostLabels {
        keys: app.ledger.labels(&scope).await?,
    }))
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
    Ok(Json(CostLabels {
        keys: app.ledger.set_labels(&actor, &labels.keys).await?,
    }))
}

/// Rebuild the rollups from the cost lines
///
/// For admins. Meanwhile answers stay right, and take longer.
#[utoipa::path(post, path = "/costs/rebuild", tag = "Costs", responses((status = 202, description = "It has begun.")))]
async fn rebuild_costs(State(app): State<App>, Admin(actor): Admin) -> Result<StatusCode> {
    app.ledger
        .rebuild_rollups(&actor)
        .await
        .map(|()| StatusCode::ACCEPTED)
}
