//! The feed of AWS's on-demand prices.

use anyhow::{Result, anyhow, ensure};
use futures::future::BoxFuture;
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
    fn name(&self) -> &'static str {
        "aws-prices"
    }

    fn source(&self) -> &'static str {
        "AWS price list"
    }

    fn cloud(&self) -> Cloud {
        Cloud::Aws
    }

    fn key(&self, Market { region, list, .. }: &Market, endpoints: &Endpoints) -> Option<String> {
        let list = match list.as_str() {
            "windows" | Market::DISKS => WINDOWS_AND_DISKS,
            list @ (LINUX | Market::FEES) => list,
            _ => return None,
        };
        let has_feed = list == LINUX && !is_chinese(region) && endpoints.aws_feed.is_some();
        (has_feed || bulk_url(endpoints, region).is_some()).then(|| format!("{region}/{list}"))
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

/// Asks the light feed first. It is undocumented, so the documented but far larger bulk list backs it up.
async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let (endpoints, mut failure) = (&request.http.endpoints, String::new());
    if let Some(base) = endpoints
        .aws_feed
        .as_ref()
        .filter(|_| request.list == LINUX && !is_chinese(request.region))
    {
        let filled = |list: PriceList| {
            ensure!(!list.is_empty(), "AWS's feed has no usable price");
            Ok(list)
        };
        match web_feed::fetch(request, base).await.and_then(filled) {
            Ok(list) => return Ok(list),
            Err(error) => failure = format!("{error}; and "),
        }
    }
    let bulk = async {
        bulk_csv::fetch(
            request,
            endpoint(bulk_url(endpoints, request.region), "--aws-price-list-url")?,
        )
        .await
    };
    bulk.await.map_err(|error| anyhow!("{failure}{error}"))
}
