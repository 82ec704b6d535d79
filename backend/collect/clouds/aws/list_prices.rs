//! The feed of AWS's on-demand prices, for instances, disks and EKS's fees.
//!
//! AWS publishes them in two places. The web feed is small but undocumented, and has only Linux
//! instances. The bulk list is documented and has everything, but is far larger.

use anyhow::{Result, anyhow, ensure};
use futures::future::BoxFuture;
use url::Url;

use crate::collect::clouds::aws::bulk_csv::{self, LINUX};
use crate::collect::clouds::aws::endpoints::{CHINA_PRICE_LIST, PRICE_FEED, PRICE_LIST};
use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::aws::web_feed;
use crate::collect::clouds::endpoint::{Endpoint, Endpoints};
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::domain::base::cloud::Cloud;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::shape::Market;

/// Windows instances and disks share one job, so that their large file is fetched only once.
const WINDOWS_AND_DISKS: &str = "windows+disks";

pub struct ListPrices;

impl PriceFeed for ListPrices {
    fn name(&self) -> &'static str {
        "aws-prices"
    }

    fn source(&self) -> &'static str {
        "AWS price list"
    }

    fn cloud(&self) -> Cloud {
        Cloud::Aws
    }

    fn key(&self, market: &Market, endpoints: &Endpoints) -> Option<String> {
        let region = &market.region;
        let list = match market.list.as_str() {
            "windows" | Market::DISKS => WINDOWS_AND_DISKS,
            LINUX => LINUX,
            Market::FEES => Market::FEES,
            _ => return None,
        };

        let has_web_feed = web_feed_url(endpoints, region, list).is_some();
        let has_bulk_list = endpoints.get(bulk_list(region)).is_some();
        if !has_web_feed && !has_bulk_list {
            return None;
        }
        Some(format!("{region}/{list}"))
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

/// Asks the web feed first, and falls back on the bulk list.
async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let Some(base) = web_feed_url(&request.http.endpoints, request.region, request.list) else {
        return fetch_bulk_list(request).await;
    };
    let web_feed_error = match fetch_web_feed(request, base).await {
        Ok(prices) => return Ok(prices),
        Err(error) => error,
    };
    fetch_bulk_list(request)
        .await
        .map_err(|bulk_error| anyhow!("{web_feed_error}; and {bulk_error}"))
}

async fn fetch_web_feed(request: &PriceRequest<'_>, base: &Url) -> Result<PriceList> {
    let prices = web_feed::fetch(request, base).await?;
    ensure!(!prices.is_empty(), "AWS's feed has no usable price");
    Ok(prices)
}

async fn fetch_bulk_list(request: &PriceRequest<'_>) -> Result<PriceList> {
    let base = request.http.endpoints.require(bulk_list(request.region))?;
    bulk_csv::fetch(request, base).await
}

/// The web feed's URL, if the feed has this list and may be contacted.
fn web_feed_url<'a>(endpoints: &'a Endpoints, region: &str, list: &str) -> Option<&'a Url> {
    if list != LINUX || is_chinese(region) {
        return None;
    }
    endpoints.get(&PRICE_FEED)
}

fn bulk_list(region: &str) -> &'static Endpoint {
    if is_chinese(region) {
        &CHINA_PRICE_LIST
    } else {
        &PRICE_LIST
    }
}
