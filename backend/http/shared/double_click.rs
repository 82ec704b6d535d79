//! Handles a form that is sent twice only once, and gives both requests the same reply.
//!
//! On a double click, a browser drops its first request and shows the reply to the second. If the
//! form makes an API token, that reply must show the token, and not say that its name is taken.

use anyhow::Context;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use multer::{Constraints, Multipart};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use crate::http::shared::auth::Session;
use crate::http::shared::body::{MAX_BODY_BYTES, announced_length, read_body};
use crate::http::shared::csrf::PAGE_ID_FIELD;
use crate::http::shared::headers::is_by_htmx;
use crate::http::shared::problem::Problem;
use crate::http::shared::{request_id, upload};
use crate::service::app::App;
use crate::service::runtime::form_replies::Submission;
use crate::service::shared::error::Result;

pub async fn handle_once(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let is_form = request.method() == Method::POST && !is_by_htmx(request.headers());
    // A larger file is still being sent when the second click cancels it.
    let is_small = announced_length(&request).is_some_and(|length| length <= MAX_BODY_BYTES as i64);
    if !is_form || !is_small {
        return Ok(next.run(request).await);
    }

    let (head, body) = request.into_parts();
    let body = read_body(Request::new(body), "A form", MAX_BODY_BYTES).await?;
    let submission = identify(&head, &body).await;
    let request = Request::from_parts(head, Body::from(body));
    let Some(submission) = submission else {
        return Ok(next.run(request).await);
    };

    // In a task of its own, the first request finishes although the browser has hung up.
    let answering = answer(app, submission, request, next);
    tokio::spawn(request_id::within(request_id::current(), answering)).await?
}

/// Repeats the reply to an earlier request with this submission, or else handles the request.
async fn answer(
    app: App,
    submission: Submission,
    request: Request,
    next: Next,
) -> Result<Response> {
    if let Some(earlier) = app.form_replies.await_earlier(&submission).await? {
        let reply: StoredReply =
            serde_json::from_str(&earlier).context("the stored reply to a form cannot be read")?;
        return reply.into_response();
    }

    let response = next.run(request).await;
    // A form that failed may be sent again.
    if response.extensions().get::<Problem>().is_some() {
        // The reply has what was typed, so it goes out whether or not this works.
        if let Err(error) = app.form_replies.release(&submission).await {
            tracing::warn!("a refused form was not released: {}", error.with_causes());
        }
        return Ok(response);
    }

    let reply = StoredReply::read(response).await?;
    let stored = serde_json::to_string(&reply).context("the reply to a form cannot be stored")?;
    // The change has been made, so its reply goes out whether or not it can be kept.
    if let Err(error) = app.form_replies.keep(&submission, &stored).await {
        tracing::warn!("the reply to a form was not kept: {}", error.with_causes());
    }
    reply.into_response()
}

/// Two requests are the same submission if one session sent the same values from one showing of a
/// page. A request that has no session or no page id is no submission.
async fn identify(head: &Parts, body: &Bytes) -> Option<Submission> {
    let Session(session) = head.extensions.get()?;
    let fields = read_fields(&head.headers, body).await?;
    if !fields.iter().any(|field| field.name == PAGE_ID_FIELD) {
        return None;
    }

    // Each piece is hashed by itself, so that it is clear where one ends and the next begins.
    let mut hasher = Sha256::new();
    hasher.update(Sha256::digest(session));
    hasher.update(Sha256::digest(head.uri.to_string()));
    for field in &fields {
        hasher.update(Sha256::digest(&field.name));
        hasher.update(Sha256::digest(&field.value));
    }
    let fingerprint = BASE64_STANDARD.encode(hasher.finalize());
    Some(Submission::new(&fingerprint))
}

struct Field {
    name: String,
    value: Bytes,
}

/// The bodies themselves cannot be compared, because each upload has a new boundary between its
/// parts.
async fn read_fields(headers: &HeaderMap, body: &Bytes) -> Option<Vec<Field>> {
    let no_limits = Constraints::new();
    match upload::split_into_parts(headers, Body::from(body.clone()), no_limits) {
        Ok(parts) => multipart_fields(parts).await,
        Err(_) => Some(urlencoded_fields(body)),
    }
}

async fn multipart_fields(mut parts: Multipart<'static>) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while let Some(part) = parts.next_field().await.ok()? {
        let name = part.name()?.to_owned();
        let value = part.bytes().await.ok()?;
        fields.push(Field { name, value });
    }
    Some(fields)
}

fn urlencoded_fields(body: &[u8]) -> Vec<Field> {
    let mut fields = Vec::new();
    for (name, value) in form_urlencoded::parse(body).into_owned() {
        let value = Bytes::from(value);
        fields.push(Field { name, value });
    }
    fields
}

/// A page or a redirect, as it is kept for the second request.
#[derive(Serialize, Deserialize)]
struct StoredReply {
    status: u16,
    /// The name and the value of each header.
    headers: Vec<(String, String)>,
    body: String,
}

impl StoredReply {
    async fn read(response: Response) -> anyhow::Result<Self> {
        let (head, body) = response.into_parts();
        let mut headers = Vec::new();
        for (name, value) in &head.headers {
            headers.push((name.to_string(), value.to_str()?.to_owned()));
        }
        let body = to_bytes(body, usize::MAX).await?;
        Ok(Self {
            status: head.status.as_u16(),
            headers,
            body: String::from_utf8(body.into())?,
        })
    }

    fn into_response(self) -> Result<Response> {
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        let response = response.body(Body::from(self.body));
        Ok(response.context("the stored reply to a form has a bad header")?)
    }
}
