//! An instance together with what its cluster knows of it. `assign` makes these, and `runs` decides
//! from them what to store.

use chrono::TimeDelta;

use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::matching::KnownNode;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ObjectId;
use crate::domain::base::time::Time;

/// How long a new instance may take to get a Node, before it counts as one that has none.
pub const TIME_TO_JOIN: TimeDelta = TimeDelta::minutes(10);

/// An instance that has been placed in a cluster.
#[derive(Clone, Debug)]
pub struct Placed {
    pub instance: Instance,
    /// Whether the cluster has a Node or claim for it now.
    pub has_node: bool,
    /// The stored object of its Node, where a provider id is not enough to link the two.
    pub node: Option<ObjectId>,
    /// When its Node stopped being ready.
    pub not_ready_since: Option<Time>,
}

impl Placed {
    pub fn new(instance: &Instance, node: Option<&KnownNode>) -> Self {
        let linked_node = node.filter(|node| needs_link(instance, node));
        Self {
            instance: instance.clone(),
            has_node: node.is_some_and(|node| node.is_present),
            node: linked_node.map(|node| node.object),
            not_ready_since: node.and_then(|node| node.not_ready_since),
        }
    }
}

/// Whether the instance must name its Node. A Node may have no provider id, and a Google Node's
/// may be spelt otherwise than its instance's, which can give the project by number.
fn needs_link(instance: &Instance, node: &KnownNode) -> bool {
    node.instance_id.is_none() || (instance.cloud == Cloud::Gcp && node.is_present)
}
