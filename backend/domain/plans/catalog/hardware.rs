//! What an instance type is made of, before any node class has a say.

use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::Labels;

pub const ARCH_LABEL: &str = "kubernetes.io/arch";
pub const OS_LABEL: &str = "kubernetes.io/os";
pub const TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
pub const REGION_LABEL: &str = "topology.kubernetes.io/region";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

pub const MIB: i64 = 1 << 20;
pub const GIB: i64 = 1 << 30;
pub const GB: i64 = 1_000_000_000;

/// The facts from which the size of a node follows.
#[derive(Clone, Debug, Default)]
pub struct Hardware {
    pub vcpus: i64,
    /// The memory that the kubelet finds, in bytes.
    pub memory: i64,
    /// On AWS, how many pods its network interfaces have addresses for.
    pub addressable_pods: i64,
    /// In bytes. It is `None` if it is not known whether the type has one, or how large.
    pub instance_store: Option<i64>,
    /// Its extended resources, such as GPUs.
    pub devices: ResourceList,
    /// Whether one of these facts was guessed from the type's name.
    pub is_guessed: bool,
}

/// An instance type as its cloud's provider describes it.
pub struct Described {
    pub labels: Labels,
    pub hardware: Hardware,
}

/// The bytes that Karpenter expects to be left of a nominal size, after 7.5% for the machine.
pub fn usable_memory(nominal_mib: i64) -> i64 {
    let overhead_mib = (nominal_mib * 75 + 999) / 1_000;
    (nominal_mib - overhead_mib) * MIB
}

/// A count of vCPUs or of MiB, unless no machine could have it. Imported files can say anything.
pub fn plausible(amount: i64) -> Option<i64> {
    (1..1 << 32).contains(&amount).then_some(amount)
}
