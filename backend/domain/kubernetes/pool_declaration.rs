//! A pool as an object in the cluster declares it.

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;

/// What an object such as a NodePool says about its pool. Through it, a pool is known even while it
/// has no nodes.
#[derive(Clone, Debug, Hash)]
pub struct PoolDeclaration {
    pub provisioner: Provisioner,
    pub name: String,
    /// The number of nodes, for a pool of fixed size.
    pub replicas: Option<i64>,
    /// The object's `deletionTimestamp`.
    pub deleting_at: Option<Time>,
}
