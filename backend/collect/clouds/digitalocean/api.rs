//! Reads the lists of DigitalOcean's API.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::collect::clouds::digitalocean::endpoints::API;
use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::{Fetcher, Paged, build_url, link_query};

const PAGE_SIZE: &str = "200";

/// DigitalOcean's API, as one account sees it.
pub struct Api<'a> {
    fetcher: Fetcher,
    base: &'a Url,
}

impl<'a> Api<'a> {
    pub fn new(http: &'a CloudHttp, account: &AccountWithSecrets) -> Result<Self> {
        let base = http.endpoints.require(&API)?;
        let token = account
            .secret("DIGITALOCEAN_TOKEN")
            .context("DIGITALOCEAN_TOKEN is not set")?;
        Ok(Self {
            fetcher: http.fetcher.with_token(&token),
            base,
        })
    }

    /// Reads every page of a list.
    pub async fn list<Item: DeserializeOwned>(
        &self,
        path: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Vec<Item>> {
        let mut url = build_url(self.base, path, parameters);
        url.query_pairs_mut().append_pair("per_page", PAGE_SIZE);

        let mut items = Vec::new();
        let take_page = |page: Page<Item>| items.extend(page.items.unwrap_or_default());
        self.fetcher.for_each_page(url, take_page).await?;
        Ok(items)
    }
}

#[derive(Deserialize)]
struct Page<Item> {
    /// An empty list comes as null. `deserialize_with` keeps the field required, so that a reply
    /// in another format does not read as an empty list.
    #[serde(
        alias = "sizes",
        alias = "droplets",
        alias = "kubernetes_clusters",
        deserialize_with = "Option::deserialize",
        bound = "Item: DeserializeOwned"
    )]
    items: Option<Vec<Item>>,
    #[serde(default)]
    links: Value,
}

impl<Item: DeserializeOwned> Paged for Page<Item> {
    fn next_query(&self, _: &Url) -> Option<String> {
        link_query(self.links["pages"]["next"].as_str()?)
    }
}
