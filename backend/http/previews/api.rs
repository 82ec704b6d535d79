//! The REST routes that make, read and apply previews.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::previews::accuracy_view::TrackRecord;
use crate::domain::previews::view::Preview;
use crate::http::shared::auth::{Editor, Viewer};
use crate::http::shared::extract::{JsonBody, Segment};
use crate::http::shared::problem::Problem;
use crate::http::shared::routing::{Routes, documented};
use crate::http::templates::download::as_attachment;
use crate::service::app::App;
use crate::service::previews::creating::PreviewRequest;
use crate::service::shared::error::Result;

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(create_preview))
        .routes(documented!(get_preview))
        .routes(documented!(export_preview))
        .routes(documented!(get_preview_markdown))
        .routes(documented!(apply_preview))
        .routes(documented!(get_track_record))
}

/// Preview a change
///
/// It changes nothing, so a viewer may ask. An invalid text is no error: the reply has `valid:
/// false` and its `errors`.
#[utoipa::path(
    post,
    path = "/previews",
    tag = "Templates",
    request_body = PreviewRequest,
    responses(
        (status = 201, description = "What the change will do.", body = Preview),
        (
            status = 404,
            description = "There is no such template or revision.",
            body = Problem,
            content_type = "application/problem+json",
        ),
    ),
)]
async fn create_preview(
    State(app): State<App>,
    Viewer(actor): Viewer,
    JsonBody(request): JsonBody<PreviewRequest>,
) -> Result<(StatusCode, Json<Preview>)> {
    let preview = app.previews.create(&actor, &request).await?;
    Ok((StatusCode::CREATED, Json(preview)))
}

/// Get a preview
///
/// One that nobody has tried to apply is kept for 7 days.
#[utoipa::path(
    get,
    path = "/previews/{id}",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    responses((
        status = 200,
        description = "The preview as it was made, with its outcome and its accuracy.",
        body = Preview,
    )),
)]
async fn get_preview(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<Preview>> {
    let preview = app.previews.get(&scope, &id).await?;
    Ok(Json(preview))
}

/// Export what was previewed
#[utoipa::path(
    get,
    path = "/previews/{id}/export",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    responses((
        status = 200,
        description = "A file for Git.",
        body = String,
        content_type = "text/plain",
    )),
)]
async fn export_preview(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Response> {
    let file = app.previews.export(&scope, &id).await?;
    Ok(as_attachment(file))
}

/// Get a preview as Markdown
///
/// It has only what a viewer sees, whatever the caller's role.
#[utoipa::path(
    get,
    path = "/previews/{id}/markdown",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    responses((
        status = 200,
        description = "A comment for a pull request.",
        body = String,
        content_type = "text/plain",
    )),
)]
async fn get_preview_markdown(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<String> {
    app.previews.markdown(&scope, &id).await
}

/// See how accurate a template's previews were
///
/// The five latest applied previews that predicted a launch or a removal are each compared with
/// what followed. For a pool, that includes the previews of its class.
#[utoipa::path(
    get,
    path = "/templates/{id}/accuracy",
    tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 200, description = "Predicted against actual.", body = TrackRecord)),
)]
async fn get_track_record(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<TrackRecord>> {
    let record = app.previews.track_record(&scope, &id).await?;
    Ok(Json(record))
}

/// How to apply a preview.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"force": false})))]
struct ApplyRequest {
    /// Takes the fields in `conflicts` from their managers.
    #[serde(default)]
    force: bool,
}

/// Apply a preview
///
/// For editors, with `--allow-apply`, on a cluster that has `apply_enabled`. A 409 means that an
/// object has changed since the preview, that there is a conflict, or that the cluster refused; it
/// says which objects were changed.
#[utoipa::path(
    post,
    path = "/previews/{id}/apply",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    request_body = ApplyRequest,
    responses((status = 200, description = "The preview, with its outcome.", body = Preview)),
)]
async fn apply_preview(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(request): JsonBody<ApplyRequest>,
) -> Result<Json<Preview>> {
    let preview = app.previews.apply(&actor, &id, request.force).await?;
    Ok(Json(preview))
}
