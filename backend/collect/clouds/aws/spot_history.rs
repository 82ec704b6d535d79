//! Each zone's past spot prices, which need an account.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::collect::clouds::aws::client::{Client, numbered, parameter};
use crate::collect::clouds::aws::spot::spot;
use crate::collect::clouds::aws::xml::Xml;
use crate::domain::accounts::inventory::WantedHistory;
use crate::domain::base::time::Time;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::Price;

const TYPES_IN_A_CALL: usize = 100;
const PRODUCTS: [&str; 4] = [
    "Linux/UNIX",
    "Linux/UNIX (Amazon VPC)",
    "Windows",
    "Windows (Amazon VPC)",
];
/// The code with which EC2 refuses a whole call for one name that is no instance type.
const UNKNOWN_TYPE: &str = "InvalidParameterValue";

/// What could be fetched.
pub struct SpotHistory {
    pub prices: PriceList,
    /// The types of which `prices` has all that was wanted.
    pub whole_types: Vec<String>,
    /// Why others are missing.
    pub failure: Option<anyhow::Error>,
}

struct Row {
    price: Price,
    rate: String,
}

pub async fn spot_history(client: &Client, wanted: &[WantedHistory], until: Time) -> SpotHistory {
    // A call has one start, so a type that needs months is kept apart from those that need minutes.
    let mut by_day: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for history in wanted {
        by_day
            .entry(history.since.date_naive())
            .or_default()
            .push(history);
    }
    // Taken from the end, so the most recent are asked for first.
    let mut calls: Vec<_> = by_day
        .values()
        .flat_map(|histories| histories.chunks(TYPES_IN_A_CALL))
        .collect();

    let mut found = SpotHistory {
        prices: PriceList::history(),
        whole_types: Vec::new(),
        failure: None,
    };
    while let Some(call) = calls.pop() {
        match rows(client, call, until).await {
            Ok(rows) => {
                for row in rows {
                    found.prices.add(row.price, &row.rate);
                }
                found
                    .whole_types
                    .extend(call.iter().map(|history| history.instance_type.clone()));
            }
            Err(error) if !format!("{error:#}").contains(UNKNOWN_TYPE) => {
                found.failure = Some(error);
                break;
            }
            // Type names come from Nodes' labels. Halving finds the bad one, and saves the others.
            Err(_) if call.len() > 1 => calls.extend(call.chunks(call.len().div_ceil(2))),
            Err(error) => found.failure = Some(error),
        }
    }
    found
}

async fn rows(client: &Client, histories: &[&WantedHistory], until: Time) -> Result<Vec<Row>> {
    let since = histories
        .iter()
        .map(|history| history.since)
        .fold(until, Time::min);
    let parameters = [
        parameter("StartTime", since.to_rfc3339()),
        parameter("EndTime", until.to_rfc3339()),
        numbered(
            "InstanceType",
            histories.iter().map(|history| &history.instance_type),
        ),
        numbered("ProductDescription", PRODUCTS),
    ];
    let read = |item: &Xml| row(item, &client.region);
    client
        .list(
            ("ec2", "DescribeSpotPriceHistory"),
            parameters.concat(),
            "spotPriceHistorySet/item",
            read,
        )
        .await
}

fn row(item: &Xml, region: &str) -> Option<Row> {
    let is_windows = item.text("productDescription")?.starts_with("Windows");
    let regional = spot(
        region,
        item.text("instanceType")?,
        is_windows,
        item.time("timestamp")?,
    );
    let zone = item.text("availabilityZone")?.to_owned();
    Some(Row {
        price: Price {
            zone: Some(zone),
            ..regional
        },
        rate: item.text("spotPrice")?.to_owned(),
    })
}
