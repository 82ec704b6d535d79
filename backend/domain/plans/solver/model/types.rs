//! A list of instance types, indexed so that any requirement gives a bit set of types.

use std::cell::RefCell;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::plans::machine_type::{MachineType, MachineTypes, Offering};
use crate::domain::plans::solver::model::labels::{
    CAPACITY_TYPE, Dictionary, INSTANCE_TYPE, Key, LabelSet, Value, ZONE,
};
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::values::Values;

/// Some types of one [`TypeIndex`], by their positions in it.
pub type TypeSet = FixedBitSet;

/// Every node has these labels. So if no type has one, its value is only unknown.
const UNIVERSAL_KEYS: [&str; 3] = [
    "kubernetes.io/arch",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
];

const ACCELERATORS: [&str; 5] = [
    "nvidia.com/gpu",
    "amd.com/gpu",
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
    "habana.ai/gaudi",
];

pub struct TypeIndex<'a> {
    pub types: Vec<IndexedType<'a>>,
    pub markets: Vec<Market>,
    /// All offers, the cheapest first.
    pub offers: Vec<Offer<'a>>,
    /// The keys that at least one type has.
    pub known_keys: HashSet<Key>,
    /// The keys of which a type may have any value, where it does not say.
    pub unknown_keys: HashSet<Key>,
    /// The bare-metal types, and those with GPUs or other accelerators.
    pub exotic: TypeSet,
    pub by_name: HashMap<&'a str, usize>,
    /// The types that meet each requirement that has been asked about.
    answers: RefCell<HashMap<Key, HashMap<Values, TypeSet>>>,
}

pub struct IndexedType<'a> {
    pub source: &'a MachineType,
    pub labels: LabelSet,
    pub capacity: Size<'a>,
    pub allocatable: Size<'a>,
    pub offers: Vec<Offer<'a>>,
}

/// One capacity type in one zone, with the types that can be had there.
pub struct Market {
    pub zone: Value,
    pub capacity_type: Value,
    pub types: TypeSet,
}

/// One type in one market.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub instance_type: usize,
    pub market: usize,
    pub source: &'a Offering,
    /// The list price, only to choose by. An unknown spot price counts as the on-demand one, which
    /// it cannot exceed. Any other unknown price is infinite.
    pub cost: f64,
}

/// A list price as Karpenter holds it. It adds and compares floats, so its choices do too.
pub fn cost_of(price: Option<Money>) -> Option<f64> {
    price?.decimal().to_f64()
}

impl<'a> TypeIndex<'a> {
    pub fn new(source: &'a MachineTypes, dictionary: &mut Dictionary) -> Self {
        let mut index = Self {
            types: Vec::new(),
            markets: Vec::new(),
            offers: Vec::new(),
            known_keys: HashSet::default(),
            unknown_keys: HashSet::default(),
            exotic: TypeSet::with_capacity(source.types.len()),
            by_name: HashMap::default(),
            answers: RefCell::default(),
        };
        for machine_type in &source.types {
            index.add(machine_type, source.types.len(), dictionary);
        }
        for key in &source.unknown_labels {
            index.unknown_keys.insert(dictionary.key(key));
        }
        for key in UNIVERSAL_KEYS.map(|key| dictionary.key(key)) {
            if !index.known_keys.contains(&key) {
                index.unknown_keys.insert(key);
            }
        }
        index.sort_offers();
        index
    }

    fn add(&mut self, source: &'a MachineType, type_count: usize, dictionary: &mut Dictionary) {
        let position = self.types.len();
        let mut labels = dictionary.labels(&source.labels);
        labels.insert(INSTANCE_TYPE, dictionary.value(&source.name));
        let keys = labels.all().iter().map(|label| label.key);
        self.known_keys.extend(keys);

        let on_demand_cost = source
            .offerings
            .iter()
            .find(|offering| offering.capacity_type == CapacityType::OnDemand)
            .and_then(|offering| cost_of(offering.price.list));
        let mut offers = Vec::new();
        for offering in &source.offerings {
            let market = self.market_of(offering, type_count, dictionary);
            self.markets[market].types.insert(position);
            let cost = cost_of(offering.price.list).or(on_demand_cost);
            offers.push(Offer {
                instance_type: position,
                market,
                source: offering,
                cost: cost.unwrap_or(f64::INFINITY),
            });
        }
        self.offers.extend(&offers);
        self.exotic.set(position, is_exotic(source));
        self.by_name.insert(&source.name, position);
        self.types.push(IndexedType {
            source,
            labels,
            capacity: Size::of(&source.capacity),
            allocatable: Size::of(&source.allocatable),
            offers,
        });
    }

    fn market_of(
        &mut self,
        offering: &Offering,
        type_count: usize,
        dictionary: &mut Dictionary,
    ) -> usize {
        let zone = dictionary.value(&offering.zone);
        let capacity_type = dictionary.value(offering.capacity_type.as_str());
        let is_same = |known: &Market| known.zone == zone && known.capacity_type == capacity_type;
        if let Some(position) = self.markets.iter().position(is_same) {
            return position;
        }
        self.markets.push(Market {
            zone,
            capacity_type,
            types: TypeSet::with_capacity(type_count),
        });
        self.markets.len() - 1
    }

    /// Among equal costs, spot comes first. Types with no price come last, the smallest first.
    fn sort_offers(&mut self) {
        let types = &self.types;
        self.offers.sort_by(|first, second| {
            let first_type = &types[first.instance_type];
            let second_type = &types[second.instance_type];
            let is_on_demand = |offer: &Offer| offer.source.capacity_type == CapacityType::OnDemand;
            (first.cost.total_cmp(&second.cost))
                .then_with(|| is_on_demand(first).cmp(&is_on_demand(second)))
                .then_with(|| first_type.capacity.cpu.cmp(&second_type.capacity.cpu))
                .then_with(|| first_type.capacity.memory.cmp(&second_type.capacity.memory))
                .then_with(|| first_type.source.name.cmp(&second_type.source.name))
        });
    }

    pub fn no_types(&self) -> TypeSet {
        TypeSet::with_capacity(self.types.len())
    }

    pub fn all_types(&self) -> TypeSet {
        let mut all = self.no_types();
        all.insert_range(..);
        all
    }

    /// Whether the cloud sets this label, so that a pool need not mention it.
    pub fn is_set_by_cloud(&self, key: Key) -> bool {
        is_market_key(key) || self.known_keys.contains(&key) || self.unknown_keys.contains(&key)
    }

    /// Takes the types out of a set whose label has none of these values.
    pub fn keep_matching(&self, types: &mut TypeSet, key: Key, values: &Values) {
        if is_market_key(key) || !self.known_keys.contains(&key) {
            return;
        }
        let mut answers = self.answers.borrow_mut();
        let of_key = answers.entry(key).or_default();
        if !of_key.contains_key(values) {
            of_key.insert(values.clone(), self.matching(key, values));
        }
        types.intersect_with(&of_key[values]);
    }

    fn matching(&self, key: Key, values: &Values) -> TypeSet {
        let may_be_unknown = self.unknown_keys.contains(&key);
        let mut matching = self.no_types();
        for (position, indexed) in self.types.iter().enumerate() {
            let value = indexed.labels.get(key);
            let is_unknown = may_be_unknown && value == Value::Absent;
            matching.set(position, is_unknown || values.contains(value));
        }
        matching
    }

    /// Takes the types out of a set that are offered in none of these zones and capacity types.
    pub fn keep_offered(&self, types: &mut TypeSet, zones: &Values, capacity_types: &Values) {
        let mut offered = self.no_types();
        for market in &self.markets {
            if market.is_among(zones, capacity_types) {
                offered.union_with(&market.types);
            }
        }
        types.intersect_with(&offered);
    }

    /// Every value that the cloud gives one of its labels. A value may come more than once.
    pub fn values_of(&self, key: Key) -> Vec<Value> {
        let markets = self.markets.iter();
        match key {
            ZONE => markets.map(|market| market.zone).collect(),
            CAPACITY_TYPE => markets.map(|market| market.capacity_type).collect(),
            _ => {
                let types = self.types.iter();
                types.map(|indexed| indexed.labels.get(key)).collect()
            }
        }
    }
}

impl Market {
    pub fn is_among(&self, zones: &Values, capacity_types: &Values) -> bool {
        zones.contains(self.zone) && capacity_types.contains(self.capacity_type)
    }
}

fn is_exotic(machine_type: &MachineType) -> bool {
    let has_accelerator = ACCELERATORS
        .iter()
        .any(|resource| machine_type.capacity.get(resource) > 0);
    has_accelerator || machine_type.name.contains("metal")
}

/// Whether a label depends on where and how a machine is bought, and not on its type.
pub fn is_market_key(key: Key) -> bool {
    key == ZONE || key == CAPACITY_TYPE
}
