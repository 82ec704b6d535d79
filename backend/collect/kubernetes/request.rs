//! Reading from an API server. kube's own calls drop the `Retry-After` header, and hold three copies of each reply.

use std::io;
use std::time::Duration;

use chrono::DateTime;
use futures::stream::BoxStream;
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use http::header::{DATE, RETRY_AFTER};
use http::{Request, Response};
use http_body_util::BodyExt;
use kube::Client;
use kube::client::Body;
use kube::core::Status;
use serde::de::DeserializeOwned;

use crate::collect::kubernetes::fault::{Fault, within};
use crate::domain::base::text::root_cause;
use crate::domain::base::time::Time;

/// For a request whose answer is small.
pub const QUICK: Duration = Duration::from_secs(10);

pub type Lines = BoxStream<'static, Result<String, Fault>>;

/// Reads one JSON document.
pub async fn get<T: DeserializeOwned>(
    client: &Client,
    path: &str,
    limit: Duration,
) -> Result<T, Fault> {
    let text = within(limit, async { read_all(open(client, path).await?).await }).await?;
    serde_json::from_slice(&text).map_err(unreadable)
}

/// An answer or a refusal, with the time of the server's clock.
pub struct Dated<T> {
    pub date: Option<Time>,
    pub outcome: Result<T, Fault>,
}

/// Reads one small JSON document, and the date that came with it.
pub async fn get_dated<T: DeserializeOwned>(
    client: &Client,
    path: &str,
) -> Result<Dated<T>, Fault> {
    within(QUICK, async {
        let response = send(client, path).await?;
        let header = response
            .headers()
            .get(DATE)
            .and_then(|value| value.to_str().ok());
        let date = header
            .and_then(|text| DateTime::parse_from_rfc2822(text).ok())
            .map(|date| date.to_utc());
        let outcome = match accepted(response).await {
            Ok(body) => serde_json::from_slice(&read_all(body).await?).map_err(unreadable),
            Err(refusal) => Err(refusal),
        };
        Ok::<_, Fault>(Dated { date, outcome })
    })
    .await
}

/// Starts a watch. The `limit` is for its headers.
pub async fn lines(client: &Client, path: &str, limit: Duration) -> Result<Lines, Fault> {
    let body = within(limit, open(client, path)).await?;
    let chunks = body.into_data_stream().map_err(io::Error::other).boxed();
    let lines = chunks.into_async_read().lines();
    Ok(lines
        .map_err(|error| Fault::Broken(root_cause(&error)))
        .boxed())
}

/// serde's own message can quote a value, and so a secret.
pub fn unreadable(error: serde_json::Error) -> Fault {
    if error.is_eof() {
        Fault::Broken("the answer was cut off".to_owned())
    } else if error.is_data() {
        Fault::Unreadable("its JSON has another shape".to_owned())
    } else {
        Fault::Unreadable("it cannot be read as JSON".to_owned())
    }
}

async fn open(client: &Client, path: &str) -> Result<Body, Fault> {
    accepted(send(client, path).await?).await
}

async fn send(client: &Client, path: &str) -> Result<Response<Body>, Fault> {
    let request = Request::get(path)
        .body(Body::empty())
        .map_err(kube::Error::HttpError)?;
    Ok(client.send(request).await?)
}

async fn accepted(response: Response<Body>) -> Result<Body, Fault> {
    if response.status().is_success() {
        Ok(response.into_body())
    } else {
        Err(refusal(response).await)
    }
}

async fn read_all(body: Body) -> Result<Vec<u8>, Fault> {
    let mut chunks = body.into_data_stream().boxed();
    let mut text = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        text.extend_from_slice(&chunk);
    }
    Ok(text)
}

async fn refusal(response: Response<Body>) -> Fault {
    let code = response.status();
    let retry_after = response
        .headers()
        .get(RETRY_AFTER)
        .and_then(|value| value.to_str().ok()?.parse().ok());
    let text = read_all(response.into_body()).await.unwrap_or_default();
    let mut status: Status = serde_json::from_slice(&text).unwrap_or_default();
    status.code = code.as_u16();
    // A proxy answers with a page of its own, which is no message for a user.
    if status.message.is_empty() {
        status.message = code
            .canonical_reason()
            .unwrap_or("no reason given")
            .to_owned();
    }
    Fault::of_status(status, retry_after)
}
