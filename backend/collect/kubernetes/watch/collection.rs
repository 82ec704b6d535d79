//! The single requests that read one resource: for a page of its list, and for a watch.

use std::time::Duration;

use kube::api::{ListParams, WatchParams};
use kube::core::Request;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::request::{self, Lines};

/// The API server itself gives up on a request after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(70);
/// The API server's flow control can hold a request in its queue for 15 s.
const WATCH_START_TIMEOUT: Duration = Duration::from_secs(20);

/// The objects of one resource in one cluster.
pub struct Collection<'a> {
    pub link: &'a Link,
    request: Request,
    field_selector: Option<&'static str>,
}

#[derive(Deserialize)]
pub struct Page<Item> {
    pub metadata: PageMetadata,
    pub items: Option<Vec<Item>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageMetadata {
    pub resource_version: String,
    /// The token for the next page. On the last page it is missing or empty.
    #[serde(rename = "continue")]
    pub next_token: Option<String>,
}

impl<'a> Collection<'a> {
    /// `path` is where the cluster serves the resource, such as `/api/v1/nodes`.
    pub fn new(link: &'a Link, path: String, field_selector: Option<&'static str>) -> Self {
        Self {
            link,
            request: Request::new(path),
            field_selector,
        }
    }

    /// Reads up to `size` objects. Without a `token`, it reads the first page.
    pub async fn page<Item: DeserializeOwned>(
        &self,
        size: u32,
        token: Option<&str>,
    ) -> Result<Page<Item>, Fault> {
        let params = ListParams {
            field_selector: self.field_selector.map(str::to_owned),
            limit: Some(size),
            continue_token: token.map(str::to_owned),
            ..ListParams::default()
        };
        let list_request = self
            .request
            .list(&params)
            .map_err(kube::Error::BuildRequest)?;
        let path = list_request.uri().to_string();

        let page = request::get(&self.link.client, &path, PAGE_TIMEOUT).await?;
        self.link.note_sign_of_life();
        Ok(page)
    }

    /// The resource version that the cluster has now.
    pub async fn newest_version(&self) -> Result<String, Fault> {
        let page: Page<IgnoredAny> = self.page(1, None).await?;
        Ok(page.metadata.resource_version)
    }

    /// Starts to watch the changes after `version`. The server ends the watch after `duration`.
    pub async fn watch(&self, version: &str, duration: Duration) -> Result<Lines, Fault> {
        let mut params = WatchParams::default().timeout(duration.as_secs() as u32);
        params.field_selector = self.field_selector.map(str::to_owned);
        let watch_request = self
            .request
            .watch(&params, version)
            .map_err(kube::Error::BuildRequest)?;
        let path = watch_request.uri().to_string();

        request::get_lines(&self.link.client, &path, WATCH_START_TIMEOUT).await
    }
}
