//! The Cloud Billing Catalog. It has no filter, and says what a SKU prices only in its description.

use anyhow::Result;
use futures::future::BoxFuture;
use rust_decimal::Decimal;
use serde::Deserialize;
use url::Url;

use crate::collect::clouds::google::login::sign_in;
use crate::collect::clouds::google::paging::with_page_token;
use crate::collect::clouds::provider::{Endpoints, PriceFeed, PriceRequest, endpoint};
use crate::collect::fetch::{Paged, address};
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    skus: Vec<Sku>,
    #[serde(default)]
    next_page_token: String,
}

impl Paged for Page {
    fn next(&self, url: &Url) -> Option<String> {
        with_page_token(url, &self.next_page_token)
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
    units: Decimal,
    nanos: i32,
}

impl Sku {
    fn price(&self, region: &str, now: Time) -> Option<(Price, Decimal)> {
        let capacity_type = match self.category.usage_type.as_str() {
            _ if !self
                .service_regions
                .iter()
                .any(|own| own == region || own == GLOBAL) =>
            {
                return None;
            }
            "OnDemand" => CapacityType::OnDemand,
            "Preemptible" => CapacityType::Spot,
            _ => return None,
        };
        let subject = google_skus::subject(&self.description)?;
        let pricing = self.pricing_info.last()?;
        // A first tier can be a free allowance.
        let UnitPrice {
            currency_code,
            units,
            nanos,
        } = &pricing.pricing_expression.tiered_rates.last()?.unit_price;
        let unit = match pricing.pricing_expression.usage_unit.rsplit('.').next()? {
            "h" => Unit::Hour,
            "mo" => Unit::Month,
            _ => return None,
        };
        let valid_from = pricing
            .effective_time
            .and_then(time::plausible)
            .unwrap_or(now)
            .min(now);
        let mut price = Price {
            component: subject.component,
            unit,
            capacity_type,
            currency: currency_code.clone(),
            ..Price::listed(Cloud::Gcp, region, &subject.item, valid_from)
        };
        if !subject.is_of_machine() {
            price = price.of_part(subject.component, unit);
        }
        Some((price, units.checked_add(Decimal::new((*nanos).into(), 9))?))
    }
}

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
    let (http, account) = (request.http, request.required_account()?);
    let service = if request.list == Market::FEES {
        KUBERNETES_ENGINE
    } else {
        COMPUTE_ENGINE
    };
    let url = address(
        endpoint(&http.endpoints.gcp_billing, "--gcp-billing-url")?,
        service,
        &[("currencyCode", "USD")],
    );
    let fetcher = match account.secret("GOOGLE_API_KEY") {
        Some(key) => http.fetcher.with_key("x-goog-api-key", key),
        None => sign_in(http, account).await?,
    };
    let mut list = PriceList::default();
    let mut of_e2 = Vec::new();
    let mut has_e2_custom = false;
    let take = |page: Page| {
        for (price, rate) in page
            .skus
            .iter()
            .filter_map(|sku| sku.price(request.region, request.now))
        {
            has_e2_custom |= price.item == "e2-custom";
            if price.item == "e2" {
                of_e2.push((price.clone(), rate));
            }
            list.add(price, &rate.to_string());
        }
    };
    fetcher.pages(url, take).await?;
    // Where E2's custom types have no SKUs, they cost what its other types do.
    if !has_e2_custom {
        for (price, rate) in of_e2 {
            list.add(
                Price {
                    item: "e2-custom".to_owned(),
                    ..price
                },
                &rate.to_string(),
            );
        }
    }
    Ok(list)
}
