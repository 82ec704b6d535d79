//! The REST routes with which admins manage users.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::actor::User;
use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::access::users::{NewUser, UserChange};
use crate::service::app::App;
use crate::service::shared::error::Result;

const USERS: Export = Export {
    name: "users",
    columns: "id name role created_at single_sign_on",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_users, add_user))
        .routes(documented!(change_user, remove_user))
}

/// List users
///
/// For admins.
#[utoipa::path(
    get,
    path = "/users",
    tag = "Access",
    params(Paging),
    responses((
        status = 200,
        description = "Users, by name.",
        content((Page<User> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_users(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let users = app.users.list(&scope).await?;
    paging.reply_with(USERS, users, |user| user.name.clone())
}

/// Add a user
///
/// For admins.
#[utoipa::path(
    post,
    path = "/users",
    tag = "Access",
    request_body = NewUser,
    responses((status = 201, description = "The user.", body = User)),
)]
async fn add_user(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewUser>,
) -> Result<(StatusCode, Json<User>)> {
    let user = app.users.add(&actor, &new).await?;
    Ok((StatusCode::CREATED, Json(user)))
}

/// Change a user's role or password
///
/// For admins. The last admin stays one.
#[utoipa::path(
    patch,
    path = "/users/{id}",
    tag = "Access",
    params(("id" = String, Path, description = "Their id or name.")),
    request_body = UserChange,
    responses((status = 200, description = "The user.", body = User)),
)]
async fn change_user(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    JsonBody(change): JsonBody<UserChange>,
) -> Result<Json<User>> {
    let user = app.users.change(&actor, &id, &change).await?;
    Ok(Json(user))
}

/// Remove a user
///
/// For admins. The user's tokens are revoked, so take over those that must go on working first. The
/// last admin cannot be removed.
#[utoipa::path(
    delete,
    path = "/users/{id}",
    tag = "Access",
    params(("id" = String, Path, description = "Their id or name.")),
    responses((
        status = 204,
        description = "The user is removed, and their sessions and tokens have ended.",
    )),
)]
async fn remove_user(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.users.remove(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
