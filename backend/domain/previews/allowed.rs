//! Reads from a plan what a pool may launch.

use std::collections::HashSet;

use crate::domain::plans::machine_type::{MachineType, Offering};
use crate::domain::plans::scenario::Pool;
use crate::domain::previews::planning::Side;
use crate::domain::previews::view::Fit;
use crate::domain::scheduling::requirement::Requirement;

pub const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";
const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// The instance types that the planner finds one pool to allow.
pub struct Allowed<'a> {
    pub pool: &'a Pool,
    pub types: Vec<&'a MachineType>,
    requirements: Vec<Requirement>,
    currency: Option<&'a str>,
}

impl<'a> Allowed<'a> {
    /// Returns `None` if the plan has no such pool.
    pub fn in_pool(name: &str, side: &'a Side) -> Option<Self> {
        let pool = side.pool(name)?;
        let names: HashSet<&String> = side.outlook(name)?.instance_types.iter().collect();
        let known = pool.types.types.iter();
        Some(Self {
            pool,
            types: known.filter(|known| names.contains(&known.name)).collect(),
            requirements: Requirement::of_pool(&pool.manifest),
            currency: side.plan.currency.as_deref(),
        })
    }

    /// Whether the pool buys machines in an offering's zone and capacity type.
    pub fn buys(&self, offering: &Offering) -> bool {
        let capacity_type = offering.capacity_type.as_str();
        Requirement::all_admit(&self.requirements, CAPACITY_TYPE_LABEL, capacity_type)
            && Requirement::all_admit(&self.requirements, ZONE_LABEL, &offering.zone)
    }

    /// The types as users get them, with the range of their prices.
    pub fn into_fit(self) -> Fit {
        let mut prices = Vec::new();
        for offering in self.types.iter().flat_map(|allowed| &allowed.offerings) {
            if self.buys(offering) {
                prices.extend(offering.price.paid);
            }
        }

        let known = &self.pool.types;
        let keys = self.requirements.iter().map(|required| &required.key);
        let unchecked = keys.filter(|key| known.unknown_labels.contains(*key));
        Fit {
            instance_types: self.types.iter().map(|each| each.name.clone()).collect(),
            known_types: known.types.len() as i64,
            unchecked: unchecked.cloned().collect(),
            least_per_hour: prices.iter().copied().min(),
            most_per_hour: prices.iter().copied().max(),
            currency: prices.first().and(self.currency).map(str::to_owned),
        }
    }
}
