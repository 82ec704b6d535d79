//! Reads instances and their volumes from EC2.

use std::collections::HashMap;

use anyhow::Result;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::query::{self, Action, Parameters, Service};
use crate::collect::clouds::aws::tags::{AUTO_MODE_POOL, Tags};
use crate::collect::clouds::aws::xml::Element;
use crate::domain::accounts::instance::{End, Instance, Power};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::disk::Disk;

const DESCRIBE_INSTANCES: Action = Action {
    service: Service::Ec2,
    name: "DescribeInstances",
    items_path: "reservationSet/item/instancesSet/item",
};
const DESCRIBE_VOLUMES: Action = Action {
    service: Service::Ec2,
    name: "DescribeVolumes",
    items_path: "volumeSet/item",
};

/// Without this parameter, an account can hide what EKS Auto Mode runs, which is billed anyway.
const INCLUDE_MANAGED: &str = "IncludeManagedResources";

/// Lists the region's instances, without their disks.
pub async fn list(client: &Client) -> Result<Vec<Instance>> {
    let parameters = Parameters::default()
        .with("MaxResults", 1_000)
        .with(INCLUDE_MANAGED, true);
    let read_item = |item: Element| read_instance(item, &client.region);
    query::list(client, &DESCRIBE_INSTANCES, parameters, read_item).await
}

fn read_instance(item: Element, region: &str) -> Option<Instance> {
    let id = item.text("instanceId")?;
    let launched_at = item.time("launchTime")?;
    let zone = item.text("placement/availabilityZone");
    let dns_name = item.text("privateDnsName");
    let host_name = dns_name.and_then(|name| name.split('.').next());
    let tags = Tags::of_instance(item);

    let lifecycle = item.text("instanceLifecycle");
    let capacity_type = match lifecycle {
        Some(label) => CapacityType::from_label(label),
        None => Some(CapacityType::OnDemand),
    };

    Some(Instance {
        provider_id: format!("aws:///{}/{id}", zone.unwrap_or_default()),
        name: host_name.unwrap_or(id).to_owned(),
        private_ip: item.text("privateIpAddress").map(str::to_owned),
        region: region.to_owned(),
        zone: zone.map(str::to_owned),
        instance_type: item.text("instanceType")?.to_owned(),
        capacity_type,
        is_capacity_block: lifecycle == Some("capacity-block"),
        is_auto_mode: tags.get(AUTO_MODE_POOL).is_some(),
        os: Some(item.text("platform").unwrap_or("linux").to_lowercase()),
        is_start_stated: true,
        power: read_power(item),
        group: tags.get("aws:autoscaling:groupName").map(str::to_owned),
        cluster: tags.cluster(),
        pool: tags.pool(),
        ..Instance::new(Cloud::Aws, id, launched_at)
    })
}

fn read_power(item: Element) -> Power {
    let state = item.text("instanceState/name").unwrap_or("none");
    match state {
        "pending" => Power::Starting,
        "running" => Power::Running,
        "stopping" | "stopped" | "shutting-down" | "terminated" => {
            let reason = item
                .text("stateReason/message")
                .or(item.text("stateReason/code"));
            Power::Stopped(End {
                state: state.to_owned(),
                at: item.text("reason").and_then(time_in_reason),
                reason: reason.map(str::to_owned),
            })
        }
        _ => Power::Unknown(state.to_owned()),
    }
}

/// Finds the time in a reason such as `User initiated (2026-03-01 10:00:00 GMT)`.
fn time_in_reason(reason: &str) -> Option<Time> {
    let (_, in_brackets) = reason.rsplit_once('(')?;
    let without_zone = in_brackets.get(.."2026-03-01 10:00:00".len())?;
    time::parse_cell(without_zone).ok()
}

struct Volume {
    instance_id: String,
    disk: Disk,
}

/// Lists the volumes that are deleted with their instance, by the instance's id. That leaves out
/// persistent volumes, which are not a node's cost.
pub async fn disks_by_instance(client: &Client) -> Result<HashMap<String, Vec<Disk>>> {
    let parameters = Parameters::default()
        .with("MaxResults", 500)
        .with(INCLUDE_MANAGED, true)
        .with_filter("attachment.delete-on-termination", [true]);
    let volumes = query::list(client, &DESCRIBE_VOLUMES, parameters, read_volume).await?;

    let mut by_instance: HashMap<String, Vec<Disk>> = HashMap::new();
    for volume in volumes {
        by_instance
            .entry(volume.instance_id)
            .or_default()
            .push(volume.disk);
    }
    for disks in by_instance.values_mut() {
        disks.sort_by(|one, other| one.device.cmp(&other.device));
    }
    Ok(by_instance)
}

fn read_volume(item: Element) -> Option<Volume> {
    let instance_id = item.text("attachmentSet/item/instanceId")?.to_owned();
    let disk = Disk {
        device: clean(item.text("attachmentSet/item/device")?, 100),
        volume_type: clean(item.text("volumeType")?, 100),
        gib: item.number("size"),
        iops: item.number("iops").unwrap_or(0),
        throughput: item.number("throughput").unwrap_or(0),
    };
    Some(Volume { instance_id, disk })
}
