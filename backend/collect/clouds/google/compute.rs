//! The lists of the Compute Engine API.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::collect::clouds::google::paging::with_page_token;
use crate::collect::fetch::{Fetcher, Paged, address};

/// Each instance comes with all its metadata, which on GKE is some 40 kB. Smaller pages keep less of it in memory.
const PAGE_SIZE: &str = "200";

pub struct Compute<'a> {
    pub fetcher: &'a Fetcher,
    pub base: &'a Url,
    pub project: &'a str,
}

/// An item of a list.
pub trait Listed: DeserializeOwned {
    /// The fields that it reads, as the parameter `fields` names them.
    const FIELDS: &str;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<Items> {
    items: Option<Items>,
    #[serde(default)]
    unreachables: Vec<String>,
    #[serde(default)]
    next_page_token: String,
}

/// What one zone or region has in an aggregated list.
#[derive(Deserialize)]
struct Scope<Item> {
    #[serde(
        alias = "instances",
        alias = "disks",
        alias = "autoscalers",
        alias = "instanceGroupManagers"
    )]
    items: Option<Vec<Item>>,
}

impl<Items: DeserializeOwned> Paged for Page<Items> {
    fn next(&self, url: &Url) -> Option<String> {
        with_page_token(url, &self.next_page_token)
    }
}

impl Compute<'_> {
    fn url(&self, path: &str, fields: &str) -> Url {
        let path = format!("compute/v1/projects/{}/{path}", self.project);
        address(
            self.base,
            &path,
            &[("fields", fields), ("maxResults", PAGE_SIZE)],
        )
    }

    pub async fn list<Item: Listed>(&self, path: &str) -> Result<Vec<Item>> {
        let url = self.url(path, &format!("items({}),nextPageToken", Item::FIELDS));
        let mut items = Vec::new();
        self.fetcher
            .pages(url, |page: Page<Vec<Item>>| {
                items.extend(page.items.unwrap_or_default())
            })
            .await?;
        Ok(items)
    }

    /// What `reduce` makes of a kind's items in every zone and region. It gets each page as it comes.
    pub async fn everywhere<Item: Listed, Kept>(
        &self,
        kind: &str,
        reduce: impl Fn(Item) -> Option<Kept>,
    ) -> Result<Vec<Kept>> {
        let fields = format!(
            "items/*/{kind}({}),unreachables,nextPageToken",
            Item::FIELDS
        );
        let mut kept = Vec::new();
        let mut unreachable = Vec::new();
        let take = |page: Page<BTreeMap<String, Scope<Item>>>| {
            for scope in page.items.unwrap_or_default().into_values() {
                kept.extend(
                    scope
                        .items
                        .unwrap_or_default()
                        .into_iter()
                        .filter_map(&reduce),
                );
            }
            unreachable.extend(page.unreachables);
        };
        self.fetcher
            .pages(self.url(&format!("aggregated/{kind}"), &fields), take)
            .await?;
        // A part that is missing must not read as things that have gone.
        ensure!(
            unreachable.is_empty(),
            "Google could not reach {}",
            unreachable.join(", ")
        );
        Ok(kept)
    }
}

/// A resource's URL from its zone or region on, which is the same whether it has the project's name or its number.
pub fn path_of(url: &str) -> Option<&str> {
    let slash = url.rfind("/zones/").or(url.rfind("/regions/"))?;
    Some(&url[slash + 1..])
}

/// The name at the end of a resource's URL.
pub fn name_of(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}
