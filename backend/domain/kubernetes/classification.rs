//! What kind of machine a node is: where it runs, what launched it, and how it is bought.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// What a node is for, where its provisioner says. A `swarm-only` node of MKE runs no pods.
    NodeRole {
        Manager = "manager", "Manager";
        Controller = "controller", "Controller";
        Worker = "worker", "Worker";
        SwarmOnly = "swarm-only", "Swarm only";
        BinPacked = "bin-packed", "Bin-packed";
        BinSelected = "bin-selected", "Bin-selected";
    }
}

/// What a node's labels and provider id say about it. `None` always means that they do not say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Classification {
    pub cloud: Option<Cloud>,
    pub provisioner: Option<Provisioner>,
    pub pool: Option<String>,
    pub role: Option<NodeRole>,
    pub region: Option<String>,
    pub zone: Option<String>,
    pub instance_type: Option<String>,
    pub instance_id: Option<String>,
    pub capacity_type: Option<CapacityType>,
    /// Whether the machine is in a capacity block, which is paid for up front at a price that no
    /// list has.
    pub capacity_block: bool,
    pub os: Option<String>,
    pub arch: Option<String>,
    /// The number of physical cards, however they are shared.
    pub gpus: Option<i32>,
}
