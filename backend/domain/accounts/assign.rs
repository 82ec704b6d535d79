//! Sorting an inventory by cluster.
//!
//! An instance belongs to the cluster of its Node. One without a Node belongs to the cluster of the instances that
//! share its group or cluster tag, or else to the cluster that its tag names.

use std::collections::{BTreeMap, HashMap};

use crate::domain::accounts::instance::Power;
use crate::domain::accounts::inventory::{Feature, Group, Inventory};
use crate::domain::accounts::matching::{KnownNode, Match, matches};
use crate::domain::accounts::placed::{JOINING, Placed};
use crate::domain::accounts::places::{Places, WatchedCluster};
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::tier::ClusterTier;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Sighting, listed};
use crate::domain::records::classify::classifier::classify;

/// What one cluster has of an inventory.
#[derive(Default)]
pub struct ClusterInventory {
    pub instances: Vec<Placed>,
    /// What is stored as it is, such as the activities of its groups.
    pub sightings: Vec<Sighting>,
    pub pools: BTreeMap<PoolId, PoolBounds>,
    /// Whether a list of pools could not be read, so that those which `pools` lacks keep their bounds.
    pub lacks_pools: bool,
    /// The cloud's name for it.
    pub name: Option<String>,
    pub tier: Option<ClusterTier>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PoolBounds {
    /// Set for a pool that the cloud names.
    pub declared: Option<(Provisioner, String)>,
    pub min: Option<i64>,
    pub max: Option<i64>,
}

/// `nodes` are oldest first.
pub fn assign(
    inventory: &Inventory,
    nodes: &[KnownNode],
    watched: &[WatchedCluster],
    now: Time,
) -> BTreeMap<ClusterId, ClusterInventory> {
    let matches = matches(&inventory.instances, nodes);
    let places = Places::new(inventory, &matches, watched);
    let mut holdings: BTreeMap<_, ClusterInventory> = BTreeMap::new();

    for found in &matches {
        let Some(cluster) = cluster_of(found, &places, now) else {
            continue;
        };
        let holding = holdings.entry(cluster).or_default();
        holding
            .instances
            .push(Placed::new(found.instance, found.node));
        if found.instance.cluster.is_some() {
            holding.name.clone_from(&found.instance.cluster);
        }
    }
    for managed in &inventory.clusters {
        let Some(cluster) = places.cluster(None, Some(&managed.name)) else {
            continue;
        };
        let holding = holdings.entry(cluster).or_default();
        holding.name = Some(managed.name.clone());
        holding.tier = managed.tier;
    }
    for group in &inventory.groups {
        let Some(cluster) = places.cluster(Some(&group.name), group.cluster.as_deref()) else {
            continue;
        };
        add_bounds(
            holdings.entry(cluster).or_default(),
            cluster,
            group,
            places.member(&group.name),
        );
    }

    let groups: HashMap<_, _> = inventory
        .groups
        .iter()
        .map(|group| (&group.name, group))
        .collect();
    for activity in &inventory.activities {
        let group = groups.get(&activity.group);
        let cloud_name = group.and_then(|group| group.cluster.as_deref());
        let Some(cluster) = places.cluster(Some(&activity.group), cloud_name) else {
            continue;
        };
        let of_members = places
            .member(&activity.group)
            .and_then(|node| node.pool_name.as_deref());
        let of_group = group
            .and_then(|group| group.pool.as_ref())
            .map(|pool| pool.name.as_str());
        let event = Content::Event(Box::new(activity.event_in(of_members.or(of_group))));
        holdings.entry(cluster).or_default().sightings.push(listed(
            Resource::Events,
            activity.uid.clone(),
            event,
            now,
        ));
    }

    for holding in holdings.values_mut() {
        holding.lacks_pools = inventory.lacks(Feature::Pools);
    }
    holdings
}

fn cluster_of<'a>(found: &Match<'a>, places: &Places<'a>, now: Time) -> Option<ClusterId> {
    let instance = found.instance;
    if let Some(node) = found.node {
        return Some(node.cluster);
    }
    // One that has ended unseen may have been a Node while nobody was watching.
    let is_stray = instance.power == Power::Running && now - instance.launched_at >= JOINING;
    places
        .cluster(instance.group.as_deref(), instance.cluster.as_deref())
        .filter(|_| is_stray)
}

/// Adds a group's bounds to those of its pool, which can have a group in each zone.
fn add_bounds(
    holding: &mut ClusterInventory,
    cluster: ClusterId,
    group: &Group,
    member: Option<&KnownNode>,
) {
    if group.min.is_none() && group.max.is_none() {
        return;
    }
    let class = group
        .pool
        .as_ref()
        .map(|pool| classify(&pool.snapshot()))
        .unwrap_or_default();
    let declared = class.provisioner.zip(class.pool);
    let bounds = match (member.and_then(|node| node.pool), declared) {
        (Some(pool), _) => holding.pools.entry(pool).or_default(),
        (None, Some((provisioner, name))) => {
            let bounds = holding
                .pools
                .entry(cluster.pool(provisioner, &name))
                .or_default();
            bounds.declared = Some((provisioner, name));
            bounds
        }
        (None, None) => return,
    };
    let sum = |one: Option<i64>, other: Option<i64>| {
        one.into_iter().chain(other).reduce(i64::saturating_add)
    };
    bounds.min = sum(bounds.min, group.min);
    bounds.max = sum(bounds.max, group.max);
}
