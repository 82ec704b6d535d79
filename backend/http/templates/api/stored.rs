//! The REST routes that list, create, copy and archive stored templates, and erase their secrets.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::templates::view::{Erasure, Template, TemplateDetail, TemplateFilter};
use crate::http::shared::auth::{Admin, Editor};
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::requests::{CreatedTemplates, NewTemplates, TemplateCopy};

const TEMPLATES: Export = Export {
    name: "templates",
    columns: "id cluster kind name state latest_revision live_revision applied_revision live_nodes \
        updated_at archived_at",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_templates, create_templates))
        .routes(documented!(get_template, change_template, archive_template))
        .routes(documented!(copy_template))
        .routes(documented!(erase_secrets))
}

/// List templates
#[utoipa::path(
    get,
    path = "/templates",
    tag = "Templates",
    params(TemplateFilter, Paging),
    responses((
        status = 200,
        description = "Templates, by name.",
        content((Page<Template> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_templates(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<TemplateFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let context = (app, scope, filter);
    paging
        .reply(TEMPLATES, context, |(app, scope, filter), page| {
            Box::pin(app.templates.list(scope, filter, page))
        })
        .await
}

/// Create templates
///
/// For editors. Each document of the text becomes one, or none does. Saving does not change the
/// cluster.
#[utoipa::path(
    post,
    path = "/templates",
    tag = "Templates",
    request_body = NewTemplates,
    responses((status = 201, description = "The templates.", body = CreatedTemplates)),
)]
async fn create_templates(
    State(app): State<App>,
    Editor(actor): Editor,
    JsonBody(new): JsonBody<NewTemplates>,
) -> Result<(StatusCode, Json<CreatedTemplates>)> {
    let created = app.templates.create(&actor, &new).await?;
    Ok((StatusCode::CREATED, Json(created)))
}

/// Get a template
#[utoipa::path(
    get,
    path = "/templates/{id}",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    responses((status = 200, description = "The template.", body = TemplateDetail)),
)]
async fn get_template(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<TemplateDetail>> {
    let detail = app.templates.get(&scope, &id).await?;
    Ok(Json(detail))
}

/// Archives a template, or brings it back.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"archived": false})))]
struct TemplateChange {
    archived: bool,
}

/// Archive or restore a template
///
/// For editors.
#[utoipa::path(
    patch,
    path = "/templates/{id}",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    request_body = TemplateChange,
    responses((status = 200, description = "The template.", body = Template)),
)]
async fn change_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(change): JsonBody<TemplateChange>,
) -> Result<Json<Template>> {
    let template = app
        .templates
        .set_archived(&actor, &id, change.archived)
        .await?;
    Ok(Json(template))
}

/// Archive a template
///
/// For editors. The cluster's object stays; to delete that, apply a preview with `delete`.
#[utoipa::path(
    delete,
    path = "/templates/{id}",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    responses((status = 204, description = "It is archived.")),
)]
async fn archive_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.templates.set_archived(&actor, &id, true).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Clone a template, or copy it to another cluster
///
/// For editors. The copy is saved, not applied.
#[utoipa::path(
    post,
    path = "/templates/{id}/copy",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    request_body = TemplateCopy,
    responses((status = 201, description = "The copy.", body = CreatedTemplates)),
)]
async fn copy_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(copy): JsonBody<TemplateCopy>,
) -> Result<(StatusCode, Json<CreatedTemplates>)> {
    let created = app.templates.copy(&actor, &id, &copy).await?;
    Ok((StatusCode::CREATED, Json(created)))
}

/// Erase a template's secrets
///
/// For admins. Its revisions and previews keep only what viewers see, and this cannot be undone.
/// The live revision keeps its secrets while the cluster has it, or for a file until the template
/// is archived.
#[utoipa::path(
    delete,
    path = "/templates/{id}/secrets",
    tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 200, description = "What was erased.", body = Erasure)),
)]
async fn erase_secrets(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<Json<Erasure>> {
    let erasure = app.stored_secrets.erase(&actor, &id).await?;
    Ok(Json(erasure))
}
