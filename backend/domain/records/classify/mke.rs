//! Mirantis Kubernetes Engine 3, once Docker UCP. It has no pools.

use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

pub fn detect(node: &Snapshot) -> Option<Membership> {
    (node.has_label_prefix("com.docker.ucp.")
        || node.kubelet_has("-mirantis-")
        || node.kubelet_has("-docker-"))
    .then(|| Membership {
        role: role(node),
        ..Membership::default()
    })
}

fn role(node: &Snapshot) -> Option<NodeRole> {
    match node.label("com.docker.ucp.collection") {
        _ if node.has_label("node-role.kubernetes.io/master") => Some(NodeRole::Manager),
        _ if node
            .taint("com.docker.ucp.orchestrator.kubernetes")
            .is_some() =>
        {
            Some(NodeRole::SwarmOnly)
        }
        // Registry nodes are in this collection too.
        Some("system") | None => None,
        Some(_) => Some(NodeRole::Worker),
    }
}
