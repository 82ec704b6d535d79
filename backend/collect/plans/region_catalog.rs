//! Fetches the public list prices of one region, for a plan that has no database.

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use uuid::Uuid;

use crate::collect::clouds;
use crate::collect::clouds::endpoint::Endpoints;
use crate::collect::clouds::provider::{CloudHttp, PriceFeed, PriceRequest};
use crate::collect::fetch::Fetcher;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::catalog::region::{RegionPrices, cloud_of_region};
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::SourcedPrice;
use crate::domain::prices::shape::Market;

/// One list of one feed.
struct Download {
    feed: &'static dyn PriceFeed,
    key: String,
    /// Whether there can be no plan without it.
    is_essential: bool,
}

/// The catalogue of a region of AWS or Azure, such as `us-east-1` or `westeurope`.
///
/// Only the `endpoints` are contacted. Without spot prices there is still a catalogue, which says
/// that it lacks them.
pub async fn fetch(region: &str, endpoints: Endpoints) -> Result<MachineCatalog> {
    let region = region.trim().to_lowercase();
    let is_name = !region.is_empty()
        && region
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    ensure!(
        is_name,
        "{region:?} is no region, such as us-east-1 or westeurope"
    );

    let cloud = cloud_of_region(&region);
    let downloads = downloads(cloud, &region, &endpoints);
    ensure!(
        downloads.iter().any(|download| download.is_essential),
        "the prices of {region} cannot be fetched with --offline, unless a flag gives the address \
         of {}'s price list. --catalog FILE needs no network",
        cloud.label()
    );

    let http = CloudHttp {
        fetcher: Fetcher::new()?,
        endpoints,
    };
    let now = time::now();
    let lists = join_all(downloads.iter().map(|download| download.run(&http, now))).await;

    let mut catalog = Catalog::default();
    let mut not_checked = Vec::new();
    for (download, list) in downloads.iter().zip(lists) {
        match list {
            Ok(list) => add_list(&mut catalog, download.feed, &list, now),
            Err(error) if download.is_essential => {
                return Err(error).context(format!("cannot fetch the prices of {region}"));
            }
            Err(error) => not_checked.push(format!("Spot prices could not be fetched: {error:#}.")),
        }
    }

    let mut machines = MachineCatalog::from_prices(RegionPrices {
        cloud,
        region,
        catalog,
        // There are no price rules that could name a cluster.
        cluster: Uuid::nil().into(),
        now,
    });
    machines.not_checked = not_checked;
    Ok(machines)
}

/// The lists with the region's Linux machines that need no account, each once.
fn downloads(cloud: Cloud, region: &str, endpoints: &Endpoints) -> Vec<Download> {
    let mut downloads: Vec<Download> = Vec::new();
    for market in Market::of_pools(cloud, region) {
        for feed in clouds::price_feeds() {
            let is_public = feed.cloud() == cloud && !feed.needs_account();
            let is_listed = downloads.iter().any(|one| one.feed.name() == feed.name());
            if is_public
                && !is_listed
                && let Some(key) = feed.key(&market, endpoints)
            {
                downloads.push(Download {
                    feed,
                    key,
                    is_essential: market.list != Market::SPOT,
                });
            }
        }
    }
    downloads
}

impl Download {
    async fn run(&self, http: &CloudHttp, now: Time) -> Result<PriceList> {
        let request = PriceRequest::of_key(http, &self.key, now);
        let list = self.feed.fetch(&request).await?;
        ensure!(!list.is_empty(), "the list has no price for this region");
        Ok(list)
    }
}

fn add_list(catalog: &mut Catalog, feed: &dyn PriceFeed, list: &PriceList, now: Time) {
    catalog.types.extend(list.instance_types());
    for price in list.changes(&[], now) {
        catalog.prices.push(SourcedPrice {
            id: catalog.prices.len() as i64,
            source: feed.source().to_owned(),
            is_imported: false,
            price,
        });
    }
}
