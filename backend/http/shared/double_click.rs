//! A form that is sent twice is handled once, and both requests get the same reply.
//!
//! On a double click a browser drops its first request and shows the reply to the second. That reply must be the one
//! with the new token, and not a refusal because the name is now taken.

use std::convert::Infallible;

use anyhow::Context;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use crate::http::shared::auth::Session;
use crate::http::shared::extract::{MAX_BODY_BYTES, announced_length, read_body};
use crate::http::shared::form::PAGE_ID;
use crate::http::shared::problem::Problem;
use crate::http::shared::request_id;
use crate::service::app::App;
use crate::service::runtime::form_replies::Submission;
use crate::service::shared::error::Result;

pub async fn handle_once(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let is_form = request.method() == Method::POST && !request.headers().contains_key("hx-request");
    // A larger file is still being sent when the second click cancels it.
    let is_small = announced_length(&request).is_some_and(|length| length <= MAX_BODY_BYTES as i64);
    if !is_form || !is_small {
        return Ok(next.run(request).await);
    }
    let (head, body) = request.into_parts();
    let body = read_body(Request::new(body), "A form", MAX_BODY_BYTES).await?;
    let submission = identify(&head, &body).await;
    let request = Request::from_parts(head, Body::from(body));
    match submission {
        // In a task of its own, the first request finishes although the browser has hung up.
        Some(submission) => {
            let answering = answer(app, submission, request, next);
            tokio::spawn(request_id::within(request_id::current(), answering)).await?
        }
        None => Ok(next.run(request).await),
    }
}

async fn answer(
    app: App,
    submission: Submission,
    request: Request,
    next: Next,
) -> Result<Response> {
    if let Some(earlier) = app.form_replies.await_earlier(&submission).await? {
        let reply: Reply =
            serde_json::from_str(&earlier).context("the stored reply to a form cannot be read")?;
        return reply.into_response();
    }
    let response = next.run(request).await;
    if response.extensions().get::<Problem>().is_some() {
        app.form_replies.release(&submission).await?;
        return Ok(response);
    }
    let reply = Reply::read(response).await?;
    let stored = serde_json::to_string(&reply).context("the reply to a form cannot be stored")?;
    // The change has been made, so its reply goes out whether or not it can be kept.
    if let Err(error) = app.form_replies.keep(&submission, &stored).await {
        tracing::warn!("the reply to a form was not kept: {}", error.with_causes());
    }
    reply.into_response()
}

/// Two requests are the same submission if one session sent the same values from one showing of a page.
async fn identify(head: &Parts, body: &Bytes) -> Option<Submission> {
    let Session(session) = head.extensions.get()?;
    let fields = read_fields(head, body).await?;
    if !fields.iter().any(|field| field.name == PAGE_ID) {
        return None;
    }
    let mut fingerprint = Sha256::new();
    fingerprint.update(Sha256::digest(session));
    fingerprint.update(Sha256::digest(head.uri.to_string()));
    for field in &fields {
        fingerprint.update(Sha256::digest(&field.name));
        fingerprint.update(Sha256::digest(&field.value));
    }
    Some(Submission::new(
        &BASE64_STANDARD.encode(fingerprint.finalize()),
    ))
}

struct Field {
    name: String,
    value: Bytes,
}

/// The bodies themselves cannot be compared, because each upload has a new boundary between its parts.
async fn read_fields(head: &Parts, body: &Bytes) -> Option<Vec<Field>> {
    let media_type = head
        .headers
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let mut fields = Vec::new();
    let Ok(boundary) = multer::parse_boundary(media_type.unwrap_or_default()) else {
        for (name, value) in form_urlencoded::parse(body).into_owned() {
            fields.push(Field {
                name,
                value: value.into(),
            });
        }
        return Some(fields);
    };
    let chunks = futures::stream::iter([Ok::<_, Infallible>(body.clone())]);
    let mut parts = multer::Multipart::new(chunks, boundary);
    while let Some(part) = parts.next_field().await.ok()? {
        let name = part.name()?.to_owned();
        fields.push(Field {
            name,
            value: part.bytes().await.ok()?,
        });
    }
    Some(fields)
}

/// A page or a redirect, in a form that can be stored.
#[derive(Serialize, Deserialize)]
struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Reply {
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
        Ok(response
            .body(Body::from(self.body))
            .context("the stored reply to a form has a bad header")?)
    }
}
