//! Signing in and out, and the link that creates the first admin.

use std::net::SocketAddr;

use askama::Template;
use axum::extract::{ConnectInfo, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Router};
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::http::shared::auth::{Session, Viewer};
use crate::http::shared::extract::Query;
use crate::http::shared::form::{Button, Form};
use crate::http::shared::link::Link;
use crate::http::shared::problem::Problem;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn public_routes() -> Router<App> {
    Router::new()
        .route("/sign-in", get(sign_in_form).merge(post(sign_in)))
        .route("/setup", get(setup_form).merge(post(set_up)))
}

pub fn private_routes() -> Router<App> {
    Router::new().route("/sign-out", post(sign_out))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    password: String,
    /// Where to go afterwards.
    next: String,
    /// The secret of a set-up link.
    token: String,
}

#[derive(Template)]
#[template(path = "access/sign_in.html")]
struct SignInPage<'a> {
    typed: &'a Fields,
    refusal: Option<&'a Problem>,
    has_users: bool,
    /// The link that starts a single sign-on.
    single_sign_on: Option<Link>,
}

#[derive(Template)]
#[template(path = "access/setup.html")]
struct SetupPage<'a> {
    typed: &'a Fields,
    refusal: Option<&'a Problem>,
}

async fn show_sign_in(
    app: &App,
    scope: &Scope,
    typed: &Fields,
    refusal: Option<&Problem>,
) -> Result<Response> {
    let single_sign_on = app
        .config
        .single_sign_on
        .as_ref()
        .map(|_| Link::to("/sign-in/oidc").with("next", &typed.next));
    render(
        &SignInPage {
            typed,
            refusal,
            has_users: !app.users.list(scope).await?.is_empty(),
            single_sign_on,
        },
        refusal,
    )
}

async fn sign_in_form(
    State(app): State<App>,
    scope: Scope,
    Query(typed): Query<Fields>,
) -> Result<Response> {
    show_sign_in(&app, &scope, &typed, None).await
}

async fn sign_in(
    State(app): State<App>,
    scope: Scope,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    Form(typed): Form<Fields>,
) -> Result<Response> {
    match app
        .sign_in
        .with_password(client.ip(), &typed.name, &typed.password)
        .await
    {
        Ok(secret) => Ok((
            [Session(secret).cookie()],
            Redirect::to(own_page(&typed.next)),
        )
            .into_response()),
        Err(error) => show_sign_in(&app, &scope, &typed, Some(&error.into())).await,
    }
}

/// Keeps a link to the sign-in page from leading to another site.
pub fn own_page(path: &str) -> &str {
    let own = path.starts_with('/')
        && !path.starts_with("//")
        && path
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if own { path } else { "/" }
}

async fn sign_out(
    State(app): State<App>,
    Viewer(actor): Viewer,
    session: Option<Extension<Session>>,
    _: Form<Button>,
) -> Result<Response> {
    if let Some(Extension(Session(secret))) = session {
        app.sign_in.sign_out(&actor, &secret).await?;
    }
    Ok(([Session(String::new()).cookie()], Redirect::to("/sign-in")).into_response())
}

async fn setup_form(State(app): State<App>, Query(typed): Query<Fields>) -> Result<Response> {
    app.sign_in.check_setup_link(&typed.token).await?;
    render(
        &SetupPage {
            typed: &Fields {
                name: "admin".to_owned(),
                ..typed
            },
            refusal: None,
        },
        None,
    )
}

async fn set_up(State(app): State<App>, Form(typed): Form<Fields>) -> Result<Response> {
    match app
        .sign_in
        .set_up(&typed.token, typed.name.clone(), typed.password.clone())
        .await
    {
        Ok(secret) => Ok(([Session(secret).cookie()], Redirect::to("/")).into_response()),
        Err(error) => {
            let refusal = Some(&error.into());
            render(
                &SetupPage {
                    typed: &typed,
                    refusal,
                },
                refusal,
            )
        }
    }
}
