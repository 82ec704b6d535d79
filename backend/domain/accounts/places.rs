//! Finding the cluster of whatever has no Node: stray instances, groups and the clouds' own clusters.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use crate::domain::accounts::inventory::Inventory;
use crate::domain::accounts::matching::{KnownNode, Match};
use crate::domain::base::ids::ClusterId;

/// A cluster that is not archived, as one region of an account sees it.
#[derive(Debug)]
pub struct WatchedCluster {
    pub id: ClusterId,
    pub name: String,
    /// What an earlier inventory of this region found the cloud to call it.
    pub cloud_name: Option<String>,
    /// Whether it has Nodes of some cloud's machines, or was found only in other regions or accounts. Then its own
    /// name does not show that it is here.
    pub has_machines_somewhere: bool,
    /// The names of its Google Nodes, up to their last hyphen.
    pub node_stems: Vec<String>,
}

/// The value of each key, as long as all agree on it.
struct Votes<Key, Value>(HashMap<Key, Option<Value>>);

impl<Key: Hash + Eq, Value: Copy + PartialEq> Votes<Key, Value> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    fn add(&mut self, key: Key, value: Value) {
        let agreed = self.0.entry(key).or_insert(Some(value));
        if *agreed != Some(value) {
            *agreed = None;
        }
    }

    fn get(&self, key: &Key) -> Option<Value> {
        self.0.get(key).copied().flatten()
    }
}

pub struct Places<'a> {
    by_group: Votes<&'a str, ClusterId>,
    by_cloud_name: Votes<&'a str, ClusterId>,
    /// A node of each group whose nodes are all in one pool.
    members: HashMap<&'a str, Option<&'a KnownNode>>,
}

impl<'a> Places<'a> {
    pub fn new(
        inventory: &'a Inventory,
        matches: &[Match<'a>],
        watched: &[WatchedCluster],
    ) -> Self {
        let mut places = Self {
            by_group: Votes::new(),
            by_cloud_name: Votes::new(),
            members: HashMap::new(),
        };
        let mut with_members = HashSet::new();
        for Match { instance, node } in matches {
            let Some(node) = *node else { continue };
            with_members.insert(node.cluster);
            if let Some(name) = &instance.cluster {
                places.by_cloud_name.add(name, node.cluster);
            }
            if let Some(group) = &instance.group {
                places.add_member(group, node);
            }
        }
        places.add_by_node_names(inventory, watched);
        let candidates = watched.iter().filter(|cluster| {
            with_members.contains(&cluster.id) || !cluster.has_machines_somewhere
        });
        places.add_by_names(inventory, candidates);
        places
    }

    fn add_member(&mut self, group: &'a str, node: &'a KnownNode) {
        self.by_group.add(group, node.cluster);
        if node.pool.is_some() {
            let member = self.members.entry(group).or_insert(Some(node));
            member.take_if(|member| member.pool != node.pool);
        }
    }

    fn add_by_node_names(&mut self, inventory: &'a Inventory, watched: &[WatchedCluster]) {
        let mut by_stem = Votes::new();
        for cluster in watched {
            for stem in &cluster.node_stems {
                by_stem.add(stem, cluster.id);
            }
        }
        for managed in &inventory.clusters {
            if let Some(cluster) = managed
                .node_stems
                .iter()
                .find_map(|stem| by_stem.get(&stem))
            {
                self.by_cloud_name.add(&managed.name, cluster);
            }
        }
    }

    /// Places the clusters that no Node has given away, such as those that are scaled to zero.
    fn add_by_names<'b>(
        &mut self,
        inventory: &'a Inventory,
        candidates: impl Iterator<Item = &'b WatchedCluster>,
    ) {
        let mut cloud_names = BTreeSet::new();
        cloud_names.extend(
            inventory
                .instances
                .iter()
                .filter_map(|instance| instance.cluster.as_deref()),
        );
        cloud_names.extend(
            inventory
                .groups
                .iter()
                .filter_map(|group| group.cluster.as_deref()),
        );
        cloud_names.extend(
            inventory
                .clusters
                .iter()
                .map(|cluster| cluster.name.as_str()),
        );
        cloud_names.retain(|name| !self.by_cloud_name.0.contains_key(name));
        let placed: HashSet<_> = self.by_cloud_name.0.values().flatten().copied().collect();

        for cluster in candidates.filter(|cluster| !placed.contains(&cluster.id)) {
            let own_name = cluster.cloud_name.as_ref().unwrap_or(&cluster.name);
            let is_its_name =
                |name: &&str| name == own_name || name.rsplit('/').next() == Some(own_name);
            let fitting: Vec<_> = cloud_names.iter().copied().filter(is_its_name).collect();
            if let [name] = fitting[..] {
                self.by_cloud_name.add(name, cluster.id);
            }
        }
    }

    /// The cluster of the other instances in a group, or else the one that has this name in the cloud.
    pub fn cluster(
        &self,
        group: Option<&'a str>,
        cloud_name: Option<&'a str>,
    ) -> Option<ClusterId> {
        let of_group = group.and_then(|group| self.by_group.get(&group));
        of_group.or_else(|| self.by_cloud_name.get(&cloud_name?))
    }

    /// A node that stands for all of a group's.
    pub fn member(&self, group: &str) -> Option<&'a KnownNode> {
        self.members.get(group).copied().flatten()
    }
}
