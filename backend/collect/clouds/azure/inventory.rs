//! Takes the inventory of an Azure subscription: its machines and scale sets, and its AKS clusters
//! with their pools.
//!
//! Azure has two kinds of scale set. The machines of a uniform set are listed under that set. Those
//! of a flexible set are in the subscription's own list, beside the machines that are in no set.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::collect::clouds::azure::resources::{Cluster, Machine, ResourceSku, ScaleSet};
use crate::collect::clouds::azure::subscription::Subscription;
use crate::collect::clouds::azure::{groups, machines};
use crate::collect::clouds::optional::OptionalList;
use crate::collect::clouds::provider::InventoryRequest;
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::base::cloud::Cloud;
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::kubernetes::quantity;
use crate::domain::prices::instance_type::{InstanceType, kubernetes_arch};

const CLUSTERS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "The pools and tiers of AKS clusters",
    permission: "Microsoft.ContainerService/managedClusters/read",
};
const POWER_STATES: OptionalList = OptionalList {
    feature: Feature::PowerStates,
    subject: "The power states of machines outside uniform scale sets",
    permission: "Microsoft.Compute/virtualMachines/instanceView/read",
};
const TYPES: OptionalList = OptionalList {
    feature: Feature::Types,
    subject: "The sizes of instance types",
    permission: "Microsoft.Compute/skus/read",
};

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let subscription = Subscription::open(request.http, request.account).await?;
    let mut inventory = Inventory::default();

    let sets = subscription.scale_sets().await?;
    let clusters = subscription.clusters().await;
    let clusters = CLUSTERS.or_note_gap(clusters, &mut inventory.gaps);
    inventory.clusters = clusters.iter().map(groups::managed_cluster).collect();
    inventory.groups = groups::groups(&sets, &clusters);

    for set in sets.iter().filter(|set| set.is_uniform()) {
        for machine in subscription.members(set).await? {
            add_machine(&mut inventory, &machine, Some(set), &clusters);
        }
    }
    add_other_machines(&mut inventory, &subscription, &sets, &clusters).await?;

    let types = describe_types(&subscription, request, &inventory.instances).await;
    inventory.types = TYPES.or_note_gap(types, &mut inventory.gaps);
    Ok(inventory)
}

/// Adds the machines that are outside uniform scale sets.
async fn add_other_machines(
    inventory: &mut Inventory,
    subscription: &Subscription<'_>,
    sets: &[ScaleSet],
    clusters: &[Cluster],
) -> Result<()> {
    let machines = subscription.other_machines().await?;
    if machines.is_empty() {
        return Ok(());
    }
    let states = subscription.other_machine_states().await;
    let mut states = POWER_STATES.or_note_gap(states, &mut inventory.gaps);
    let sets_by_key: HashMap<_, _> = sets.iter().map(|set| (set.key(), set)).collect();

    for mut machine in machines {
        machine.properties.instance_view = states.remove(&machine.key()).unwrap_or_default();
        let set = machine
            .flexible_set_key()
            .and_then(|key| sets_by_key.get(&key).copied());
        add_machine(inventory, &machine, set, clusters);
    }
    Ok(())
}

fn add_machine(
    inventory: &mut Inventory,
    machine: &Machine,
    set: Option<&ScaleSet>,
    clusters: &[Cluster],
) {
    let Some(mut instance) = machines::read_instance(machine, set) else {
        return;
    };
    instance.cluster = groups::owning_cluster(&machine.resource_group(), clusters);

    if let Some(failure) = machines::failed_launch(machine, &instance) {
        // A failed launch belongs to a group. Karpenter's machines are in no scale set, so each
        // stands for a group of its own.
        let group = instance.group.clone().unwrap_or_else(|| machine.key());
        if instance.group.is_none() {
            inventory.groups.push(Group {
                name: group.clone(),
                cluster: instance.cluster.clone(),
                pool: instance.pool.clone(),
                ..Group::default()
            });
        }
        let activity =
            GroupActivity::failed_launch(failure.uid, &group, failure.at, &failure.message);
        inventory.activities.push(activity);
    }
    inventory.instances.push(instance);
}

/// Fetches all the sizes of each region in which an instance has a type that is not known yet.
async fn describe_types(
    subscription: &Subscription<'_>,
    request: &InventoryRequest<'_>,
    instances: &[Instance],
) -> Result<Vec<InstanceType>> {
    let regions: BTreeSet<&String> = instances
        .iter()
        .filter(|instance| request.lacks_type_of(instance))
        .map(|instance| &instance.region)
        .collect();

    let mut types = Vec::new();
    for region in regions {
        let sizes = subscription.machine_sizes(region).await?;
        types.extend(sizes.iter().map(read_type));
    }
    Ok(types)
}

fn read_type(size: &ResourceSku) -> InstanceType {
    // A constrained size has fewer vCPUs available than the size that it is made from.
    let vcpus = size
        .capability("vCPUsAvailable")
        .or(size.capability("vCPUs"));
    let memory_gib = size.capability("MemoryGB");
    let gpus = size.capability("GPUs").unwrap_or("0");
    InstanceType {
        vcpus: vcpus.and_then(|vcpus| vcpus.parse().ok()),
        // The suffix `Ki` multiplies by 1,024, which turns GiB into MiB.
        memory_mib: memory_gib.and_then(|gib| quantity::units(&format!("{gib}Ki"))),
        arch: size.capability("CpuArchitectureType").map(kubernetes_arch),
        gpus: gpus.parse().ok(),
        ..InstanceType::named(Cloud::Azure, &size.name)
    }
}
