//! The way to an OpenID Connect provider, and back.

use axum::Router;
use axum::extract::State;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::TimeDelta;
use serde::Deserialize;

use crate::domain::base::text::clean;
use crate::http::access::sign_in::own_page;
use crate::http::shared::auth::{Session, set_cookie};
use crate::http::shared::error::RequestError;
use crate::http::shared::extract::Query;
use crate::http::shared::routing::get;
use crate::service::access::single_sign_on::CALLBACK;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;

/// Holds the attempt's secret, and the page to go to. Any replica can therefore finish what another began.
const COOKIE: &str = "nodeledger_sign_on";
const TIME_TO_SIGN_IN: TimeDelta = TimeDelta::minutes(15);

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sign-in/oidc", get(begin))
        .route(CALLBACK, get(finish))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    next: String,
    code: String,
    state: String,
    error: Option<String>,
    error_description: Option<String>,
}

async fn begin(State(app): State<App>, Query(fields): Query<Fields>) -> Result<Response> {
    let secret = secrets::generate();
    let provider = app.single_sign_on.begin(&secret).await?;
    let cookie = format!(
        "{secret}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(clean(&fields.next, 2_000))
    );
    Ok((
        [set_cookie(COOKIE, &cookie, TIME_TO_SIGN_IN)],
        Redirect::to(provider.as_str()),
    )
        .into_response())
}

async fn finish(
    State(app): State<App>,
    cookies: CookieJar,
    Query(fields): Query<Fields>,
) -> Result<Response> {
    let (secret, next) = cookies
        .get(COOKIE)
        .and_then(|cookie| cookie.value().split_once('.'))
        .ok_or(RequestError::SignOnExpired)?;
    let answer = match fields.error {
        Some(error) => Err(clean(&fields.error_description.unwrap_or(error), 300)),
        None => Ok(fields.code),
    };
    let session = Session(
        app.single_sign_on
            .finish(secret, &fields.state, answer)
            .await?,
    );
    let next = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(next).unwrap_or_default())
        .unwrap_or_default();
    let cookies = AppendHeaders([session.cookie(), set_cookie(COOKIE, "", TIME_TO_SIGN_IN)]);
    Ok((cookies, Redirect::to(own_page(&next))).into_response())
}
