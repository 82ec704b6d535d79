//! HTTP requests to the clouds, retried as they ask.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Response, StatusCode, header::RETRY_AFTER};
use serde::de::DeserializeOwned;
use url::Url;

use crate::domain::text::root_cause;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("no whole reply came: {0}")]
    Broken(String),
    #[error("the server answered {status}")]
    Refused { status: StatusCode, retry_after: Option<Duration> },
    #[error("the reply is not in the expected format: {0}")]
    Format(String),
}

impl FetchError {
    fn may_pass(&self) -> bool {
        match self {
            Self::Broken(_) => true,
            Self::Refused { status, .. } => status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS,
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
pub struct Fetcher(reqwest::Client);

impl Fetcher {
    pub fn new() -> reqwest::Result<Self> {
        let builder = reqwest::Client::builder().user_agent(concat!("nodeledger/", env!("CARGO_PKG_VERSION")));
        builder.connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_secs(60)).build().map(Self)
    }

    pub async fn json<T: DeserializeOwned>(&self, url: &Url) -> anyhow::Result<T> {
        self.get(url, async |response: Response| {
            serde_json::from_slice(&response.bytes().await?).map_err(|error| match error.is_eof() {
                true => FetchError::Broken(error.to_string()),
                false => FetchError::Format(error.to_string()),
            })
        })
        .await
    }

    /// Gets a URL and reads the reply, and starts over after a fault that may pass.
    pub async fn get<T, Reading>(&self, url: &Url, read: impl Fn(Response) -> Reading) -> anyhow::Result<T>
    where
        Reading: Future<Output = Result<T, FetchError>>,
    {
        let attempt = || async {
            let response = self.0.get(url.clone()).send().await?;
            if !response.status().is_success() {
                let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                return Err(FetchError::Refused {
                    status: response.status(),
                    retry_after: seconds.map(Duration::from_secs),
                });
            }
            read(response).await
        };
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(3).with_jitter();
        let result = attempt.retry(backoff).when(FetchError::may_pass).adjust(|error, delay| match error {
            FetchError::Refused { retry_after: Some(asked), .. } => {
                delay.and(Some(*asked).filter(|asked| *asked <= LONGEST_WAIT))
            }
            _ => delay,
        });
        result.await.map_err(|error| anyhow::anyhow!("{}{}: {error}", url.origin().ascii_serialization(), url.path()))
    }
}

/// `base` with path segments added, each one escaped.
pub fn join<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
