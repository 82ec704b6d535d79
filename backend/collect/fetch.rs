//! HTTP requests to the clouds, retried as they ask.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use backon::{ExponentialBuilder, Retryable};
use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::collect::refusal;
use crate::domain::base::text::root_cause;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// AWS and Google also throttle with 400 and 403.
const THROTTLED: [&str; 2] = ["Throttling", "rateLimitExceeded"];

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("no whole reply came: {0}")]
    Broken(String),
    #[error("the server answered {}", format!("{status}. {reason}").trim_end())]
    Refused {
        status: StatusCode,
        retry_after: Option<Duration>,
        is_throttled: bool,
        reason: String,
    },
    #[error("the reply is not in the expected format: {0}")]
    Format(String),
}

impl FetchError {
    fn may_pass(&self) -> bool {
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

#[derive(Clone)]
pub struct Fetcher {
    pub http: reqwest::Client,
    /// A header that goes with every `GET`.
    key: Option<(&'static str, String)>,
}

/// A page of a list.
pub trait Paged: DeserializeOwned {
    /// The query of the page that follows the one at `url`. A link's own host is never followed, since credentials go along.
    fn next(&self, url: &Url) -> Option<String>;
}

pub fn query_of(link: Option<&str>) -> Option<String> {
    Some(link?.split_once('?')?.1.to_owned())
}

impl Fetcher {
    pub fn new() -> reqwest::Result<Self> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("nodeledger/", env!("CARGO_PKG_VERSION")));
        let http = builder
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(60))
            .build()?;
        Ok(Self { http, key: None })
    }

    pub fn with_key(&self, header: &'static str, value: String) -> Self {
        Self {
            http: self.http.clone(),
            key: Some((header, value)),
        }
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with_key("authorization", format!("Bearer {}", token.trim()))
    }

    pub async fn json<T: DeserializeOwned>(&self, url: &Url) -> anyhow::Result<T> {
        self.get(url, json).await
    }

    /// Hands over every page of a list.
    pub async fn pages<Page: Paged>(
        &self,
        mut url: Url,
        mut take: impl FnMut(Page),
    ) -> anyhow::Result<()> {
        let mut seen = HashSet::new();
        loop {
            let page: Page = self.json(&url).await?;
            let next = page.next(&url);
            take(page);
            let Some(query) = next else { return Ok(()) };
            url.set_query(Some(&query));
            ensure!(
                seen.insert(query),
                "{}: the pages go round in a circle",
                url.path()
            );
        }
    }

    pub async fn get<T, Reading>(
        &self,
        url: &Url,
        read: impl Fn(Response) -> Reading,
    ) -> anyhow::Result<T>
    where
        Reading: Future<Output = Result<T, FetchError>>,
    {
        let request = || {
            self.key
                .iter()
                .fold(self.http.get(url.clone()), |request, (name, value)| {
                    request.header(*name, value)
                })
        };
        send(url, request, read).await
    }
}

pub async fn json<T: DeserializeOwned>(response: Response) -> Result<T, FetchError> {
    serde_json::from_slice(&response.bytes().await?).map_err(|error| match error.is_eof() {
        true => FetchError::Broken(error.to_string()),
        // What follows would be the name of one of our types.
        false => FetchError::Format(
            error
                .to_string()
                .split(", expected ")
                .next()
                .unwrap_or_default()
                .to_owned(),
        ),
    })
}

/// Sends a request to `url` and reads the reply, and starts over after a fault that may pass.
pub async fn send<T, Reading>(
    url: &Url,
    request: impl Fn() -> RequestBuilder,
    read: impl Fn(Response) -> Reading,
) -> anyhow::Result<T>
where
    Reading: Future<Output = Result<T, FetchError>>,
{
    let attempt = || async {
        let response = request().send().await?;
        if response.status().is_success() {
            return read(response).await;
        }
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        let status = response.status();
        let body = response.text().await.unwrap_or_default();
        Err(FetchError::Refused {
            status,
            retry_after: seconds.map(Duration::from_secs),
            is_throttled: status == StatusCode::TOO_MANY_REQUESTS
                || THROTTLED.iter().any(|code| body.contains(code)),
            reason: refusal::explain(&body),
        })
    };
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_times(3)
        .with_jitter();
    let result =
        attempt
            .retry(backoff)
            .when(FetchError::may_pass)
            .adjust(|error, delay| match error {
                FetchError::Refused {
                    retry_after: Some(asked),
                    ..
                } => delay.and(Some(*asked).filter(|asked| *asked <= LONGEST_WAIT)),
                _ => delay,
            });
    result.await.map_err(|error| {
        anyhow!(
            "{}{}: {error}",
            url.origin().ascii_serialization(),
            url.path()
        )
    })
}

/// `base` with path segments added, each one escaped.
pub fn join<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// `base` with a path and parameters added.
pub fn address(base: &Url, path: &str, parameters: &[(&str, &str)]) -> Url {
    let mut url = join(base, path.split('/').filter(|segment| !segment.is_empty()));
    if !parameters.is_empty() {
        url.query_pairs_mut().extend_pairs(parameters);
    }
    url
}

pub fn form(fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(
            fields
                .into_iter()
                .map(|(name, value)| (name.as_ref().to_owned(), value.as_ref().to_owned())),
        )
        .finish()
}
