//! Works out a node's capacity, and how much of it pods can have, as Karpenter estimates them.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::kubernetes::quantity;
use crate::domain::kubernetes::resource_list::{
    CPU, DEFAULT_POD_LIMIT, MEMORY, PODS, ResourceList, STORAGE,
};
use crate::domain::plans::catalog::class::{NodeSettings, Provider};
use crate::domain::plans::catalog::hardware::{GIB, Hardware, MIB};

/// The resources that a node class has a say in.
pub const SIZED_RESOURCES: [&str; 4] = [CPU, MEMORY, PODS, STORAGE];

/// With Azure's overlay network, which is the default.
const AZURE_DEFAULT_PODS: i64 = 250;

/// The resources of one node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeSize {
    pub capacity: ResourceList,
    pub allocatable: ResourceList,
}

impl NodeSize {
    pub fn estimate(hardware: &Hardware, settings: &NodeSettings) -> Self {
        let pods = pods(hardware, settings);
        let mut capacity = hardware.devices.clone();
        capacity.set(CPU, hardware.vcpus * 1_000);
        capacity.set(MEMORY, hardware.memory);
        capacity.set(PODS, pods);
        capacity.set(STORAGE, storage(hardware, settings));

        let kubelet = &settings.kubelet;
        let mut allocatable = capacity.clone();
        for resource in [CPU, MEMORY, STORAGE] {
            let whole = capacity.get(resource);
            let for_kubelet = match kubelet.kube_reserved.get(resource) {
                Some(written) => *written,
                None => default_reserve(resource, hardware, settings, pods),
            };
            let for_system = kubelet.system_reserved.get(resource).copied();
            let left = whole
                .saturating_sub(for_kubelet)
                .saturating_sub(for_system.unwrap_or(0))
                .saturating_sub(eviction_threshold(resource, whole, settings));
            allocatable.set(resource, left.max(0));
        }
        Self {
            capacity,
            allocatable,
        }
    }

    /// The size of a node under `new` settings, given that it has this size under `old` ones. A
    /// resource keeps its known amounts unless the change of settings bears on it.
    pub fn resettled(&self, hardware: &Hardware, old: &NodeSettings, new: &NodeSettings) -> Self {
        let hardware = Hardware {
            memory: self.capacity.get(MEMORY),
            ..hardware.clone()
        };
        let before = Self::estimate(&hardware, old);
        let after = Self::estimate(&hardware, new);

        let mut size = self.clone();
        for resource in SIZED_RESOURCES {
            let is_changed = before.capacity.get(resource) != after.capacity.get(resource)
                || before.allocatable.get(resource) != after.allocatable.get(resource);
            if is_changed {
                size.take(resource, &after);
            }
        }
        size
    }

    /// Takes the amounts of one resource from another size.
    pub fn take(&mut self, resource: &str, other: &Self) {
        let allocatable = other.allocatable.get(resource);
        let capacity = other.capacity.get(resource).max(allocatable);
        self.capacity.set(resource, capacity);
        self.allocatable.set(resource, allocatable);
    }
}

fn pods(hardware: &Hardware, settings: &NodeSettings) -> i64 {
    let default = match settings.provider {
        Provider::Aws if settings.is_windows() => DEFAULT_POD_LIMIT,
        Provider::Aws => hardware.addressable_pods,
        Provider::AutoMode => hardware.addressable_pods.min(DEFAULT_POD_LIMIT),
        Provider::Azure => AZURE_DEFAULT_PODS,
    };
    let mut pods = settings.kubelet.max_pods.unwrap_or(default);
    if let Some(per_core) = settings.kubelet.pods_per_core
        && !settings.is_bottlerocket()
    {
        pods = pods.min(per_core.saturating_mul(hardware.vcpus));
    }
    pods.clamp(0, i32::MAX.into())
}

fn storage(hardware: &Hardware, settings: &NodeSettings) -> i64 {
    match hardware.instance_store {
        Some(store @ 1..) if settings.uses_instance_store => store,
        _ => settings.disk.max(0),
    }
}

/// What the provider keeps for the kubelet, unless `kubeReserved` says otherwise.
fn default_reserve(resource: &str, hardware: &Hardware, settings: &NodeSettings, pods: i64) -> i64 {
    let is_azure = settings.provider == Provider::Azure;
    match resource {
        CPU if is_azure => azure_cpu_reserve(hardware.vcpus),
        CPU => aws_cpu_reserve(hardware.vcpus),
        MEMORY if is_azure => azure_memory_reserve(hardware.memory),
        // Other images reserve for the pods that the interfaces allow, whatever `maxPods` says.
        MEMORY if settings.is_bottlerocket() || settings.is_windows() => aws_memory_reserve(pods),
        MEMORY => aws_memory_reserve(hardware.addressable_pods),
        _ if is_azure => 0,
        _ => GIB,
    }
}

/// 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
fn aws_cpu_reserve(vcpus: i64) -> i64 {
    match vcpus {
        ..=1 => 60,
        2..=4 => 70 + (vcpus - 2) * 5,
        _ => 80 + (vcpus - 4) * 5 / 2,
    }
}

fn aws_memory_reserve(pods: i64) -> i64 {
    pods.saturating_mul(11 * MIB).saturating_add(255 * MIB)
}

/// 6% of the first core, 4% of the second, 2% of the next two and 1% of the rest.
fn azure_cpu_reserve(vcpus: i64) -> i64 {
    match vcpus {
        ..=1 => 60,
        2..=4 => 100 + (vcpus - 2) * 20,
        _ => 140 + (vcpus - 4) * 10,
    }
}

/// A falling share of each further tier of the nominal memory.
fn azure_memory_reserve(usable: i64) -> i64 {
    let mut rest = (usable / 925).saturating_mul(1_000);
    let mut reserve = 0;
    for (tier_gib, percent) in [(4, 25), (4, 20), (8, 10), (112, 6)] {
        let within_tier = rest.min(tier_gib * GIB);
        reserve += within_tier * percent / 100;
        rest -= within_tier;
    }
    reserve + rest / 50
}

/// How much of a resource must stay free, lest the kubelet evict pods.
fn eviction_threshold(resource: &str, whole: i64, settings: &NodeSettings) -> i64 {
    let (signal, default) = match resource {
        MEMORY if settings.provider == Provider::Azure => ("memory.available", "750Mi"),
        MEMORY => ("memory.available", "100Mi"),
        STORAGE => ("nodefs.available", "10%"),
        _ => return 0,
    };
    let written = |thresholds: &BTreeMap<String, String>| amount_of(thresholds.get(signal)?, whole);

    let mut threshold = written(&settings.kubelet.eviction_hard);
    if !settings.is_bottlerocket() {
        threshold = threshold.max(written(&settings.kubelet.eviction_soft));
    }
    threshold.or(amount_of(default, whole)).unwrap_or(0)
}

/// Reads a threshold such as `500Mi` or `5%`. To the kubelet, `100%` means none.
fn amount_of(threshold: &str, whole: i64) -> Option<i64> {
    let Some(percent) = threshold.strip_suffix('%') else {
        return quantity::units(threshold);
    };
    let percent: Decimal = percent.parse().ok()?;
    if percent >= Decimal::ONE_HUNDRED || percent.is_sign_negative() {
        return Some(0);
    }
    let share = Decimal::from(whole) * percent / Decimal::ONE_HUNDRED;
    share.ceil().to_i64()
}
