//! What is kept of a pod's spec. It has nothing that differs among the pods of one workload, so it
//! is stored once and shared.
//!
//! These types are stored as JSON, so a new field needs a default.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::resource_list::ResourceList;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PodSpec {
    pub constraints: Constraints,
    pub containers: Vec<ContainerSize>,
    pub init_containers: Vec<ContainerSize>,
    /// As Kubernetes names them, such as `hostPath`. An `emptyDir` in memory is `emptyDir:Memory`.
    pub volume_kinds: BTreeSet<String>,
}

/// What one container asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerSize {
    pub name: String,
    pub requests: ResourceList,
    pub limits: ResourceList,
    /// Whether it is an init container that keeps running.
    pub is_sidecar: bool,
}

impl PodSpec {
    /// The containers that run for as long as the pod does.
    pub fn lasting_containers(&self) -> Vec<ContainerSize> {
        let sidecars = self.init_containers.iter().filter(|own| own.is_sidecar);
        self.containers.iter().chain(sidecars).cloned().collect()
    }
}
