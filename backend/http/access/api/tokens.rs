//! The REST routes with which admins manage API tokens.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::actor::Token;
use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::access::tokens::{IssuedToken, NewToken};
use crate::service::app::App;
use crate::service::shared::error::Result;

const TOKENS: Export = Export {
    name: "tokens",
    columns: "id name role created_by created_at expires_at last_used_at owner suspended",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_tokens, create_token))
        .routes(documented!(take_over_token))
        .routes(documented!(revoke_token))
}

/// List API tokens
///
/// For admins.
#[utoipa::path(
    get,
    path = "/tokens",
    tag = "Access",
    params(Paging),
    responses((
        status = 200,
        description = "Tokens, by name.",
        content((Page<Token> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_tokens(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let tokens = app.tokens.list(&scope).await?;
    paging.reply_with(TOKENS, tokens, |token| token.name.clone())
}

/// Create an API token
///
/// For admins. It belongs to the caller, or to the owner of the caller's token.
#[utoipa::path(
    post,
    path = "/tokens",
    tag = "Access",
    request_body = NewToken,
    responses((status = 201, description = "The token, with its secret.", body = IssuedToken)),
)]
async fn create_token(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let issued = app.tokens.issue(&actor, &new).await?;
    Ok((StatusCode::CREATED, Json(issued)))
}

/// Take over an API token
///
/// For admins. It then belongs to the caller, or to the owner of the caller's token. Its secret and
/// role stay.
#[utoipa::path(
    post,
    path = "/tokens/{id}/take-over",
    tag = "Access",
    params(("id" = String, Path, description = "Its id or name.")),
    responses((status = 200, description = "The token.", body = Token)),
)]
async fn take_over_token(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<Json<Token>> {
    let token = app.tokens.take_over(&actor, &id).await?;
    Ok(Json(token))
}

/// Revoke an API token
///
/// For admins.
#[utoipa::path(
    delete,
    path = "/tokens/{id}",
    tag = "Access",
    params(("id" = String, Path, description = "Its id or name.")),
    responses((status = 204, description = "It no longer works.")),
)]
async fn revoke_token(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.tokens.revoke(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
