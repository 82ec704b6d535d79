//! The feed of Google's Cloud Billing Catalog.
//!
//! The catalog lists SKUs, each the price of one thing such as a family's vCPU. It has no filter,
//! so all regions are read for each. What a SKU prices is said only in its description.

use anyhow::Result;
use futures::future::BoxFuture;
use rust_decimal::Decimal;
use serde::Deserialize;
use url::Url;

use crate::collect::clouds::endpoint::Endpoints;
use crate::collect::clouds::google::endpoints::BILLING;
use crate::collect::clouds::google::login::sign_in;
use crate::collect::clouds::google::paging::query_with_page_token;
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::collect::fetch::{Paged, build_url};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::prices::google_skus;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::{Price, Unit};
use crate::domain::prices::shape::Market;

const COMPUTE_ENGINE: &str = "v1/services/6F81-5844-456A/skus";
const KUBERNETES_ENGINE: &str = "v1/services/CCD8-9BF1-090E/skus";
/// The region of a SKU that costs the same everywhere.
const GLOBAL: &str = "global";

pub struct Catalog;

impl PriceFeed for Catalog {
    fn name(&self) -> &'static str {
        "gcp-prices"
    }

    fn source(&self) -> &'static str {
        "Google Cloud billing catalog"
    }

    fn cloud(&self) -> Cloud {
        Cloud::Gcp
    }

    fn needs_account(&self) -> bool {
        true
    }

    fn key(&self, market: &Market, _: &Endpoints) -> Option<String> {
        match market.list.as_str() {
            Market::FEES => Some(format!("{}/{}", market.region, Market::FEES)),
            _ => Some(market.region.clone()),
        }
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let http = request.http;
    let account = request.required_account()?;
    let base = http.endpoints.require(&BILLING)?;
    let path = if request.list == Market::FEES {
        KUBERNETES_ENGINE
    } else {
        COMPUTE_ENGINE
    };
    let url = build_url(base, path, &[("currencyCode", "USD")]);
    let fetcher = match account.secret("GOOGLE_API_KEY") {
        Some(key) => http.fetcher.with_header("x-goog-api-key", key),
        None => sign_in(http, account).await?,
    };

    let mut offers = Vec::new();
    let take_page = |page: Page| {
        for sku in page.skus {
            offers.extend(sku.offer(request.region, request.now));
        }
    };
    fetcher.for_each_page(url, take_page).await?;
    add_e2_custom(&mut offers);

    let mut prices = PriceList::default();
    for offer in offers {
        prices.add(offer.price, &offer.rate.to_string());
    }
    Ok(prices)
}

/// What a SKU prices in one region, and its rate.
#[derive(Clone)]
struct Offer {
    price: Price,
    rate: Decimal,
}

/// Where the custom types of the E2 family have no SKUs, they cost what its other types do.
fn add_e2_custom(offers: &mut Vec<Offer>) {
    if offers.iter().any(|offer| offer.price.item == "e2-custom") {
        return;
    }
    let e2_offers: Vec<Offer> = offers
        .iter()
        .filter(|offer| offer.price.item == "e2")
        .cloned()
        .collect();
    for mut offer in e2_offers {
        offer.price.item = "e2-custom".to_owned();
        offers.push(offer);
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    skus: Vec<Sku>,
    #[serde(default)]
    next_page_token: String,
}

impl Paged for Page {
    fn next_query(&self, url: &Url) -> Option<String> {
        query_with_page_token(url, &self.next_page_token)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sku {
    description: String,
    category: Category,
    service_regions: Vec<String>,
    pricing_info: Vec<Pricing>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Category {
    usage_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pricing {
    effective_time: Option<Time>,
    pricing_expression: Expression,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Expression {
    usage_unit: String,
    tiered_rates: Vec<Tier>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tier {
    unit_price: UnitPrice,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UnitPrice {
    currency_code: String,
    /// The whole units of the currency.
    units: Decimal,
    /// The fraction, in billionths of a unit.
    nanos: i32,
}

impl Sku {
    /// Returns `None` if the SKU is for another region, or for something that no node pays for.
    fn offer(&self, region: &str, now: Time) -> Option<Offer> {
        if !self.is_offered_in(region) {
            return None;
        }
        let capacity_type = match self.category.usage_type.as_str() {
            "OnDemand" => CapacityType::OnDemand,
            "Preemptible" => CapacityType::Spot,
            _ => return None,
        };
        let subject = google_skus::subject(&self.description)?;

        let pricing = self.pricing_info.last()?;
        let unit = pricing.pricing_expression.time_unit()?;
        // The first tier can be a free allowance.
        let unit_price = &pricing.pricing_expression.tiered_rates.last()?.unit_price;
        let effective_at = pricing.effective_time.and_then(time::plausible);
        let valid_from = effective_at.unwrap_or(now).min(now);

        let mut price = Price {
            component: subject.component,
            unit,
            capacity_type,
            currency: unit_price.currency_code.clone(),
            ..Price::listed(Cloud::Gcp, region, &subject.item, valid_from)
        };
        if !subject.is_of_machine() {
            price = price.of_part(subject.component, unit);
        }
        Some(Offer {
            price,
            rate: unit_price.amount()?,
        })
    }

    fn is_offered_in(&self, region: &str) -> bool {
        self.service_regions
            .iter()
            .any(|offered| offered == region || offered == GLOBAL)
    }
}

impl Expression {
    /// Reads the end of a unit such as `h` or `GiBy.mo`.
    fn time_unit(&self) -> Option<Unit> {
        match self.usage_unit.rsplit('.').next()? {
            "h" => Some(Unit::Hour),
            "mo" => Some(Unit::Month),
            _ => None,
        }
    }
}

impl UnitPrice {
    fn amount(&self) -> Option<Decimal> {
        let fraction = Decimal::new(self.nanos.into(), 9);
        self.units.checked_add(fraction)
    }
}
