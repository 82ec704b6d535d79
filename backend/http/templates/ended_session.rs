//! Keeping an edit whose session has ended. Nothing of a stranger's is stored: the edit goes back to their browser.

use std::collections::BTreeMap;

use askama::Template as Page;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::form_urlencoded;

use crate::http::shared::auth;
use crate::http::shared::extract::{MAX_BODY_BYTES, read_body};
use crate::http::shared::render::render;
use crate::service::shared::error::Result;

#[derive(Page)]
#[template(path = "templates/ended_session.html")]
struct EndedSessionPage {
    /// The editor's form, but for its token and the button that was pressed.
    fields: BTreeMap<String, String>,
}

#[derive(Page)]
#[template(path = "templates/ended_session_part.html")]
struct EndedSessionPart;

/// Goes around the guard of the pages, which would lead to the sign-in page and so drop what was typed.
pub async fn keep_edit(request: Request, next: Next) -> Result<Response> {
    let is_own_form =
        request.method() == Method::POST && auth::is_same_origin(request.headers()) != Some(false);
    match request.uri().path() {
        "/templates/editor" if is_own_form => keep_form(request, next).await,
        "/templates/check" if is_own_form && request.headers().contains_key("hx-request") => {
            let response = next.run(request).await;
            if response.status() == StatusCode::UNAUTHORIZED {
                render(&EndedSessionPart, None)
            } else {
                Ok(response)
            }
        }
        _ => Ok(next.run(request).await),
    }
}

async fn keep_form(request: Request, next: Next) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let body = read_body(
        Request::from_parts(parts.clone(), body),
        "A form",
        MAX_BODY_BYTES,
    )
    .await?;
    let response = next
        .run(Request::from_parts(parts, Body::from(body.clone())))
        .await;
    if response.status() != StatusCode::UNAUTHORIZED {
        return Ok(response);
    }
    let mut fields: BTreeMap<_, _> = form_urlencoded::parse(&body).into_owned().collect();
    if !fields.contains_key("source") {
        return Ok(response);
    }
    fields.remove("csrf");
    fields.remove("action");
    Ok((
        StatusCode::UNAUTHORIZED,
        render(&EndedSessionPage { fields }, None)?,
    )
        .into_response())
}
