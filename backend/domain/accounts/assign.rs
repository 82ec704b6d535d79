//! Sorts an account's inventory by cluster.
//!
//! An instance belongs to the cluster of its Node. One without a Node belongs to the cluster of the
//! instances that share its group or cluster tag, or else to the cluster that its tag names. What
//! belongs to no watched cluster is left out.

use std::collections::{BTreeMap, HashMap};

use crate::domain::accounts::instance::Power;
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::accounts::matching::{KnownNode, Match, match_nodes};
use crate::domain::accounts::placed::{Placed, TIME_TO_JOIN};
use crate::domain::accounts::places::{ClusterLookup, WatchedCluster};
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::tier::ClusterTier;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::records::classify::classifier::classify;

/// The part of an inventory that belongs to one cluster.
#[derive(Default)]
pub struct ClusterInventory {
    pub instances: Vec<Placed>,
    /// What is stored as it is, such as the activities of its groups.
    pub sightings: Vec<Sighting>,
    /// The size limits of its pools.
    pub pools: BTreeMap<PoolId, PoolBounds>,
    /// Whether a list of pools could not be read. If so, the pools that `pools` lacks keep their
    /// stored limits.
    pub lacks_pools: bool,
    /// The cloud's name for the cluster.
    pub name: Option<String>,
    pub tier: Option<ClusterTier>,
}

/// The fewest and the most nodes that the cloud lets a pool have.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PoolBounds {
    /// This is set if only the cloud's group names the pool, since none of its nodes is known.
    pub declared: Option<DeclaredPool>,
    pub min: Option<i64>,
    pub max: Option<i64>,
}

/// What it takes to store a pool that has no nodes.
#[derive(Debug, PartialEq, Eq)]
pub struct DeclaredPool {
    pub provisioner: Provisioner,
    pub name: String,
}

type ByCluster = BTreeMap<ClusterId, ClusterInventory>;

/// Sorts an inventory by cluster. `nodes` must be oldest first.
pub fn assign(
    inventory: &Inventory,
    nodes: &[KnownNode],
    watched: &[WatchedCluster],
    now: Time,
) -> BTreeMap<ClusterId, ClusterInventory> {
    let matches = match_nodes(&inventory.instances, nodes);
    let lookup = ClusterLookup::new(inventory, &matches, watched);

    let mut by_cluster = ByCluster::new();
    add_instances(&mut by_cluster, &matches, &lookup, now);
    add_managed_clusters(&mut by_cluster, inventory, &lookup);
    add_groups(&mut by_cluster, inventory, &lookup);
    add_activities(&mut by_cluster, inventory, &lookup, now);

    for part in by_cluster.values_mut() {
        part.lacks_pools = inventory.lacks(Feature::Pools);
    }
    by_cluster
}

fn add_instances(by_cluster: &mut ByCluster, matches: &[Match], lookup: &ClusterLookup, now: Time) {
    for matched in matches {
        let Some(cluster) = cluster_of_instance(matched, lookup, now) else {
            continue;
        };
        let part = by_cluster.entry(cluster).or_default();
        part.instances
            .push(Placed::new(matched.instance, matched.node));
        if let Some(cloud_name) = &matched.instance.cluster {
            part.name = Some(cloud_name.clone());
        }
    }
}

fn cluster_of_instance(matched: &Match, lookup: &ClusterLookup, now: Time) -> Option<ClusterId> {
    if let Some(node) = matched.node {
        return Some(node.cluster);
    }

    // Without a Node, an instance counts only once it is late to join. One that has stopped is left
    // out, since it may have had a Node while nobody was watching.
    let instance = matched.instance;
    if instance.power != Power::Running || now - instance.launched_at < TIME_TO_JOIN {
        return None;
    }
    lookup.cluster(instance.group.as_deref(), instance.cluster.as_deref())
}

fn add_managed_clusters(by_cluster: &mut ByCluster, inventory: &Inventory, lookup: &ClusterLookup) {
    for managed in &inventory.clusters {
        let Some(cluster) = lookup.cluster(None, Some(&managed.name)) else {
            continue;
        };
        let part = by_cluster.entry(cluster).or_default();
        part.name = Some(managed.name.clone());
        part.tier = managed.tier;
    }
}

/// Adds each group's bounds to those of its pool, which can have a group in each zone.
fn add_groups(by_cluster: &mut ByCluster, inventory: &Inventory, lookup: &ClusterLookup) {
    for group in &inventory.groups {
        let Some(cluster) = lookup.cluster(Some(&group.name), group.cluster.as_deref()) else {
            continue;
        };
        let pools = &mut by_cluster.entry(cluster).or_default().pools;
        if group.min.is_none() && group.max.is_none() {
            continue;
        }

        if let Some(node) = lookup.typical_node(&group.name)
            && let Some(pool) = node.pool
        {
            pools.entry(pool).or_default().add(group);
        } else if let Some(label) = &group.pool {
            let classification = classify(&label.snapshot());
            if let Some(provisioner) = classification.provisioner
                && let Some(name) = classification.pool
            {
                let bounds = pools.entry(cluster.pool(provisioner, &name)).or_default();
                bounds.declared = Some(DeclaredPool { provisioner, name });
                bounds.add(group);
            }
        }
    }
}

/// Turns the groups' activities into events of their clusters.
fn add_activities(
    by_cluster: &mut ByCluster,
    inventory: &Inventory,
    lookup: &ClusterLookup,
    now: Time,
) {
    let groups_by_name: HashMap<_, _> = inventory
        .groups
        .iter()
        .map(|group| (&group.name, group))
        .collect();

    for activity in &inventory.activities {
        let group = groups_by_name.get(&activity.group);
        let cloud_name = group.and_then(|group| group.cluster.as_deref());
        let Some(cluster) = lookup.cluster(Some(&activity.group), cloud_name) else {
            continue;
        };

        let typical_node = lookup.typical_node(&activity.group);
        let pool_of_nodes = typical_node.and_then(|node| node.pool_name.as_deref());
        let pool_label = group.and_then(|group| group.pool.as_ref());
        let pool_name = pool_of_nodes.or(pool_label.map(|label| label.name.as_str()));

        let event = Content::Event(Box::new(activity.event_in(pool_name)));
        let sighting = Sighting::in_cloud_list(Resource::Events, activity.uid.clone(), event, now);
        by_cluster
            .entry(cluster)
            .or_default()
            .sightings
            .push(sighting);
    }
}

impl PoolBounds {
    fn add(&mut self, group: &Group) {
        self.min = sum_of_known(self.min, group.min);
        self.max = sum_of_known(self.max, group.max);
    }
}

fn sum_of_known(first: Option<i64>, second: Option<i64>) -> Option<i64> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.saturating_add(second)),
        _ => first.or(second),
    }
}
