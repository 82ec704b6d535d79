//! Amounts of resources by their names, as a Node offers them or a pod requests them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::kubernetes::quantity;

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const STORAGE: &str = "ephemeral-storage";
pub const HUGE_PAGES_PREFIX: &str = "hugepages-";

/// How many pods a kubelet takes unless it is told otherwise.
pub const DEFAULT_POD_LIMIT: i64 = 110;

/// CPU is in millicores, and every other resource in its own units, such as bytes or devices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ResourceList(pub BTreeMap<String, i64>);

impl ResourceList {
    /// The amount of one resource. A resource that the list lacks has none.
    pub fn get(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn set(&mut self, name: &str, amount: i64) {
        self.0.insert(name.to_owned(), amount);
    }

    /// The huge pages of all sizes together.
    pub fn huge_page_bytes(&self) -> i64 {
        let mut bytes: i64 = 0;
        for (name, amount) in &self.0 {
            if name.starts_with(HUGE_PAGES_PREFIX) {
                bytes = bytes.saturating_add(*amount);
            }
        }
        bytes
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Reads a quantity of one resource, such as `250m` of `cpu`, in the units of a [`ResourceList`].
pub fn amount(resource: &str, text: &str) -> Option<i64> {
    if resource == CPU {
        quantity::millis(text)
    } else {
        quantity::units(text)
    }
}
