//! A project's instances and managed instance groups.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{sign_in, with_page_token};
use crate::{
    collect::{
        cloud::{Login, Web, endpoint},
        fetch::{Paged, address},
    },
    domain::{
        classify::{CapacityType, Cloud},
        inventory::{Activity, End, Group, Instance, Inventory},
        price::{InstanceType, file::kubernetes_arch, type_key},
        time::{self, Time},
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// A list, or in an aggregated reply a map of lists by zone.
    #[serde(default)]
    items: Value,
    #[serde(default)]
    unreachables: Vec<String>,
    #[serde(default)]
    next_page_token: String,
}

impl Paged for Page {
    fn next(&self, url: &Url) -> Option<String> {
        with_page_token(url, &self.next_page_token)
    }
}

/// A resource's URL from its zone or region on, which is the same whether it has the project's name or its number.
fn path_of(url: &Value) -> Option<&str> {
    let url = url.as_str()?;
    Some(&url[url.rfind("/zones/").or(url.rfind("/regions/"))? + 1..])
}

fn last_of(url: &Value) -> Option<&str> {
    url.as_str()?.rsplit('/').next()
}

fn instant(value: &Value) -> Option<Time> {
    time::parse_cell(value.as_str()?).ok()
}

pub async fn inventory(web: &Web, login: &Login, known: &HashSet<String>) -> Result<Inventory> {
    let (base, project) = (endpoint(&web.endpoints.gcp_compute, "--gcp-compute-url")?, login.scope()?);
    let fetcher = sign_in(web, login).await?;
    let list = async |path: String| {
        let (mut all, mut unreachable, field) = (Vec::new(), Vec::new(), path.rsplit('/').next().unwrap_or_default());
        let take = |page: Page| {
            let by_zone = page.items.as_object().into_iter().flatten().map(|(_, scope)| &scope[field]);
            all.extend(by_zone.chain([&page.items]).filter_map(Value::as_array).flatten().cloned());
            unreachable.extend(page.unreachables);
        };
        fetcher.pages(address(base, &format!("compute/v1/projects/{project}/{path}"), &[]), take).await?;
        // A part that is missing must not read as machines that have gone.
        ensure!(unreachable.is_empty(), "Google could not reach {}", unreachable.join(", "));
        Ok(all)
    };
    let instances = list("aggregated/instances".to_owned()).await?;
    let mut found = Inventory {
        instances: instances.iter().filter_map(|item| instance(item, project)).collect(),
        ..Inventory::default()
    };
    let scalers = list("aggregated/autoscalers".to_owned()).await?;
    for manager in list("aggregated/instanceGroupManagers".to_owned()).await? {
        let Some(name) = path_of(&manager["selfLink"]) else { continue };
        let scaler = scalers.iter().find(|scaler| path_of(&scaler["target"]) == Some(name));
        let bound = |field: &str| scaler.and_then(|scaler| scaler["autoscalingPolicy"][field].as_i64());
        let member = found.instances.iter().find(|instance| instance.group.as_deref() == Some(name));
        let (cluster, pool) = member.map(|member| (member.cluster.clone(), member.pool.clone())).unwrap_or_default();
        found.groups.push(Group {
            name: name.to_owned(),
            cluster,
            pool,
            min: bound("minNumReplicas"),
            max: bound("maxNumReplicas"),
        });
        if manager["status"]["isStable"] != true {
            found
                .activities
                .extend(list(format!("{name}/listErrors")).await?.iter().filter_map(|error| failure(error, name)));
        }
    }
    let unknown = found.instances.iter().filter(|instance| {
        !instance.instance_type.contains("custom") && !known.contains(&type_key(&instance.instance_type))
    });
    for zone in BTreeSet::from_iter(unknown.filter_map(|instance| instance.zone.clone())) {
        found.types.extend(list(format!("zones/{zone}/machineTypes")).await?.iter().filter_map(facts));
    }
    Ok(found)
}

fn instance(item: &Value, project: &str) -> Option<Instance> {
    let (name, zone, scheduling) = (item["name"].as_str()?, last_of(&item["zone"])?, &item["scheduling"]);
    let creator = item["metadata"]["items"].as_array().into_iter().flatten().find(|entry| entry["key"] == "created-by");
    let label = |key: &str| item["labels"][key].as_str().map(str::to_owned);
    Some(Instance {
        cloud: Cloud::Gcp,
        uid: item["id"].as_str()?.to_owned(),
        provider_id: format!("gce://{project}/{zone}/{name}"),
        name: name.to_owned(),
        private_ip: item["networkInterfaces"][0]["networkIP"].as_str().map(str::to_owned),
        region: zone.rsplit_once('-')?.0.to_owned(),
        zone: Some(zone.to_owned()),
        instance_type: last_of(&item["machineType"])?.to_owned(),
        capacity_type: match scheduling["provisioningModel"].as_str() {
            Some("SPOT") => Some(CapacityType::Spot),
            _ if scheduling["preemptible"] == true => Some(CapacityType::Preemptible),
            Some("STANDARD") | None => Some(CapacityType::OnDemand),
            Some(_) => None,
        },
        is_capacity_block: false,
        os: Some(
            if item["disks"][0]["licenses"].to_string().contains("windows") { "windows" } else { "linux" }.to_owned(),
        ),
        launched_at: instant(&item["lastStartTimestamp"]).or(instant(&item["creationTimestamp"]))?,
        end: ["TERMINATED", "SUSPENDED"]
            .contains(&item["status"].as_str()?)
            .then(|| End { at: instant(&item["lastStopTimestamp"]), reason: None }),
        group: creator.and_then(|entry| path_of(&entry["value"])).map(str::to_owned),
        cluster: label("goog-k8s-cluster-name"),
        pool: label("goog-k8s-node-pool-name").map(|pool| ("cloud.google.com/gke-nodepool", pool)),
    })
}

fn failure(item: &Value, group: &str) -> Option<Activity> {
    let (at, details) = (instant(&item["timestamp"])?, &item["instanceActionDetails"]);
    let message = ["code", "message"].map(|part| item["error"][part].as_str().unwrap_or_default()).join(": ");
    let uid = format!("{group}/{}/{at}", last_of(&details["instance"]).unwrap_or_default());
    details["action"]
        .as_str()?
        .contains("CREATING")
        .then(|| Activity::new(uid, group, None, at, Activity::LAUNCH_FAILED, &message))
}

fn facts(item: &Value) -> Option<InstanceType> {
    Some(InstanceType {
        vcpus: item["guestCpus"].as_i64().map(Into::into),
        memory_mib: item["memoryMb"].as_i64(),
        arch: item["architecture"].as_str().map(kubernetes_arch),
        gpus: item["accelerators"][0]["guestAcceleratorCount"].as_i64().unwrap_or(0).try_into().ok(),
        ..InstanceType::named(Cloud::Gcp, item["name"].as_str()?)
    })
}
