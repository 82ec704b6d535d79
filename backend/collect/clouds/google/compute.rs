//! Reads the lists of one project from the Compute Engine API.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::collect::clouds::google::paging::query_with_page_token;
use crate::collect::fetch::{Fetcher, Paged, build_url};

/// Each instance comes with all its metadata, which on GKE is some 40 kB. Smaller pages keep less
/// of that in memory.
const PAGE_SIZE: &str = "200";

pub struct Compute<'a> {
    /// A fetcher that is signed in.
    pub fetcher: &'a Fetcher,
    pub base: &'a Url,
    pub project: &'a str,
}

/// An item of one of the API's lists.
pub trait Listed: DeserializeOwned {
    /// The fields that the type reads, in the syntax of the parameter `fields`. Google sends no
    /// others, so a new field of the type must be added here too.
    const FIELDS: &str;
}

impl Compute<'_> {
    /// Reads every page of the list at a path within the project.
    pub async fn list<Item: Listed>(&self, path: &str) -> Result<Vec<Item>> {
        let fields = format!("items({}),nextPageToken", Item::FIELDS);
        let url = self.url(path, &fields);

        let mut items = Vec::new();
        let take_page = |page: Page<Vec<Item>>| items.extend(page.items.unwrap_or_default());
        self.fetcher.for_each_page(url, take_page).await?;
        Ok(items)
    }

    /// Reads a collection, such as `disks`, from all zones and regions. Each item goes to
    /// `take_item` as its page arrives, so that the whole list is never in memory.
    pub async fn for_each_in_project<Item: Listed>(
        &self,
        collection: &str,
        mut take_item: impl FnMut(Item),
    ) -> Result<()> {
        let fields = format!(
            "items/*/{collection}({}),unreachables,nextPageToken",
            Item::FIELDS
        );
        let url = self.url(&format!("aggregated/{collection}"), &fields);

        let mut unreachable = Vec::new();
        let take_page = |page: Page<BTreeMap<String, Scope<Item>>>| {
            for scope in page.items.unwrap_or_default().into_values() {
                for item in scope.items.unwrap_or_default() {
                    take_item(item);
                }
            }
            unreachable.extend(page.unreachables);
        };
        self.fetcher.for_each_page(url, take_page).await?;

        // A zone that is missing from the list must not read as one whose resources have gone.
        ensure!(
            unreachable.is_empty(),
            "Google could not reach {}",
            unreachable.join(", ")
        );
        Ok(())
    }

    fn url(&self, path: &str, fields: &str) -> Url {
        let path = format!("compute/v1/projects/{}/{path}", self.project);
        build_url(
            self.base,
            &path,
            &[("fields", fields), ("maxResults", PAGE_SIZE)],
        )
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<Items> {
    items: Option<Items>,
    /// The zones and regions that did not answer.
    #[serde(default)]
    unreachables: Vec<String>,
    #[serde(default)]
    next_page_token: String,
}

impl<Items: DeserializeOwned> Paged for Page<Items> {
    fn next_query(&self, url: &Url) -> Option<String> {
        query_with_page_token(url, &self.next_page_token)
    }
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

/// Cuts a resource's URL down to a path such as `zones/us-east1-b/disks/boot`. Resources are
/// compared by their paths, because a URL may have either the project's name or its number.
pub fn resource_path(url: &str) -> Option<&str> {
    let slash = url.rfind("/zones/").or(url.rfind("/regions/"))?;
    Some(&url[slash + 1..])
}

/// The name at the end of a resource's URL.
pub fn resource_name(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}
