//! Spot prices without an account: an estimate for each region.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::TimeDelta;
use futures::future::BoxFuture;
use serde::Deserialize;

use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::provider::{Endpoints, PriceFeed, PriceRequest, endpoint};
use crate::collect::fetch::join;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::Price;
use crate::domain::prices::shape::Market;

pub(super) fn spot(region: &str, name: &str, is_windows: bool, from: Time) -> Price {
    Price {
        capacity_type: CapacityType::Spot,
        os: if is_windows { "windows" } else { "linux" }.to_owned(),
        currency: if is_chinese(region) { "CNY" } else { "USD" }.to_owned(),
        ..Price::listed(Cloud::Aws, region, name, from)
    }
}

pub struct SpotFeed;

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
    size: String,
    value_columns: Vec<Column>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    prices: BTreeMap<String, String>,
}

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
        (market.list == Market::SPOT
            && !is_chinese(&market.region)
            && endpoints.aws_spot_feed.is_some())
        .then(|| market.region.clone())
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

async fn fetch(
    &PriceRequest {
        http, region, now, ..
    }: &PriceRequest<'_>,
) -> Result<PriceList> {
    let file: File = http
        .fetcher
        .json(&join(
            endpoint(&http.endpoints.aws_spot_feed, "--aws-spot-feed-url")?,
            ["spot.json"],
        ))
        .await?;
    let mut list = PriceList::default();
    let families = file
        .config
        .regions
        .iter()
        .filter(|own| own.region == region)
        .flat_map(|own| &own.instance_types);
    for (name, column) in families
        .flat_map(|family| &family.sizes)
        .flat_map(|size| size.value_columns.iter().map(|column| (&size.size, column)))
    {
        if let ("linux" | "mswin", Some(rate)) = (
            column.name.as_str(),
            column
                .prices
                .get("USD")
                .filter(|rate| !rate.starts_with("N/A")),
        ) {
            list.add(
                Price {
                    estimate: true,
                    ..spot(region, name, column.name == "mswin", now)
                },
                rate,
            );
        }
    }
    Ok(list)
}
