//! The REST routes for the caller's own account.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor::Actor;
use crate::http::shared::auth::Viewer;
use crate::http::shared::extract::JsonBody;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(get_me))
        .routes(documented!(change_own_password))
}

/// Who is asking
#[utoipa::path(
    get,
    path = "/me",
    tag = "Access",
    responses((status = 200, description = "The caller's name and role.", body = Actor)),
)]
async fn get_me(Viewer(actor): Viewer) -> Json<Actor> {
    Json(actor)
}

/// A user's present password, and the new one.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "current_password": "the old passphrase",
    "password": "the new passphrase",
})))]
struct PasswordChange {
    current_password: String,
    /// At least 10 characters.
    password: String,
}

/// Change one's own password
///
/// For a signed-in user, all of whose sessions then end.
#[utoipa::path(
    put,
    path = "/me/password",
    tag = "Access",
    request_body = PasswordChange,
    responses((status = 204, description = "It is changed.")),
)]
async fn change_own_password(
    State(app): State<App>,
    Viewer(actor): Viewer,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    JsonBody(change): JsonBody<PasswordChange>,
) -> Result<StatusCode> {
    let PasswordChange {
        current_password,
        password,
    } = change;
    app.users
        .change_own_password(&actor, client.ip(), &current_password, password)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
