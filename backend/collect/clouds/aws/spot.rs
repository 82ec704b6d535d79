//! The feed of AWS's public spot prices, which needs no account.
//!
//! It has only the lowest price of each region, so its prices are estimates. With an account,
//! `spot_history` reads the real price of each zone.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::TimeDelta;
use futures::future::BoxFuture;
use serde::Deserialize;

use crate::collect::clouds::aws::endpoints::SPOT_FEED;
use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::endpoint::Endpoints;
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::collect::fetch::join;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::Price;
use crate::domain::prices::shape::Market;

pub struct SpotFeed;

impl PriceFeed for SpotFeed {
    fn name(&self) -> &'static str {
        "aws-spot-estimates"
    }

    fn source(&self) -> &'static str {
        "AWS spot feed, the region's lowest"
    }

    fn cloud(&self) -> Cloud {
        Cloud::Aws
    }

    fn interval(&self) -> TimeDelta {
        TimeDelta::hours(6)
    }

    fn key(&self, market: &Market, endpoints: &Endpoints) -> Option<String> {
        let is_covered = market.list == Market::SPOT && !is_chinese(&market.region);
        if !is_covered || endpoints.get(&SPOT_FEED).is_none() {
            return None;
        }
        Some(market.region.clone())
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

#[derive(Deserialize)]
struct File {
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    regions: Vec<Region>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    region: String,
    instance_types: Vec<Family>,
}

#[derive(Deserialize)]
struct Family {
    sizes: Vec<Size>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Size {
    /// The instance type, such as `m5.large`.
    size: String,
    value_columns: Vec<Column>,
}

/// An instance type's price with one operating system.
#[derive(Deserialize)]
struct Column {
    name: String,
    /// The rate in each currency. It starts with `N/A` if the type is not offered.
    prices: BTreeMap<String, String>,
}

async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let base = request.http.endpoints.require(&SPOT_FEED)?;
    let url = join(base, ["spot.json"]);
    let file: File = request.http.fetcher.get_json(&url).await?;

    let sizes = file
        .config
        .regions
        .iter()
        .filter(|listed| listed.region == request.region)
        .flat_map(|listed| &listed.instance_types)
        .flat_map(|family| &family.sizes);

    let mut prices = PriceList::default();
    for size in sizes {
        add_estimates(&mut prices, size, request);
    }
    Ok(prices)
}

fn add_estimates(prices: &mut PriceList, size: &Size, request: &PriceRequest<'_>) {
    for column in &size.value_columns {
        let os = match column.name.as_str() {
            "linux" => "linux",
            "mswin" => "windows",
            _ => continue,
        };
        if let Some(rate) = column.prices.get("USD")
            && !rate.starts_with("N/A")
        {
            let price = Price {
                estimate: true,
                ..spot_price(request.region, &size.size, os, request.now)
            };
            prices.add(price, rate);
        }
    }
}

/// A spot price for a whole region, whose rate is yet to be set.
pub(super) fn spot_price(region: &str, instance_type: &str, os: &str, valid_from: Time) -> Price {
    let currency = if is_chinese(region) { "CNY" } else { "USD" };
    Price {
        capacity_type: CapacityType::Spot,
        os: os.to_owned(),
        currency: currency.to_owned(),
        ..Price::listed(Cloud::Aws, region, instance_type, valid_from)
    }
}
