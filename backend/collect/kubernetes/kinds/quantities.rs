//! Reads a list of resources with their quantities, such as a Node's capacity or a pod's requests.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::collect::kubernetes::kinds::lenient::lenient;
use crate::domain::kubernetes::gpu_devices::GpuDevices;
use crate::domain::kubernetes::quantity;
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
            *memory = memory.saturating_add(self.huge_page_bytes().unwrap_or(0));
        }
        Some(resources)
    }

    /// The huge pages of all sizes together. Returns `None` if the list names none.
    pub fn huge_page_bytes(&self) -> Option<i64> {
        self.by_name
            .keys()
            .filter(|name| name.starts_with("hugepages-"))
            .filter_map(|name| self.read(name, quantity::units))
            .reduce(i64::saturating_add)
    }

    pub fn storage_bytes(&self) -> Option<i64> {
        self.read("ephemeral-storage", quantity::units)
    }

    pub fn pods(&self) -> Option<usize> {
        self.read("pods", quantity::units)?.try_into().ok()
    }

    fn read(&self, name: &str, parse: fn(&str) -> Option<i64>) -> Option<i64> {
        match self.by_name.get(name)? {
            Value::String(text) => parse(text),
            // A custom resource may give a quantity as a number.
            number => parse(&number.to_string()),
        }
    }
}
