//! Reads a catalogue from a JSON file, whose labels, sizes and prices are taken as they are given.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::base::text;
use crate::domain::kubernetes::resource_list::{self, CPU, MEMORY, PODS, ResourceList};
use crate::domain::kubernetes::selector::Labels;
use crate::domain::manifests::field::Field;
use crate::domain::plans::catalog::aws;
use crate::domain::plans::catalog::class::NodeSettings;
use crate::domain::plans::catalog::hardware::{GB, Hardware, TYPE_LABEL};
use crate::domain::plans::catalog::size::NodeSize;
use crate::domain::plans::machine_type::{HourlyPrice, MachineType, MachineTypes, Offering};
use crate::domain::prices::checks;

/// No cloud has a quarter as many.
const MOST_TYPES: usize = 10_000;
const MOST_ZONES: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an instance type")]
struct Entry {
    name: String,
    #[serde(default)]
    labels: Labels,
    capacity: BTreeMap<String, Value>,
    allocatable: BTreeMap<String, Value>,
    zones: BTreeSet<String>,
    /// By capacity type. Null stands for an offering whose price is not known.
    price_per_hour: BTreeMap<String, Value>,
}

pub fn read(json: &str) -> Result<Vec<MachineType>, Invalid> {
    let json = json.trim_start_matches('\u{feff}');
    let entries: Vec<Entry> = serde_json::from_str(json).map_err(|error| syntax_fault(&error))?;
    if entries.is_empty() {
        return Err(Invalid::new("the catalogue has no instance type"));
    }
    if entries.len() > MOST_TYPES {
        let message = format!("a catalogue may have at most {MOST_TYPES} instance types");
        return Err(Invalid::new(message));
    }

    let mut names = HashSet::new();
    let mut types = Vec::new();
    for entry in &entries {
        if !names.insert(&entry.name) {
            return Err(entry.fault("name", "is given twice"));
        }
        types.push(entry.machine_type()?);
    }
    Ok(types)
}

/// The file's types as a class makes them. The file has their sizes under a class that says
/// nothing. If the class has found subnets, only their `zones` are left.
pub fn for_class(
    types: &[MachineType],
    settings: &NodeSettings,
    zones: &BTreeSet<String>,
) -> MachineTypes {
    let defaults = NodeSettings::defaults(settings.provider);
    let mut types = types.to_vec();
    for machine in &mut types {
        let given = NodeSize {
            capacity: machine.capacity.clone(),
            allocatable: machine.allocatable.clone(),
        };
        let size = given.resettled(&hardware_of(machine, settings), &defaults, settings);
        machine.capacity = size.capacity;
        machine.allocatable = size.allocatable;

        if !zones.is_empty() {
            let offerings = &mut machine.offerings;
            offerings.retain(|offering| zones.contains(&offering.zone));
        }
    }
    MachineTypes {
        types,
        ..MachineTypes::default()
    }
}

fn hardware_of(machine: &MachineType, settings: &NodeSettings) -> Hardware {
    let store_label = format!("{}local-nvme", aws::label_prefix(settings.provider));
    let store_gb = machine.labels.get(&store_label);
    let store_gb = store_gb.and_then(|size| size.parse::<i64>().ok());
    Hardware {
        vcpus: machine.capacity.get(CPU) / 1_000,
        addressable_pods: machine.capacity.get(PODS),
        instance_store: store_gb.map(|size| size.saturating_mul(GB)),
        ..Hardware::default()
    }
}

fn syntax_fault(error: &serde_json::Error) -> Invalid {
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        Some((cause, _place)) => cause,
        None => &message,
    };
    let cause = text::clean(cause, 300);
    let fault = Invalid::new(format!("this is no JSON list of instance types: {cause}"));
    fault.on_line(error.line() as u64)
}

impl Entry {
    fn machine_type(&self) -> Result<MachineType, Invalid> {
        if self.name.trim().is_empty() {
            return Err(Invalid::field("name", "must not be empty"));
        }
        let capacity = self.resources("capacity", &self.capacity)?;
        let allocatable = self.resources("allocatable", &self.allocatable)?;
        for (resource, amount) in &allocatable.0 {
            if *amount > capacity.get(resource) {
                let field = format!("allocatable.{resource}");
                return Err(self.fault(&field, "is more than the capacity"));
            }
        }

        let mut labels = self.labels.clone();
        let type_label = labels.entry(TYPE_LABEL.to_owned());
        type_label.or_insert_with(|| self.name.clone());
        Ok(MachineType {
            name: self.name.clone(),
            labels,
            capacity,
            allocatable,
            is_size_guessed: false,
            offerings: self.offerings()?,
        })
    }

    fn resources(
        &self,
        list: &str,
        written: &BTreeMap<String, Value>,
    ) -> Result<ResourceList, Invalid> {
        for resource in [CPU, MEMORY, PODS] {
            if !written.contains_key(resource) {
                return Err(self.fault(&format!("{list}.{resource}"), "is missing"));
            }
        }

        let mut resources = ResourceList::default();
        for (resource, quantity) in written {
            let Some(amount) = resource_list::amount(resource, &Field::root(quantity).shown())
            else {
                let field = format!("{list}.{resource}");
                return Err(self.fault(&field, "must be a quantity, such as 1930m or 8Gi"));
            };
            resources.set(resource, amount);
        }
        Ok(resources)
    }

    fn offerings(&self) -> Result<Vec<Offering>, Invalid> {
        if !(1..=MOST_ZONES).contains(&self.zones.len()) {
            return Err(self.fault("zones", &format!("must have 1 to {MOST_ZONES} zones")));
        }
        if self.price_per_hour.is_empty() {
            return Err(self.fault("price_per_hour", "must have on-demand, spot or both"));
        }

        let mut offerings = Vec::new();
        for (word, written) in &self.price_per_hour {
            let field = format!("price_per_hour.{word}");
            let capacity_type = match word.as_str() {
                "on-demand" => CapacityType::OnDemand,
                "spot" => CapacityType::Spot,
                "reserved" => CapacityType::Reserved,
                _ => return Err(self.fault(&field, "must be on-demand, spot or reserved")),
            };
            let rate = rate(written).map_err(|message| self.fault(&field, &message))?;
            let price = HourlyPrice {
                list: rate,
                paid: rate,
            };
            for zone in &self.zones {
                offerings.push(Offering {
                    zone: zone.clone(),
                    capacity_type,
                    price,
                });
            }
        }
        Ok(offerings)
    }

    fn fault(&self, field: &str, message: &str) -> Invalid {
        let field = text::clean(&format!("{field} of {}", self.name), 200);
        Invalid::field(&field, message)
    }
}

fn rate(written: &Value) -> Result<Option<Money>, String> {
    if written.is_null() {
        return Ok(None);
    }
    let Ok(rate) = Field::root(written).shown().parse::<Decimal>() else {
        return Err("must be a number, such as \"0.096\"".to_owned());
    };
    checks::rate(rate).map(Some)
}
