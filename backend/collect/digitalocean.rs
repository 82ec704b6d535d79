//! DigitalOcean: sizes with their prices, node pools and droplets.

use anyhow::{Context, Result};
use rust_decimal::Decimal;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Number, Value};
use url::Url;

use super::{
    cloud::{Endpoints, Feed, Login, Order, Web, endpoint},
    fetch::{Paged, address, query_of},
};
use crate::domain::{
    classify::{CapacityType, Cloud},
    inventory::{End, Group, Instance, Inventory},
    price::{ANY_REGION, InstanceType, Market, Price, PriceList, file},
    time::{self, Time},
};

const POOL_LABEL: &str = "doks.digitalocean.com/node-pool";

#[derive(Deserialize)]
struct Page<T> {
    /// Null when there are none.
    #[serde(
        alias = "sizes",
        alias = "droplets",
        alias = "kubernetes_clusters",
        deserialize_with = "Option::deserialize",
        bound = "T: DeserializeOwned"
    )]
    items: Option<Vec<T>>,
    #[serde(default)]
    links: Value,
}

impl<T: DeserializeOwned> Paged for Page<T> {
    fn next(&self, _: &Url) -> Option<String> {
        query_of(self.links["pages"]["next"].as_str())
    }
}

async fn list<T: DeserializeOwned>(
    web: &Web,
    login: &Login,
    path: &str,
    parameters: &[(&str, &str)],
) -> Result<Vec<T>> {
    let url = address(
        endpoint(&web.endpoints.digitalocean, "--digitalocean-url")?,
        path,
        &[parameters, &[("per_page", "200")]].concat(),
    );
    let (token, mut all) = (login.secret("DIGITALOCEAN_TOKEN").context("DIGITALOCEAN_TOKEN is not set")?, Vec::new());
    web.fetcher.with_token(&token).pages(url, |page: Page<T>| all.extend(page.items.into_iter().flatten())).await?;
    Ok(all)
}

pub struct Sizes;

#[derive(Deserialize)]
struct Size {
    slug: String,
    vcpus: i64,
    memory: i64,
    price_hourly: Number,
    price_monthly: Number,
    #[serde(default)]
    gpu_info: Value,
}

/// Prices carry binary noise, as in 0.00743999984115362.
fn rounded(price: &Number) -> Decimal {
    price.to_string().parse::<Decimal>().unwrap_or_default().round_dp(5)
}

impl Feed for Sizes {
    const NAME: &str = "digitalocean-prices";
    const SOURCE: &str = "DigitalOcean sizes";
    const CLOUD: Cloud = Cloud::DigitalOcean;
    const NEEDS_ACCOUNT: bool = true;

    fn key(_: &Market, _: &Endpoints) -> Option<String> {
        Some(ANY_REGION.to_owned())
    }

    async fn fetch(order: &Order<'_>) -> Result<PriceList> {
        let mut prices = PriceList::default();
        for size in list::<Size>(order.web, order.login()?, "v2/sizes", &[]).await? {
            let price = Price::listed(Cloud::DigitalOcean, ANY_REGION, &size.slug, order.now);
            prices.add(
                Price { monthly_cap: file::rate(rounded(&size.price_monthly)).ok(), ..price },
                &rounded(&size.price_hourly).to_string(),
            );
            prices.add_type(InstanceType {
                vcpus: Some(size.vcpus.into()),
                memory_mib: Some(size.memory),
                gpus: size.gpu_info["count"].as_i64().unwrap_or(0).try_into().ok(),
                ..InstanceType::named(Cloud::DigitalOcean, &size.slug)
            });
        }
        Ok(prices)
    }
}

#[derive(Deserialize)]
struct Cluster {
    name: String,
    node_pools: Vec<Pool>,
}

#[derive(Deserialize)]
struct Pool {
    id: String,
    name: String,
    count: i64,
    #[serde(default)]
    auto_scale: bool,
    min_nodes: Option<i64>,
    max_nodes: Option<i64>,
    #[serde(default)]
    nodes: Vec<Value>,
}

#[derive(Deserialize)]
struct Droplet {
    id: u64,
    name: String,
    status: String,
    size_slug: String,
    created_at: Time,
    region: Value,
    #[serde(default)]
    networks: Value,
}

pub async fn inventory(web: &Web, login: &Login) -> Result<Inventory> {
    let clusters: Vec<Cluster> = list(web, login, "v2/kubernetes/clusters", &[]).await?;
    let pools = || clusters.iter().flat_map(|cluster| cluster.node_pools.iter().map(move |pool| (cluster, pool)));
    let mut droplets: Vec<Droplet> = list(web, login, "v2/droplets", &[]).await?;
    // The plain list leaves these out.
    droplets.extend(list(web, login, "v2/droplets", &[("type", "gpus")]).await?);
    let instance = |droplet: Droplet| {
        let id = droplet.id.to_string();
        let (cluster, pool) = pools().find(|(_, pool)| pool.nodes.iter().any(|node| node["droplet_id"] == id)).unzip();
        let private =
            droplet.networks["v4"].as_array().into_iter().flatten().find(|network| network["type"] == "private");
        Some(Instance {
            cloud: Cloud::DigitalOcean,
            provider_id: format!("digitalocean://{id}"),
            uid: id,
            name: droplet.name,
            private_ip: private.and_then(|network| network["ip_address"].as_str()).map(str::to_owned),
            region: droplet.region["slug"].as_str()?.to_owned(),
            zone: None,
            instance_type: droplet.size_slug,
            capacity_type: Some(CapacityType::OnDemand),
            is_capacity_block: false,
            os: Some("linux".to_owned()),
            launched_at: time::plausible(droplet.created_at)?,
            // One that is switched off is still billed.
            end: (droplet.status == "archive").then(End::default),
            group: pool.map(|pool| pool.id.clone()),
            cluster: cluster.map(|cluster| cluster.name.clone()),
            pool: pool.map(|pool| (POOL_LABEL, pool.name.clone())),
        })
    };
    let group = |(cluster, pool): (&Cluster, &Pool)| {
        let (min, max) =
            if pool.auto_scale { (pool.min_nodes, pool.max_nodes) } else { (Some(pool.count), Some(pool.count)) };
        Group {
            name: pool.id.clone(),
            cluster: Some(cluster.name.clone()),
            pool: Some((POOL_LABEL, pool.name.clone())),
            min,
            max,
        }
    };
    Ok(Inventory {
        instances: droplets.into_iter().filter_map(instance).collect(),
        groups: pools().map(group).collect(),
        ..Inventory::default()
    })
}
