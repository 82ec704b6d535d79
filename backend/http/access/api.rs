//! `/me`, `/users`, `/tokens` and `/audit`.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor::{Actor, AuditEntry, Token, User};
use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::http::shared::auth::{Admin, Viewer};
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::access::tokens::{IssuedToken, NewToken};
use crate::service::access::users::{NewUser, UserChange};
use crate::service::app::App;
use crate::service::shared::error::Result;

const USERS: Export = Export {
    name: "users",
    columns: "id name role created_at single_sign_on",
};
const TOKENS: Export = Export {
    name: "tokens",
    columns: "id name role created_by created_at expires_at last_used_at owner suspended",
};
const AUDIT: Export = Export {
    name: "audit",
    columns: "id at actor action subject",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(get_me))
        .routes(documented!(change_own_password))
        .routes(documented!(list_users, add_user))
        .routes(documented!(change_user, remove_user))
        .routes(documented!(list_tokens, create_token))
        .routes(documented!(take_over_token))
        .routes(documented!(revoke_token))
        .routes(documented!(list_audit_entries))
}

/// Who is asking
#[utoipa::path(get, path = "/me", tag = "Access", responses((status = 200, description = "The caller's name and role.", body = Actor)))]
async fn get_me(Viewer(actor): Viewer) -> Json<Actor> {
    Json(actor)
}

/// A user's present password, and the new one.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"current_password": "the old passphrase", "password": "the new passphrase"})))]
struct PasswordChange {
    current_password: String,
    /// At least 10 characters.
    password: String,
}

/// Change one's own password
///
/// For a signed-in user, all of whose sessions then end.
#[utoipa::path(put, path = "/me/password", tag = "Access", request_body = PasswordChange, responses((status = 204, description = "It is changed.")))]
async fn change_own_password(
    State(app): State<App>,
    Viewer(actor): Viewer,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    JsonBody(change): JsonBody<PasswordChange>,
) -> Result<StatusCode> {
    app.users
        .change_own_password(
            &actor,
            client.ip(),
            &change.current_password,
            change.password,
        )
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List users
///
/// For admins.
#[utoipa::path(get, path = "/users", tag = "Access", params(Paging),
    responses((status = 200, description = "Users, by name.", content((Page<User> = "application/json"), (String = "text/csv")))))]
async fn list_users(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_with(USERS, app.users.list(&scope).await?, |user| {
        user.name.clone()
    })
}

/// Add a user
///
/// For admins.
#[utoipa::path(post, path = "/users", tag = "Access", request_body = NewUser, responses((status = 201, description = "The user.", body = User)))]
async fn add_user(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewUser>,
) -> Result<(StatusCode, Json<User>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.users.add(&actor, &new).await?),
    ))
}

/// Change a user's role or password
///
/// For admins. The last admin stays one.
#[utoipa::path(patch, path = "/users/{id}", tag = "Access", params(("id" = String, Path, description = "Their id or name.")),
    request_body = UserChange, responses((status = 200, description = "The user.", body = User)))]
async fn change_user(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    JsonBody(change): JsonBody<UserChange>,
) -> Result<Json<User>> {
    app.users.change(&actor, &id, &change).await.map(Json)
}

/// Remove a user
///
/// For admins. The user's tokens are revoked, so take over those that must go on working first. The last admin cannot
/// be removed.
#[utoipa::path(delete, path = "/users/{id}", tag = "Access", params(("id" = String, Path, description = "Their id or name.")),
    responses((status = 204, description = "The user is removed, and their sessions and tokens have ended.")))]
async fn remove_user(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.users.remove(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List API tokens
///
/// For admins.
#[utoipa::path(get, path = "/tokens", tag = "Access", params(Paging),
    responses((status = 200, description = "Tokens, by name.", content((Page<Token> = "application/json"), (String = "text/csv")))))]
async fn list_tokens(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply_with(TOKENS, app.tokens.list(&scope).await?, |token| {
        token.name.clone()
    })
}

/// Create an API token
///
/// For admins. It belongs to the caller, or to the owner of the caller's token.
#[utoipa::path(post, path = "/tokens", tag = "Access", request_body = NewToken,
    responses((status = 201, description = "The token, with its secret.", body = IssuedToken)))]
async fn create_token(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.tokens.issue(&actor, &new).await?),
    ))
}

/// Take over an API token
///
/// For admins. It then belongs to the caller, or to the owner of the caller's token. Its secret and role stay.
#[utoipa::path(post, path = "/tokens/{id}/take-over", tag = "Access",
    params(("id" = String, Path, description = "Its id or name.")),
    responses((status = 200, description = "The token.", body = Token)))]
async fn take_over_token(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<Json<Token>> {
    app.tokens.take_over(&actor, &id).await.map(Json)
}

/// Revoke an API token
///
/// For admins.
#[utoipa::path(delete, path = "/tokens/{id}", tag = "Access", params(("id" = String, Path, description = "Its id or name.")),
    responses((status = 204, description = "It no longer works.")))]
async fn revoke_token(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.tokens
        .revoke(&actor, &id)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Read the audit log
///
/// For admins.
#[utoipa::path(get, path = "/audit", tag = "Access", params(Paging),
    responses((status = 200, description = "Changes, sign-ins and sign-outs, newest first.",
        content((Page<AuditEntry> = "application/json"), (String = "text/csv")))))]
async fn list_audit_entries(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(AUDIT, (app, scope), |(app, scope), page| {
            Box::pin(app.users.audit_log(scope, page))
        })
        .await
}
