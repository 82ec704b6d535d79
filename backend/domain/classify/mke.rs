//! Mirantis Kubernetes Engine 3, once Docker UCP. It has no pools.

use super::Membership;
use crate::domain::node::Snapshot;

pub fn detect(node: &Snapshot) -> Option<Membership> {
    (node.has_label_prefix("com.docker.ucp.") || node.kubelet_has("-mirantis-") || node.kubelet_has("-docker-"))
        .then(Membership::default)
}
