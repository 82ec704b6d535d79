//! Sends single requests to an API server.
//!
//! Lists and watches do not go through kube's own calls, which drop the `Retry-After` header and
//! hold three copies of each reply in memory.

use std::io;
use std::time::Duration;

use chrono::DateTime;
use futures::stream::BoxStream;
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use http::header::{CONTENT_TYPE, DATE, RETRY_AFTER};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::Client;
use kube::client::Body;
use kube::core::Status;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::collect::kubernetes::fault::Fault;
use crate::domain::base::text::root_cause;
use crate::domain::base::time::Time;

/// The timeout of a request whose answer is small.
pub const SHORT_TIMEOUT: Duration = Duration::from_secs(10);
/// The timeout of [`call`], which leaves room for admission webhooks.
const CALL_TIMEOUT: Duration = Duration::from_secs(35);

/// The lines of a watch's reply, each of which is one event.
pub type Lines = BoxStream<'static, Result<String, Fault>>;

/// An answer or a refusal, with the time that the server's clock showed.
pub struct Dated<T> {
    pub date: Option<Time>,
    pub outcome: Result<T, Fault>,
}

/// Reads one JSON document.
pub async fn get<T: DeserializeOwned>(
    client: &Client,
    path: &str,
    timeout: Duration,
) -> Result<T, Fault> {
    let exchange = async {
        let body = open(client, path).await?;
        read_all(body).await
    };
    let bytes = with_timeout(timeout, exchange).await?;
    serde_json::from_slice(&bytes).map_err(unreadable)
}

/// Reads one small JSON document, and the date that came with it.
pub async fn get_dated<T: DeserializeOwned>(
    client: &Client,
    path: &str,
) -> Result<Dated<T>, Fault> {
    let exchange = async {
        let response = send_get(client, path).await?;
        let date = server_date(&response);
        let outcome = match body_or_refusal(response).await {
            Ok(body) => serde_json::from_slice(&read_all(body).await?).map_err(unreadable),
            Err(refusal) => Err(refusal),
        };
        Ok(Dated { date, outcome })
    };
    with_timeout(SHORT_TIMEOUT, exchange).await
}

/// Starts a watch. The `timeout` covers only the wait for the reply's headers.
pub async fn get_lines(client: &Client, path: &str, timeout: Duration) -> Result<Lines, Fault> {
    let body = with_timeout(timeout, open(client, path)).await?;
    let chunks = body.into_data_stream().map_err(io::Error::other).boxed();
    let lines = chunks.into_async_read().lines();
    Ok(lines
        .map_err(|error| Fault::Broken(root_cause(&error)))
        .boxed())
}

/// Makes one request of a preview or a rollout, with any method. These requests are few, so kube
/// reads the reply. The body of a `PATCH` is a JSON Patch.
pub async fn call<T: DeserializeOwned>(
    client: &Client,
    method: Method,
    path: &str,
    body: Option<&Value>,
) -> Result<T, Fault> {
    let content_type = if method == Method::PATCH {
        "application/json-patch+json"
    } else {
        "application/json"
    };
    let body = body.map(Value::to_string).unwrap_or_default();
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header(CONTENT_TYPE, content_type)
        .body(body.into_bytes())
        .map_err(kube::Error::HttpError)?;

    let exchange = async { Ok(client.request(request).await?) };
    with_timeout(CALL_TIMEOUT, exchange).await
}

/// Escapes a name or a selector for use in a URL.
pub fn escape(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Describes JSON that cannot be read. serde's own message could quote a value, and so a secret.
pub fn unreadable(error: serde_json::Error) -> Fault {
    if error.is_eof() {
        Fault::Broken("the answer was cut off".to_owned())
    } else if error.is_data() {
        Fault::Unreadable("its JSON has another shape".to_owned())
    } else {
        Fault::Unreadable("it cannot be read as JSON".to_owned())
    }
}

async fn with_timeout<T>(
    timeout: Duration,
    exchange: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    match tokio::time::timeout(timeout, exchange).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Fault::TimedOut(timeout)),
    }
}

async fn open(client: &Client, path: &str) -> Result<Body, Fault> {
    let response = send_get(client, path).await?;
    body_or_refusal(response).await
}

async fn send_get(client: &Client, path: &str) -> Result<Response<Body>, Fault> {
    let request = Request::get(path)
        .body(Body::empty())
        .map_err(kube::Error::HttpError)?;
    Ok(client.send(request).await?)
}

async fn body_or_refusal(response: Response<Body>) -> Result<Body, Fault> {
    if response.status().is_success() {
        Ok(response.into_body())
    } else {
        Err(read_refusal(response).await)
    }
}

async fn read_all(body: Body) -> Result<Vec<u8>, Fault> {
    let mut chunks = body.into_data_stream().boxed();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

async fn read_refusal(response: Response<Body>) -> Fault {
    let code = response.status();
    let retry_after = retry_after_seconds(&response);
    let body = read_all(response.into_body()).await.unwrap_or_default();

    let mut status: Status = serde_json::from_slice(&body).unwrap_or_default();
    status.code = code.as_u16();
    // A proxy answers with a page of its own, which has no message for a user.
    if status.message.is_empty() {
        status.message = code
            .canonical_reason()
            .unwrap_or("no reason given")
            .to_owned();
    }
    Fault::from_status(status, retry_after)
}

fn retry_after_seconds(response: &Response<Body>) -> Option<u32> {
    let header = response.headers().get(RETRY_AFTER)?;
    header.to_str().ok()?.parse().ok()
}

fn server_date(response: &Response<Body>) -> Option<Time> {
    let header = response.headers().get(DATE)?;
    let date = DateTime::parse_from_rfc2822(header.to_str().ok()?).ok()?;
    Some(date.to_utc())
}
