//! Gives each pool the instance types of its node class, and says what had to be assumed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::plans::catalog::class::{NodeSettings, PoolClass};
use crate::domain::plans::catalog::file;
use crate::domain::plans::catalog::region::{Region, RegionPrices};
use crate::domain::plans::machine_type::{MachineType, MachineTypes};
use crate::domain::plans::scenario::{Pool, Scenario};

/// One region's instance types and their offerings. [`Self::add_to`] puts them into a scenario.
#[derive(Default)]
pub struct MachineCatalog {
    /// The currency of all its prices.
    pub currency: Option<String>,
    /// What it lacks, as whole sentences.
    pub not_checked: Vec<String>,
    /// Whether the templates are all that a cluster has, so that a class which they lack does not
    /// exist. Otherwise such a class is taken to say nothing.
    pub has_all_classes: bool,
    source: Source,
    release: Option<Version>,
}

#[derive(Default)]
enum Source {
    #[default]
    Nothing,
    File(Vec<MachineType>),
    Prices(Box<Region>),
}

/// All that tells the instance types of two pools apart.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    settings: NodeSettings,
    class_zones: BTreeSet<String>,
    architectures: Option<Vec<String>>,
}

impl Variant {
    /// The provider launches no type that none of the class's images runs on.
    fn keep_with_images(&self, mut of_class: MachineTypes) -> MachineTypes {
        if let Some(architectures) = &self.architectures {
            of_class.types.retain(|machine| {
                let own = machine.labels.get("kubernetes.io/arch");
                own.is_none_or(|own| architectures.contains(own))
            });
        }
        of_class
    }
}

impl MachineCatalog {
    /// Reads a list of instance types with their labels, sizes, zones and prices in US dollars.
    pub fn from_json(json: &str) -> Result<Self, Invalid> {
        Ok(Self {
            currency: Some("USD".to_owned()),
            source: Source::File(file::read(json)?),
            ..Self::default()
        })
    }

    pub fn from_prices(prices: RegionPrices) -> Self {
        let region = Region::new(prices);
        Self {
            currency: region.currency(),
            source: Source::Prices(Box::new(region)),
            ..Self::default()
        }
    }

    /// Takes the release of Karpenter from a scenario, and real sizes and zones from its nodes.
    /// `templates` are the pools and classes that the nodes run under.
    pub fn learn_from(&mut self, scenario: &Scenario, templates: &[Value]) {
        self.release = scenario.version;
        // The nodes have their prices already, and currencies are never added.
        if scenario.currency.is_some() && !matches!(self.source, Source::File(_)) {
            self.currency.clone_from(&scenario.currency);
        }
        let Source::Prices(region) = &mut self.source else {
            return;
        };

        let mut settings_by_pool = HashMap::new();
        for pool in PoolClass::all_in(templates) {
            settings_by_pool.insert(pool.name(), pool.settings(self.release));
        }
        for node in &scenario.nodes {
            let pool = node.pool.as_deref();
            region.learn_from(node, pool.and_then(|pool| settings_by_pool.get(pool)));
        }
    }

    /// Gives a scenario its pools and their currency, and adds what the catalogue had to assume to
    /// its `not_checked`. `templates` has the manifests of pools and node classes together.
    pub fn add_to(&self, scenario: &mut Scenario, templates: &[Value]) {
        scenario.pools = self.pools(templates);
        scenario.currency.clone_from(&self.currency);
        for note in self.notes(templates) {
            if !scenario.not_checked.contains(&note) {
                scenario.not_checked.push(note);
            }
        }
    }

    /// The pools among the templates. Those whose classes are alike share their types.
    pub fn pools(&self, templates: &[Value]) -> Vec<Pool> {
        let pricer = match &self.source {
            Source::Prices(region) => Some(region.pricer(self.currency.as_deref())),
            _ => None,
        };
        let types_of = |variant: &Variant| match (&self.source, &pricer) {
            (Source::File(types), _) => {
                file::for_class(types, &variant.settings, &variant.class_zones)
            }
            (Source::Prices(region), Some(pricer)) => {
                let zones = region.zones(&variant.class_zones);
                region.for_class(&variant.settings, &zones, pricer)
            }
            _ => MachineTypes::default(),
        };

        let mut built: HashMap<Variant, Arc<MachineTypes>> = HashMap::new();
        let mut pools = Vec::new();
        for pool in PoolClass::all_in(templates) {
            let variant = Variant {
                settings: pool.settings(self.release),
                class_zones: pool.zones(),
                architectures: pool.architectures(),
            };
            let types = built.entry(variant);
            let types = types.or_insert_with_key(|variant| {
                Arc::new(variant.keep_with_images(types_of(variant)))
            });
            pools.push(Pool {
                manifest: pool.pool.clone(),
                types: Arc::clone(types),
                unready_because: self.unready_because(&pool),
            });
        }
        pools
    }

    fn unready_because(&self, pool: &PoolClass) -> Option<String> {
        match pool.missing_class() {
            Some(Reference { kind, name }) if self.has_all_classes => {
                Some(format!("its {kind} `{name}` does not exist"))
            }
            _ => pool.unready_because(self.release),
        }
    }

    fn notes(&self, templates: &[Value]) -> Vec<String> {
        let pools = PoolClass::all_in(templates);
        if pools.is_empty() {
            return Vec::new();
        }
        let mut notes = self.not_checked.clone();
        for pool in &pools {
            if let Some(Reference { kind, name }) = pool.missing_class()
                && !self.has_all_classes
            {
                notes.push(format!(
                    "The {kind} `{name}` is not among the files, so its nodes are taken to have \
                     the default kubelet settings and disks."
                ));
            }
        }
        if let Source::Prices(region) = &self.source {
            notes.extend(region_notes(region, &pools));
        }
        notes
    }
}

fn region_notes(region: &Region, pools: &[PoolClass]) -> Vec<String> {
    let mut notes = Vec::new();
    for pool in pools {
        let cloud = pool.provider().cloud();
        if cloud != region.cloud() {
            notes.push(format!(
                "No instance type is known for the pool `{}`: its node class is for {}, and the \
                 prices are those of {} on {}.",
                pool.name(),
                cloud.label(),
                region.name(),
                region.cloud().label(),
            ));
        }
    }

    if pools.iter().any(|pool| pool.zones().is_empty()) {
        notes.push(region.zones_note());
    }
    if !region.knows_offerings() {
        notes.push("Every instance type is taken to be offered in every zone.".to_owned());
    }
    if region.has_estimates() && pools.iter().any(PoolClass::allows_spot) {
        let note = "Spot prices from the public feed are the lowest of the region, so a spot node \
                    can cost more.";
        notes.push(note.to_owned());
    }
    notes
}
