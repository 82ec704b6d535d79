//! The REST routes that say which revision of a template is in effect, and on which nodes.

use axum::Json;
use axum::extract::State;

use crate::domain::access::scope::Scope;
use crate::domain::templates::view::{Rollout, Template};
use crate::http::shared::auth::Editor;
use crate::http::shared::extract::{JsonBody, Segment};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::requests::InEffect;

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(get_rollout))
        .routes(documented!(mark_in_effect))
}

/// Follow a rollout
#[utoipa::path(
    get,
    path = "/templates/{id}/rollout",
    tag = "Templates",
    params(("id" = String, Path, description = "Its id.")),
    responses((
        status = 200,
        description = "Its nodes by revision, and predicted against actual.",
        body = Rollout,
    )),
)]
async fn get_rollout(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<Rollout>> {
    let rollout = app.templates.rollout(&scope, &id).await?;
    Ok(Json(rollout))
}

/// Say that a revision of a file is in effect
///
/// For editors. For Typhoon, Luna and MKE, whose files nodeledger does not apply. Previews then
/// compare with it.
#[utoipa::path(
    post,
    path = "/templates/{id}/in-effect",
    tag = "Templates",
    params(("id" = String, Path, description = "The template's id.")),
    request_body = InEffect,
    responses((status = 200, description = "The template.", body = Template)),
)]
async fn mark_in_effect(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    JsonBody(request): JsonBody<InEffect>,
) -> Result<Json<Template>> {
    let template = app.templates.mark_in_effect(&actor, &id, &request).await?;
    Ok(Json(template))
}
