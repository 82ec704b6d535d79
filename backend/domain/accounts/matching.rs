//! Finding the node that each instance is.

use std::collections::HashMap;

use crate::domain::accounts::instance::{Instance, Power};
use crate::domain::base::ids::{ClusterId, ObjectId, PoolId};
use crate::domain::base::time::Time;

/// A node that an instance may be.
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

pub struct Match<'a> {
    pub instance: &'a Instance,
    pub node: Option<&'a KnownNode>,
}

/// `nodes` are oldest first.
pub fn matches<'a>(instances: &'a [Instance], nodes: &'a [KnownNode]) -> Vec<Match<'a>> {
    let mut by_id: HashMap<String, Vec<&KnownNode>> = HashMap::new();
    let mut without_id = Vec::new();
    for node in nodes {
        match &node.instance_id {
            Some(id) => by_id.entry(id.to_lowercase()).or_default().push(node),
            None if node.is_present => without_id.push(node),
            None => {}
        }
    }
    let find = |instance| {
        let namesakes = Instance::key(instance).and_then(|key| by_id.get(&key));
        let node = namesakes.and_then(|nodes| by_its_id(instance, nodes));
        Match {
            instance,
            node: node.or_else(|| by_its_name(instance, &without_id, instances)),
        }
    };
    instances.iter().map(find).collect()
}

/// The oldest present node, which is the one that pays if two clusters share the machine. Or else the latest.
fn by_its_id<'a>(instance: &Instance, nodes: &[&'a KnownNode]) -> Option<&'a KnownNode> {
    let mut possible = nodes
        .iter()
        .copied()
        .filter(|node| !is_elsewhere(instance, node));
    possible
        .clone()
        .find(|node| node.is_present)
        .or_else(|| possible.next_back())
}

/// A Google machine's id is its name, which other zones and projects can have too.
fn is_elsewhere(instance: &Instance, node: &KnownNode) -> bool {
    fn project_and_zone(provider_id: &str) -> Option<(&str, &str)> {
        let mut parts = provider_id.strip_prefix("gce://")?.split('/');
        parts.next().zip(parts.next())
    }
    let Some((project, zone)) = project_and_zone(&instance.provider_id) else {
        return false;
    };
    let Some((its_project, its_zone)) = node.provider_id.as_deref().and_then(project_and_zone)
    else {
        return false;
    };
    // An account may give its project by number, which no provider id has.
    let is_number = project.bytes().all(|byte| byte.is_ascii_digit());
    zone != its_zone || project != its_project && !is_number
}

/// Names and addresses repeat from network to network, so only a match that is unique both ways counts.
fn by_its_name<'a>(
    instance: &Instance,
    nodes: &[&'a KnownNode],
    all: &[Instance],
) -> Option<&'a KnownNode> {
    let called_so: Vec<_> = nodes
        .iter()
        .copied()
        .filter(|node| is_called(instance, node))
        .collect();
    let [node] = called_so[..] else { return None };
    let is_unique = all.iter().filter(|other| is_called(other, node)).count() == 1;
    is_unique.then_some(node)
}

fn is_called(instance: &Instance, node: &KnownNode) -> bool {
    let host = node.name.split('.').next().unwrap_or_default();
    let has_name = host.eq_ignore_ascii_case(&instance.name)
        || instance.private_ip.as_ref() == Some(&node.name);
    has_name && instance.power == Power::Running
}
