//! The Cloud Billing Catalog. It has no filter, and says what a SKU prices only in its description.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use rust_decimal::Decimal;
use serde::Deserialize;
use url::Url;

use super::{sign_in, with_page_token};
use crate::{
    collect::{
        cloud::{Endpoints, Feed, Order, endpoint},
        fetch::{Paged, address},
    },
    domain::{
        classify::{CapacityType, Cloud},
        price::{Market, Price, PriceComponent, PriceList, Unit, google},
        time::{self, Time},
    },
};

const COMPUTE_ENGINE: &str = "v1/services/6F81-5844-456A/skus";

static MACHINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:([A-Z]\d[A-Z]?) )?(?:AMD |Arm |Predefined )?(Custom |Compute optimized |Memory-optimized )?(Extended )?(?:Instance )?(Core|Ram) running in ").expect("a valid pattern")
});
static GPU: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(Nvidia .+?) GPU (?:running in|attached to (?:Spot )?[Pp]reemptible)").expect("a valid pattern")
});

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

/// What a description prices. Sole tenancy, commitments and premiums start differently, and so match nothing.
fn part(description: &str) -> Option<(PriceComponent, String)> {
    let description = description.trim_start_matches("Spot ").trim_start_matches("Preemptible ");
    let whole = [
        ("Micro Instance with burstable CPU", PriceComponent::Instance, "f1-micro"),
        ("Small Instance with 1 VCPU", PriceComponent::Instance, "g1-small"),
        ("SSD backed Local Storage", PriceComponent::Disk, google::LOCAL_SSD),
    ];
    if let Some((_, component, item)) = whole.into_iter().find(|(start, ..)| description.starts_with(start)) {
        return Some((component, item.to_owned()));
    }
    if let Some(found) = GPU.captures(description) {
        return Some((PriceComponent::Gpu, google::gpu_model(&found[1])));
    }
    let found = MACHINE.captures(description)?;
    let (named, class) =
        (found.get(1).map(|family| family.as_str().to_lowercase()), found.get(2).map(|class| class.as_str()));
    let family = match class {
        Some("Custom ") => format!("{}-custom", named.as_deref().unwrap_or("n1")),
        Some("Compute optimized ") => "c2".to_owned(),
        Some(_) => named.unwrap_or_else(|| "m1".to_owned()),
        None => named?,
    };
    let extended = if found.get(3).is_some() { "-ext" } else { "" };
    Some((if &found[4] == "Core" { PriceComponent::Core } else { PriceComponent::Memory }, family + extended))
}

impl Sku {
    fn price(&self, region: &str, now: Time) -> Option<(Price, Decimal)> {
        let capacity_type = match self.category.usage_type.as_str() {
            _ if !self.service_regions.iter().any(|own| own == region) => return None,
            "OnDemand" => CapacityType::OnDemand,
            "Preemptible" => CapacityType::Spot,
            _ => return None,
        };
        let ((component, item), pricing) = (part(&self.description)?, self.pricing_info.last()?);
        // A first tier can be a free allowance.
        let UnitPrice { currency_code, units, nanos } = &pricing.pricing_expression.tiered_rates.last()?.unit_price;
        let unit = match pricing.pricing_expression.usage_unit.rsplit('.').next()? {
            "h" => Unit::Hour,
            "mo" => Unit::Month,
            _ => return None,
        };
        let listed = Price::listed(
            Cloud::Gcp,
            region,
            &item,
            pricing.effective_time.and_then(time::plausible).unwrap_or(now).min(now),
        );
        Some((
            Price { component, unit, capacity_type, currency: currency_code.clone(), ..listed },
            units.checked_add(Decimal::new((*nanos).into(), 9))?,
        ))
    }
}

impl Feed for Catalog {
    const NAME: &str = "gcp-prices";
    const SOURCE: &str = "Google Cloud billing catalog";
    const CLOUD: Cloud = Cloud::Gcp;
    const NEEDS_ACCOUNT: bool = true;

    fn key(market: &Market, _: &Endpoints) -> Option<String> {
        Some(market.region.clone())
    }

    async fn fetch(order: &Order<'_>) -> Result<PriceList> {
        let (web, login) = (order.web, order.login()?);
        let url = address(
            endpoint(&web.endpoints.gcp_billing, "--gcp-billing-url")?,
            COMPUTE_ENGINE,
            &[("currencyCode", "USD")],
        );
        let fetcher = match login.secret("GOOGLE_API_KEY") {
            Some(key) => web.fetcher.with_key("x-goog-api-key", key),
            None => sign_in(web, login).await?,
        };
        let mut list = PriceList::default();
        let take = |page: Page| {
            for (price, rate) in page.skus.iter().filter_map(|sku| sku.price(order.region, order.now)) {
                // E2's custom types have no SKUs, and cost what its other types do.
                if price.item == "e2" {
                    list.add(Price { item: "e2-custom".to_owned(), ..price.clone() }, &rate.to_string());
                }
                list.add(price, &rate.to_string());
            }
        };
        fetcher.pages(url, take).await?;
        Ok(list)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_plain_skus_price_a_part() {
        for (description, expected) in [
            ("N1 Predefined Instance Ram running in Americas", "memory:n1"),
            ("Spot Preemptible N2D AMD Instance Core running in Americas", "core:n2d"),
            ("N2D AMD Custom Extended Ram running in Americas", "memory:n2d-custom-ext"),
            ("Custom Instance Core running in Americas", "core:n1-custom"),
            ("Compute optimized Core running in Americas", "core:c2"),
            ("M3 Memory-optimized Instance Ram running in Americas", "memory:m3"),
            ("Nvidia Tesla A100 80GB GPU running in Americas", "gpu:a100-80gb"),
            ("Nvidia L4 GPU attached to Spot Preemptible VMs running in Americas", "gpu:l4"),
            ("N2 Sole Tenancy Instance Core running in Americas", ""),
            ("Commitment v1: N2 Cpu in Americas for 1 Year", ""),
            ("C4 Instance Local SSD running in Americas", ""),
        ] {
            assert_eq!(part(description).map(|(component, item)| component.key(&item)).unwrap_or_default(), expected);
        }
    }
}
