//! The feed of Azure's Retail Prices API, which has the prices of machines, disks and AKS's tiers,
//! and needs no account.

use anyhow::Result;
use futures::future::BoxFuture;
use serde::Deserialize;
use url::Url;

use crate::collect::clouds::azure::endpoints::RETAIL_PRICES;
use crate::collect::clouds::endpoint::Endpoints;
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::collect::fetch::{Paged, build_url, link_query};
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

    fn key(&self, market: &Market, endpoints: &Endpoints) -> Option<String> {
        endpoints.get(&RETAIL_PRICES)?;
        match market.list.as_str() {
            Market::DISKS | Market::FEES => Some(format!("{}/{}", market.region, market.list)),
            // One list has the machines of every operating system and capacity type.
            _ => Some(market.region.clone()),
        }
    }

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>> {
        Box::pin(fetch(request))
    }
}

async fn fetch(request: &PriceRequest<'_>) -> Result<PriceList> {
    let base = request.http.endpoints.require(&RETAIL_PRICES)?;
    let filter = filter(request.region, request.list);
    let parameters = [("api-version", "2023-01-01-preview"), ("$filter", &filter)];
    let url = build_url(base, "api/retail/prices", &parameters);

    let mut prices = PriceList::default();
    let take_page = |page: Page| {
        for row in page.items {
            match row.read(request.region, request.list) {
                Reading::Price(price) => prices.add(*price, &row.retail_price.to_string()),
                Reading::NotUnderstood => prices.skip(&row.product_name),
                Reading::OtherProduct => {}
            }
        }
    };
    request.http.fetcher.for_each_page(url, take_page).await?;
    Ok(prices)
}

/// Selects the rows of one list, in the API's own filter language.
fn filter(region: &str, list: &str) -> String {
    let products = match list {
        Market::DISKS => {
            let names = DISK_PRODUCTS.map(|product| format!("productName eq '{product}'"));
            format!("serviceName eq 'Storage' and ({})", names.join(" or "))
        }
        Market::FEES => format!("serviceName eq '{KUBERNETES_SERVICE}'"),
        _ => "serviceName eq 'Virtual Machines'".to_owned(),
    };
    // The region comes from a Node's label, and must not end the quoted text.
    let region = region.replace('\'', "");
    format!("{products} and armRegionName eq '{region}' and priceType eq 'Consumption'")
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    items: Vec<Row>,
    next_page_link: Option<String>,
}

impl Paged for Page {
    fn next_query(&self, _: &Url) -> Option<String> {
        link_query(self.next_page_link.as_deref()?)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    /// A machine's size as Resource Manager names it, such as `Standard_D2as_v5`.
    #[serde(default)]
    arm_sku_name: String,
    arm_region_name: String,
    /// A price has few digits, so this number prints exactly as it was written.
    retail_price: serde_json::Number,
    currency_code: String,
    unit_of_measure: String,
    r#type: String,
    product_name: String,
    sku_name: String,
    meter_name: String,
    effective_start_date: Time,
}

/// What a row turns out to be.
enum Reading {
    Price(Box<Price>),
    /// The row prices something that no node or cluster pays for.
    OtherProduct,
    /// The row may be a machine's price, but is not written like one.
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
        match list {
            Market::DISKS => self.read_disk(valid_from),
            Market::FEES => self.read_cluster_fee(valid_from),
            _ => self.read_machine(valid_from),
        }
    }

    /// One size also has rows for dedicated hosts, Cloud Services and more. Leaving those out
    /// leaves one row for each operating system and capacity type. The wanted rows cannot be told
    /// by their names, some of which are as bare as `Lasv3 Series Linux`.
    fn read_machine(&self, valid_from: Time) -> Reading {
        let product = self.product_name.replace(' ', "");
        let is_other_product = product.contains("CloudServices")
            || product.contains("DedicatedHost")
            || self.sku_name.ends_with("Low Priority")
            || self.meter_name.ends_with("Free");
        if is_other_product {
            return Reading::OtherProduct;
        }
        if self.unit_of_measure != "1 Hour" || self.arm_sku_name.is_empty() {
            return Reading::NotUnderstood;
        }

        let size = self.arm_sku_name.replace(' ', "_");
        let mut price = self.price(&size, valid_from);
        if product.ends_with("Windows") {
            price.os = "windows".to_owned();
        }
        if self.sku_name.ends_with(" Spot") {
            price.capacity_type = CapacityType::Spot;
        }
        Reading::Price(Box::new(price))
    }

    /// Reads the price of a whole disk of a tier such as `P10 LRS`. The tier's other meters are for
    /// mounts, bursts and operations.
    fn read_disk(&self, valid_from: Time) -> Reading {
        let is_whole_disk =
            self.meter_name.ends_with(" Disk") || self.meter_name.ends_with(" Disks");
        if !is_whole_disk || !DISK_PRODUCTS.contains(&self.product_name.as_str()) {
            return Reading::OtherProduct;
        }
        let price = self.price(&self.sku_name, valid_from);
        Reading::Price(Box::new(price.of_part(PriceComponent::Disk, Unit::Month)))
    }

    fn read_cluster_fee(&self, valid_from: Time) -> Reading {
        if self.product_name != KUBERNETES_SERVICE {
            return Reading::OtherProduct;
        }
        let item = match self.meter_name.as_str() {
            "Standard Uptime SLA" => fee::AKS_STANDARD,
            "Standard Long Term Support" => fee::AKS_PREMIUM,
            _ => return Reading::OtherProduct,
        };
        let price = self.price(item, valid_from);
        Reading::Price(Box::new(price.of_part(PriceComponent::Fee, Unit::Hour)))
    }

    /// An on-demand price for Linux, in the row's region and currency.
    fn price(&self, item: &str, valid_from: Time) -> Price {
        Price {
            currency: self.currency_code.clone(),
            ..Price::listed(Cloud::Azure, &self.arm_region_name, item, valid_from)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(list: &str, product: &str, sku: &str, meter: &str, unit: &str) -> String {
        let row = json!({
            "armSkuName": "Standard_D2as v5",
            "armRegionName": "eastus",
            "retailPrice": 0.086,
            "currencyCode": "USD",
            "unitOfMeasure": unit,
            "type": "Consumption",
            "productName": product,
            "skuName": sku,
            "meterName": meter,
            "effectiveStartDate": "2021-11-01T00:00:00Z",
        });
        let row: Row = serde_json::from_value(row).unwrap();
        match row.read("eastus", list) {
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
