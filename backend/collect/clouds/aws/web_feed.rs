//! The feed behind AWS's pricing page: under a megabyte a region, already filtered.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use url::Url;

use crate::collect::clouds::aws::memory::memory_mib;
use crate::collect::clouds::provider::PriceRequest;
use crate::collect::fetch::join;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::Price;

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

pub async fn fetch(
    &PriceRequest {
        http, region, now, ..
    }: &PriceRequest<'_>,
    base: &Url,
) -> Result<PriceList> {
    let locations: HashMap<String, Location> = http
        .fetcher
        .json(&join(
            base,
            "locations/1.0/aws/current/locations.json".split('/'),
        ))
        .await?;
    let (location, _) = locations
        .iter()
        .find(|(_, location)| location.code.as_deref() == Some(region))
        .with_context(|| format!("AWS's price feed does not know {region}"))?;
    let folder =
        "pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel".split('/');
    let Feed {
        manifest,
        mut regions,
    } = http
        .fetcher
        .json(&join(base, folder.chain([location, "Linux", "index.json"])))
        .await?;

    let (mut list, published) = (
        PriceList::default(),
        manifest
            .hawk_file_publication_date
            .and_then(time::plausible)
            .unwrap_or(now)
            .min(now),
    );
    for offer in regions.remove(location).unwrap_or_default().into_values() {
        let price = Price::listed(Cloud::Aws, region, &offer.instance_type, published);
        list.add(
            Price {
                currency: manifest.currency_code.clone(),
                ..price
            },
            &offer.price,
        );
        list.add_type(InstanceType {
            vcpus: offer.vcpus.parse().ok(),
            memory_mib: memory_mib(&offer.memory),
            ..InstanceType::named(Cloud::Aws, &offer.instance_type)
        });
    }
    Ok(list)
}
