//! The REST routes that save, read, compare and export a template's revisions.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::templates::view::{Comparison, Revision};
use crate::http::shared::auth::Editor;
use crate::http::shared::extract::{JsonBody, Query, Segment, Segments};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::http::templates::download::as_attachment;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::error::TemplateError;
use crate::service::templates::requests::{Compared, TemplateEdit};

const REVISIONS: Export = Export {
    name: "revisions",
    columns: "number origin author message created_at live_at",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_revisions, edit_template))
        .routes(documented!(get_revision))
        .routes(documented!(compare_templates))
        .routes(documented!(export_template))
        .routes(documented!(carry_overtaken_edit, discard_overtaken_edit))
}

/// List a template's revisions
#[utoipa::path(
    get,
    path = "/templates/{id}/revisions",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id."), Paging),
    responses((
        status = 200,
        description = "Revisions, newest first.",
        content((Page<Revision> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_revisions(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(REVISIONS, (app, scope, id), |(app, scope, id), page| {
            Box::pin(app.templates.revisions(scope, id, page))
        })
        .await
}

/// Save a revision
///
/// For editors. Saving does not change the cluster. A 409 means that someone else has saved since
/// `base_revision`.
#[utoipa::path(
    post,
    path = "/templates/{id}/revisions",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    request_body = TemplateEdit,
    responses((status = 201, description = "The latest revision.", body = Revision)),
)]
async fn edit_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(edit): JsonBody<TemplateEdit>,
) -> Result<(StatusCode, Json<Revision>)> {
    let revision = app.templates.edit(&actor, &id, &edit).await?;
    Ok((StatusCode::CREATED, Json(revision)))
}

/// Get a revision
#[utoipa::path(
    get,
    path = "/templates/{id}/revisions/{number}",
    tag = "Templates",
    params(
        ("id" = String, Path, description = "The template's id."),
        ("number" = i32, Path, description = "Counted from 1."),
    ),
    responses((status = 200, description = "The revision.", body = Revision)),
)]
async fn get_revision(
    State(app): State<App>,
    scope: Scope,
    Segments(path): Segments<2>,
) -> Result<Json<Revision>> {
    let [id, number] = path;
    let Ok(number) = number.parse() else {
        let template = "The template".to_owned();
        return Err(TemplateError::RevisionNotFound { template, number }.into());
    };
    let revision = app.templates.revision(&scope, &id, Some(number)).await?;
    Ok(Json(revision))
}

/// Compare revisions, or templates of two clusters
#[utoipa::path(
    get,
    path = "/templates/{id}/diff",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id."), Compared),
    responses((status = 200, description = "From the other one to this one.", body = Comparison)),
)]
async fn compare_templates(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
    Query(compared): Query<Compared>,
) -> Result<Json<Comparison>> {
    let comparison = app.templates.compare(&scope, &id, &compared).await?;
    Ok(Json(comparison))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportParameters {
    /// By default, the latest.
    revision: Option<i32>,
}

/// Export a template
#[utoipa::path(
    get,
    path = "/templates/{id}/export",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id."), ExportParameters),
    responses((
        status = 200,
        description = "A file for Git, without status or the server's metadata.",
        body = String,
        content_type = "text/plain",
    )),
)]
async fn export_template(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
    Query(export): Query<ExportParameters>,
) -> Result<Response> {
    let file = app.templates.export(&scope, &id, export.revision).await?;
    Ok(as_attachment(file))
}

/// Carry an overtaken edit onto the latest text
///
/// For editors. It saves the latest text with the changes of `overtaken_revision`, as a new
/// revision. Where both changed a field, the edit wins. Saving does not change the cluster.
#[utoipa::path(
    post,
    path = "/templates/{id}/overtaken-edit",
    tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 201, description = "The latest revision.", body = Revision)),
)]
async fn carry_overtaken_edit(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
) -> Result<(StatusCode, Json<Revision>)> {
    let revision = app.templates.carry_overtaken_edit(&actor, &id).await?;
    Ok((StatusCode::CREATED, Json(revision)))
}

/// Discard an overtaken edit
///
/// For editors. Its revision stays in the history.
#[utoipa::path(
    delete,
    path = "/templates/{id}/overtaken-edit",
    tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 204, description = "The template no longer has an `overtaken_revision`.")),
)]
async fn discard_overtaken_edit(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.templates.discard_overtaken_edit(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
