//! The Retail Prices API.

use anyhow::Result;
use serde::Deserialize;
use url::Url;

use crate::{
    collect::{
        cloud::{Endpoints, Feed, Order, endpoint},
        fetch::{Paged, address, query_of},
    },
    domain::{
        classify::{CapacityType, Cloud},
        price::{Market, Price, PriceList},
        time::{self, Time},
    },
};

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

impl Row {
    /// One size has rows for reservations, hosts, Cloud Services and more. This leaves one for each system and capacity type.
    fn price(&self, region: &str) -> Option<Price> {
        let product = &self.product_name;
        let is_machine = product.starts_with("Virtual Machines")
            && !["Cloud Services", "CloudServices", "Dedicated Host"].iter().any(|other| product.contains(other));
        let is_plain = self.r#type == "Consumption"
            && self.unit_of_measure == "1 Hour"
            && !self.sku_name.ends_with("Low Priority")
            && !self.meter_name.ends_with("Free");
        (is_machine && is_plain && self.arm_region_name == region && !self.arm_sku_name.is_empty()).then_some(Price {
            os: if product.ends_with("Windows") { "windows" } else { "linux" }.to_owned(),
            capacity_type: if self.sku_name.ends_with(" Spot") { CapacityType::Spot } else { CapacityType::OnDemand },
            currency: self.currency_code.clone(),
            ..Price::listed(
                Cloud::Azure,
                region,
                &self.arm_sku_name.replace(' ', "_"),
                time::plausible(self.effective_start_date)?,
            )
        })
    }
}

impl Feed for RetailPrices {
    const NAME: &str = "azure-prices";
    const SOURCE: &str = "Azure retail prices";
    const CLOUD: Cloud = Cloud::Azure;

    fn key(market: &Market, endpoints: &Endpoints) -> Option<String> {
        endpoints.azure_prices.as_ref().map(|_| market.region.clone())
    }

    async fn fetch(&Order { web, region, .. }: &Order<'_>) -> Result<PriceList> {
        let filter = format!(
            "serviceName eq 'Virtual Machines' and armRegionName eq '{}' and priceType eq 'Consumption'",
            region.replace('\'', "")
        );
        let parameters = [("api-version", "2023-01-01-preview"), ("$filter", &filter)];
        let url =
            address(endpoint(&web.endpoints.azure_prices, "--azure-price-url")?, "api/retail/prices", &parameters);
        let mut list = PriceList::default();
        let take = |page: Page| {
            for (price, row) in page.items.iter().filter_map(|row| Some((row.price(region)?, row))) {
                list.add(price, &row.retail_price.to_string());
            }
        };
        web.fetcher.pages(url, take).await?;
        Ok(list)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_system_and_capacity_type_has_its_own_row_among_the_lookalikes() {
        let rows = [
            ("Dasv5 Series Cloud Services", "D2as v5", ""),
            ("Virtual Machines Dasv5 Series CloudServices", "D2as v5", ""),
            ("Virtual Machines Dasv5 Series", "D2as v5 Low Priority", ""),
            ("Virtual Machines Dasv5 Series", "D2as v5", "linux on-demand"),
            ("Virtual Machines Dasv5 Series", "D2as v5 Spot", "linux spot"),
            ("Virtual Machines Dasv5 Series Windows", "D2as v5", "windows on-demand"),
        ];
        for (product, sku, expected) in rows {
            let row: Row = serde_json::from_value(json!({
                "armSkuName": "Standard_D2as v5", "armRegionName": "eastus", "retailPrice": 0.086, "currencyCode": "USD", "unitOfMeasure": "1 Hour",
                "type": "Consumption", "productName": product, "skuName": sku, "meterName": sku, "effectiveStartDate": "2021-11-01T00:00:00Z",
            }))
            .unwrap();
            assert_eq!(
                row.price("eastus").map(|price| format!("{} {}", price.os, price.capacity_type)).unwrap_or_default(),
                expected
            );
        }
    }
}
