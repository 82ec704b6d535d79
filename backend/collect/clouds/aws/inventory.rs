//! Takes the inventory of one region of an AWS account: its instances with their disks and types,
//! and its scaling groups with their activities.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::{auto_scaling, eks, instance_types, instances};
use crate::collect::clouds::optional::OptionalList;
use crate::collect::clouds::provider::InventoryRequest;
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::{Feature, Inventory};

const VOLUMES: OptionalList = OptionalList {
    feature: Feature::Disks,
    subject: "The disks of instances",
    permission: "ec2:DescribeVolumes",
};
const TYPES: OptionalList = OptionalList {
    feature: Feature::Types,
    subject: "The sizes of instance types",
    permission: "ec2:DescribeInstanceTypes",
};
const GROUPS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "The bounds of Auto Scaling groups",
    permission: "autoscaling:DescribeAutoScalingGroups",
};
const NODE_GROUPS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "EKS node groups",
    permission: "eks:ListClusters, eks:ListNodegroups and eks:DescribeNodegroup",
};
const ACTIVITIES: OptionalList = OptionalList {
    feature: Feature::Activities,
    subject: "The failed launches and causes of Auto Scaling groups",
    permission: "autoscaling:DescribeScalingActivities",
};

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let client = Client::new(request.http, request.account, request.region).await?;
    let mut inventory = Inventory {
        instances: instances::list(&client).await?,
        ..Inventory::default()
    };

    let disks = instances::disks_by_instance(&client).await;
    let mut disks = VOLUMES.or_note_gap(disks, &mut inventory.gaps);
    for instance in &mut inventory.instances {
        instance.disks = disks.remove(&instance.uid);
    }

    let type_names = unknown_types(request, &inventory.instances);
    let types = instance_types::describe(&client, &type_names).await;
    inventory.types = TYPES.or_note_gap(types, &mut inventory.gaps);

    add_groups(&mut inventory, &client).await;

    let history = auto_scaling::history(&client, request.activities_since).await;
    let history = ACTIVITIES.or_note_gap(history, &mut inventory.gaps);
    inventory.activities = history.activities;
    inventory.open_launch_at = history.open_launch_at;
    Ok(inventory)
}

/// The names of the instances' types whose facts have yet to be fetched, each one once.
fn unknown_types(request: &InventoryRequest<'_>, instances: &[Instance]) -> Vec<String> {
    let names: BTreeSet<String> = instances
        .iter()
        .filter(|instance| request.lacks_type_of(instance))
        .map(|instance| instance.instance_type.clone())
        .collect();
    names.into_iter().collect()
}

/// An EKS node group is also an Auto Scaling group. What EKS says about it counts.
async fn add_groups(inventory: &mut Inventory, client: &Client) {
    let groups = auto_scaling::groups(client).await;
    inventory.groups = GROUPS.or_note_gap(groups, &mut inventory.gaps);

    let node_groups = eks::node_groups(client).await;
    for node_group in NODE_GROUPS.or_note_gap(node_groups, &mut inventory.gaps) {
        inventory
            .groups
            .retain(|group| group.name != node_group.name);
        inventory.groups.push(node_group);
    }
}
