//! Sends HTTP requests to the clouds and to the sign-in provider.
//!
//! A request is retried after a transient failure, and waits as long as the server asks.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use backon::{ExponentialBuilder, Retryable};
use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::collect::refusal;
use crate::domain::base::text::root_cause;

const USER_AGENT: &str = concat!("nodeledger/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

const MAX_RETRIES: usize = 3;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
/// A request fails at once if the server asks for a longer wait than this.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
/// AWS and Google also throttle with the statuses 400 and 403, and put these codes in the body.
const THROTTLING_CODES: [&str; 2] = ["Throttling", "rateLimitExceeded"];

/// Why one attempt at a request failed.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    /// The connection failed, or the reply was cut off.
    #[error("no whole reply came: {0}")]
    Broken(String),
    /// The server answered with an error status.
    #[error("the server answered {}", format!("{status}. {reason}").trim_end())]
    Refused {
        status: StatusCode,
        retry_after: Option<Duration>,
        is_throttled: bool,
        reason: String,
    },
    /// The reply is complete, but cannot be understood.
    #[error("the reply is not in the expected format: {0}")]
    Format(String),
}

impl FetchError {
    fn is_transient(&self) -> bool {
        match self {
            Self::Broken(_) => true,
            Self::Refused {
                status,
                is_throttled,
                ..
            } => status.is_server_error() || *is_throttled,
            Self::Format(_) => false,
        }
    }
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        Self::Broken(root_cause(&error))
    }
}

/// One page of a list that an API returns in several pages.
pub trait Paged: DeserializeOwned {
    /// The query string of the page after this one, which was read from `url`.
    ///
    /// Only the query changes from page to page. A link's own host is never followed, because the
    /// credentials would go along.
    fn next_query(&self, url: &Url) -> Option<String>;
}

/// An HTTP client, with the credentials that it sends, if any.
#[derive(Clone)]
pub struct Fetcher {
    /// The bare client, for building other requests than `GET`. Pass those to [`send`].
    pub client: reqwest::Client,
    /// A header that goes with every `GET`.
    header: Option<Header>,
}

#[derive(Clone)]
struct Header {
    name: &'static str,
    value: String,
}

impl Fetcher {
    pub fn new() -> reqwest::Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .build()?;
        Ok(Self {
            client,
            header: None,
        })
    }

    /// A fetcher that sends this header, such as an API key, with every `GET`.
    pub fn with_header(&self, name: &'static str, value: String) -> Self {
        Self {
            client: self.client.clone(),
            header: Some(Header { name, value }),
        }
    }

    /// A fetcher that sends this bearer token with every `GET`.
    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("authorization", format!("Bearer {}", token.trim()))
    }

    /// Gets `url`, and leaves the reply to `read_reply`. See [`send`].
    pub async fn get<T, Reading>(
        &self,
        url: &Url,
        read_reply: impl Fn(Response) -> Reading,
    ) -> Result<T>
    where
        Reading: Future<Output = Result<T, FetchError>>,
    {
        let build_request = || {
            let request = self.client.get(url.clone());
            match &self.header {
                Some(header) => request.header(header.name, &header.value),
                None => request,
            }
        };
        send(url, build_request, read_reply).await
    }

    pub async fn get_json<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        self.get(url, read_json).await
    }

    /// Gets every page of a list, and hands each to `take_page` as it arrives.
    pub async fn for_each_page<Page: Paged>(
        &self,
        mut url: Url,
        mut take_page: impl FnMut(Page),
    ) -> Result<()> {
        let mut seen_queries = HashSet::new();
        loop {
            let page: Page = self.get_json(&url).await?;
            let next_query = page.next_query(&url);
            take_page(page);

            let Some(query) = next_query else {
                return Ok(());
            };
            url.set_query(Some(&query));
            let is_new = seen_queries.insert(query);
            ensure!(is_new, "{}: the pages go round in a circle", url.path());
        }
    }
}

/// Sends a request to `url` and reads the reply. After a transient failure, also one that comes
/// in the middle of the reply, it starts over.
pub async fn send<T, Reading>(
    url: &Url,
    build_request: impl Fn() -> RequestBuilder,
    read_reply: impl Fn(Response) -> Reading,
) -> Result<T>
where
    Reading: Future<Output = Result<T, FetchError>>,
{
    let attempt = || async {
        let response = build_request().send().await?;
        if !response.status().is_success() {
            return Err(read_refusal(response).await);
        }
        read_reply(response).await
    };
    let backoff = ExponentialBuilder::new()
        .with_min_delay(FIRST_RETRY_DELAY)
        .with_max_times(MAX_RETRIES)
        .with_jitter();
    let result = attempt
        .retry(backoff)
        .when(FetchError::is_transient)
        .adjust(retry_delay)
        .await;

    // The message leaves out the URL's password and query, which can be secret.
    let origin = url.origin().ascii_serialization();
    result.map_err(|error| anyhow!("{origin}{}: {error}", url.path()))
}

/// Puts the server's `Retry-After` in place of the planned delay. `None` ends the retries.
fn retry_delay(error: &FetchError, planned: Option<Duration>) -> Option<Duration> {
    let planned = planned?;
    let FetchError::Refused {
        retry_after: Some(asked),
        ..
    } = error
    else {
        return Some(planned);
    };
    if *asked > MAX_RETRY_AFTER {
        return None;
    }
    Some(*asked)
}

async fn read_refusal(response: Response) -> FetchError {
    let status = response.status();
    let retry_after = retry_after(&response);
    let body = response.text().await.unwrap_or_default();

    let has_throttling_code = THROTTLING_CODES.iter().any(|code| body.contains(code));
    FetchError::Refused {
        status,
        retry_after,
        is_throttled: status == StatusCode::TOO_MANY_REQUESTS || has_throttling_code,
        reason: refusal::explain(&body),
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let header = response.headers().get(RETRY_AFTER)?;
    let seconds = header.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// Reads a reply as JSON. JSON that stops short counts as a broken reply, so it is retried.
pub async fn read_json<T: DeserializeOwned>(response: Response) -> Result<T, FetchError> {
    let body = response.bytes().await?;
    serde_json::from_slice(&body).map_err(describe_json_error)
}

fn describe_json_error(error: serde_json::Error) -> FetchError {
    let message = error.to_string();
    if error.is_eof() {
        return FetchError::Broken(message);
    }
    // What serde expected is the name of one of our types, which tells a user nothing.
    let what_was_found = message.split(", expected ").next().unwrap_or_default();
    FetchError::Format(what_was_found.to_owned())
}

/// Adds path segments to `base`, and escapes each of them.
pub fn join<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Adds a path such as `v2/sizes`, and query parameters, to `base`.
pub fn build_url(base: &Url, path: &str, parameters: &[(&str, &str)]) -> Url {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    let mut url = join(base, segments);
    if !parameters.is_empty() {
        url.query_pairs_mut().extend_pairs(parameters);
    }
    url
}

/// The query string of a link, such as one to the next page.
pub fn link_query(link: &str) -> Option<String> {
    let (_, query) = link.split_once('?')?;
    Some(query.to_owned())
}
