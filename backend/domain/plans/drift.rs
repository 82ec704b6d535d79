//! Finds the nodes that have drifted, when only the pools as they are now are known.
//!
//! Without a pool's earlier manifest, its requirements are all that a node can be held against.

use std::collections::HashMap;

use crate::domain::plans::scenario::{Node, Scenario};
use crate::domain::scheduling::requirement::{self, Requirement};

/// The names of the nodes that their pools' requirements do not allow, oldest first.
pub fn outside_requirements(scenario: &Scenario) -> Vec<String> {
    let mut by_pool = HashMap::new();
    for pool in &scenario.pools {
        by_pool.insert(pool.name(), Requirement::of_pool(&pool.manifest));
    }

    let mut drifted = Vec::new();
    for node in &scenario.nodes {
        let requirements = node.pool.as_deref().and_then(|pool| by_pool.get(pool));
        if let Some(requirements) = requirements
            && !node.is_deleting
            && breaks_any(node, requirements)
        {
            drifted.push(node);
        }
    }
    drifted.sort_by_key(|node| node.created_at);
    drifted.iter().map(|node| node.name.clone()).collect()
}

fn breaks_any(node: &Node, requirements: &[Requirement]) -> bool {
    // A claim gets the labels of its machine only at launch, so it cannot be judged before.
    let Some(instance_type) = node.labels.get("node.kubernetes.io/instance-type") else {
        return false;
    };
    let labels_of_type = requirement::labels_of_type(instance_type);
    requirements.iter().any(|requirement| {
        let key = &requirement.key;
        let label = node.labels.get(key).or(labels_of_type.get(key));
        !requirement.admits(label.map(String::as_str))
    })
}
