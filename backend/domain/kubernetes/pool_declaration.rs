//! A pool as an object in the cluster declares it.

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;

#[derive(Clone, Debug, Hash)]
pub struct PoolDeclaration {
    pub provisioner: Provisioner,
    pub name: String,
    /// Set for a pool of fixed size.
    pub replicas: Option<i64>,
    pub deleting_at: Option<Time>,
}
