//! Which provisioner and pool a node belongs to.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::classification::NodeRole;

/// What a provisioner's markers say about one of its nodes.
#[derive(Default)]
pub struct Membership {
    pub pool: Option<String>,
    pub capacity_type: Option<CapacityType>,
    /// What it is if no label says otherwise, where the provisioner labels only its spot nodes.
    pub unlabelled: Option<CapacityType>,
    pub role: Option<NodeRole>,
}

impl Membership {
    pub fn new(pool: Option<&str>, capacity_type: Option<CapacityType>) -> Self {
        Self {
            pool: pool.map(str::to_owned),
            capacity_type,
            ..Self::default()
        }
    }

    pub fn or_on_demand(self) -> Self {
        Self {
            unlabelled: Some(CapacityType::OnDemand),
            ..self
        }
    }
}
