//! The page behind the set-up link, which creates the first admin.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use serde::Deserialize;

use crate::http::shared::auth::Session;
use crate::http::shared::extract::Query;
use crate::http::shared::form::Form;
use crate::http::shared::problem::Problem;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route("/setup", get(open).merge(post(create_admin)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SetupForm {
    /// The secret of the set-up link.
    token: String,
    name: String,
    password: String,
}

#[derive(Template)]
#[template(path = "access/setup.html")]
struct SetupPage<'a> {
    typed: &'a SetupForm,
    refusal: Option<&'a Problem>,
}

async fn open(State(app): State<App>, Query(mut form): Query<SetupForm>) -> Result<Response> {
    app.sign_in.check_setup_link(&form.token).await?;
    form.name = "admin".to_owned();
    show_setup(&form, None)
}

fn show_setup(typed: &SetupForm, refusal: Option<&Problem>) -> Result<Response> {
    render_form(&SetupPage { typed, refusal }, refusal)
}

async fn create_admin(State(app): State<App>, Form(form): Form<SetupForm>) -> Result<Response> {
    let name = form.name.clone();
    let password = form.password.clone();
    match app.sign_in.set_up(&form.token, name, password).await {
        Ok(secret) => {
            let jar = CookieJar::new().add(Session(secret).into_cookie());
            Ok((jar, Redirect::to("/")).into_response())
        }
        Err(error) => show_setup(&form, Some(&Problem::from(error))),
    }
}
