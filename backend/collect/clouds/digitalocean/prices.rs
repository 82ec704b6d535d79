//! The feed of DigitalOcean's prices. A size is its word for an instance type, and costs the same
//! in every region.

use anyhow::Result;
use futures::future::BoxFuture;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Number, Value};

use crate::collect::clouds::digitalocean::api::Api;
use crate::collect::clouds::endpoint::Endpoints;
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::domain::base::cloud::Cloud;
use crate::domain::prices::checks;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::{ANY_REGION, Price};
use crate::domain::prices::shape::Market;

pub struct Sizes;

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

#[derive(Deserialize)]
struct Size {
    slug: String,
    vcpus: i64,
    /// In MiB.
    memory: i64,
    price_hourly: Number,
    /// The most that a droplet of this size costs in a month.
    price_monthly: Number,
    #[serde(default)]
    gpu_info: Value,
}

async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let api = Api::new(request.http, request.required_account()?)?;
    let sizes: Vec<Size> = api.list("v2/sizes", &[]).await?;

    let mut prices = PriceList::default();
    for size in sizes {
        let price = Price {
            monthly_cap: checks::rate(rounded(&size.price_monthly)).ok(),
            ..Price::listed(Cloud::DigitalOcean, ANY_REGION, &size.slug, request.now)
        };
        prices.add(price, &rounded(&size.price_hourly).to_string());

        let gpus = size.gpu_info["count"].as_i64().unwrap_or(0);
        prices.add_type(InstanceType {
            vcpus: Some(size.vcpus.into()),
            memory_mib: Some(size.memory),
            gpus: gpus.try_into().ok(),
            ..InstanceType::named(Cloud::DigitalOcean, &size.slug)
        });
    }
    Ok(prices)
}

/// Rounds away the floating-point noise in a price such as 0.00743999984115362.
fn rounded(price: &Number) -> Decimal {
    let price: Decimal = price.to_string().parse().unwrap_or_default();
    price.round_dp(5)
}
