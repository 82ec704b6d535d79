//! One region's instances, Auto Scaling groups with their activities, and EKS node groups.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use chrono::TimeDelta;

use super::{
    Client,
    client::{filters, parameter},
    eks,
    xml::Xml,
};
use crate::domain::{
    classify::{CapacityType, Cloud},
    inventory::{Activity, End, Group, Instance, Inventory},
    price::{InstanceType, file::kubernetes_arch, type_key},
    time,
};

/// AWS keeps six weeks of activities. Each look goes back this far.
const ACTIVITY_SPAN: TimeDelta = TimeDelta::hours(24);
/// The tags that name a pool, each with the label that its Nodes have.
const POOL_TAGS: [(&str, &str); 5] = [
    ("karpenter.sh/nodepool", "karpenter.sh/nodepool"),
    ("karpenter.sh/provisioner-name", "karpenter.sh/provisioner-name"),
    ("eks:nodegroup-name", eks::GROUP_LABEL),
    ("alpha.eksctl.io/nodegroup-name", "alpha.eksctl.io/nodegroup-name"),
    ("kops.k8s.io/instancegroup", "kops.k8s.io/instancegroup"),
];

pub async fn inventory(client: &Client, known: &HashSet<String>) -> Result<Inventory> {
    let read = |item: &Xml| instance(item, &client.region);
    let instances = client
        .list(
            ("ec2", "DescribeInstances"),
            parameter("MaxResults", 1_000),
            "reservationSet/item/instancesSet/item",
            read,
        )
        .await?;
    let hundred = || parameter("MaxRecords", 100);
    let mut groups =
        client.list(("autoscaling", "DescribeAutoScalingGroups"), hundred(), "AutoScalingGroups/member", group).await?;
    for managed in eks::node_groups(client).await? {
        groups.retain(|group| group.name != managed.name);
        groups.push(managed);
    }
    let is_recent = |item: &Xml| item.time("StartTime").is_none_or(|at| at > time::now() - ACTIVITY_SPAN);
    let activities = client
        .list_while(("autoscaling", "DescribeScalingActivities"), hundred(), "Activities/member", is_recent, activity)
        .await?;

    let unknown =
        instances.iter().map(|instance| instance.instance_type.clone()).filter(|name| !known.contains(&type_key(name)));
    let mut types = Vec::new();
    for names in Vec::from_iter(BTreeSet::from_iter(unknown)).chunks(100) {
        let named = filters([("instance-type".to_owned(), names.to_vec())]);
        types.extend(client.list(("ec2", "DescribeInstanceTypes"), named, "instanceTypeSet/item", facts).await?);
    }
    Ok(Inventory { instances, groups, activities, types })
}

fn tag(item: &Xml, key: &str) -> Option<String> {
    item.tags().into_iter().find(|(own, _)| *own == key).map(|(_, value)| value.to_owned())
}

fn cluster(item: &Xml) -> Option<String> {
    let by_key =
        || item.tags().into_iter().find_map(|(key, _)| Some(key.strip_prefix("kubernetes.io/cluster/")?.to_owned()));
    ["eks:cluster-name", "eks:eks-cluster-name", "aws:eks:cluster-name"]
        .iter()
        .find_map(|key| tag(item, key))
        .or_else(by_key)
}

fn pool(item: &Xml) -> Option<(&'static str, String)> {
    POOL_TAGS.iter().find_map(|(key, label)| Some((*label, tag(item, key)?)))
}

fn instance(item: &Xml, region: &str) -> Option<Instance> {
    let (id, zone, lifecycle) =
        (item.text("instanceId")?, item.text("placement/availabilityZone"), item.text("instanceLifecycle"));
    // As in `User initiated (2026-03-01 10:00:00 GMT)`.
    let stopped_at =
        item.text("reason").and_then(|reason| time::parse_cell(reason.rsplit_once('(')?.1.get(..19)?).ok());
    let end = End {
        at: stopped_at,
        reason: item.text("stateReason/message").or(item.text("stateReason/code")).map(str::to_owned),
    };
    Some(Instance {
        cloud: Cloud::Aws,
        uid: id.to_owned(),
        provider_id: format!("aws:///{}/{id}", zone.unwrap_or_default()),
        name: item.text("privateDnsName").and_then(|name| name.split('.').next()).unwrap_or(id).to_owned(),
        private_ip: item.text("privateIpAddress").map(str::to_owned),
        region: region.to_owned(),
        zone: zone.map(str::to_owned),
        instance_type: item.text("instanceType")?.to_owned(),
        capacity_type: lifecycle.map_or(Some(CapacityType::OnDemand), CapacityType::from_label),
        is_capacity_block: lifecycle == Some("capacity-block"),
        os: Some(item.text("platform").unwrap_or("linux").to_lowercase()),
        launched_at: item.time("launchTime")?,
        end: (!["pending", "running"].contains(&item.text("instanceState/name")?)).then_some(end),
        group: tag(item, "aws:autoscaling:groupName"),
        cluster: cluster(item),
        pool: pool(item),
    })
}

fn group(item: &Xml) -> Option<Group> {
    let name = item.text("AutoScalingGroupName")?.to_owned();
    Some(Group {
        name,
        cluster: cluster(item),
        pool: pool(item),
        min: item.number("MinSize"),
        max: item.number("MaxSize"),
    })
}

/// An activity names its instance only in prose. A launch that failed has none.
fn activity(item: &Xml) -> Option<Activity> {
    let description = item.text("Description")?;
    let instance = description.split([' ', '.']).find(|word| word.starts_with("i-"));
    let (reason, message) = match (description.split(' ').next()?, item.text("StatusCode")?) {
        ("Launching", "Failed") => (Activity::LAUNCH_FAILED, item.text("StatusMessage").unwrap_or(description)),
        ("Launching", "Successful") => (Activity::LAUNCHED, item.text("Cause")?),
        ("Terminating", status) if !["Failed", "Cancelled"].contains(&status) => {
            (Activity::TERMINATED, item.text("Cause")?)
        }
        _ => return None,
    };
    Some(Activity::new(
        item.text("ActivityId")?.to_owned(),
        item.text("AutoScalingGroupName")?,
        instance,
        item.time("StartTime")?,
        reason,
        message,
    ))
}

fn facts(item: &Xml) -> Option<InstanceType> {
    let gpus = item.all("gpuInfo/gpus/item").into_iter().filter_map(|gpu| gpu.number::<u16>("count")).map(i32::from);
    Some(InstanceType {
        vcpus: item.number("vCpuInfo/defaultVCpus"),
        memory_mib: item.number("memoryInfo/sizeInMiB"),
        arch: Some(kubernetes_arch(&item.texts("processorInfo/supportedArchitectures/item").join(" ")))
            .filter(|arch| !arch.is_empty()),
        gpus: Some(gpus.fold(0, i32::saturating_add)),
        ..InstanceType::named(Cloud::Aws, item.text("instanceType")?)
    })
}
