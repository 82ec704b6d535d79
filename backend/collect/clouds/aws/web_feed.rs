//! Reads the feed behind AWS's pricing page. It has the on-demand prices of Linux instances, in
//! less than a megabyte for each region.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use url::Url;

use crate::collect::clouds::aws::instance_store::instance_store_gb;
use crate::collect::clouds::aws::memory::memory_mib;
use crate::collect::clouds::provider::PriceRequest;
use crate::collect::fetch::{build_url, join};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::Price;

const LOCATIONS_PATH: &str = "locations/1.0/aws/current/locations.json";
const PRICES_PATH: &str =
    "pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel";

#[derive(Deserialize)]
struct Location {
    /// The region's code, such as `eu-west-1`.
    code: Option<String>,
}

#[derive(Deserialize)]
struct Feed {
    manifest: Manifest,
    /// The offers, by the name of their location and then by a key that we do not need.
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
    #[serde(rename = "Storage", default)]
    storage: String,
}

pub async fn fetch(request: &PriceRequest<'_>, base: &Url) -> Result<PriceList> {
    let location = location_name(request, base).await?;
    let folder = build_url(base, PRICES_PATH, &[]);
    let url = join(&folder, [&location, "Linux", "index.json"]);
    let mut feed: Feed = request.http.fetcher.get_json(&url).await?;

    let stated_date = feed
        .manifest
        .hawk_file_publication_date
        .and_then(time::plausible);
    let published_at = stated_date.unwrap_or(request.now).min(request.now);

    let mut prices = PriceList::default();
    let offers = feed.regions.remove(&location).unwrap_or_default();
    for offer in offers.into_values() {
        let price = Price {
            currency: feed.manifest.currency_code.clone(),
            ..Price::listed(
                Cloud::Aws,
                request.region,
                &offer.instance_type,
                published_at,
            )
        };
        prices.add(price, &offer.price);
        prices.add_type(InstanceType {
            vcpus: offer.vcpus.parse().ok(),
            memory_mib: memory_mib(&offer.memory),
            instance_store_gb: instance_store_gb(&offer.storage),
            ..InstanceType::named(Cloud::Aws, &offer.instance_type)
        });
    }
    Ok(prices)
}

/// The feed knows a region by a name such as `EU (Ireland)`, and not by its code.
async fn location_name(request: &PriceRequest<'_>, base: &Url) -> Result<String> {
    let url = build_url(base, LOCATIONS_PATH, &[]);
    let locations: HashMap<String, Location> = request.http.fetcher.get_json(&url).await?;

    let region = request.region;
    let (name, _) = locations
        .into_iter()
        .find(|(_, location)| location.code.as_deref() == Some(region))
        .with_context(|| format!("AWS's price feed does not know {region}"))?;
    Ok(name)
}
