//! Spot prices: each zone's history with an account, and a regional estimate without.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::TimeDelta;
use serde::Deserialize;

use super::{
    Client,
    client::{numbered, parameter},
    is_chinese,
    xml::Xml,
};
use crate::{
    collect::{
        cloud::{Endpoints, Feed, Order, endpoint},
        join,
    },
    domain::{
        classify::{CapacityType, Cloud},
        price::{Market, Price, PriceList},
        time::Time,
    },
};

fn spot(region: &str, name: &str, is_windows: bool, from: Time) -> Price {
    Price {
        capacity_type: CapacityType::Spot,
        os: if is_windows { "windows" } else { "linux" }.to_owned(),
        currency: if is_chinese(region) { "CNY" } else { "USD" }.to_owned(),
        ..Price::listed(Cloud::Aws, region, name, from)
    }
}

pub struct SpotHistory;

impl Feed for SpotHistory {
    const NAME: &str = "aws-spot-history";
    const SOURCE: &str = "AWS spot price history";
    const CLOUD: Cloud = Cloud::Aws;
    const INTERVAL: TimeDelta = TimeDelta::minutes(15);
    const NEEDS_ACCOUNT: bool = true;

    fn key(market: &Market, _: &Endpoints) -> Option<String> {
        (market.list == Market::SPOT).then(|| market.region.clone())
    }

    async fn fetch(order: &Order<'_>) -> Result<PriceList> {
        let (client, mut list) = (Client::new(order.web, order.login()?, order.region).await?, PriceList::history());
        let products = numbered(
            "ProductDescription",
            ["Linux/UNIX", "Linux/UNIX (Amazon VPC)", "Windows", "Windows (Amazon VPC)"],
        );
        let read = |row: &Xml| {
            let is_windows = row.text("productDescription")?.starts_with("Windows");
            let price = spot(order.region, row.text("instanceType")?, is_windows, row.time("timestamp")?);
            Some((
                Price { zone: Some(row.text("availabilityZone")?.to_owned()), ..price },
                row.text("spotPrice")?.to_owned(),
            ))
        };
        for (name, since) in &order.spot_types {
            let range =
                [parameter("StartTime", since.to_rfc3339()), parameter("EndTime", order.now.to_rfc3339())].concat();
            let parameters = [range, numbered("InstanceType", [name]), products.clone()].concat();
            for (price, rate) in
                client.list(("ec2", "DescribeSpotPriceHistory"), parameters, "spotPriceHistorySet/item", read).await?
            {
                list.add(price, &rate);
            }
        }
        Ok(list)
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

impl Feed for SpotFeed {
    const NAME: &str = "aws-spot-estimates";
    const SOURCE: &str = "AWS spot feed, the region's lowest";
    const CLOUD: Cloud = Cloud::Aws;
    const INTERVAL: TimeDelta = TimeDelta::hours(6);

    fn key(market: &Market, endpoints: &Endpoints) -> Option<String> {
        (market.list == Market::SPOT && !is_chinese(&market.region) && endpoints.aws_spot_feed.is_some())
            .then(|| market.region.clone())
    }

    async fn fetch(&Order { web, region, now, .. }: &Order<'_>) -> Result<PriceList> {
        let file: File = web
            .fetcher
            .json(&join(endpoint(&web.endpoints.aws_spot_feed, "--aws-spot-feed-url")?, ["spot.json"]))
            .await?;
        let mut list = PriceList::default();
        let families =
            file.config.regions.iter().filter(|own| own.region == region).flat_map(|own| &own.instance_types);
        for (name, column) in families
            .flat_map(|family| &family.sizes)
            .flat_map(|size| size.value_columns.iter().map(|column| (&size.size, column)))
        {
            if let ("linux" | "mswin", Some(rate)) =
                (column.name.as_str(), column.prices.get("USD").filter(|rate| !rate.starts_with("N/A")))
            {
                list.add(Price { estimate: true, ..spot(region, name, column.name == "mswin", now) }, rate);
            }
        }
        Ok(list)
    }
}
