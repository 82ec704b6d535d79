//! Lists a DigitalOcean account's droplets and node pools.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::collect::clouds::digitalocean::api::list;
use crate::collect::clouds::provider::{InventoryRequest, Optional};
use crate::domain::accounts::instance::{Instance, PoolLabel, Power};
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};

const POOL_LABEL: &str = "doks.digitalocean.com/node-pool";

const CLUSTERS: Optional = Optional {
    feature: Feature::Pools,
    what: "The pools of clusters",
    needs: "the scope kubernetes:read",
};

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

pub async fn inventory(
    &InventoryRequest { http, account, .. }: &InventoryRequest<'_>,
) -> Result<Inventory> {
    let mut found = Inventory::default();
    let mut droplets: Vec<Droplet> = list(http, account, "v2/droplets", &[]).await?;
    // The plain list leaves these out.
    droplets.extend(list(http, account, "v2/droplets", &[("type", "gpus")]).await?);

    let clusters = list::<Cluster>(http, account, "v2/kubernetes/clusters", &[]).await;
    let clusters = CLUSTERS.take(clusters, &mut found.gaps).unwrap_or_default();
    let mut group_of_droplet = HashMap::new();
    for cluster in &clusters {
        for pool in &cluster.node_pools {
            let group = group(cluster, pool);
            for droplet_id in pool
                .nodes
                .iter()
                .filter_map(|node| node["droplet_id"].as_str())
            {
                group_of_droplet.insert(droplet_id, group.clone());
            }
            found.groups.push(group);
        }
    }
    for droplet in &droplets {
        let group = group_of_droplet.get(droplet.id.to_string().as_str());
        found.instances.extend(instance(droplet, group));
    }
    Ok(found)
}

fn group(cluster: &Cluster, pool: &Pool) -> Group {
    Group {
        name: pool.id.clone(),
        cluster: Some(cluster.name.clone()),
        pool: Some(PoolLabel::new(POOL_LABEL, &pool.name)),
        min: if pool.auto_scale {
            Some(pool.min_nodes.unwrap_or(0))
        } else {
            Some(pool.count)
        },
        max: if pool.auto_scale {
            pool.max_nodes
        } else {
            Some(pool.count)
        },
    }
}

fn instance(droplet: &Droplet, group: Option<&Group>) -> Option<Instance> {
    let id = droplet.id.to_string();
    let private = droplet.networks["v4"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|network| network["type"] == "private");
    let power = match droplet.status.as_str() {
        // A Droplet is billed from its creation, and also while it is switched off.
        "new" | "active" | "off" => Power::Running,
        "archive" => Power::stopped("archive"),
        status => Power::Unknown(status.to_owned()),
    };
    Some(Instance {
        provider_id: format!("digitalocean://{id}"),
        name: droplet.name.clone(),
        private_ip: private
            .and_then(|network| network["ip_address"].as_str())
            .map(str::to_owned),
        region: droplet.region["slug"].as_str()?.to_owned(),
        instance_type: droplet.size_slug.clone(),
        os: Some("linux".to_owned()),
        // Its bill runs from its creation, whenever it is first seen.
        is_start_stated: true,
        power,
        group: group.map(|group| group.name.clone()),
        cluster: group.and_then(|group| group.cluster.clone()),
        pool: group.and_then(|group| group.pool.clone()),
        // Its disk is in the price of its size.
        disks: Some(Vec::new()),
        ..Instance::new(
            Cloud::DigitalOcean,
            &id,
            time::plausible(droplet.created_at)?,
        )
    })
}
