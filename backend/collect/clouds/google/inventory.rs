//! A project's instances and managed instance groups, and its GKE clusters with their pools.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use futures::{StreamExt, stream};

use crate::collect::clouds::google::compute::Compute;
use crate::collect::clouds::google::groups::{self, Manager};
use crate::collect::clouds::google::login::sign_in;
use crate::collect::clouds::google::{gke, machines};
use crate::collect::clouds::provider::{InventoryRequest, Optional, endpoint};
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::prices::instance_type::InstanceType;

const DISKS: Optional = Optional {
    feature: Feature::Disks,
    what: "The disks of instances",
    needs: "compute.disks.list",
};
const TYPES: Optional = Optional {
    feature: Feature::Types,
    what: "The sizes of machine types",
    needs: "compute.machineTypes.list",
};
const CLUSTERS: Optional = Optional {
    feature: Feature::Pools,
    what: "The pools and tiers of GKE clusters",
    needs: "container.clusters.list and the Kubernetes Engine API",
};
const MANAGERS: Optional = Optional {
    feature: Feature::Pools,
    what: "Managed instance groups",
    needs: "compute.instanceGroupManagers.list",
};
const AUTOSCALERS: Optional = Optional {
    feature: Feature::Pools,
    what: "The bounds of groups outside GKE",
    needs: "compute.autoscalers.list",
};
const ERRORS: Optional = Optional {
    feature: Feature::Activities,
    what: "The failed launches of groups",
    needs: "compute.instanceGroupManagers.get",
};

/// Errors take a call for each group.
const CALLS_AT_ONCE: usize = 8;

pub async fn inventory(request: &InventoryRequest<'_>) -> Result<Inventory> {
    let base = endpoint(&request.http.endpoints.gcp_compute, "--gcp-compute-url")?;
    let project = request.account.scope()?;
    let fetcher = sign_in(request.http, request.account).await?;
    let compute = &Compute {
        fetcher: &fetcher,
        base,
        project,
    };
    let mut found = Inventory::default();

    let listed = machines::instances(compute).await?;
    let disks = DISKS
        .take(machines::persistent_disks(compute).await, &mut found.gaps)
        .unwrap_or_default();
    found.instances = listed
        .into_iter()
        .map(|machine| machine.with_disks(&disks))
        .collect();
    found.types = TYPES
        .take(
            new_types(compute, request, &found.instances).await,
            &mut found.gaps,
        )
        .unwrap_or_default();

    let managers = MANAGERS
        .take(groups::managers(compute).await, &mut found.gaps)
        .unwrap_or_default();
    let clusters = gke::clusters(request.http, &fetcher, project).await;
    for cluster in CLUSTERS.take(clusters, &mut found.gaps).unwrap_or_default() {
        found.clusters.push(cluster.managed());
        found
            .groups
            .extend(cluster.groups(|path| managers.get(path)?.target_size));
    }
    name_clusters_by_group(&mut found);
    add_other_groups(&mut found, compute, &managers).await;
    add_failed_launches(&mut found, compute, &managers).await;
    found
        .activities
        .retain(|activity| activity.event.at >= request.activities_since);
    Ok(found)
}

/// A zone lists all of its types at once, so few zones need asking.
async fn new_types(
    compute: &Compute<'_>,
    request: &InventoryRequest<'_>,
    instances: &[Instance],
) -> Result<Vec<InstanceType>> {
    let mut types: Vec<InstanceType> = Vec::new();
    let mut described = HashSet::new();
    let mut asked_zones = HashSet::new();
    for instance in instances {
        let Some(zone) = &instance.zone else { continue };
        let name = &instance.instance_type;
        let is_needed = request.lacks_type_of(instance)
            && !name.contains("custom")
            && !described.contains(name);
        if is_needed && asked_zones.insert(zone) {
            let of_zone = machines::types(compute, zone).await?;
            described.extend(of_zone.iter().map(|facts| facts.name.clone()));
            types.extend(of_zone);
        }
    }
    Ok(types)
}

/// GKE's word counts over an instance's labels, which older nodes lack.
fn name_clusters_by_group(found: &mut Inventory) {
    let groups: HashMap<_, _> = found
        .groups
        .iter()
        .map(|group| (&group.name, group))
        .collect();
    for instance in &mut found.instances {
        if let Some(group) = instance.group.as_ref().and_then(|name| groups.get(name)) {
            instance.cluster.clone_from(&group.cluster);
            instance.pool.clone_from(&group.pool);
        }
    }
}

/// Adds the groups that GKE has not named. Only their members say whose they are.
async fn add_other_groups(
    found: &mut Inventory,
    compute: &Compute<'_>,
    managers: &BTreeMap<String, Manager>,
) {
    let of_gke: HashSet<_> = found
        .groups
        .iter()
        .map(|group| group.name.clone())
        .collect();
    let others: Vec<_> = managers
        .keys()
        .filter(|path| !of_gke.contains(*path))
        .collect();
    if others.is_empty() {
        return;
    }
    let policies = AUTOSCALERS
        .take(groups::policies(compute).await, &mut found.gaps)
        .unwrap_or_default();
    let members: HashMap<_, _> = found
        .instances
        .iter()
        .filter_map(|instance| Some((instance.group.as_ref()?, instance)))
        .collect();
    for path in others {
        let member = members.get(path);
        let policy = policies.get(path);
        found.groups.push(Group {
            name: path.clone(),
            cluster: member.and_then(|member| member.cluster.clone()),
            pool: member.and_then(|member| member.pool.clone()),
            min: policy.and_then(|policy| policy.min_num_replicas),
            max: policy.and_then(|policy| policy.max_num_replicas),
        });
    }
}

async fn add_failed_launches(
    found: &mut Inventory,
    compute: &Compute<'_>,
    managers: &BTreeMap<String, Manager>,
) {
    let mut calls = Vec::new();
    for group in &found.groups {
        // A pool's group is stable again as soon as the cluster autoscaler gives up, which may be between two looks.
        let is_unstable = managers
            .get(&group.name)
            .is_some_and(|manager| !manager.status.is_stable);
        if is_unstable || group.cluster.is_some() {
            calls.push(groups::failed_launches(compute, &group.name));
        }
    }
    let replies: Vec<_> = stream::iter(calls).buffered(CALLS_AT_ONCE).collect().await;
    for reply in replies {
        found
            .activities
            .extend(ERRORS.take(reply, &mut found.gaps).unwrap_or_default());
    }
}
