//! `/templates`.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::Page;
use crate::domain::templates::check::{Target, Validation};
use crate::domain::templates::conversion::Conversion;
use crate::domain::templates::kind::Starter;
use crate::domain::templates::kinds::KINDS;
use crate::domain::templates::view::{
    Comparison, Erasure, Revision, Rollout, Template, TemplateDetail, TemplateFilter,
};
use crate::http::shared::auth::{Admin, Editor};
use crate::http::shared::extract::{JsonBody, Query, Segment, Segments};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::download::Download;
use crate::service::shared::error::Result;
use crate::service::templates::error::TemplateError;
use crate::service::templates::requests::{
    Compared, ConversionRequest, CreatedTemplates, InEffect, NewTemplates, TemplateCopy,
    TemplateEdit,
};

const TEMPLATES: Export = Export {
    name: "templates",
    columns: "id cluster kind name state latest_revision live_revision applied_revision live_nodes updated_at archived_at",
};
const REVISIONS: Export = Export {
    name: "revisions",
    columns: "number origin author message created_at live_at",
};
const STARTERS: Export = Export {
    name: "starters",
    columns: "id title source",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(mark_in_effect))
        .routes(documented!(list_templates, create_templates))
        .routes(documented!(list_starters))
        .routes(documented!(validate_templates))
        .routes(documented!(convert_templates))
        .routes(documented!(get_template, change_template, archive_template))
        .routes(documented!(list_revisions, edit_template))
        .routes(documented!(get_revision))
        .routes(documented!(copy_template))
        .routes(documented!(compare_templates))
        .routes(documented!(export_template))
        .routes(documented!(get_rollout))
        .routes(documented!(carry_overtaken_edit, discard_overtaken_edit))
        .routes(documented!(erase_secrets))
}

/// List templates
#[utoipa::path(get, path = "/templates", tag = "Templates", params(TemplateFilter, Paging),
    responses((status = 200, description = "Templates, by name.", content((Page<Template> = "application/json"), (String = "text/csv")))))]
async fn list_templates(
    State(app): State<App>,
    scope: Scope,
    Query(filter): Query<TemplateFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(
            TEMPLATES,
            (app, scope, filter),
            |(app, scope, filter), page| Box::pin(app.templates.list(scope, filter, page)),
        )
        .await
}

/// Create templates
///
/// For editors. Each document of the text becomes one, or none does. Saving does not change the cluster.
#[utoipa::path(post, path = "/templates", tag = "Templates", request_body = NewTemplates,
    responses((status = 201, description = "The templates.", body = CreatedTemplates)))]
async fn create_templates(
    State(app): State<App>,
    Editor(actor): Editor,
    JsonBody(new): JsonBody<NewTemplates>,
) -> Result<(StatusCode, Json<CreatedTemplates>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.templates.create(&actor, &new).await?),
    ))
}

/// List starters
#[utoipa::path(get, path = "/templates/starters", tag = "Templates", params(Paging),
    responses((status = 200, description = "Texts to begin with.", content((Page<Starter> = "application/json"), (String = "text/csv")))))]
async fn list_starters(Query(paging): Query<Paging>) -> Result<Response> {
    paging.reply_with(
        STARTERS,
        KINDS.iter().flat_map(|kind| kind.starters).collect(),
        |starter| starter.id.to_owned(),
    )
}

/// Templates to check, without storing them.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n"})))]
struct ValidationRequest {
    source: String,
    /// The name or id of a cluster whose CRDs to use.
    cluster: Option<String>,
    /// By default, the last release that served a document's API version.
    #[schema(example = "0.27.0")]
    karpenter_version: Option<String>,
}

/// Validate templates
///
/// Nothing is stored.
#[utoipa::path(post, path = "/templates/validate", tag = "Templates", request_body = ValidationRequest,
    responses((status = 200, description = "Every error and warning, and the effective values.", body = Validation)))]
async fn validate_templates(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<ValidationRequest>,
) -> Result<Json<Validation>> {
    let karpenter = request
        .karpenter_version
        .map(|version| version.parse())
        .transpose()
        .map_err(|fault| Invalid::field("karpenter_version", fault))?;
    app.templates
        .validate(
            &scope,
            &request.source,
            request.cluster.as_deref(),
            Target {
                karpenter,
                ..Target::default()
            },
        )
        .await
        .map(Json)
}

/// Convert templates to a newer API
///
/// Pools and their classes convert together. Nothing is stored. A 422 names what must be supplied.
#[utoipa::path(post, path = "/templates/convert", tag = "Templates", request_body = ConversionRequest,
    responses((status = 200, description = "The manifests, and a note for each field that was touched.", body = Conversion)))]
async fn convert_templates(
    State(app): State<App>,
    JsonBody(request): JsonBody<ConversionRequest>,
) -> Result<Json<Conversion>> {
    app.templates.convert(request).await.map(Json)
}

/// Get a template
#[utoipa::path(get, path = "/templates/{id}", tag = "Templates", params(("id" = String, Path, description = "Its id.")),
    responses((status = 200, description = "The template.", body = TemplateDetail)))]
async fn get_template(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<TemplateDetail>> {
    app.templates.get(&scope, &id).await.map(Json)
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
#[utoipa::path(patch, path = "/templates/{id}", tag = "Templates", params(("id" = String, Path, description = "Its id.")), request_body = TemplateChange,
    responses((status = 200, description = "The template.", body = Template)))]
async fn change_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(change): JsonBody<TemplateChange>,
) -> Result<Json<Template>> {
    app.templates
        .set_archived(&actor, &id, change.archived)
        .await
        .map(Json)
}

/// Archive a template
///
/// For editors. The cluster's object stays; to delete that, apply a preview with `delete`.
#[utoipa::path(delete, path = "/templates/{id}", tag = "Templates", params(("id" = String, Path, description = "Its id.")),
    responses((status = 204, description = "It is archived.")))]
async fn archive_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.templates
        .set_archived(&actor, &id, true)
        .await
        .map(|_| StatusCode::NO_CONTENT)
}

/// List a template's revisions
#[utoipa::path(get, path = "/templates/{id}/revisions", tag = "Templates", params(("id" = String, Path, description = "Its id."), Paging),
    responses((status = 200, description = "Revisions, newest first.", content((Page<Revision> = "application/json"), (String = "text/csv")))))]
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
/// For editors. Saving does not change the cluster. A 409 means that someone else has saved since `base_revision`.
#[utoipa::path(post, path = "/templates/{id}/revisions", tag = "Templates", params(("id" = String, Path, description = "Its id.")), request_body = TemplateEdit,
    responses((status = 201, description = "The latest revision.", body = Revision)))]
async fn edit_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(edit): JsonBody<TemplateEdit>,
) -> Result<(StatusCode, Json<Revision>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.templates.edit(&actor, &id, &edit).await?),
    ))
}

/// Get a revision
#[utoipa::path(get, path = "/templates/{id}/revisions/{number}", tag = "Templates",
    params(("id" = String, Path, description = "The template's id."), ("number" = i32, Path, description = "Counted from 1.")),
    responses((status = 200, description = "The revision.", body = Revision)))]
async fn get_revision(
    State(app): State<App>,
    scope: Scope,
    Segments(path): Segments<2>,
) -> Result<Json<Revision>> {
    let [id, number] = path;
    app.templates
        .revision(
            &scope,
            &id,
            Some(
                number
                    .parse()
                    .map_err(|_| TemplateError::RevisionNotFound {
                        template: "The template".to_owned(),
                        number: number.clone(),
                    })?,
            ),
        )
        .await
        .map(Json)
}

/// Clone a template, or copy it to another cluster
///
/// For editors. The copy is saved, not applied.
#[utoipa::path(post, path = "/templates/{id}/copy", tag = "Templates", params(("id" = String, Path, description = "Its id.")), request_body = TemplateCopy,
    responses((status = 201, description = "The copy.", body = CreatedTemplates)))]
async fn copy_template(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(copy): JsonBody<TemplateCopy>,
) -> Result<(StatusCode, Json<CreatedTemplates>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.templates.copy(&actor, &id, &copy).await?),
    ))
}

/// Compare revisions, or templates of two clusters
#[utoipa::path(get, path = "/templates/{id}/diff", tag = "Templates", params(("id" = String, Path, description = "Its id."), Compared),
    responses((status = 200, description = "From the other one to this one.", body = Comparison)))]
async fn compare_templates(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
    Query(compared): Query<Compared>,
) -> Result<Json<Comparison>> {
    app.templates
        .compare(&scope, &id, &compared)
        .await
        .map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Exported {
    /// By default, the latest.
    revision: Option<i32>,
}

pub fn download(file: Download) -> Response {
    let Download {
        file_name: name,
        text,
    } = file;
    (
        [
            (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
            (
                header::CONTENT_DISPOSITION,
                &format!("attachment; filename=\"{name}\""),
            ),
        ],
        text,
    )
        .into_response()
}

/// Export a template
#[utoipa::path(get, path = "/templates/{id}/export", tag = "Templates", params(("id" = String, Path, description = "Its id."), Exported),
    responses((status = 200, description = "A file for Git, without status or the server's metadata.", body = String, content_type = "text/plain")))]
async fn export_template(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
    Query(exported): Query<Exported>,
) -> Result<Response> {
    app.templates
        .export(&scope, &id, exported.revision)
        .await
        .map(download)
}

/// Follow a rollout
#[utoipa::path(get, path = "/templates/{id}/rollout", tag = "Templates", params(("id" = String, Path, description = "Its id.")),
    responses((status = 200, description = "Its nodes by revision, and predicted against actual.", body = Rollout)))]
async fn get_rollout(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<Rollout>> {
    app.templates.rollout(&scope, &id).await.map(Json)
}

/// Say that a revision of a file is in effect
///
/// For editors. For Typhoon, Luna and MKE, whose files nodeledger does not apply. Previews then compare with it.
#[utoipa::path(post, path = "/templates/{id}/in-effect", tag = "Templates", params(("id" = String, Path, description = "The template's id.")),
    request_body = InEffect, responses((status = 200, description = "The template.", body = Template)))]
async fn mark_in_effect(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(request): JsonBody<InEffect>,
) -> Result<Json<Template>> {
    app.templates
        .mark_in_effect(&actor, &id, &request)
        .await
        .map(Json)
}

/// Carry an overtaken edit onto the latest text
///
/// For editors. It saves the latest text with the changes of `overtaken_revision`, as a new revision. Where both changed
/// a field, the edit wins. Saving does not change the cluster.
#[utoipa::path(post, path = "/templates/{id}/overtaken-edit", tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 201, description = "The latest revision.", body = Revision)))]
async fn carry_overtaken_edit(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
) -> Result<(StatusCode, Json<Revision>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.templates.carry_overtaken_edit(&actor, &id).await?),
    ))
}

/// Discard an overtaken edit
///
/// For editors. Its revision stays in the history.
#[utoipa::path(delete, path = "/templates/{id}/overtaken-edit", tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 204, description = "The template no longer has an `overtaken_revision`.")))]
async fn discard_overtaken_edit(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.templates
        .discard_overtaken_edit(&actor, &id)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Erase a template's secrets
///
/// For admins. Its revisions and previews keep only what viewers see, and this cannot be undone. The live revision keeps
/// its secrets while the cluster has it, or for a file until the template is archived.
#[utoipa::path(delete, path = "/templates/{id}/secrets", tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    responses((status = 200, description = "What was erased.", body = Erasure)))]
async fn erase_secrets(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<Json<Erasure>> {
    app.stored_secrets.erase(&actor, &id).await.map(Json)
}
