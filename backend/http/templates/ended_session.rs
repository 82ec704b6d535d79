//! Keeps an edit whose session has ended.
//!
//! Its sender is not signed in, so nothing is stored: the edit goes back to their browser.

use std::collections::BTreeMap;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::form_urlencoded;

use crate::http::shared::auth;
use crate::http::shared::body::{MAX_BODY_BYTES, read_body};
use crate::http::shared::headers::is_by_htmx;
use crate::http::shared::render::render;
use crate::service::shared::error::Result;

#[derive(askama::Template)]
#[template(path = "templates/ended_session.html")]
struct EndedSessionPage {
    /// The editor's form, but for its token and the button that was pressed.
    fields: Vec<HiddenField>,
}

struct HiddenField {
    name: String,
    value: String,
}

#[derive(askama::Template)]
#[template(path = "templates/ended_session_part.html")]
struct EndedSessionPart;

/// Wraps the layer that requires a session. That layer's refusal would lead to the sign-in page,
/// and so drop what was typed.
pub async fn keep_edit(request: Request, next: Next) -> Result<Response> {
    let is_foreign = auth::is_same_origin(request.headers()) == Some(false);
    let is_own_form = request.method() == Method::POST && !is_foreign;
    let is_by_htmx = is_by_htmx(request.headers());
    match request.uri().path() {
        "/templates/editor" if is_own_form => keep_form(request, next).await,
        "/templates/check" if is_own_form && is_by_htmx => warn_while_typing(request, next).await,
        _ => Ok(next.run(request).await),
    }
}

/// If the session has ended, replies with a page that holds the form, to be sent again.
async fn keep_form(request: Request, next: Next) -> Result<Response> {
    // A body can be read only once, so the handler gets a copy.
    let (parts, body) = request.into_parts();
    let original = Request::from_parts(parts.clone(), body);
    let body = read_body(original, "A form", MAX_BODY_BYTES).await?;
    let copy = Request::from_parts(parts, Body::from(body.clone()));

    let response = next.run(copy).await;
    if response.status() != StatusCode::UNAUTHORIZED {
        return Ok(response);
    }
    let sent: BTreeMap<_, _> = form_urlencoded::parse(&body).into_owned().collect();
    if !sent.contains_key("source") {
        return Ok(response);
    }

    let mut fields = Vec::new();
    for (name, value) in sent {
        if name != "csrf" && name != "action" {
            fields.push(HiddenField { name, value });
        }
    }
    let page = render(&EndedSessionPage { fields })?;
    Ok((StatusCode::UNAUTHORIZED, page).into_response())
}

/// If the session has ended, replies with a notice that takes the place of the editor's findings.
async fn warn_while_typing(request: Request, next: Next) -> Result<Response> {
    let response = next.run(request).await;
    if response.status() == StatusCode::UNAUTHORIZED {
        return render(&EndedSessionPart);
    }
    Ok(response)
}
