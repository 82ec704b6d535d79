//! Finds the nodes that have drifted, when only the pools as they are now are known.
//!
//! Without a pool's earlier manifest, a node can only be held against the pool's requirements,
//! labels and taints. That misses a label or a taint that was taken away.

use std::collections::HashMap;

use crate::domain::kubernetes::snapshot::Taint;
use crate::domain::plans::pool_settings::PoolSettings;
use crate::domain::plans::scenario::{Node, Scenario};
use crate::domain::scheduling::requirement::{labels_of_type, stable_key};

/// What a plan that replaces drifted nodes leaves out. A preview looks into both.
pub const NOT_CHECKED: &str = "The plan shows the end of the rollout. Disruption budgets, \
    PodDisruptionBudgets and `do-not-disrupt` can hold drifted nodes up, and were not checked. \
    Nor was it checked that the pods' images run on the new nodes' architecture.";

/// The names of the nodes that their pools would not launch, oldest first.
pub fn unlike_their_pools(scenario: &Scenario) -> Vec<String> {
    let mut by_name = HashMap::new();
    for pool in &scenario.pools {
        by_name.insert(pool.name(), PoolSettings::of(&pool.manifest));
    }

    let mut drifted = Vec::new();
    for node in &scenario.nodes {
        let pool = node.pool.as_deref().and_then(|pool| by_name.get(pool));
        if let Some(pool) = pool
            && !node.is_deleting
            && (breaks_a_requirement(node, pool) || lacks_a_mark(node, pool))
        {
            drifted.push(node);
        }
    }
    drifted.sort_by_key(|node| node.created_at);
    drifted.iter().map(|node| node.name.clone()).collect()
}

fn breaks_a_requirement(node: &Node, pool: &PoolSettings) -> bool {
    // A claim gets the labels of its machine only at launch, so it cannot be judged before.
    let Some(instance_type) = node.labels.get("node.kubernetes.io/instance-type") else {
        return false;
    };
    let labels_of_type = labels_of_type(instance_type);
    pool.requirements.iter().any(|requirement| {
        let key = stable_key(&requirement.key);
        let label = node.labels.get(key).or(labels_of_type.get(key));
        !requirement.admits(label.map(String::as_str))
    })
}

/// Whether the pool has a label or a taint that the node does not.
fn lacks_a_mark(node: &Node, pool: &PoolSettings) -> bool {
    let mut labels = pool.labels.iter();
    let lacks_a_label = labels.any(|(key, value)| node.labels.get(key) != Some(value));
    let is_on_node = |taint: &Taint| {
        node.taints.iter().any(|own| {
            let values_agree = own.value.as_deref().unwrap_or_default()
                == taint.value.as_deref().unwrap_or_default();
            own.key == taint.key && own.effect == taint.effect && values_agree
        })
    };
    lacks_a_label || !pool.taints.iter().all(is_on_node)
}
