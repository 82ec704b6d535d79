//! Recognises the nodes of Mirantis Kubernetes Engine 3, once Docker UCP. It has no pools.

use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

pub fn detect(node: &Snapshot) -> Option<Membership> {
    let has_marker = node.has_label_prefix("com.docker.ucp.")
        || node.kubelet_has("-mirantis-")
        || node.kubelet_has("-docker-");
    if !has_marker {
        return None;
    }
    Some(Membership {
        role: role(node),
        ..Membership::default()
    })
}

fn role(node: &Snapshot) -> Option<NodeRole> {
    if node.has_label("node-role.kubernetes.io/master") {
        return Some(NodeRole::Manager);
    }
    let keeps_pods_off = node.taint("com.docker.ucp.orchestrator.kubernetes");
    if keeps_pods_off.is_some() {
        return Some(NodeRole::SwarmOnly);
    }
    match node.label("com.docker.ucp.collection")? {
        // Both managers and registry nodes are in this collection.
        "system" => None,
        _ => Some(NodeRole::Worker),
    }
}
