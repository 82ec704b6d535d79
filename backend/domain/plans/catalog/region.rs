//! Makes the instance types of one region from its prices, and from what its nodes have shown.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::text;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY};
use crate::domain::kubernetes::selector::Labels;
use crate::domain::plans::catalog::class::{NodeSettings, PoolClass, Provider};
use crate::domain::plans::catalog::hardware::{
    Described, MIB, OS_LABEL, REGION_LABEL, TYPE_LABEL, ZONE_LABEL,
};
use crate::domain::plans::catalog::offerings::Pricer;
use crate::domain::plans::catalog::size::{NodeSize, SIZED_RESOURCES};
use crate::domain::plans::catalog::{aws, azure};
use crate::domain::plans::machine_type::{MachineType, MachineTypes};
use crate::domain::plans::scenario::Node;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::price::{PriceComponent, PriceKind};
use crate::domain::prices::shape::Shape;
use crate::domain::scheduling::requirement::node_spec;

/// The prices and instance types of one region, as they hold for one cluster.
pub struct RegionPrices {
    pub cloud: Cloud,
    pub region: String,
    /// It may have types that the region does not offer.
    pub catalog: Catalog,
    /// The cluster whose price rules apply.
    pub cluster: ClusterId,
    pub now: Time,
}

/// The cloud that names a region so. AWS's names have hyphens, and Azure's have none.
pub fn cloud_of_region(region: &str) -> Cloud {
    if region.contains('-') {
        Cloud::Aws
    } else {
        Cloud::Azure
    }
}

/// The cloud that the classes of some pools are for.
pub fn cloud_of_pools(templates: &[Value]) -> Cloud {
    let pools = PoolClass::all_in(templates);
    let provider = pools.first().map_or(Provider::Aws, PoolClass::provider);
    provider.cloud()
}

/// For pools that have no nodes yet: the one among some regions whose zones their requirements
/// name, or else the only one.
pub fn region_of_pools(templates: &[Value], regions: &[String]) -> Option<String> {
    for pool in PoolClass::all_in(templates) {
        let requirements = node_spec(pool.pool).get("requirements");
        for (value, _) in requirements.texts() {
            if let Some(region) = regions.iter().find(|region| value.starts_with(*region)) {
                return Some(region.clone());
            }
        }
    }
    match regions {
        [only] => Some(only.clone()),
        _ => None,
    }
}

/// A node that shows the real size of its type.
struct Witness {
    settings: NodeSettings,
    size: NodeSize,
    created_at: Option<Time>,
}

pub(super) struct Region {
    /// Its list prices come first.
    prices: RegionPrices,
    /// The types that can be had here, by their keys.
    types: BTreeMap<String, InstanceType>,
    /// The zones in which an account says that it can launch.
    offered_zones: BTreeSet<String>,
    /// The zones of nodes and of prices.
    seen_zones: BTreeSet<String>,
    /// The newest node of each type and settings, by the type's key.
    witnesses: HashMap<String, Vec<Witness>>,
}

impl Region {
    pub fn new(mut prices: RegionPrices) -> Self {
        let catalog = &mut prices.catalog;
        let all_prices = &mut catalog.prices;
        all_prices.retain(|sourced| sourced.price.component == PriceComponent::Instance);
        all_prices.sort_by_key(|sourced| sourced.price.kind);

        let offered_zones = catalog.types.iter().flat_map(|facts| &facts.zones);
        let prices_zones = all_prices.iter().flat_map(|sourced| &sourced.price.zone);
        Self {
            offered_zones: offered_zones.flatten().cloned().collect(),
            seen_zones: prices_zones.cloned().collect(),
            types: offered_types(prices.cloud, &prices.catalog),
            witnesses: HashMap::new(),
            prices,
        }
    }

    pub fn cloud(&self) -> Cloud {
        self.prices.cloud
    }

    pub fn name(&self) -> &str {
        &self.prices.region
    }

    /// The currency that most prices are in. The user's own prices come before the list's.
    pub fn currency(&self) -> Option<String> {
        let prices = &self.prices.catalog.prices;
        let best_kind = prices.last()?.price.kind;
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        for sourced in prices {
            if sourced.price.kind == best_kind {
                *counts.entry(&sourced.price.currency).or_default() += 1;
            }
        }
        let (currency, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
        Some(currency.clone())
    }

    /// Notes a node's zone, and its size if a pool with these settings launched it.
    pub fn learn_from(&mut self, node: &Node, settings: Option<&NodeSettings>) {
        let region = node.labels.get(REGION_LABEL);
        if region.is_some_and(|region| !region.eq_ignore_ascii_case(self.name())) {
            return;
        }
        // Azure's machines that are in no zone have a number instead.
        if let Some(zone) = node.labels.get(ZONE_LABEL)
            && zone.contains('-')
        {
            self.seen_zones.insert(zone.clone());
        }

        let Some(settings) = settings else {
            return;
        };
        let Some(name) = node.labels.get(TYPE_LABEL) else {
            return;
        };
        if node.is_starting || node.allocatable.get(CPU) == 0 || node.allocatable.get(MEMORY) == 0 {
            return;
        }
        self.add_type_of(node, name);

        let witness = Witness {
            settings: settings.clone(),
            size: NodeSize {
                capacity: node.capacity.clone(),
                allocatable: node.allocatable.clone(),
            },
            created_at: node.created_at,
        };
        let of_type = self.witnesses.entry(type_key(name)).or_default();
        match of_type.iter_mut().find(|known| known.settings == *settings) {
            Some(known) if known.created_at < witness.created_at => *known = witness,
            Some(_) => {}
            None => of_type.push(witness),
        }
    }

    /// A type that runs here can be had here, even if no price list says so or gives its size.
    fn add_type_of(&mut self, node: &Node, name: &str) {
        let key = type_key(name);
        if !self.types.contains_key(&key) {
            let mut stored = self.prices.catalog.types.iter();
            let facts = match stored.find(|facts| type_key(&facts.name) == key) {
                Some(facts) => facts.clone(),
                None => InstanceType::named(self.cloud(), name),
            };
            self.types.insert(key.clone(), facts);
        }
        if let Some(facts) = self.types.get_mut(&key) {
            let vcpus = node.capacity.get(CPU) / 1_000;
            facts.vcpus.get_or_insert(vcpus.into());
            facts.memory_mib.get_or_insert_with(|| nominal_mib(node));
        }
    }

    /// The zones of a pool whose class has found subnets in `class_zones`, which may be none.
    pub fn zones(&self, class_zones: &BTreeSet<String>) -> BTreeSet<String> {
        for known in [class_zones, &self.offered_zones, &self.seen_zones] {
            if !known.is_empty() {
                return known.clone();
            }
        }
        let endings = match self.cloud() {
            Cloud::Azure => ["-1", "-2", "-3"],
            _ => ["a", "b", "c"],
        };
        let region = self.name();
        endings.map(|ending| format!("{region}{ending}")).into()
    }

    /// Says which zones are taken for a class that has found no subnets.
    pub fn zones_note(&self) -> String {
        let source = if !self.offered_zones.is_empty() {
            "all that the account can use"
        } else if !self.seen_zones.is_empty() {
            "those of the nodes and the spot prices"
        } else {
            "the usual ones of the region"
        };
        let zones = self.zones(&BTreeSet::new());
        let zones = text::listed(&Vec::from_iter(zones.iter().map(String::as_str)));
        format!(
            "Where a node class's subnets are not known, its zones are taken to be {source}: \
             {zones}."
        )
    }

    pub fn knows_offerings(&self) -> bool {
        !self.offered_zones.is_empty()
    }

    /// Whether some of the prices only stand in for the true ones.
    pub fn has_estimates(&self) -> bool {
        let mut prices = self.prices.catalog.prices.iter();
        prices.any(|sourced| sourced.price.estimate)
    }

    pub fn pricer<'a>(&'a self, currency: Option<&'a str>) -> Pricer<'a> {
        let catalog = &self.prices.catalog;
        let prices = &catalog.prices;
        let listed = prices.partition_point(|sourced| sourced.price.kind == PriceKind::List);
        let has_own_prices = listed < prices.len() || !catalog.rules.is_empty();
        Pricer {
            list: PriceBook::new(&prices[..listed], &[], &[]),
            own: has_own_prices.then(|| catalog.book()),
            place: Shape {
                cloud: Some(self.cloud()),
                region: Some(self.name().to_owned()),
                ..Shape::default()
            },
            cluster: self.prices.cluster,
            now: self.prices.now,
            currency,
        }
    }

    /// The region's types as a class makes them.
    pub fn for_class(
        &self,
        settings: &NodeSettings,
        zones: &BTreeSet<String>,
        pricer: &Pricer,
    ) -> MachineTypes {
        if settings.provider.cloud() != self.cloud() {
            return MachineTypes::default();
        }

        let common_labels = self.common_labels(settings);
        let mut knows_instance_stores = true;
        let mut types = Vec::new();
        for (key, facts) in &self.types {
            let described = match settings.provider {
                Provider::Azure => azure::describe(facts),
                Provider::Aws | Provider::AutoMode => aws::describe(facts, settings),
            };
            let Some(described) = described else {
                continue;
            };
            knows_instance_stores &= described.hardware.instance_store.is_some();

            let witness = self.witness(key, settings);
            let mut machine = sized(&facts.name, described, settings, witness);
            machine.labels.extend(common_labels.clone());
            machine.offerings = pricer.offerings(facts, settings.os(), zones);
            if !machine.offerings.is_empty() {
                types.push(machine);
            }
        }

        let unknown_labels = match settings.provider {
            Provider::Azure => azure::unknown_labels(),
            provider => aws::unknown_labels(provider, knows_instance_stores),
        };
        MachineTypes {
            types,
            unknown_labels,
        }
    }

    /// A node of the type with the same settings, or else with others on the same system.
    fn witness(&self, key: &str, settings: &NodeSettings) -> Option<&Witness> {
        let of_type = self.witnesses.get(key)?.iter();
        of_type
            .filter(|witness| witness.settings.os() == settings.os())
            .max_by_key(|witness| (witness.settings == *settings, witness.created_at))
    }

    fn common_labels(&self, settings: &NodeSettings) -> Labels {
        let mut pairs = vec![(OS_LABEL, settings.os()), (REGION_LABEL, self.name())];
        if settings.provider == Provider::AutoMode {
            pairs.push(("eks.amazonaws.com/compute-type", "auto"));
        }
        let windows_build = match settings.image_family.as_str() {
            "Windows2019" => Some("10.0.17763"),
            "Windows2022" => Some("10.0.20348"),
            "Windows2025" => Some("10.0.26100"),
            _ => None,
        };
        if let Some(build) = windows_build {
            pairs.push(("node.kubernetes.io/windows-build", build));
        }

        let mut labels = Labels::new();
        for (key, value) in pairs {
            labels.insert(key.to_owned(), value.to_owned());
        }
        labels
    }
}

/// The types that an account can launch in the region, or else those that have a price there. With
/// neither, nothing tells the cloud's types apart.
fn offered_types(cloud: Cloud, catalog: &Catalog) -> BTreeMap<String, InstanceType> {
    let mut stored = BTreeMap::new();
    for facts in &catalog.types {
        stored.insert(type_key(&facts.name), facts.clone());
    }
    if stored.values().any(|facts| facts.zones.is_some()) {
        stored.retain(|_, facts| facts.zones.is_some());
        return stored;
    }
    if catalog.prices.is_empty() {
        return stored;
    }

    let mut priced = BTreeMap::new();
    for sourced in &catalog.prices {
        let name = &sourced.price.item;
        priced.entry(type_key(name)).or_insert_with_key(|key| {
            let facts = stored.remove(key);
            facts.unwrap_or_else(|| InstanceType::named(cloud, name))
        });
    }
    priced
}

/// The memory that a node's provider states in a label, or else what its kubelet has found.
fn nominal_mib(node: &Node) -> i64 {
    for (key, value) in &node.labels {
        let is_memory = key.ends_with("/instance-memory") || key.ends_with("/sku-memory");
        if is_memory && let Ok(mib) = value.parse() {
            return mib;
        }
    }
    node.capacity.get(MEMORY) / MIB
}

/// A type with its size, and without offerings. What a real node shows comes before the estimate.
fn sized(
    name: &str,
    described: Described,
    settings: &NodeSettings,
    witness: Option<&Witness>,
) -> MachineType {
    let Described {
        mut labels,
        hardware,
    } = described;
    labels.insert(TYPE_LABEL.to_owned(), name.to_owned());

    let mut size = NodeSize::estimate(&hardware, settings);
    let lacks_store_size = settings.uses_instance_store && hardware.instance_store.is_none();
    let mut is_size_guessed = hardware.is_guessed || lacks_store_size;
    if let Some(witness) = witness {
        let real = witness
            .size
            .resettled(&hardware, &witness.settings, settings);
        // Karpenter counts whole devices, whatever a node's plugin makes of them.
        for (resource, amount) in &real.allocatable.0 {
            let is_taken = SIZED_RESOURCES.contains(&resource.as_str())
                || resource.starts_with(aws::NETWORK_RESOURCES);
            if is_taken && *amount > 0 {
                size.take(resource, &real);
            }
        }
        is_size_guessed &= witness.settings.kubelet != settings.kubelet;
    }

    MachineType {
        name: name.to_owned(),
        labels,
        capacity: size.capacity,
        allocatable: size.allocatable,
        is_size_guessed,
        offerings: Vec::new(),
    }
}
