//! Turns scale sets and AKS clusters into the groups and managed clusters of an inventory.

use crate::collect::clouds::azure::machines;
use crate::collect::clouds::azure::resources::{AgentPool, Cluster, ScaleSet};
use crate::domain::accounts::instance::PoolLabel;
use crate::domain::accounts::inventory::{Group, ManagedCluster};
use crate::domain::costs::tier::ClusterTier;

pub fn managed_cluster(cluster: &Cluster) -> ManagedCluster {
    let tier_name = cluster.sku_tier().unwrap_or("Free");
    let tier = match tier_name.to_lowercase().as_str() {
        "free" => Some(ClusterTier::AksFree),
        "standard" => Some(ClusterTier::AksStandard),
        "premium" => Some(ClusterTier::AksPremium),
        _ => None,
    };
    ManagedCluster {
        name: cluster_name(cluster),
        tier,
        node_stems: Vec::new(),
    }
}

/// Names the cluster whose machines are in a resource group. AKS gives each cluster a resource
/// group just for its machines.
pub fn owning_cluster(resource_group: &str, clusters: &[Cluster]) -> Option<String> {
    let cluster = clusters.iter().find(|cluster| {
        let node_resource_group = &cluster.properties.node_resource_group;
        node_resource_group.eq_ignore_ascii_case(resource_group)
    })?;
    Some(cluster_name(cluster))
}

/// A cluster's own name is unique only within its resource group.
fn cluster_name(cluster: &Cluster) -> String {
    format!("{}/{}", cluster.resource_group(), cluster.name)
}

/// Makes a group of each scale set, and of each AKS pool that has no scale set.
pub fn groups(sets: &[ScaleSet], clusters: &[Cluster]) -> Vec<Group> {
    let mut groups: Vec<_> = sets
        .iter()
        .map(|set| scale_set_group(set, clusters))
        .collect();
    for cluster in clusters {
        let cluster_name = cluster_name(cluster);
        for pool in &cluster.properties.agent_pool_profiles {
            add_pool(&mut groups, &cluster_name, pool);
        }
    }
    groups
}

fn scale_set_group(set: &ScaleSet, clusters: &[Cluster]) -> Group {
    let tags = set.tags.as_ref();
    Group {
        name: set.key(),
        cluster: owning_cluster(&set.resource_group(), clusters),
        pool: machines::pool_label(set),
        min: tags.and_then(|tags| tags.min.as_ref()?.parse().ok()),
        max: tags.and_then(|tags| tags.max.as_ref()?.parse().ok()),
    }
}

/// If the pool has a scale set, what AKS says replaces all of that set's group but its name.
fn add_pool(groups: &mut Vec<Group>, cluster: &str, pool: &AgentPool) {
    let pool_group = Group {
        name: format!("{cluster}/{}", pool.name),
        cluster: Some(cluster.to_owned()),
        pool: Some(PoolLabel::new(PoolLabel::AKS, &pool.name)),
        min: pool.min_count.or(pool.count),
        max: pool.max_count.or(pool.count),
    };

    let set_group = groups.iter_mut().find(|group| {
        let is_in_cluster = group.cluster.as_deref() == Some(cluster);
        is_in_cluster
            && group
                .pool
                .as_ref()
                .is_some_and(|label| label.name == pool.name)
    });
    match set_group {
        Some(set_group) => {
            let name = set_group.name.clone();
            *set_group = Group { name, ..pool_group };
        }
        None => groups.push(pool_group),
    }
}
