//! Sends a user to an OpenID Connect provider, and signs them in when they come back.

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::TimeDelta;
use serde::Deserialize;

use crate::domain::base::text::clean;
use crate::http::access::sign_in::redirect_within_site;
use crate::http::shared::auth::Session;
use crate::http::shared::cookies;
use crate::http::shared::error::RequestError;
use crate::http::shared::extract::Query;
use crate::http::shared::routing::get;
use crate::service::access::single_sign_on::CALLBACK;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;

/// This cookie holds the [`Attempt`], so that any replica can finish what another began.
const COOKIE: &str = "nodeledger_sign_on";
const TIME_TO_SIGN_IN: TimeDelta = TimeDelta::minutes(15);
/// Keeps the cookie below the 4 KiB that browsers accept.
const MOST_ADDRESS_CHARACTERS: usize = 2_000;
const MOST_REFUSAL_CHARACTERS: usize = 300;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sign-in/oidc", get(begin))
        .route(CALLBACK, get(finish))
}

/// What the browser keeps while it is at the provider.
struct Attempt {
    secret: String,
    /// The page to go to afterwards.
    next: String,
}

impl Attempt {
    fn encode(&self) -> String {
        let next = BASE64_URL_SAFE_NO_PAD.encode(&self.next);
        format!("{}.{next}", self.secret)
    }

    fn from_cookies(jar: &CookieJar) -> Option<Self> {
        let (secret, encoded_next) = jar.get(COOKIE)?.value().split_once('.')?;
        let next = BASE64_URL_SAFE_NO_PAD
            .decode(encoded_next)
            .unwrap_or_default();
        Some(Self {
            secret: secret.to_owned(),
            next: String::from_utf8(next).unwrap_or_default(),
        })
    }
}

#[derive(Deserialize)]
struct Destination {
    #[serde(default)]
    next: String,
}

async fn begin(State(app): State<App>, Query(destination): Query<Destination>) -> Result<Response> {
    let attempt = Attempt {
        secret: secrets::generate(),
        next: clean(&destination.next, MOST_ADDRESS_CHARACTERS),
    };
    let provider_url = app.single_sign_on.begin(&attempt.secret).await?;
    let cookie = cookies::lasting(COOKIE, attempt.encode(), TIME_TO_SIGN_IN);
    let jar = CookieJar::new().add(cookie);
    Ok((jar, Redirect::to(provider_url.as_str())).into_response())
}

/// The parameters with which the provider sends the browser back.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    state: String,
    code: String,
    error: Option<String>,
    error_description: Option<String>,
}

impl Callback {
    /// The provider's code, or its reason for refusing.
    fn answer(&self) -> Result<String, String> {
        let Some(error) = &self.error else {
            return Ok(self.code.clone());
        };
        let reason = self.error_description.as_ref().unwrap_or(error);
        Err(clean(reason, MOST_REFUSAL_CHARACTERS))
    }
}

async fn finish(
    State(app): State<App>,
    jar: CookieJar,
    Query(callback): Query<Callback>,
) -> Result<Response> {
    let attempt = Attempt::from_cookies(&jar).ok_or(RequestError::SignOnExpired)?;
    let session_secret = app
        .single_sign_on
        .finish(&attempt.secret, &callback.state, callback.answer())
        .await?;

    // One jar would send its cookies in any order.
    let new_session = CookieJar::new().add(Session(session_secret).into_cookie());
    let ended_attempt = CookieJar::new().add(cookies::expired(COOKIE));
    let redirect = redirect_within_site(&attempt.next);
    Ok((new_session, ended_attempt, redirect).into_response())
}
