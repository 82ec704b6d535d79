//! One region's instances with their disks and types, its groups and their activities.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::collect::clouds::aws::client::{Client, filters, parameter};
use crate::collect::clouds::aws::xml::Xml;
use crate::collect::clouds::aws::{auto_scaling, eks, tags};
use crate::collect::clouds::provider::{InventoryRequest, Optional};
use crate::domain::accounts::instance::{End, Instance, Power};
use crate::domain::accounts::inventory::{Feature, Inventory};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::file::kubernetes_arch;
use crate::domain::prices::instance_type::InstanceType;

const VOLUMES: Optional = Optional {
    feature: Feature::Disks,
    what: "The disks of instances",
    needs: "ec2:DescribeVolumes",
};
const TYPES: Optional = Optional {
    feature: Feature::Types,
    what: "The sizes of instance types",
    needs: "ec2:DescribeInstanceTypes",
};
const GROUPS: Optional = Optional {
    feature: Feature::Pools,
    what: "The bounds of Auto Scaling groups",
    needs: "autoscaling:DescribeAutoScalingGroups",
};
const NODE_GROUPS: Optional = Optional {
    feature: Feature::Pools,
    what: "EKS node groups",
    needs: "eks:ListClusters, eks:ListNodegroups and eks:DescribeNodegroup",
};
const ACTIVITIES: Optional = Optional {
    feature: Feature::Activities,
    what: "The failed launches and causes of Auto Scaling groups",
    needs: "autoscaling:DescribeScalingActivities",
};

/// Without it, an account can hide what EKS Auto Mode runs, which is billed all the same.
const INCLUDE_MANAGED: &str = "IncludeManagedResources";

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let client = &Client::new(request.http, request.account, request.region).await?;
    let mut found = Inventory {
        instances: instances(client).await?,
        ..Inventory::default()
    };

    let mut disks = VOLUMES
        .take(disks_by_instance(client).await, &mut found.gaps)
        .unwrap_or_default();
    for instance in &mut found.instances {
        instance.disks = disks.remove(&instance.uid);
    }
    found.types = TYPES
        .take(
            new_types(client, request, &found.instances).await,
            &mut found.gaps,
        )
        .unwrap_or_default();

    found.groups = GROUPS
        .take(auto_scaling::groups(client).await, &mut found.gaps)
        .unwrap_or_default();
    for managed in NODE_GROUPS
        .take(eks::node_groups(client).await, &mut found.gaps)
        .unwrap_or_default()
    {
        found.groups.retain(|group| group.name != managed.name);
        found.groups.push(managed);
    }
    let history = auto_scaling::history(client, request.activities_since).await;
    if let Some(history) = ACTIVITIES.take(history, &mut found.gaps) {
        found.activities = history.activities;
        found.open_launch_at = history.open_launch_at;
    }
    Ok(found)
}

async fn instances(client: &Client) -> Result<Vec<Instance>> {
    let parameters = [
        parameter("MaxResults", 1_000),
        parameter(INCLUDE_MANAGED, true),
    ]
    .concat();
    let read = |item: &Xml| instance(item, &client.region);
    client
        .list(
            ("ec2", "DescribeInstances"),
            parameters,
            "reservationSet/item/instancesSet/item",
            read,
        )
        .await
}

fn instance(item: &Xml, region: &str) -> Option<Instance> {
    let id = item.text("instanceId")?;
    let zone = item.text("placement/availabilityZone");
    let lifecycle = item.text("instanceLifecycle");
    let host = item
        .text("privateDnsName")
        .and_then(|name| name.split('.').next());
    Some(Instance {
        provider_id: format!("aws:///{}/{id}", zone.unwrap_or_default()),
        name: host.unwrap_or(id).to_owned(),
        private_ip: item.text("privateIpAddress").map(str::to_owned),
        region: region.to_owned(),
        zone: zone.map(str::to_owned),
        instance_type: item.text("instanceType")?.to_owned(),
        capacity_type: lifecycle.map_or(Some(CapacityType::OnDemand), CapacityType::from_label),
        is_capacity_block: lifecycle == Some("capacity-block"),
        is_auto_mode: tags::value(item, tags::AUTO_MODE_POOL).is_some(),
        os: Some(item.text("platform").unwrap_or("linux").to_lowercase()),
        is_start_stated: true,
        power: power(item),
        group: tags::value(item, "aws:autoscaling:groupName").map(str::to_owned),
        cluster: tags::cluster(item),
        pool: tags::pool(item),
        ..Instance::new(Cloud::Aws, id, item.time("launchTime")?)
    })
}

fn power(item: &Xml) -> Power {
    match item.text("instanceState/name").unwrap_or("none") {
        "pending" => Power::Starting,
        "running" => Power::Running,
        state @ ("stopping" | "stopped" | "shutting-down" | "terminated") => Power::Stopped(End {
            state: state.to_owned(),
            at: item.text("reason").and_then(time_in_reason),
            reason: item
                .text("stateReason/message")
                .or(item.text("stateReason/code"))
                .map(str::to_owned),
        }),
        state => Power::Unknown(state.to_owned()),
    }
}

/// As in `User initiated (2026-03-01 10:00:00 GMT)`.
fn time_in_reason(reason: &str) -> Option<Time> {
    let (_, in_brackets) = reason.rsplit_once('(')?;
    time::parse_cell(in_brackets.get(..19)?).ok()
}

/// The volumes that are deleted with their instance. Those of persistent volumes never are.
async fn disks_by_instance(client: &Client) -> Result<HashMap<String, Vec<Disk>>> {
    let deleted_with_it = filters([(
        "attachment.delete-on-termination".to_owned(),
        vec!["true".to_owned()],
    )]);
    let parameters = [
        parameter("MaxResults", 500),
        parameter(INCLUDE_MANAGED, true),
        deleted_with_it,
    ]
    .concat();
    let mut by_instance: HashMap<_, Vec<Disk>> = HashMap::new();
    for volume in client
        .list(
            ("ec2", "DescribeVolumes"),
            parameters,
            "volumeSet/item",
            volume,
        )
        .await?
    {
        by_instance
            .entry(volume.instance)
            .or_default()
            .push(volume.disk);
    }
    for disks in by_instance.values_mut() {
        disks.sort_by(|one, other| one.device.cmp(&other.device));
    }
    Ok(by_instance)
}

struct Volume {
    instance: String,
    disk: Disk,
}

fn volume(item: &Xml) -> Option<Volume> {
    let disk = Disk {
        device: clean(item.text("attachmentSet/item/device")?, 100),
        volume_type: clean(item.text("volumeType")?, 100),
        gib: item.number("size"),
        iops: item.number("iops").unwrap_or(0),
        throughput: item.number("throughput").unwrap_or(0),
    };
    Some(Volume {
        instance: item.text("attachmentSet/item/instanceId")?.to_owned(),
        disk,
    })
}

async fn new_types(
    client: &Client,
    request: &InventoryRequest<'_>,
    instances: &[Instance],
) -> Result<Vec<InstanceType>> {
    let undescribed = instances
        .iter()
        .filter(|instance| request.lacks_type_of(instance));
    let names: BTreeSet<_> = undescribed
        .map(|instance| instance.instance_type.clone())
        .collect();
    let mut types = Vec::new();
    for some in Vec::from_iter(names).chunks(100) {
        let named = filters([("instance-type".to_owned(), some.to_vec())]);
        types.extend(
            client
                .list(
                    ("ec2", "DescribeInstanceTypes"),
                    named,
                    "instanceTypeSet/item",
                    facts,
                )
                .await?,
        );
    }
    Ok(types)
}

fn facts(item: &Xml) -> Option<InstanceType> {
    let gpus = item
        .all("gpuInfo/gpus/item")
        .into_iter()
        .filter_map(|gpu| gpu.number::<u16>("count"))
        .map(i32::from);
    let arch = kubernetes_arch(
        &item
            .texts("processorInfo/supportedArchitectures/item")
            .join(" "),
    );
    Some(InstanceType {
        vcpus: item.number("vCpuInfo/defaultVCpus"),
        memory_mib: item.number("memoryInfo/sizeInMiB"),
        arch: Some(arch).filter(|arch| !arch.is_empty()),
        gpus: Some(gpus.fold(0, i32::saturating_add)),
        ..InstanceType::named(Cloud::Aws, item.text("instanceType")?)
    })
}
