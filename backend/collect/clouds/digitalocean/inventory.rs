//! Takes the inventory of a DigitalOcean account: its droplets, which are its instances, and the
//! node pools of its Kubernetes clusters.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::collect::clouds::digitalocean::api::Api;
use crate::collect::clouds::optional::OptionalList;
use crate::collect::clouds::provider::InventoryRequest;
use crate::domain::accounts::instance::{Instance, PoolLabel, Power};
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};

const POOL_LABEL: &str = "doks.digitalocean.com/node-pool";

const CLUSTERS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "The pools of clusters",
    permission: "the scope kubernetes:read",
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

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let api = Api::new(request.http, request.account)?;
    let mut inventory = Inventory::default();

    let mut droplets: Vec<Droplet> = api.list("v2/droplets", &[]).await?;
    // The plain list leaves out the droplets that have GPUs.
    droplets.extend(api.list("v2/droplets", &[("type", "gpus")]).await?);

    let clusters = api.list("v2/kubernetes/clusters", &[]).await;
    let clusters: Vec<Cluster> = CLUSTERS.or_note_gap(clusters, &mut inventory.gaps);

    let mut groups_by_droplet = HashMap::new();
    for cluster in &clusters {
        for pool in &cluster.node_pools {
            let group = pool.to_group(cluster);
            for droplet_id in pool.droplet_ids() {
                groups_by_droplet.insert(droplet_id, group.clone());
            }
            inventory.groups.push(group);
        }
    }

    for droplet in &droplets {
        let group = groups_by_droplet.get(droplet.id.to_string().as_str());
        inventory.instances.extend(droplet.to_instance(group));
    }
    Ok(inventory)
}

impl Pool {
    fn droplet_ids(&self) -> impl Iterator<Item = &str> {
        self.nodes
            .iter()
            .filter_map(|node| node["droplet_id"].as_str())
    }

    fn to_group(&self, cluster: &Cluster) -> Group {
        let mut group = Group {
            name: self.id.clone(),
            cluster: Some(cluster.name.clone()),
            pool: Some(PoolLabel::new(POOL_LABEL, &self.name)),
            min: Some(self.count),
            max: Some(self.count),
        };
        if self.auto_scale {
            group.min = Some(self.min_nodes.unwrap_or(0));
            group.max = self.max_nodes;
        }
        group
    }
}

impl Droplet {
    fn to_instance(&self, group: Option<&Group>) -> Option<Instance> {
        let id = self.id.to_string();
        let created_at = time::plausible(self.created_at)?;
        Some(Instance {
            provider_id: format!("digitalocean://{id}"),
            name: self.name.clone(),
            private_ip: self.private_ip().map(str::to_owned),
            region: self.region["slug"].as_str()?.to_owned(),
            instance_type: self.size_slug.clone(),
            os: Some("linux".to_owned()),
            // A droplet is billed from its creation, whenever it is first seen.
            is_start_stated: true,
            power: self.power(),
            group: group.map(|group| group.name.clone()),
            cluster: group.and_then(|group| group.cluster.clone()),
            pool: group.and_then(|group| group.pool.clone()),
            // The price of its size includes its disk.
            disks: Some(Vec::new()),
            ..Instance::new(Cloud::DigitalOcean, &id, created_at)
        })
    }

    fn private_ip(&self) -> Option<&str> {
        let networks = self.networks["v4"].as_array()?;
        let private = networks
            .iter()
            .find(|network| network["type"] == "private")?;
        private["ip_address"].as_str()
    }

    fn power(&self) -> Power {
        match self.status.as_str() {
            // A droplet is also billed while it is switched off.
            "new" | "active" | "off" => Power::Running,
            "archive" => Power::stopped("archive"),
            status => Power::Unknown(status.to_owned()),
        }
    }
}
