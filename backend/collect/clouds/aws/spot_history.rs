//! Reads each zone's past spot prices from EC2, which needs an account.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::query::{self, Action, Parameters, Service};
use crate::collect::clouds::aws::spot::spot_price;
use crate::collect::clouds::aws::xml::Element;
use crate::domain::accounts::inventory::WantedHistory;
use crate::domain::base::time::Time;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::Price;

const DESCRIBE_SPOT_PRICES: Action = Action {
    service: Service::Ec2,
    name: "DescribeSpotPriceHistory",
    items_path: "spotPriceHistorySet/item",
};
const TYPES_PER_CALL: usize = 100;
const PRODUCTS: [&str; 4] = [
    "Linux/UNIX",
    "Linux/UNIX (Amazon VPC)",
    "Windows",
    "Windows (Amazon VPC)",
];
/// The code with which EC2 refuses a whole call for one name that is no instance type.
const UNKNOWN_TYPE: &str = "InvalidParameterValue";

/// The part of the wanted history that could be fetched.
pub struct SpotHistory {
    pub prices: PriceList,
    /// The instance types whose wanted history is complete in `prices`.
    pub whole_types: Vec<String>,
    /// Why the other types are missing.
    pub failure: Option<anyhow::Error>,
}

struct Row {
    price: Price,
    rate: String,
}

/// Fetches as much of the wanted history as it can, up to `until`.
pub async fn spot_history(client: &Client, wanted: &[WantedHistory], until: Time) -> SpotHistory {
    // A call has one start time, so types that need months are kept apart from those that need
    // minutes.
    let mut by_start_day: BTreeMap<NaiveDate, Vec<&WantedHistory>> = BTreeMap::new();
    for history in wanted {
        let start_day = history.since.date_naive();
        by_start_day.entry(start_day).or_default().push(history);
    }
    // Each batch is one call. They are taken from the end, so the most recent are fetched first.
    let mut batches: Vec<_> = by_start_day
        .values()
        .flat_map(|histories| histories.chunks(TYPES_PER_CALL))
        .collect();

    let mut fetched = SpotHistory {
        prices: PriceList::history(),
        whole_types: Vec::new(),
        failure: None,
    };
    while let Some(batch) = batches.pop() {
        match fetch_rows(client, batch, until).await {
            Ok(rows) => fetched.add(batch, rows),
            // Type names come from Nodes' labels, so one may be wrong. Halving the batch finds
            // that one, and saves the others.
            Err(error) if is_unknown_type(&error) && batch.len() > 1 => {
                batches.extend(batch.chunks(batch.len().div_ceil(2)));
            }
            Err(error) if is_unknown_type(&error) => fetched.failure = Some(error),
            Err(error) => {
                fetched.failure = Some(error);
                break;
            }
        }
    }
    fetched
}

impl SpotHistory {
    fn add(&mut self, batch: &[&WantedHistory], rows: Vec<Row>) {
        for row in rows {
            self.prices.add(row.price, &row.rate);
        }
        for history in batch {
            self.whole_types.push(history.instance_type.clone());
        }
    }
}

fn is_unknown_type(error: &anyhow::Error) -> bool {
    format!("{error:#}").contains(UNKNOWN_TYPE)
}

async fn fetch_rows(client: &Client, batch: &[&WantedHistory], until: Time) -> Result<Vec<Row>> {
    let since = batch
        .iter()
        .map(|history| history.since)
        .fold(until, Time::min);
    let instance_types = batch.iter().map(|history| &history.instance_type);
    let parameters = Parameters::default()
        .with("StartTime", since.to_rfc3339())
        .with("EndTime", until.to_rfc3339())
        .with_list("InstanceType", instance_types)
        .with_list("ProductDescription", PRODUCTS);

    let read_item = |item: Element| read_row(item, &client.region);
    query::list(client, &DESCRIBE_SPOT_PRICES, parameters, read_item).await
}

fn read_row(item: Element, region: &str) -> Option<Row> {
    let product = item.text("productDescription")?;
    let os = if product.starts_with("Windows") {
        "windows"
    } else {
        "linux"
    };
    let instance_type = item.text("instanceType")?;
    let valid_from = item.time("timestamp")?;

    let price = Price {
        zone: Some(item.text("availabilityZone")?.to_owned()),
        ..spot_price(region, instance_type, os, valid_from)
    };
    let rate = item.text("spotPrice")?.to_owned();
    Some(Row { price, rate })
}
