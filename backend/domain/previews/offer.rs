//! Works out which of the known instance types a pool may launch, and what they cost.
//!
//! A type is allowed if the labels that its nodes would have meet the pool's requirements.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Amount;
use crate::domain::previews::view::Fit;
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::scheduling::requirement::{self, Requirement};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;

const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";

/// How the labels about a machine's size start, for Karpenter on AWS, EKS Auto Mode and AKS.
const SIZE_LABEL_PREFIXES: [&str; 3] = [
    "karpenter.k8s.aws/instance-",
    "eks.amazonaws.com/instance-",
    "karpenter.azure.com/sku-",
];

/// The labels that a node of one instance type would have.
pub struct TypeLabels {
    /// A value of `None` is a label that the node would lack. Of other keys, nothing is known.
    known: BTreeMap<String, Option<String>>,
}

impl TypeLabels {
    pub fn new(instance_type: &InstanceType) -> Self {
        let mut labels = Self {
            known: BTreeMap::new(),
        };
        for (key, value) in requirement::labels_of_type(&instance_type.name) {
            labels.known.insert(key, Some(value));
        }
        labels.set("node.kubernetes.io/instance-type", &instance_type.name);
        labels.set("karpenter.azure.com/sku-name", &instance_type.name);
        if let Some(arch) = &instance_type.arch {
            labels.set("kubernetes.io/arch", arch);
        }

        if let Some(vcpus) = instance_type.vcpus {
            labels.set_size("cpu", Some(vcpus.normalize().to_string()));
        }
        if let Some(memory_mib) = instance_type.memory_mib {
            labels.set_size("memory", Some(memory_mib.to_string()));
        }
        match instance_type.gpus {
            Some(gpus) if gpus > 0 => labels.set_size("gpu-count", Some(gpus.to_string())),
            Some(_) => labels.set_size("gpu-count", None),
            None => {}
        }
        labels
    }

    pub fn has(&self, key: &str, value: &str) -> bool {
        matches!(self.known.get(key), Some(Some(known)) if known == value)
    }

    /// A requirement on a label of which nothing is known counts as met.
    fn meets(&self, requirement: &Requirement) -> bool {
        match self.known.get(&requirement.key) {
            Some(value) => requirement.admits(value.as_deref()),
            None => true,
        }
    }

    fn set(&mut self, key: &str, value: &str) {
        self.known.insert(key.to_owned(), Some(value.to_owned()));
    }

    fn set_size(&mut self, name: &str, value: Option<String>) {
        for prefix in SIZE_LABEL_PREFIXES {
            self.known.insert(format!("{prefix}{name}"), value.clone());
        }
    }
}

/// Whether a label says something about the instance type, such as its family or its memory.
pub fn is_type_label(key: &str) -> bool {
    key.contains("/instance-") || key.contains("/sku-")
}

/// The least and the most that something may cost, per hour.
#[derive(Clone, Copy)]
pub struct PriceRange {
    pub least: Decimal,
    pub most: Decimal,
}

impl PriceRange {
    pub fn exactly(price: Decimal) -> Self {
        Self {
            least: price,
            most: price,
        }
    }
}

/// What a pool may launch, among the known instance types.
pub struct Offer<'a> {
    pub types: Vec<&'a InstanceType>,
    /// The ways in which it may buy them. Spot comes first, since Karpenter prefers it.
    pub capacity_types: Vec<CapacityType>,
    /// The keys of the requirements on facts that no known type has.
    unchecked: Vec<String>,
    book: PriceBook<'a>,
    fleet: &'a Fleet,
}

impl<'a> Offer<'a> {
    pub fn of_pool(pool: &Value, fleet: &'a Fleet) -> Self {
        let requirements = Requirement::of_pool(pool);

        let mut unchecked: Vec<_> = requirements
            .iter()
            .map(|requirement| requirement.key.clone())
            .collect();
        unchecked.retain(|key| is_type_label(key));

        let mut types = Vec::new();
        for instance_type in &fleet.types {
            let labels = TypeLabels::new(instance_type);
            unchecked.retain(|key| !labels.known.contains_key(key));
            if requirements
                .iter()
                .all(|requirement| labels.meets(requirement))
            {
                types.push(instance_type);
            }
        }

        let mut capacity_types = vec![CapacityType::Spot, CapacityType::OnDemand];
        for requirement in &requirements {
            if requirement.key == CAPACITY_TYPE_LABEL {
                capacity_types
                    .retain(|capacity_type| requirement.admits(Some(capacity_type.as_str())));
            }
        }

        let book = PriceBook::new(&fleet.prices, &fleet.rules, &fleet.types);
        Self {
            types,
            capacity_types,
            unchecked,
            book,
            fleet,
        }
    }

    /// The hourly price of a machine. Its region, zone and system are those of `example`.
    pub fn price(
        &self,
        example: &Shape,
        instance_type: &InstanceType,
        capacity_type: CapacityType,
    ) -> Option<Amount> {
        let shape = Shape {
            instance_type: Some(instance_type.name.clone()),
            capacity_type: Some(capacity_type),
            capacity_block: false,
            ..example.clone()
        };
        let machine = MachineToPrice {
            cluster: self.fleet.cluster?,
            shape: &shape,
            size: &Size::of(instance_type),
        };
        let quote = self.book.compute(machine, self.fleet.now).ok()?;
        Some(Amount {
            amount: quote.rate,
            currency: quote.currency,
        })
    }

    /// The offer as users get it. The prices are for where the pool's nodes are, or else for where
    /// any of the cluster's nodes is.
    pub fn into_fit(self, pool_nodes: &[&FleetNode]) -> Fit {
        let mut nodes = pool_nodes.iter().copied().chain(&self.fleet.nodes);
        let mut prices = Vec::new();
        if let Some(example) = nodes.find(|node| node.shape.region.is_some()) {
            for instance_type in &self.types {
                for &capacity_type in &self.capacity_types {
                    prices.extend(self.price(&example.shape, instance_type, capacity_type));
                }
            }
        }

        // Prices in different currencies cannot be compared, so the first one's currency is used.
        let currency = prices.first().map(|price| price.currency.clone());
        prices.retain(|price| Some(&price.currency) == currency.as_ref());

        Fit {
            instance_types: self
                .types
                .iter()
                .map(|allowed| allowed.name.clone())
                .collect(),
            known_types: self.fleet.types.len() as i64,
            unchecked: self.unchecked,
            least_per_hour: prices.iter().map(|price| price.amount).min(),
            most_per_hour: prices.iter().map(|price| price.amount).max(),
            currency,
        }
    }

    /// What the node that replaces this one would cost. It has the same type if that is still
    /// allowed. Otherwise it costs at least as much as the cheapest type that is large enough, and
    /// at most as much as the dearest of the smallest such types.
    pub fn successor_price(&self, node: &FleetNode, currency: &str) -> Option<PriceRange> {
        let node_type_key = node.shape.type_key()?;
        let old_type = self
            .fleet
            .types
            .iter()
            .find(|known| type_key(&known.name) == node_type_key)?;
        let old_size = Resources::of(old_type);
        let keeps_type = self.types.contains(&old_type);
        let capacity_type = match node.shape.capacity_type {
            Some(same) if self.capacity_types.contains(&same) => same,
            _ => *self.capacity_types.first()?,
        };

        let mut candidates = Vec::new();
        for &instance_type in &self.types {
            let size = Resources::of(instance_type);
            let is_candidate = if keeps_type {
                instance_type == old_type
            } else {
                size.has_room_for(old_size)
            };
            if is_candidate
                && let Some(price) = self.price(&node.shape, instance_type, capacity_type)
                && price.currency == currency
            {
                candidates.push(Candidate {
                    size,
                    price: price.amount.decimal(),
                });
            }
        }

        let least = candidates.iter().map(|candidate| candidate.price).min()?;
        let smallest_size = candidates.iter().map(|candidate| candidate.size).min()?;
        candidates.retain(|candidate| candidate.size == smallest_size);
        let most = candidates.iter().map(|candidate| candidate.price).max()?;
        Some(PriceRange { least, most })
    }
}

/// An instance type that could replace a node.
struct Candidate {
    size: Resources,
    price: Decimal,
}

/// The size of an instance type. Sizes are ordered by GPUs, then by vCPUs, and then by memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Resources {
    gpus: i32,
    vcpus: Option<Decimal>,
    memory_mib: Option<i64>,
}

impl Resources {
    fn of(instance_type: &InstanceType) -> Self {
        Self {
            gpus: instance_type.gpus.unwrap_or(0),
            vcpus: instance_type.vcpus,
            memory_mib: instance_type.memory_mib,
        }
    }

    fn has_room_for(self, other: Self) -> bool {
        self.gpus >= other.gpus && self.vcpus >= other.vcpus && self.memory_mib >= other.memory_mib
    }
}
