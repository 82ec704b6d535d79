//! A [`Membership`] is what the file of each platform returns for a node that it recognises.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::classification::NodeRole;

/// What a provisioner's markers say about one of its nodes.
#[derive(Default)]
pub struct Membership {
    pub pool: Option<String>,
    /// How the machine is bought, if the provisioner states that.
    pub capacity_type: Option<CapacityType>,
    /// How the machine is bought if no label at all says otherwise.
    pub default_capacity_type: Option<CapacityType>,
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

    /// Adds the default of a provisioner that labels only its spot nodes.
    pub fn on_demand_by_default(self) -> Self {
        Self {
            default_capacity_type: Some(CapacityType::OnDemand),
            ..self
        }
    }
}
