//! A subscription's scale sets and machines, and the bounds of its AKS pools.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::login::sign_in;
use crate::{
    collect::{
        cloud::{Login, Web, endpoint},
        fetch::{Paged, address, query_of},
    },
    domain::{
        classify::{CapacityType, Cloud},
        inventory::{Activity, End, Group, Instance, Inventory},
        price::{InstanceType, file::kubernetes_arch, type_key},
        quantity, time,
    },
};

const COMPUTE: (&str, &str) = ("api-version", "2024-07-01");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    value: Vec<Value>,
    next_link: Option<String>,
}

impl Paged for Page {
    fn next(&self, _: &Url) -> Option<String> {
        query_of(self.next_link.as_deref())
    }
}

fn text<'a>(resource: &'a Value, pointer: &str) -> Option<&'a str> {
    resource.pointer(pointer)?.as_str()
}

fn items<'a>(resource: &'a Value, pointer: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    resource.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
}

pub async fn inventory(web: &Web, login: &Login, known: &HashSet<String>) -> Result<Inventory> {
    let (fetcher, base) = (sign_in(web, login).await?, endpoint(&web.endpoints.azure, "--azure-url")?);
    let list = async |path: String, parameters: &[(&str, &str)]| {
        let mut all = Vec::new();
        fetcher.pages(address(base, &path, parameters), |page: Page| all.extend(page.value)).await.map(|()| all)
    };
    let providers = format!("subscriptions/{}/providers", login.scope()?);
    let clusters =
        list(format!("{providers}/Microsoft.ContainerService/managedClusters"), &[("api-version", "2024-09-01")])
            .await?;
    let sets = list(format!("{providers}/Microsoft.Compute/virtualMachineScaleSets"), &[COMPUTE]).await?;
    let mut found = Inventory::default();
    for (id, set) in sets.iter().filter_map(|set| Some((text(set, "/id")?, set))) {
        let (cluster, pool) = (cluster_of(id, &clusters), pool(set));
        let profile = cluster.and_then(|cluster| {
            items(cluster, "/properties/agentPoolProfiles")
                .find(|profile| text(profile, "/name") == pool.as_ref().map(|(_, name)| name.as_str()))
        });
        let bound = |field: &str, tag: &str| {
            profile
                .and_then(|profile| profile[field].as_i64().or(profile["count"].as_i64()))
                .or_else(|| set["tags"][tag].as_str()?.parse().ok())
        };
        let cluster = cluster.and_then(|cluster| text(cluster, "/name")).map(str::to_owned);
        found.groups.push(Group {
            name: id.to_lowercase(),
            cluster,
            min: bound("minCount", "min"),
            max: bound("maxCount", "max"),
            pool,
        });
        // The machines of a flexible set are in the subscription's own list.
        if text(set, "/properties/orchestrationMode") != Some("Flexible") {
            for machine in list(format!("{id}/virtualMachines"), &[COMPUTE, ("$expand", "instanceView")]).await? {
                found.add(&machine, set, &clusters);
            }
        }
    }
    for machine in list(format!("{providers}/Microsoft.Compute/virtualMachines"), &[COMPUTE]).await? {
        found.add(&machine, &Value::Null, &clusters);
    }
    let unknown = found.instances.iter().filter(|instance| !known.contains(&type_key(&instance.instance_type)));
    for region in BTreeSet::from_iter(unknown.map(|instance| instance.region.clone())) {
        let filter = format!("location eq '{region}'");
        let skus =
            list(format!("{providers}/Microsoft.Compute/skus"), &[("api-version", "2021-07-01"), ("$filter", &filter)])
                .await?;
        found.types.extend(skus.iter().filter_map(facts));
    }
    Ok(found)
}

/// AKS keeps a cluster's machines in a resource group of their own.
fn cluster_of<'a>(id: &str, clusters: &'a [Value]) -> Option<&'a Value> {
    let group = id.split('/').nth(4)?;
    clusters.iter().find(|cluster| {
        text(cluster, "/properties/nodeResourceGroup").is_some_and(|own| own.eq_ignore_ascii_case(group))
    })
}

fn pool(resource: &Value) -> Option<(&'static str, String)> {
    let tags = [
        ("karpenter.sh_nodepool", "karpenter.sh/nodepool"),
        ("aks-managed-poolName", "kubernetes.azure.com/agentpool"),
    ];
    tags.into_iter().find_map(|(tag, label)| Some((label, resource["tags"][tag].as_str()?.to_owned())))
}

impl Inventory {
    fn add(&mut self, machine: &Value, set: &Value, clusters: &[Value]) {
        let Some(instance) = instance(machine, set, clusters) else { return };
        let failed = items(machine, "/properties/instanceView/statuses")
            .find(|status| text(status, "/code").is_some_and(|code| code.starts_with("ProvisioningState/failed")));
        let has_run = items(machine, "/properties/instanceView/statuses")
            .any(|status| text(status, "/code").is_some_and(|code| code.starts_with("PowerState/")));
        match failed.filter(|_| !has_run).zip(instance.group.as_ref()) {
            Some((status, group)) => {
                let message = ["/code", "/message"].map(|part| text(status, part).unwrap_or_default()).join(": ");
                self.activities.push(Activity::new(
                    format!("failed/{}", instance.uid),
                    group,
                    None,
                    instance.launched_at,
                    Activity::LAUNCH_FAILED,
                    &message,
                ));
            }
            None => self.instances.push(instance),
        }
    }
}

fn instance(machine: &Value, set: &Value, clusters: &[Value]) -> Option<Instance> {
    let (id, region) = (text(machine, "/id")?, text(machine, "/location")?.to_lowercase().replace(' ', ""));
    let priority = text(machine, "/properties/priority").or(text(set, "/properties/virtualMachineProfile/priority"));
    // One that is merely stopped is still billed.
    let is_released =
        items(machine, "/properties/instanceView/statuses").any(|status| status["code"] == "PowerState/deallocated");
    Some(Instance {
        cloud: Cloud::Azure,
        uid: text(machine, "/properties/vmId")?.to_owned(),
        provider_id: format!("azure://{id}"),
        name: text(machine, "/properties/osProfile/computerName").or(text(machine, "/name"))?.to_lowercase(),
        private_ip: None,
        zone: text(machine, "/zones/0").map(|zone| format!("{region}-{zone}")),
        region,
        instance_type: text(machine, "/properties/hardwareProfile/vmSize")
            .or(text(machine, "/sku/name"))
            .or(text(set, "/sku/name"))?
            .to_owned(),
        capacity_type: CapacityType::from_label(priority.unwrap_or("Regular")),
        is_capacity_block: false,
        os: text(machine, "/properties/storageProfile/osDisk/osType").map(str::to_lowercase),
        launched_at: time::parse_cell(text(machine, "/properties/timeCreated")?).ok()?,
        end: is_released.then(End::default),
        group: text(set, "/id").or(text(machine, "/properties/virtualMachineScaleSet/id")).map(str::to_lowercase),
        cluster: cluster_of(id, clusters).and_then(|cluster| text(cluster, "/name")).map(str::to_owned),
        pool: pool(machine).or(pool(set)),
    })
}

fn facts(sku: &Value) -> Option<InstanceType> {
    let capability =
        |name: &str| text(items(sku, "/capabilities").find(|capability| capability["name"] == name)?, "/value");
    (sku["resourceType"] == "virtualMachines").then_some(InstanceType {
        vcpus: capability("vCPUsAvailable").or(capability("vCPUs")).and_then(|vcpus| vcpus.parse().ok()),
        memory_mib: capability("MemoryGB").and_then(|gib| quantity::units(&format!("{gib}Ki"))),
        arch: capability("CpuArchitectureType").map(kubernetes_arch),
        gpus: capability("GPUs").map_or(Some(0), |gpus| gpus.parse().ok()),
        ..InstanceType::named(Cloud::Azure, text(sku, "/name")?)
    })
}
