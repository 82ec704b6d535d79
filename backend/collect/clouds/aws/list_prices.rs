//! The feed of AWS's on-demand prices.

use anyhow::{Result, anyhow, ensure};
use url::Url;

use crate::collect::clouds::aws::bulk_csv::{self, LINUX};
use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::aws::web_feed;
use crate::collect::clouds::provider::{Endpoints, PriceFeed, PriceRequest, endpoint};
use crate::domain::base::cloud::Cloud;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::shape::Market;

/// Both come from the same large file, which is then fetched once.
const WINDOWS_AND_DISKS: &str = "windows+disks";

pub struct ListPrices;

fn bulk_url<'a>(endpoints: &'a Endpoints, region: &str) -> &'a Option<Url> {
    if is_chinese(region) {
        &endpoints.aws_china_list
    } else {
        &endpoints.aws_list
    }
}

impl PriceFeed for ListPrices {
    const NAME: &str = "aws-prices";
    const SOURCE: &str = "AWS price list";
    const CLOUD: Cloud = Cloud::Aws;

    fn key(Market { region, list, .. }: &Market, endpoints: &Endpoints) -> Option<String> {
        let list = match list.as_str() {
            "windows" | Market::DISKS => WINDOWS_AND_DISKS,
            list @ (LINUX | Market::FEES) => list,
            _ => return None,
        };
        let has_feed = list == LINUX && !is_chinese(region) && endpoints.aws_feed.is_some();
        (has_feed || bulk_url(endpoints, region).is_some()).then(|| format!("{region}/{list}"))
    }

    /// Asks the light feed first. It is undocumented, so the documented but far larger bulk list backs it up.
    async fn fetch(order: &PriceRequest<'_>) -> Result<PriceList> {
        let (endpoints, mut failure) = (&order.web.endpoints, String::new());
        if let Some(base) = endpoints
            .aws_feed
            .as_ref()
            .filter(|_| order.list == LINUX && !is_chinese(order.region))
        {
            let filled = |list: PriceList| {
                ensure!(!list.is_empty(), "AWS's feed has no usable price");
                Ok(list)
            };
            match web_feed::fetch(order, base).await.and_then(filled) {
                Ok(list) => return Ok(list),
                Err(error) => failure = format!("{error}; and "),
            }
        }
        let bulk = async {
            bulk_csv::fetch(
                order,
                endpoint(bulk_url(endpoints, order.region), "--aws-price-list-url")?,
            )
            .await
        };
        bulk.await.map_err(|error| anyhow!("{failure}{error}"))
    }
}
