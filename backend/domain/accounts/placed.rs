//! An instance that has been placed in a cluster.

use chrono::TimeDelta;

use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::matching::KnownNode;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ObjectId;
use crate::domain::base::time::Time;

/// An instance without a Node is left this long to get one.
pub const JOINING: TimeDelta = TimeDelta::minutes(10);

/// An instance, with what its cluster knows of it.
#[derive(Clone, Debug)]
pub struct Placed {
    pub instance: Instance,
    /// Whether the cluster has a Node or claim for it now.
    pub has_node: bool,
    /// Its Node, if that has no provider id to find it by.
    pub node: Option<ObjectId>,
    /// When its Node stopped being ready.
    pub not_ready_since: Option<Time>,
}

impl Placed {
    fn new(instance: &Instance, node: Option<&KnownNode>) -> Self {
        let needs_link = |node: &&KnownNode| {
            node.instance_id.is_none() || instance.cloud == Cloud::Gcp && node.is_present
        };
        Self {
            instance: instance.clone(),
            has_node: node.is_some_and(|node| node.is_present),
            node: node.filter(needs_link).map(|node| node.object),
            not_ready_since: node.and_then(|node| node.not_ready_since),
        }
    }
}
