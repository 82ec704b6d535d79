//! Finds the cluster of whatever has no Node: stray instances, node groups, and the clusters that a
//! cloud itself lists.
//!
//! The instances that do have Nodes are the evidence. If all of a group's are in one cluster, so is
//! the group, and likewise for a cloud's name for a cluster. Where there is no such evidence, the
//! names of Nodes and clusters decide. Evidence that disagrees decides nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::domain::accounts::inventory::Inventory;
use crate::domain::accounts::matching::{KnownNode, Match};
use crate::domain::base::ids::ClusterId;

/// A cluster that is not archived, as one region of an account sees it.
#[derive(Debug)]
pub struct WatchedCluster {
    pub id: ClusterId,
    pub name: String,
    /// The cloud's name for it, if an earlier inventory of this region found one.
    pub cloud_name: Option<String>,
    /// Whether it has Nodes of some cloud's machines, or was found only in other regions or
    /// accounts. If so, a cluster of the same name in this region may well be another one.
    pub has_machines_somewhere: bool,
    /// The names of its Google Nodes, up to their last hyphen.
    pub node_stems: Vec<String>,
}

/// The cluster that each name stands for, as long as all votes on that name agree.
#[derive(Default)]
struct Votes<'a> {
    /// The value is `None` once two votes have disagreed.
    agreed: HashMap<&'a str, Option<ClusterId>>,
}

impl<'a> Votes<'a> {
    fn add(&mut self, name: &'a str, cluster: ClusterId) {
        let agreed = self.agreed.entry(name).or_insert(Some(cluster));
        if *agreed != Some(cluster) {
            *agreed = None;
        }
    }

    fn winner(&self, name: &str) -> Option<ClusterId> {
        self.agreed.get(name).copied().flatten()
    }

    fn winners(&self) -> HashSet<ClusterId> {
        self.agreed.values().flatten().copied().collect()
    }

    fn has_votes_on(&self, name: &str) -> bool {
        self.agreed.contains_key(name)
    }
}

/// Tells which watched cluster a group, or a cloud's name for a cluster, stands for.
#[derive(Default)]
pub struct ClusterLookup<'a> {
    by_group: Votes<'a>,
    by_cloud_name: Votes<'a>,
    /// One node of each group. The value is `None` if the group's nodes are in several pools.
    typical_nodes: HashMap<&'a str, Option<&'a KnownNode>>,
}

impl<'a> ClusterLookup<'a> {
    pub fn new(
        inventory: &'a Inventory,
        matches: &[Match<'a>],
        watched: &[WatchedCluster],
    ) -> Self {
        let mut lookup = Self::default();

        let mut with_nodes_here = HashSet::new();
        for matched in matches {
            let Some(node) = matched.node else {
                continue;
            };
            with_nodes_here.insert(node.cluster);
            if let Some(cloud_name) = &matched.instance.cluster {
                lookup.by_cloud_name.add(cloud_name, node.cluster);
            }
            if let Some(group) = &matched.instance.group {
                lookup.add_group_member(group, node);
            }
        }

        lookup.add_by_node_names(inventory, watched);

        let may_be_here: Vec<_> = watched
            .iter()
            .filter(|cluster| {
                with_nodes_here.contains(&cluster.id) || !cluster.has_machines_somewhere
            })
            .collect();
        lookup.add_by_cluster_names(inventory, &may_be_here);
        lookup
    }

    /// The cluster of the instances in a group, or else the one that has this name in the cloud.
    pub fn cluster(&self, group: Option<&str>, cloud_name: Option<&str>) -> Option<ClusterId> {
        if let Some(group) = group
            && let Some(cluster) = self.by_group.winner(group)
        {
            return Some(cluster);
        }
        self.by_cloud_name.winner(cloud_name?)
    }

    /// One of a group's nodes, if all of them that have a pool are in the same one.
    pub fn typical_node(&self, group: &str) -> Option<&'a KnownNode> {
        self.typical_nodes.get(group).copied().flatten()
    }

    fn add_group_member(&mut self, group: &'a str, node: &'a KnownNode) {
        self.by_group.add(group, node.cluster);
        if node.pool.is_none() {
            return;
        }
        let typical = self.typical_nodes.entry(group).or_insert(Some(node));
        if typical.is_some_and(|earlier| earlier.pool != node.pool) {
            *typical = None;
        }
    }

    /// Places the clusters whose machines are in no list, by how the names of their Nodes start.
    fn add_by_node_names(&mut self, inventory: &'a Inventory, watched: &[WatchedCluster]) {
        let mut by_stem = Votes::default();
        for cluster in watched {
            for stem in &cluster.node_stems {
                by_stem.add(stem, cluster.id);
            }
        }

        for managed in &inventory.clusters {
            let found = managed
                .node_stems
                .iter()
                .find_map(|stem| by_stem.winner(stem));
            if let Some(cluster) = found {
                self.by_cloud_name.add(&managed.name, cluster);
            }
        }
    }

    /// Places the clusters that no Node has led to, such as those that are scaled to zero. Each is
    /// placed if exactly one of the cloud's remaining clusters has its name.
    fn add_by_cluster_names(&mut self, inventory: &'a Inventory, candidates: &[&WatchedCluster]) {
        let mut remaining_names = cloud_names(inventory);
        remaining_names.retain(|name| !self.by_cloud_name.has_votes_on(name));
        let already_placed = self.by_cloud_name.winners();

        for cluster in candidates {
            if already_placed.contains(&cluster.id) {
                continue;
            }
            let fitting: Vec<_> = remaining_names
                .iter()
                .copied()
                .filter(|name| cluster.is_called(name))
                .collect();
            if let [name] = fitting[..] {
                self.by_cloud_name.add(name, cluster.id);
            }
        }
    }
}

impl WatchedCluster {
    /// A cloud's name for a cluster may have a location or resource group and a slash before it.
    fn is_called(&self, cloud_name: &str) -> bool {
        let name = self.cloud_name.as_ref().unwrap_or(&self.name);
        cloud_name == name || cloud_name.rsplit('/').next() == Some(name)
    }
}

/// Every name for a cluster that an inventory has anywhere.
fn cloud_names(inventory: &Inventory) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for instance in &inventory.instances {
        names.extend(instance.cluster.as_deref());
    }
    for group in &inventory.groups {
        names.extend(group.cluster.as_deref());
    }
    for cluster in &inventory.clusters {
        names.insert(cluster.name.as_str());
    }
    names
}
