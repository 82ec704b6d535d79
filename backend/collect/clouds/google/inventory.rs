//! Takes the inventory of a Google Cloud project: its instances and managed instance groups, and
//! its GKE clusters with their pools.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use futures::{StreamExt, stream};

use crate::collect::clouds::google::compute::Compute;
use crate::collect::clouds::google::endpoints::COMPUTE;
use crate::collect::clouds::google::groups::{self, Manager};
use crate::collect::clouds::google::login::sign_in;
use crate::collect::clouds::google::{disks, gke, machine_types, machines};
use crate::collect::clouds::optional::OptionalList;
use crate::collect::clouds::provider::InventoryRequest;
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::prices::instance_type::InstanceType;

const DISKS: OptionalList = OptionalList {
    feature: Feature::Disks,
    subject: "The disks of instances",
    permission: "compute.disks.list",
};
const TYPES: OptionalList = OptionalList {
    feature: Feature::Types,
    subject: "The sizes of machine types",
    permission: "compute.machineTypes.list",
};
const CLUSTERS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "The pools and tiers of GKE clusters",
    permission: "container.clusters.list and the Kubernetes Engine API",
};
const MANAGERS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "Managed instance groups",
    permission: "compute.instanceGroupManagers.list",
};
const AUTOSCALERS: OptionalList = OptionalList {
    feature: Feature::Pools,
    subject: "The bounds of groups outside GKE",
    permission: "compute.autoscalers.list",
};
const ERRORS: OptionalList = OptionalList {
    feature: Feature::Activities,
    subject: "The failed launches of groups",
    permission: "compute.instanceGroupManagers.get",
};

/// Failed launches take a call for each group. This many of those calls run side by side.
const CONCURRENT_CALLS: usize = 8;

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let base = request.http.endpoints.require(&COMPUTE)?;
    let project = request.account.scope()?;
    let fetcher = sign_in(request.http, request.account).await?;
    let compute = Compute {
        fetcher: &fetcher,
        base,
        project,
    };
    let mut inventory = Inventory::default();

    let listed_instances = machines::list(&compute).await?;
    let disks = disks::persistent_disks(&compute).await;
    let disks = DISKS.or_note_gap(disks, &mut inventory.gaps);
    for listed in listed_instances {
        inventory.instances.push(listed.with_disks(&disks));
    }

    let types = describe_types(&compute, request, &inventory.instances).await;
    inventory.types = TYPES.or_note_gap(types, &mut inventory.gaps);

    let managers = groups::managers(&compute).await;
    let managers = MANAGERS.or_note_gap(managers, &mut inventory.gaps);
    let clusters = gke::clusters(request.http, &fetcher, project).await;
    for cluster in CLUSTERS.or_note_gap(clusters, &mut inventory.gaps) {
        inventory.clusters.push(cluster.to_managed_cluster());
        inventory.groups.extend(cluster.groups(&managers));
    }
    assign_instances_to_gke_pools(&mut inventory);
    add_groups_outside_gke(&mut inventory, &compute, &managers).await;

    add_failed_launches(&mut inventory, &compute, &managers).await;
    let since = request.activities_since;
    inventory
        .activities
        .retain(|activity| activity.event.at >= since);
    Ok(inventory)
}

/// Fetches the instances' types that are not known yet. A zone lists all of its types at once, so
/// few zones need asking.
async fn describe_types(
    compute: &Compute<'_>,
    request: &InventoryRequest<'_>,
    instances: &[Instance],
) -> Result<Vec<InstanceType>> {
    let mut types = Vec::new();
    let mut described_names = HashSet::new();
    let mut asked_zones = HashSet::new();
    for instance in instances {
        let Some(zone) = &instance.zone else { continue };
        // No zone lists custom types. Their names give their sizes.
        let is_needed = request.lacks_type_of(instance)
            && !instance.instance_type.contains("custom")
            && !described_names.contains(&instance.instance_type);
        if !is_needed || asked_zones.contains(zone) {
            continue;
        }

        asked_zones.insert(zone);
        for machine_type in machine_types::list(compute, zone).await? {
            described_names.insert(machine_type.name.clone());
            types.push(machine_type);
        }
    }
    Ok(types)
}

/// Gives each instance the cluster and pool that GKE names for its group. The instance's labels
/// name them too, but older nodes lack those.
fn assign_instances_to_gke_pools(inventory: &mut Inventory) {
    let groups_by_path: HashMap<&String, &Group> = inventory
        .groups
        .iter()
        .map(|group| (&group.name, group))
        .collect();

    for instance in &mut inventory.instances {
        if let Some(path) = &instance.group
            && let Some(group) = groups_by_path.get(path)
        {
            instance.cluster.clone_from(&group.cluster);
            instance.pool.clone_from(&group.pool);
        }
    }
}

/// Adds the groups that GKE has not named. Only their instances tell their cluster and pool.
async fn add_groups_outside_gke(
    inventory: &mut Inventory,
    compute: &Compute<'_>,
    managers: &BTreeMap<String, Manager>,
) {
    let gke_paths: HashSet<&String> = inventory.groups.iter().map(|group| &group.name).collect();
    let other_paths: Vec<&String> = managers
        .keys()
        .filter(|path| !gke_paths.contains(path))
        .collect();
    if other_paths.is_empty() {
        return;
    }

    let policies = groups::policies(compute).await;
    let policies = AUTOSCALERS.or_note_gap(policies, &mut inventory.gaps);
    let mut member_by_path = HashMap::new();
    for instance in &inventory.instances {
        if let Some(path) = &instance.group {
            member_by_path.insert(path, instance);
        }
    }

    for path in other_paths {
        let member = member_by_path.get(path);
        let policy = policies.get(path);
        inventory.groups.push(Group {
            name: path.clone(),
            cluster: member.and_then(|member| member.cluster.clone()),
            pool: member.and_then(|member| member.pool.clone()),
            min: policy.and_then(|policy| policy.min_num_replicas),
            max: policy.and_then(|policy| policy.max_num_replicas),
        });
    }
}

async fn add_failed_launches(
    inventory: &mut Inventory,
    compute: &Compute<'_>,
    managers: &BTreeMap<String, Manager>,
) {
    let mut calls = Vec::new();
    for group in &inventory.groups {
        let manager = managers.get(&group.name);
        let is_unstable = manager.is_some_and(|manager| !manager.status.is_stable);
        // A cluster's groups are asked even when they are stable. They become so again as soon as
        // the cluster autoscaler gives up, which may be between two inventories.
        if is_unstable || group.cluster.is_some() {
            calls.push(groups::failed_launches(compute, &group.name));
        }
    }

    let replies: Vec<_> = stream::iter(calls)
        .buffered(CONCURRENT_CALLS)
        .collect()
        .await;
    for reply in replies {
        let failed_launches = ERRORS.or_note_gap(reply, &mut inventory.gaps);
        inventory.activities.extend(failed_launches);
    }
}
