//! Reads a list of resources with their quantities, such as a Node's capacity or a pod's requests.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::collect::kubernetes::kinds::lenient::lenient;
use crate::domain::kubernetes::gpu_devices::GpuDevices;
use crate::domain::kubernetes::quantity;
use crate::domain::kubernetes::resource_list::{self, ResourceList};
use crate::domain::kubernetes::snapshot::Resources;

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Quantities {
    #[serde(deserialize_with = "lenient")]
    by_name: BTreeMap<String, Value>,
}

impl Quantities {
    /// The CPU, memory and GPUs. Returns `None` if the list is empty.
    pub fn resources(&self) -> Option<Resources> {
        if self.by_name.is_empty() {
            return None;
        }
        let mut resources = Resources {
            cpu_millis: self.read("cpu", quantity::millis),
            memory_bytes: self.read("memory", quantity::units),
            ..Resources::default()
        };

        let mut devices = GpuDevices::default();
        for name in self.by_name.keys() {
            devices.add(name, || self.read(name, quantity::units));
        }
        devices.write_to(&mut resources);
        Some(resources)
    }

    /// What a Node offers to pods. Its allocatable memory leaves its huge pages out, although its
    /// capacity has them.
    pub fn allocatable(&self) -> Option<Resources> {
        let mut resources = self.resources()?;
        if let Some(memory) = &mut resources.memory_bytes {
            *memory = memory.saturating_add(self.list().huge_page_bytes());
        }
        Some(resources)
    }

    /// Every resource of which there is some.
    pub fn list(&self) -> ResourceList {
        let mut list = ResourceList::default();
        for name in self.names() {
            if let Some(amount @ 1..) = self.amount(name) {
                list.set(name, amount);
            }
        }
        list
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The amount of one resource, in the units of a [`ResourceList`].
    pub fn amount(&self, name: &str) -> Option<i64> {
        self.read(name, |text| resource_list::amount(name, text))
    }

    pub fn storage_bytes(&self) -> Option<i64> {
        self.read("ephemeral-storage", quantity::units)
    }

    pub fn pods(&self) -> Option<usize> {
        self.read("pods", quantity::units)?.try_into().ok()
    }

    fn read(&self, name: &str, parse: impl Fn(&str) -> Option<i64>) -> Option<i64> {
        match self.by_name.get(name)? {
            Value::String(text) => parse(text),
            // A custom resource may give a quantity as a number.
            number => parse(&number.to_string()),
        }
    }
}
