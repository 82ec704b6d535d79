//! The feed of DigitalOcean's prices.

use anyhow::Result;
use futures::future::BoxFuture;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Number, Value};

use crate::collect::clouds::digitalocean::api::list;
use crate::collect::clouds::provider::{Endpoints, PriceFeed, PriceRequest};
use crate::domain::base::cloud::Cloud;
use crate::domain::prices::file;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::{ANY_REGION, Price};
use crate::domain::prices::shape::Market;

pub struct Sizes;

#[derive(Deserialize)]
struct Size {
    slug: String,
    vcpus: i64,
    memory: i64,
    price_hourly: Number,
    price_monthly: Number,
    #[serde(default)]
    gpu_info: Value,
}

/// Prices carry binary noise, as in 0.00743999984115362.
fn rounded(price: &Number) -> Decimal {
    price
        .to_string()
        .parse::<Decimal>()
        .unwrap_or_default()
        .round_dp(5)
}

impl PriceFeed for Sizes {
    fn name(&self) -> &'static str {
        "digitalocean-prices"
    }

    fn source(&self) -> &'static str {
        "DigitalOcean sizes"
    }

    fn cloud(&self) -> Cloud {
        Cloud::DigitalOcean
    }

    fn needs_account(&self) -> bool {
        true
    }

    fn key(&self, _: &Market, _: &Endpoints) -> Option<String> {
        Some(ANY_REGION.to_owned())
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let mut prices = PriceList::default();
    for size in list::<Size>(request.http, request.required_account()?, "v2/sizes", &[]).await? {
        let price = Price::listed(Cloud::DigitalOcean, ANY_REGION, &size.slug, request.now);
        prices.add(
            Price {
                monthly_cap: file::rate(rounded(&size.price_monthly)).ok(),
                ..price
            },
            &rounded(&size.price_hourly).to_string(),
        );
        prices.add_type(InstanceType {
            vcpus: Some(size.vcpus.into()),
            memory_mib: Some(size.memory),
            gpus: size.gpu_info["count"].as_i64().unwrap_or(0).try_into().ok(),
            ..InstanceType::named(Cloud::DigitalOcean, &size.slug)
        });
    }
    Ok(prices)
}
