//! The facts about an instance type, such as its vCPUs and memory. They come from a cloud's feed,
//! from its API, or from a user's file.

use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::cloud::Cloud;

/// The nominal size of an instance type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct InstanceType {
    pub cloud: String,
    #[serde(rename = "instance_type")]
    pub name: String,
    /// The number of vCPUs. Shared-core types have a fraction.
    #[schema(value_type = Option<String>, example = "2")]
    pub vcpus: Option<Decimal>,
    pub memory_mib: Option<i64>,
    pub arch: Option<String>,
    pub gpus: Option<i32>,
    /// Google Cloud only: the model of the GPUs that come with it.
    #[schema(example = "nvidia-l4")]
    pub gpu_model: Option<String>,
    /// Google Cloud only: the size of all the local SSDs that come with it.
    pub local_ssd_gib: Option<i64>,
    /// AWS only: how many pods its network interfaces have addresses for.
    pub max_pods: Option<i32>,
    /// AWS only: the size of all its instance store volumes, which is 0 if it has none.
    pub instance_store_gb: Option<i64>,
    /// AWS only: the zones in which your accounts can launch it, in the regions that have Karpenter
    /// pools. Null if no account has said so.
    pub zones: Option<Vec<String>>,
}

impl InstanceType {
    /// A type of which only the name is known.
    pub fn named(cloud: Cloud, name: &str) -> Self {
        Self {
            cloud: cloud.to_string(),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// These facts, with those that are missing taken from another description of the same type.
    pub fn filled_from(self, other: &Self) -> Self {
        Self {
            vcpus: self.vcpus.or(other.vcpus),
            memory_mib: self.memory_mib.or(other.memory_mib),
            arch: self.arch.or_else(|| other.arch.clone()),
            gpus: self.gpus.or(other.gpus),
            gpu_model: self.gpu_model.or_else(|| other.gpu_model.clone()),
            local_ssd_gib: self.local_ssd_gib.or(other.local_ssd_gib),
            max_pods: self.max_pods.or(other.max_pods),
            instance_store_gb: self.instance_store_gb.or(other.instance_store_gb),
            ..self
        }
    }
}

/// The form in which the names of instance types are compared. Azure varies their case, and writes
/// some underscores as spaces.
pub fn type_key(instance_type: &str) -> String {
    instance_type.to_lowercase().replace(' ', "_")
}

/// The name that `kubernetes.io/arch` has for a cloud's architecture, or for a list of them.
pub fn kubernetes_arch(arch: &str) -> String {
    let arch = arch.to_lowercase();
    if arch.contains("x86_64") || arch == "x64" {
        "amd64".to_owned()
    } else if arch.contains("arm64") || arch == "aarch64" {
        "arm64".to_owned()
    } else {
        arch
    }
}
