//! `/capacity-labels`.

use axum::{Json, extract::State, http::StatusCode, response::Response};

use super::{
    Routes,
    list::{Export, Paging},
};
use crate::{
    domain::{
        classify::own_labels::{CapacityLabel, NewCapacityLabel},
        page::Page,
    },
    http::{
        auth::Admin,
        extract::{JsonBody, Query, Segment},
        routing::documented,
    },
    service::{App, Result},
};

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
#[utoipa::path(get, path = "/capacity-labels", tag = "Prices", params(Paging),
    responses((status = 200, description = "Labels, oldest first.",
        content((Page<CapacityLabel> = "application/json"), (String = "text/csv")))))]
async fn list_capacity_labels(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_with(LABELS, app.capacity_labels().await?, |label| label.id)
}

/// Add a label that says how a node is bought
///
/// For admins. It counts where neither the provisioner, a cloud account nor a well-known label says. Stored nodes
/// and their past costs follow in the background.
#[utoipa::path(post, path = "/capacity-labels", tag = "Prices", request_body = NewCapacityLabel,
    responses((status = 201, description = "The label.", body = CapacityLabel)))]
async fn add_capacity_label(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewCapacityLabel>,
) -> Result<(StatusCode, Json<CapacityLabel>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.add_capacity_label(&actor, new).await?),
    ))
}

/// Stop reading a label
///
/// For admins. Stored nodes and their past costs follow in the background.
#[utoipa::path(delete, path = "/capacity-labels/{id}", tag = "Prices",
    params(("id" = String, Path, description = "The label's id.")),
    responses((status = 204, description = "It is deleted.")))]
async fn delete_capacity_label(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.delete_capacity_label(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
