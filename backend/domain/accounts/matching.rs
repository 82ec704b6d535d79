//! Finds the node that belongs to each instance of a cloud account.
//!
//! Most nodes give their instance's id. A node that gives none is found by its name or address.

use std::collections::HashMap;

use crate::domain::accounts::instance::{Instance, Power};
use crate::domain::base::ids::{ClusterId, ObjectId, PoolId};
use crate::domain::base::time::Time;

/// A stored node of any cluster, to which an instance may belong.
#[derive(Debug)]
pub struct KnownNode {
    pub object: ObjectId,
    pub cluster: ClusterId,
    pub pool: Option<PoolId>,
    pub pool_name: Option<String>,
    pub name: String,
    pub provider_id: Option<String>,
    pub instance_id: Option<String>,
    /// Whether its cluster has a Node or claim for it now.
    pub is_present: bool,
    /// When its present Node stopped being ready.
    pub not_ready_since: Option<Time>,
}

/// An instance, with its node if one was found.
pub struct Match<'a> {
    pub instance: &'a Instance,
    pub node: Option<&'a KnownNode>,
}

/// Finds each instance's node. `nodes` must be oldest first.
pub fn match_nodes<'a>(instances: &'a [Instance], nodes: &'a [KnownNode]) -> Vec<Match<'a>> {
    let mut by_instance_id: HashMap<String, Vec<&KnownNode>> = HashMap::new();
    let mut without_id = Vec::new();
    for node in nodes {
        match &node.instance_id {
            Some(id) => by_instance_id
                .entry(id.to_lowercase())
                .or_default()
                .push(node),
            None if node.is_present => without_id.push(node),
            None => {}
        }
    }

    let mut matches = Vec::with_capacity(instances.len());
    for instance in instances {
        let with_same_id = instance.key().and_then(|id| by_instance_id.get(&id));
        let node = with_same_id
            .and_then(|candidates| best_candidate(instance, candidates))
            .or_else(|| find_by_name(instance, &without_id, instances));
        matches.push(Match { instance, node });
    }
    matches
}

/// Chooses among the nodes that have an instance's id. The oldest present node wins, since that is
/// the one that pays if two clusters share the machine. If none is present, the latest wins.
fn best_candidate<'a>(instance: &Instance, candidates: &[&'a KnownNode]) -> Option<&'a KnownNode> {
    let mut latest = None;
    for &node in candidates {
        if is_elsewhere(instance, node) {
            continue;
        }
        if node.is_present {
            return Some(node);
        }
        latest = Some(node);
    }
    latest
}

/// Whether a node is in another zone or project than a Google instance. Such an instance's id is
/// its name, which a machine elsewhere can have too.
fn is_elsewhere(instance: &Instance, node: &KnownNode) -> bool {
    let Some(of_instance) = GoogleLocation::parse(&instance.provider_id) else {
        return false;
    };
    let Some(of_node) = node.provider_id.as_deref().and_then(GoogleLocation::parse) else {
        return false;
    };

    // An account may give its project by number, which no Node's provider id has.
    let is_project_number = of_instance
        .project
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    let is_other_project = !is_project_number && of_instance.project != of_node.project;
    is_other_project || of_instance.zone != of_node.zone
}

struct GoogleLocation<'a> {
    project: &'a str,
    zone: &'a str,
}

impl<'a> GoogleLocation<'a> {
    /// Reads a provider id of the form `gce://PROJECT/ZONE/NAME`.
    fn parse(provider_id: &'a str) -> Option<Self> {
        let mut parts = provider_id.strip_prefix("gce://")?.split('/');
        let project = parts.next()?;
        let zone = parts.next()?;
        Some(Self { project, zone })
    }
}

/// Names and addresses repeat from network to network, so a match counts only if the instance fits
/// one node alone, and that node fits no other instance.
fn find_by_name<'a>(
    instance: &Instance,
    nodes: &[&'a KnownNode],
    all_instances: &[Instance],
) -> Option<&'a KnownNode> {
    let fitting_nodes: Vec<_> = nodes
        .iter()
        .copied()
        .filter(|node| is_named_after(node, instance))
        .collect();
    let [node] = fitting_nodes[..] else {
        return None;
    };
    let fitting_instances = all_instances
        .iter()
        .filter(|other| is_named_after(node, other));
    (fitting_instances.count() == 1).then_some(node)
}

/// Whether an instance runs, and a node's name is that instance's name or private address.
fn is_named_after(node: &KnownNode, instance: &Instance) -> bool {
    let host = node.name.split('.').next().unwrap_or_default();
    let has_name = host.eq_ignore_ascii_case(&instance.name);
    let has_address = instance.private_ip.as_ref() == Some(&node.name);
    instance.power == Power::Running && (has_name || has_address)
}
