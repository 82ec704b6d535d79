//! Turns errors into RFC 9457 problem documents. Pages show the same documents as HTML.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::domain::base::invalid::Invalid;
use crate::http::shared::request_id;
use crate::service::shared::error::{Error, ErrorKind};

pub const MEDIA_TYPE: &str = "application/problem+json";

/// How long a client that was throttled is asked to wait.
const THROTTLED_SECONDS: u32 = 60;

/// How long a client is asked to wait when nodeledger cannot answer.
const UNAVAILABLE_SECONDS: u32 = 5;

/// What went wrong (RFC 9457).
#[derive(Clone, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: `status` and `code` say what kind of problem it is.
    #[serde(rename = "type")]
    kind: &'static str,
    pub title: &'static str,
    #[serde(serialize_with = "as_number")]
    #[schema(value_type = u16)]
    pub status: StatusCode,
    /// A stable name for the problem. The set of codes may grow.
    #[schema(example = "cluster-not-found")]
    pub code: &'static str,
    /// The cause, and the remedy if there is one.
    pub detail: String,
    /// The faults of invalid input.
    pub errors: Vec<Invalid>,
    /// The id by which the request is found in the log. The header `X-Request-Id` has it too.
    pub request_id: String,
}

fn as_number<S: Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

impl Problem {
    /// A bad request whose `detail` has been worded for a page.
    pub fn bad_request(detail: String) -> Self {
        let problem = Self::from(Error::BadRequest(Invalid::new(detail)));
        Self {
            errors: Vec::new(),
            ..problem
        }
    }
}

fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::BadRequest => StatusCode::BAD_REQUEST,
        ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Throttled => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        log(&error);
        let status = status_of(error.kind());
        let code = error.code();
        let detail = error.to_string();
        let errors = match error {
            Error::BadRequest(fault) => vec![fault],
            Error::Invalid(faults) => faults,
            _ => Vec::new(),
        };
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or("Error"),
            status,
            code,
            detail,
            errors,
            request_id: request_id::current(),
        }
    }
}

/// Logs each request that nodeledger could not answer. A client's own mistakes are left out.
fn log(error: &Error) {
    if error.kind() == ErrorKind::Internal {
        tracing::error!("a request failed: {}", error.with_causes());
    } else if error.database_trouble().is_some() {
        tracing::warn!("a request failed: {}", error.with_causes());
    } else if error.kind() == ErrorKind::Unavailable {
        tracing::warn!("a request failed: {}", error.code());
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut headers = HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE));
        match self.status {
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            StatusCode::TOO_MANY_REQUESTS => {
                headers.insert(header::RETRY_AFTER, THROTTLED_SECONDS.into());
            }
            StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, UNAVAILABLE_SECONDS.into());
            }
            _ => {}
        }
        // The extension lets the layers of pages and of Grafana show the problem in their own way.
        (self.status, headers, Extension(self.clone()), Json(self)).into_response()
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        Problem::from(self).into_response()
    }
}
