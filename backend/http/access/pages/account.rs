//! The page on which users change their own password.

use std::net::SocketAddr;

use askama::Template;
use axum::Router;
use axum::extract::{ConnectInfo, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/account";

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(show_account).merge(post(change_password)))
}

#[derive(Template)]
#[template(path = "access/account.html")]
struct AccountPage {
    layout: PageLayout,
}

async fn show_account(layout: PageLayout) -> Result<Response> {
    let page = AccountPage { layout };
    render_form(&page, page.layout.refusal.as_ref())
}

#[derive(Deserialize)]
struct PasswordForm {
    current_password: String,
    password: String,
}

async fn change_password(
    State(app): State<App>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    layout: PageLayout,
    Form(form): Form<PasswordForm>,
) -> Result<Response> {
    let actor = &layout.actor;
    let outcome = app
        .users
        .change_own_password(actor, client.ip(), &form.current_password, form.password)
        .await;
    match outcome {
        // The change has ended all of the user's sessions.
        Ok(()) => Ok(Redirect::to("/sign-in").into_response()),
        Err(error) => show_account(layout.refused(PATH, error)).await,
    }
}
