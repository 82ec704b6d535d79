//! A subscription's machines and scale sets, and its AKS clusters with their pools.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::collect::clouds::azure::login::sign_in;
use crate::collect::clouds::azure::machines;
use crate::collect::clouds::azure::resources::{
    AgentPool, Cluster, InstanceView, Machine, ResourceSku, ScaleSet,
};
use crate::collect::clouds::provider::{InventoryRequest, Optional, endpoint};
use crate::collect::fetch::{Fetcher, Paged, address, query_of};
use crate::domain::accounts::instance::{Instance, PoolLabel};
use crate::domain::accounts::inventory::{Feature, Group, Inventory, ManagedCluster};
use crate::domain::base::cloud::Cloud;
use crate::domain::costs::tier::ClusterTier;
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::kubernetes::quantity;
use crate::domain::prices::file::kubernetes_arch;
use crate::domain::prices::instance_type::InstanceType;

const COMPUTE: (&str, &str) = ("api-version", "2024-07-01");
const AKS: (&str, &str) = ("api-version", "2024-09-01");
const SKUS: (&str, &str) = ("api-version", "2021-07-01");

const CLUSTERS: Optional = Optional {
    feature: Feature::Pools,
    what: "The pools and tiers of AKS clusters",
    needs: "Microsoft.ContainerService/managedClusters/read",
};
const POWER_STATES: Optional = Optional {
    feature: Feature::PowerStates,
    what: "The power states of machines outside uniform scale sets",
    needs: "Microsoft.Compute/virtualMachines/instanceView/read",
};
const TYPES: Optional = Optional {
    feature: Feature::Types,
    what: "The sizes of instance types",
    needs: "Microsoft.Compute/skus/read",
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<Item> {
    value: Vec<Item>,
    next_link: Option<String>,
}

impl<Item: DeserializeOwned> Paged for Page<Item> {
    fn next(&self, _: &Url) -> Option<String> {
        query_of(self.next_link.as_deref())
    }
}

struct Subscription<'a> {
    fetcher: Fetcher,
    base: &'a Url,
    id: &'a str,
}

impl Subscription<'_> {
    async fn list_at<Item: DeserializeOwned>(
        &self,
        path: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        self.fetcher
            .pages(address(self.base, path, parameters), |page: Page<Item>| {
                items.extend(page.value)
            })
            .await?;
        Ok(items)
    }

    async fn list<Item: DeserializeOwned>(
        &self,
        kind: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Vec<Item>> {
        self.list_at(
            &format!("subscriptions/{}/providers/{kind}", self.id),
            parameters,
        )
        .await
    }

    /// The subscription's list of machines has no states, and its list of states has little else.
    async fn states(&self) -> Result<HashMap<String, InstanceView>> {
        let listed: Vec<Machine> = self
            .list(
                "Microsoft.Compute/virtualMachines",
                &[COMPUTE, ("statusOnly", "true")],
            )
            .await?;
        Ok(listed
            .into_iter()
            .map(|machine| (machine.key(), machine.properties.instance_view))
            .collect())
    }

    async fn new_types(
        &self,
        request: &InventoryRequest<'_>,
        instances: &[Instance],
    ) -> Result<Vec<InstanceType>> {
        let undescribed = instances
            .iter()
            .filter(|instance| request.lacks_type_of(instance));
        let regions: BTreeSet<_> = undescribed.map(|instance| &instance.region).collect();
        let mut types = Vec::new();
        for region in regions {
            let filter = format!("location eq '{region}'");
            let skus: Vec<ResourceSku> = self
                .list("Microsoft.Compute/skus", &[SKUS, ("$filter", &filter)])
                .await?;
            types.extend(
                skus.iter()
                    .filter(|sku| sku.resource_type == "virtualMachines")
                    .map(facts),
            );
        }
        Ok(types)
    }
}

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let subscription = Subscription {
        fetcher: sign_in(request.http, request.account).await?,
        base: endpoint(&request.http.endpoints.azure, "--azure-url")?,
        id: request.account.scope()?,
    };
    let mut found = Inventory::default();
    let sets: Vec<ScaleSet> = subscription
        .list("Microsoft.Compute/virtualMachineScaleSets", &[COMPUTE])
        .await?;
    let clusters = subscription
        .list("Microsoft.ContainerService/managedClusters", &[AKS])
        .await;
    let clusters: Vec<Cluster> = CLUSTERS.take(clusters, &mut found.gaps).unwrap_or_default();
    found.clusters = clusters.iter().map(managed_cluster).collect();
    found.groups = groups(&sets, &clusters);

    // The machines of a flexible set are in the subscription's own list.
    for set in sets
        .iter()
        .filter(|set| set.properties.orchestration_mode.as_deref() != Some("Flexible"))
    {
        let path = format!("{}/virtualMachines", set.id);
        let members: Vec<Machine> = subscription
            .list_at(&path, &[COMPUTE, ("$expand", "instanceView")])
            .await?;
        for machine in &members {
            add_machine(&mut found, machine, Some(set), &clusters);
        }
    }

    let others: Vec<Machine> = subscription
        .list("Microsoft.Compute/virtualMachines", &[COMPUTE])
        .await?;
    if !others.is_empty() {
        let mut states = POWER_STATES
            .take(subscription.states().await, &mut found.gaps)
            .unwrap_or_default();
        let sets_by_key: HashMap<_, _> = sets.iter().map(|set| (set.key(), set)).collect();
        for mut machine in others {
            machine.properties.instance_view = states.remove(&machine.key()).unwrap_or_default();
            let set_id = machine
                .properties
                .virtual_machine_scale_set
                .as_ref()
                .map(|set| set.id.to_lowercase());
            let set = set_id.and_then(|id| sets_by_key.get(&id).copied());
            add_machine(&mut found, &machine, set, &clusters);
        }
    }

    let types = subscription.new_types(request, &found.instances).await;
    found.types = TYPES.take(types, &mut found.gaps).unwrap_or_default();
    Ok(found)
}

fn add_machine(
    found: &mut Inventory,
    machine: &Machine,
    set: Option<&ScaleSet>,
    clusters: &[Cluster],
) {
    let Some(mut instance) = machines::instance(machine, set) else {
        return;
    };
    instance.cluster = cluster_in(&machine.resource_group(), clusters).map(cluster_name);

    if let Some(failure) = machines::failed_launch(machine, &instance) {
        let group = match &instance.group {
            Some(set) => set.clone(),
            // Karpenter's machines are in no set, so each stands for a group of its own.
            None => {
                let cluster = instance.cluster.clone();
                let pool = instance.pool.clone();
                found.groups.push(Group {
                    name: machine.key(),
                    cluster,
                    pool,
                    ..Group::default()
                });
                machine.key()
            }
        };
        found.activities.push(GroupActivity::failed_launch(
            failure.uid,
            &group,
            failure.at,
            &failure.message,
        ));
    }
    found.instances.push(instance);
}

/// AKS keeps a cluster's machines in a resource group of their own.
fn cluster_in<'a>(resource_group: &str, clusters: &'a [Cluster]) -> Option<&'a Cluster> {
    clusters.iter().find(|cluster| {
        cluster
            .properties
            .node_resource_group
            .eq_ignore_ascii_case(resource_group)
    })
}

fn cluster_name(cluster: &Cluster) -> String {
    format!("{}/{}", cluster.resource_group(), cluster.name)
}

fn managed_cluster(cluster: &Cluster) -> ManagedCluster {
    let tier = cluster
        .sku
        .as_ref()
        .and_then(|sku| sku.tier.as_deref())
        .unwrap_or("Free");
    let tier = match tier.to_lowercase().as_str() {
        "free" => Some(ClusterTier::AksFree),
        "standard" => Some(ClusterTier::AksStandard),
        "premium" => Some(ClusterTier::AksPremium),
        _ => None,
    };
    ManagedCluster {
        name: cluster_name(cluster),
        tier,
        node_stems: Vec::new(),
    }
}

/// Each scale set, and each AKS pool of single machines.
fn groups(sets: &[ScaleSet], clusters: &[Cluster]) -> Vec<Group> {
    let mut groups: Vec<_> = sets.iter().map(|set| set_group(set, clusters)).collect();
    for cluster in clusters {
        let name = cluster_name(cluster);
        for pool in &cluster.properties.agent_pool_profiles {
            let is_its_set = |group: &&mut Group| {
                group.cluster.as_ref() == Some(&name)
                    && group.pool.as_ref().is_some_and(|own| own.name == pool.name)
            };
            let declared = pool_group(&name, pool);
            match groups.iter_mut().find(is_its_set) {
                Some(set) => {
                    *set = Group {
                        name: set.name.clone(),
                        ..declared
                    }
                }
                None => groups.push(declared),
            }
        }
    }
    groups
}

fn set_group(set: &ScaleSet, clusters: &[Cluster]) -> Group {
    let tags = set.tags.as_ref();
    Group {
        name: set.key(),
        cluster: cluster_in(&set.resource_group(), clusters).map(cluster_name),
        pool: machines::pool(set),
        min: tags.and_then(|tags| tags.min.as_ref()?.parse().ok()),
        max: tags.and_then(|tags| tags.max.as_ref()?.parse().ok()),
    }
}

fn pool_group(cluster: &str, pool: &AgentPool) -> Group {
    Group {
        name: format!("{cluster}/{}", pool.name),
        cluster: Some(cluster.to_owned()),
        pool: Some(PoolLabel::new(PoolLabel::AKS, &pool.name)),
        min: pool.min_count.or(pool.count),
        max: pool.max_count.or(pool.count),
    }
}

fn facts(sku: &ResourceSku) -> InstanceType {
    let capability = |name: &str| {
        let found = sku
            .capabilities
            .iter()
            .flatten()
            .find(|capability| capability.name == name);
        found.map(|capability| capability.value.as_str())
    };
    InstanceType {
        vcpus: capability("vCPUsAvailable")
            .or(capability("vCPUs"))
            .and_then(|vcpus| vcpus.parse().ok()),
        memory_mib: capability("MemoryGB").and_then(|gib| quantity::units(&format!("{gib}Ki"))),
        arch: capability("CpuArchitectureType").map(kubernetes_arch),
        gpus: capability("GPUs").map_or(Some(0), |gpus| gpus.parse().ok()),
        ..InstanceType::named(Cloud::Azure, &sku.name)
    }
}
