//! The instance types that a pool can choose from, as the planner needs them.

use std::collections::BTreeSet;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::Labels;

/// The instance types of one region, with the sizes that one node class gives them.
#[derive(Clone, Debug, Default)]
pub struct MachineTypes {
    pub types: Vec<MachineType>,
    /// Labels that the cloud's provider would put on nodes, but whose values are not known for
    /// every type. A type that lacks such a label meets every requirement on it, and the plan says
    /// so. Any other label that a type lacks does not exist on it.
    pub unknown_labels: BTreeSet<String>,
}

/// One instance type.
#[derive(Clone, Debug, Default)]
pub struct MachineType {
    pub name: String,
    /// The labels that all its nodes have. Those of the zone and the capacity type are not here.
    pub labels: Labels,
    /// What counts against a pool's limits.
    pub capacity: ResourceList,
    pub allocatable: ResourceList,
    /// Whether its limit of pods, and so its allocatable memory, is a guess from its size.
    pub is_size_guessed: bool,
    pub offerings: Vec<Offering>,
}

/// One way to buy an instance type.
#[derive(Clone, Debug)]
pub struct Offering {
    pub zone: String,
    pub capacity_type: CapacityType,
    pub price: HourlyPrice,
}

/// What a machine costs by the hour. A price that is not known is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HourlyPrice {
    /// The cloud's public price, by which Karpenter chooses.
    pub list: Option<Money>,
    /// What the user pays, after any price rules.
    pub paid: Option<Money>,
}
