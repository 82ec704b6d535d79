//! `/nodes`.

use axum::Json;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::nodes::view::{Node, NodeDetail, NodeFilter};
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const EXPORT: Export = Export {
    name: "nodes",
    columns: "id name claim_name cluster pool cluster_id pool_id provisioner role from_template cloud region zone instance_type instance_id \
        capacity_type os arch gpus cpu_millis memory_bytes kubelet_version image \
        started_at requested_at launched_at registered_at ready_at draining_at ended_at ended_after seconds_to_ready \
        start_cause.kind start_cause.certainty start_cause.summary end_cause.kind end_cause.certainty end_cause.summary \
        replaced_by.id trouble never_used \
        price_per_hour price_basis unpriced_reason currency cost costs unpriced_seconds cordoned unseen.last_seen_at costs_in_range \
        unpriced_extra_seconds paid_by.cluster",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_nodes))
        .routes(documented!(get_node))
}

/// List nodes
#[utoipa::path(get, path = "/nodes", tag = "Fleet", params(NodeFilter, Paging),
    responses((status = 200, description = "Nodes, newest first.", content((Page<Node> = "application/json"), (String = "text/csv")))))]
async fn list_nodes(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<NodeFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(
            EXPORT,
            (app, scope, filter),
            |(app, scope, filter), page| Box::pin(app.nodes.list(scope, filter, page)),
        )
        .await
}

/// Get a node's receipt
#[utoipa::path(get, path = "/nodes/{id}", tag = "Fleet",
    params(("id" = String, Path, description = "Its id. One that was merged into another record leads to that record.")),
    responses((status = 200, description = "The node, with its cost lines.", body = NodeDetail)))]
async fn get_node(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<NodeDetail>> {
    app.nodes.get(&scope, &id).await.map(Json)
}
