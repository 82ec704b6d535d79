//! The REST routes for a team's own labels that say whether a node is spot or on-demand.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::records::capacity_labels::{CapacityLabel, NewCapacityLabel};
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const LABELS: Export = Export {
    name: "capacity-labels",
    columns: "id key value capacity_type",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_capacity_labels, add_capacity_label))
        .routes(documented!(delete_capacity_label))
}

/// List your own labels for spot and on-demand nodes
#[utoipa::path(
    get,
    path = "/capacity-labels",
    tag = "Prices",
    params(Paging),
    responses((
        status = 200,
        description = "Labels, oldest first.",
        content((Page<CapacityLabel> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_capacity_labels(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let labels = app.capacity_labels.list(&scope).await?;
    paging.reply_with(LABELS, labels, |label| label.id)
}

/// Add a label that says how a node is bought
///
/// For admins. It counts where neither the provisioner, a cloud account nor a well-known label
/// says. Stored nodes and their past costs follow in the background.
#[utoipa::path(
    post,
    path = "/capacity-labels",
    tag = "Prices",
    request_body = NewCapacityLabel,
    responses((status = 201, description = "The label.", body = CapacityLabel)),
)]
async fn add_capacity_label(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewCapacityLabel>,
) -> Result<(StatusCode, Json<CapacityLabel>)> {
    let label = app.capacity_labels.add(&actor, new).await?;
    Ok((StatusCode::CREATED, Json(label)))
}

/// Stop reading a label
///
/// For admins. Stored nodes and their past costs follow in the background.
#[utoipa::path(
    delete,
    path = "/capacity-labels/{id}",
    tag = "Prices",
    params(("id" = String, Path, description = "The label's id.")),
    responses((status = 204, description = "It is deleted.")),
)]
async fn delete_capacity_label(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.capacity_labels.delete(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
