//! The feed behind AWS's pricing page: under a megabyte a region, already filtered.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use url::Url;

use super::memory_mib;
use crate::{
    collect::fetch::{Fetcher, join},
    domain::{
        price::{InstanceType, Market, PriceList},
        time::Time,
    },
};

#[derive(Deserialize)]
struct Location {
    code: Option<String>,
}

#[derive(Deserialize)]
struct Feed {
    manifest: Manifest,
    regions: HashMap<String, HashMap<String, Offer>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    hawk_file_publication_date: Option<Time>,
    currency_code: String,
}

#[derive(Deserialize)]
struct Offer {
    price: String,
    #[serde(rename = "Instance Type")]
    instance_type: String,
    #[serde(rename = "vCPU", default)]
    vcpus: String,
    #[serde(rename = "Memory", default)]
    memory: String,
}

pub async fn fetch(fetcher: &Fetcher, base: &Url, market: &Market) -> Result<PriceList> {
    let locations: HashMap<String, Location> =
        fetcher.json(&join(base, "locations/1.0/aws/current/locations.json".split('/'))).await?;
    let (location, _) = locations
        .iter()
        .find(|(_, location)| location.code.as_ref() == Some(&market.region))
        .with_context(|| format!("AWS's price feed does not know {}", market.region))?;
    let folder = "pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel".split('/');
    let mut feed: Feed = fetcher.json(&join(base, folder.chain([location, "Linux", "index.json"]))).await?;

    let mut list = PriceList::new(market.clone(), feed.manifest.hawk_file_publication_date);
    for offer in feed.regions.remove(location).unwrap_or_default().into_values() {
        let facts = InstanceType {
            cloud: market.cloud.to_string(),
            name: offer.instance_type,
            vcpus: offer.vcpus.parse().ok(),
            memory_mib: memory_mib(&offer.memory),
            arch: None,
            gpus: None,
        };
        list.add(facts, &offer.price, &feed.manifest.currency_code);
    }
    Ok(list)
}
