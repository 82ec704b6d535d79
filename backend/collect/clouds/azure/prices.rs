//! The Retail Prices API.

use anyhow::Result;
use futures::future::BoxFuture;
use serde::Deserialize;
use url::Url;

use crate::collect::clouds::provider::{Endpoints, PriceFeed, PriceRequest, endpoint};
use crate::collect::fetch::{Paged, address, query_of};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::prices::fee;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::{Price, PriceComponent, Unit};
use crate::domain::prices::shape::Market;

const KUBERNETES_SERVICE: &str = "Azure Kubernetes Service";
const DISK_PRODUCTS: [&str; 3] = [
    "Premium SSD Managed Disks",
    "Standard SSD Managed Disks",
    "Standard HDD Managed Disks",
];

pub struct RetailPrices;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    items: Vec<Row>,
    next_page_link: Option<String>,
}

impl Paged for Page {
    fn next(&self, _: &Url) -> Option<String> {
        query_of(self.next_page_link.as_deref())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    #[serde(default)]
    arm_sku_name: String,
    arm_region_name: String,
    /// It has few digits, so it prints as it was written.
    retail_price: serde_json::Number,
    currency_code: String,
    unit_of_measure: String,
    r#type: String,
    product_name: String,
    sku_name: String,
    meter_name: String,
    effective_start_date: Time,
}

/// What a row is to us.
enum Reading {
    Price(Box<Price>),
    /// It prices something that no node or cluster pays.
    OtherProduct,
    /// It may be a machine's price, but is not written like one.
    NotUnderstood,
}

impl Row {
    fn read(&self, region: &str, list: &str) -> Reading {
        if self.r#type != "Consumption" || self.arm_region_name != region {
            return Reading::OtherProduct;
        }
        let Some(valid_from) = time::plausible(self.effective_start_date) else {
            return Reading::NotUnderstood;
        };
        let price = Price {
            currency: self.currency_code.clone(),
            ..Price::listed(Cloud::Azure, region, "", valid_from)
        };
        let extra = match list {
            Market::DISKS => self.disk(price),
            Market::FEES => self.cluster_fee(price),
            _ => return self.machine(price),
        };
        extra.map_or(Reading::OtherProduct, |price| {
            Reading::Price(Box::new(price))
        })
    }

    /// One size has rows for hosts, Cloud Services and more. This leaves one for each system and capacity type.
    /// A product's name need not start with "Virtual Machines": `Lasv3 Series Linux` is one.
    fn machine(&self, price: Price) -> Reading {
        let product = self.product_name.replace(' ', "");
        let is_other_service =
            product.contains("CloudServices") || product.contains("DedicatedHost");
        if is_other_service
            || self.sku_name.ends_with("Low Priority")
            || self.meter_name.ends_with("Free")
        {
            return Reading::OtherProduct;
        }
        if self.unit_of_measure != "1 Hour" || self.arm_sku_name.is_empty() {
            return Reading::NotUnderstood;
        }
        Reading::Price(Box::new(Price {
            item: self.arm_sku_name.replace(' ', "_"),
            os: if product.ends_with("Windows") {
                "windows"
            } else {
                "linux"
            }
            .to_owned(),
            capacity_type: if self.sku_name.ends_with(" Spot") {
                CapacityType::Spot
            } else {
                CapacityType::OnDemand
            },
            ..price
        }))
    }

    /// A whole disk of a tier such as `P10 LRS`. Its other meters are for mounts, bursts and operations.
    fn disk(&self, price: Price) -> Option<Price> {
        let is_disk = self.meter_name.ends_with(" Disk") || self.meter_name.ends_with(" Disks");
        let is_wanted = is_disk && DISK_PRODUCTS.contains(&self.product_name.as_str());
        is_wanted.then(|| {
            Price {
                item: self.sku_name.clone(),
                ..price
            }
            .of_part(PriceComponent::Disk, Unit::Month)
        })
    }

    fn cluster_fee(&self, price: Price) -> Option<Price> {
        let name = match self.meter_name.as_str() {
            _ if self.product_name != KUBERNETES_SERVICE => return None,
            "Standard Uptime SLA" => fee::AKS_STANDARD,
            "Standard Long Term Support" => fee::AKS_PREMIUM,
            _ => return None,
        };
        Some(
            Price {
                item: name.to_owned(),
                ..price
            }
            .of_part(PriceComponent::Fee, Unit::Hour),
        )
    }
}

/// In the API's own filter language.
fn filter(region: &str, list: &str) -> String {
    let products = match list {
        Market::DISKS => {
            let names = DISK_PRODUCTS.map(|product| format!("productName eq '{product}'"));
            format!("serviceName eq 'Storage' and ({})", names.join(" or "))
        }
        Market::FEES => format!("serviceName eq '{KUBERNETES_SERVICE}'"),
        _ => "serviceName eq 'Virtual Machines'".to_owned(),
    };
    format!(
        "{products} and armRegionName eq '{}' and priceType eq 'Consumption'",
        region.replace('\'', "")
    )
}

impl PriceFeed for RetailPrices {
    fn name(&self) -> &'static str {
        "azure-prices"
    }

    fn source(&self) -> &'static str {
        "Azure retail prices"
    }

    fn cloud(&self) -> Cloud {
        Cloud::Azure
    }

    fn key(&self, Market { region, list, .. }: &Market, endpoints: &Endpoints) -> Option<String> {
        endpoints.azure_prices.as_ref()?;
        match list.as_str() {
            Market::DISKS | Market::FEES => Some(format!("{region}/{list}")),
            _ => Some(region.clone()),
        }
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let base = endpoint(&request.http.endpoints.azure_prices, "--azure-price-url")?;
    let filter = filter(request.region, request.list);
    let url = address(
        base,
        "api/retail/prices",
        &[("api-version", "2023-01-01-preview"), ("$filter", &filter)],
    );
    let mut list = PriceList::default();
    let take = |page: Page| {
        for row in page.items {
            match row.read(request.region, request.list) {
                Reading::Price(price) => list.add(*price, &row.retail_price.to_string()),
                Reading::NotUnderstood => list.skip(&row.product_name),
                Reading::OtherProduct => {}
            }
        }
    };
    request.http.fetcher.pages(url, take).await?;
    Ok(list)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(list: &str, product: &str, sku: &str, meter: &str, unit: &str) -> String {
        let row = json!({
            "armSkuName": "Standard_D2as v5", "armRegionName": "eastus", "retailPrice": 0.086, "currencyCode": "USD",
            "unitOfMeasure": unit, "type": "Consumption", "productName": product, "skuName": sku, "meterName": meter,
            "effectiveStartDate": "2021-11-01T00:00:00Z",
        });
        match serde_json::from_value::<Row>(row)
            .unwrap()
            .read("eastus", list)
        {
            Reading::Price(price) => {
                format!("{} {} {}", price.key(), price.os, price.capacity_type)
            }
            Reading::OtherProduct => "other".to_owned(),
            Reading::NotUnderstood => "skipped".to_owned(),
        }
    }

    #[test]
    fn each_system_and_capacity_type_has_its_own_row_among_the_lookalikes() {
        let machine =
            |product, sku| read("", product, sku, sku, "1 Hour").replace("standard_d2as_v5 ", "");
        assert_eq!(machine("Dasv5 Series Cloud Services", "D2as v5"), "other");
        assert_eq!(
            machine("Virtual Machines Dasv5 Series CloudServices", "D2as v5"),
            "other"
        );
        assert_eq!(
            machine("Dasv5 Series DedicatedHost", "Dasv5 Type1"),
            "other"
        );
        assert_eq!(
            machine("Dasv5 Series Dedicated Host", "Dasv5 Type1"),
            "other"
        );
        assert_eq!(
            machine("Virtual Machines Dasv5 Series", "D2as v5 Low Priority"),
            "other"
        );
        assert_eq!(
            machine("Virtual Machines Dasv5 Series", "D2as v5"),
            "linux on-demand"
        );
        assert_eq!(
            machine("Virtual Machines Dasv5 Series", "D2as v5 Spot"),
            "linux spot"
        );
        assert_eq!(
            machine("Virtual Machines Dasv5 Series Windows", "D2as v5"),
            "windows on-demand"
        );
        assert_eq!(
            machine("NCads A100 v4 Series Linux", "NC24ads A100 v4"),
            "linux on-demand"
        );
        assert_eq!(machine("Lasv3 Series Linux", "L8as v3"), "linux on-demand");
        assert_eq!(
            read(
                "",
                "Virtual Machines Dasv5 Series",
                "D2as v5",
                "D2as v5",
                "100 Hours"
            ),
            "skipped"
        );
    }

    #[test]
    fn a_disk_has_the_price_of_its_own_meter() {
        let disk = |product, meter| read(Market::DISKS, product, "P10 LRS", meter, "1/Month");
        assert_eq!(
            disk("Premium SSD Managed Disks", "P10 LRS Disk"),
            "disk:p10_lrs * on-demand"
        );
        assert_eq!(
            disk("Premium SSD Managed Disks", "P10 LRS Disk Mount"),
            "other"
        );
        assert_eq!(disk("Premium Page Blob", "P10 LRS Disk"), "other");
    }
}
