//! The bulk price list: hundreds of megabytes a region, so it is filtered as it streams in.

use std::{collections::HashMap, io};

use csv::{ReaderBuilder, StringRecord};
use futures::TryStreamExt;
use reqwest::Response;
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::Url;

use super::memory_mib;
use crate::{
    collect::fetch::{FetchError, Fetcher, join},
    domain::{
        price::{InstanceType, Market, PriceList},
        text::root_cause,
        time,
    },
};

/// One type has dozens of SKUs. Together with the operating system, these leave the plain on-demand one.
const FILTERS: &[(&str, &[&str])] = &[
    ("TermType", &["OnDemand"]),
    ("Product Family", &["Compute Instance", "Compute Instance (bare metal)"]),
    ("Tenancy", &["Shared"]),
    ("Pre Installed S/W", &["NA"]),
    ("CapacityStatus", &["Used"]),
    ("License Model", &["No License required"]),
    ("Unit", &["Hrs"]),
];
const NEEDED: &[&str] = &["Operating System", "Instance Type", "PricePerUnit", "Currency"];

pub async fn fetch(fetcher: &Fetcher, base: &Url, market: &Market) -> anyhow::Result<PriceList> {
    let url = join(base, "offers/v1.0/aws/AmazonEC2/current".split('/').chain([&market.region, "index.csv"]));
    let stream = |response: Response| {
        let body = SyncIoBridge::new(StreamReader::new(response.bytes_stream().map_err(io::Error::other)));
        let market = market.clone();
        async {
            tokio::task::spawn_blocking(|| read(body, market))
                .await
                .map_err(|error| FetchError::Broken(error.to_string()))?
        }
    };
    fetcher.get(&url, stream).await
}

fn read(body: impl io::Read, market: Market) -> Result<PriceList, FetchError> {
    let mut reader = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(body);
    let mut next =
        |record: &mut StringRecord| reader.read_record(record).map_err(|error| FetchError::Broken(root_cause(&error)));
    let mut record = StringRecord::new();

    // A few lines of two fields come before the header.
    let mut published = None;
    while next(&mut record)? && record.len() == 2 {
        if &record[0] == "Publication Date" {
            published = time::parse_cell(&record[1]).ok();
        }
    }
    let width = record.len();
    let columns: HashMap<String, usize> = record.iter().map(str::to_owned).zip(0..).collect();
    if let Some(column) =
        FILTERS.iter().map(|(column, _)| column).chain(NEEDED).find(|column| !columns.contains_key(**column))
    {
        return Err(FetchError::Format(format!("it has no column {column:?}")));
    }

    let mut list = PriceList::new(market.clone(), published);
    while next(&mut record)? {
        if record.len() != width {
            return Err(FetchError::Broken("a row is cut off".to_owned()));
        }
        let cell = |column: &str| columns.get(column).and_then(|index| record.get(*index)).unwrap_or_default();
        // Older files lack the last two columns.
        let wanted = FILTERS.iter().all(|(column, kept)| kept.contains(&cell(column)))
            && cell("Operating System").eq_ignore_ascii_case(&market.os)
            && ["", "OnDemand"].contains(&cell("MarketOption"))
            && ["", &market.region].contains(&cell("Region Code"));
        if wanted {
            let facts = InstanceType {
                cloud: market.cloud.to_string(),
                name: cell("Instance Type").to_owned(),
                vcpus: cell("vCPU").parse().ok(),
                memory_mib: memory_mib(cell("Memory")),
                arch: arch(cell("Physical Processor")).map(str::to_owned),
                gpus: columns.contains_key("GPU").then(|| gpus(cell("GPU"))).flatten(),
            };
            list.add(facts, cell("PricePerUnit"), cell("Currency"));
        }
    }
    Ok(list)
}

fn arch(processor: &str) -> Option<&'static str> {
    let makers = [("Graviton", "arm64"), ("Apple", "arm64"), ("Grace", "arm64"), ("Intel", "amd64"), ("AMD", "amd64")];
    makers.iter().find(|(maker, _)| processor.contains(maker)).map(|(_, arch)| *arch)
}

fn gpus(cell: &str) -> Option<i32> {
    if ["", "NA"].contains(&cell) { Some(0) } else { cell.parse().ok() }
}
