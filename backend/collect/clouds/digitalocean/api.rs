//! Reads the lists of DigitalOcean's API.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp, endpoint};
use crate::collect::fetch::{Paged, address, query_of};

#[derive(Deserialize)]
struct Page<T> {
    /// Null when there are none.
    #[serde(
        alias = "sizes",
        alias = "droplets",
        alias = "kubernetes_clusters",
        deserialize_with = "Option::deserialize",
        bound = "T: DeserializeOwned"
    )]
    items: Option<Vec<T>>,
    #[serde(default)]
    links: Value,
}

impl<T: DeserializeOwned> Paged for Page<T> {
    fn next(&self, _: &Url) -> Option<String> {
        query_of(self.links["pages"]["next"].as_str())
    }
}

pub async fn list<T: DeserializeOwned>(
    http: &CloudHttp,
    account: &AccountWithSecrets,
    path: &str,
    parameters: &[(&str, &str)],
) -> Result<Vec<T>> {
    let url = address(
        endpoint(&http.endpoints.digitalocean, "--digitalocean-url")?,
        path,
        &[parameters, &[("per_page", "200")]].concat(),
    );
    let (token, mut all) = (
        account
            .secret("DIGITALOCEAN_TOKEN")
            .context("DIGITALOCEAN_TOKEN is not set")?,
        Vec::new(),
    );
    http.fetcher
        .with_token(&token)
        .pages(url, |page: Page<T>| {
            all.extend(page.items.into_iter().flatten())
        })
        .await?;
    Ok(all)
}
