//! What lies behind the costs: pods, churn, changes, and what is coming.

use axum::Json;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::costs::churn::Churn;
use crate::domain::costs::comparison::CostComparison;
use crate::domain::nodes::expiry::{Expiry, ExpiryFilter};
use crate::domain::nodes::pods::{PodFilter, PodRun};
use crate::http::costs::request::Filters;
use crate::http::shared::extract::Query;
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::costs::spend::{ChurnFilter, Periods};
use crate::service::shared::error::Result;

const PODS: Export = Export {
    name: "pods",
    columns: "id cluster namespace name workload cpu_millis memory_bytes gpus created_at scheduled_at ended_at node node_id \
        disruption ended_with_node node_end_cause.kind node_end_cause.certainty node_end_cause.summary",
};
const CHURN: Export = Export {
    name: "churn",
    columns: "cluster pool template revision kind nodes node_hours cost currency \
        cluster_id pool_id guessed_cost unpriced_extra_hours unwatched_hours",
};
const EXPIRIES: Export = Export {
    name: "expiries",
    columns: "node_id name cluster pool expires_at ignores_budgets window.from window.to window.nodes",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_pods))
        .routes(documented!(list_churn))
        .routes(documented!(compare_costs))
        .routes(documented!(list_expiries))
}

/// List pods
///
/// Each with the machine that it ran on, and why that went.
#[utoipa::path(get, path = "/pods", tag = "History", params(PodFilter, Paging),
    responses((status = 200, description = "Pods, newest first.", content((Page<PodRun> = "application/json"), (String = "text/csv")))))]
async fn list_pods(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<PodFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(PODS, (app, scope, filter), |(app, scope, filter), page| {
            Box::pin(app.nodes.pods(scope, filter, page))
        })
        .await
}

/// List what churn cost
///
/// Booting, draining, launches that never joined, nodes that ran no workload, and like-for-like replacements, by pool and
/// template revision.
#[utoipa::path(get, path = "/costs/churn", tag = "Costs", params(ChurnFilter, Paging),
    responses((status = 200, description = "The dearest first.", content((Page<Churn> = "application/json"), (String = "text/csv")))))]
async fn list_churn(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<ChurnFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_in_order(CHURN, app.costs.churn(&scope, &filter).await?)
}

/// Compare two periods
///
/// The change in cost, split into node-hours, price and mix, by pool and by workload.
#[utoipa::path(get, path = "/costs/comparison", tag = "Costs", params(Periods, Filters),
    responses((status = 200, description = "The change and its parts.", body = CostComparison)))]
async fn compare_costs(
    State(app): State<App>,
    scope: Scope,
    Query(periods): Query<Periods>,
    Filters(filter): Filters,
) -> Result<Json<CostComparison>> {
    app.costs.compare(&scope, &periods, &filter).await.map(Json)
}

/// List the nodes that are due to expire
///
/// Karpenter's nodes, each with what its pool's disruption budgets allow at that time.
#[utoipa::path(get, path = "/expiries", tag = "History", params(ExpiryFilter, Paging),
    responses((status = 200, description = "Soonest first.", content((Page<Expiry> = "application/json"), (String = "text/csv")))))]
async fn list_expiries(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<ExpiryFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_with(
        EXPIRIES,
        app.nodes.expiries(&scope, &filter).await?,
        |expiry| (expiry.expires_at, expiry.node_id),
    )
}
