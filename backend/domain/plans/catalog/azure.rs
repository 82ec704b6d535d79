//! Describes Azure's sizes as Karpenter does. The price list has only their names, so without an
//! account the memory of the common families is guessed, and the other families are left out.

use std::collections::BTreeSet;

use rust_decimal::prelude::ToPrimitive;

use crate::domain::kubernetes::selector::Labels;
use crate::domain::plans::catalog::hardware::{
    ARCH_LABEL, Described, Hardware, plausible, usable_memory,
};
use crate::domain::prices::instance_type::InstanceType;

const LEAST_VCPUS: i64 = 2;
const LEAST_MEMORY_MIB: i64 = 3_584;

const UNKNOWN_LABELS: [&str; 11] = [
    "karpenter.azure.com/sku-series",
    "karpenter.azure.com/sku-gpu-name",
    "karpenter.azure.com/sku-networking-accelerated",
    "karpenter.azure.com/sku-storage-premium-capable",
    "karpenter.azure.com/sku-storage-ephemeralos-maxsize",
    "karpenter.azure.com/sku-hyperv-generation",
    "kubernetes.azure.com/cluster",
    "kubernetes.azure.com/mode",
    "kubernetes.azure.com/os-sku",
    "kubernetes.azure.com/scalesetpriority",
    "kubernetes.azure.com/fips_enabled",
];

/// The parts of a name such as `Standard_NC24ads_A100_v4`.
struct SizeName<'a> {
    /// `NC`
    family: &'a str,
    /// 24
    number: i64,
    /// `ads`
    features: &'a str,
    /// 4
    version: u32,
}

impl<'a> SizeName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let mut parts = name.strip_prefix("Standard_")?.split('_');
        let size = parts.next()?;
        let from_number = size.trim_start_matches(|c: char| c.is_ascii_uppercase());
        let features = from_number.trim_start_matches(|c: char| c.is_ascii_digit());
        let version = parts.find_map(|part| part.strip_prefix('v')?.parse().ok());
        Some(Self {
            family: size.strip_suffix(from_number)?,
            number: plausible(from_number.strip_suffix(features)?.parse().ok()?)?,
            features,
            version: version.unwrap_or(1),
        })
    }

    /// The memory that sizes of this family have for their vCPUs, if the family has a rule.
    fn usual_memory_mib(&self) -> Option<i64> {
        let has = |feature| self.features.contains(feature);
        let gib_per_vcpu = match (self.family, self.version) {
            ("D", 3..) if has('l') => 2,
            ("D", 3..) => 4,
            ("E", 3..) => 8,
            ("F", ..=2) => 2,
            ("F", 6..) if has('l') => 2,
            ("F", 6..) if has('m') => 8,
            ("F", 6..) => 4,
            _ => return None,
        };
        Some(self.number * gib_per_vcpu * 1_024)
    }
}

/// Describes a size, unless too little is known of it or Karpenter does not launch it.
pub fn describe(facts: &InstanceType) -> Option<Described> {
    let name = SizeName::parse(&facts.name)?;
    let vcpus = match facts.vcpus {
        Some(vcpus) => plausible(vcpus.to_i64()?)?,
        None => name.number,
    };
    let memory_mib = plausible(facts.memory_mib.or(name.usual_memory_mib())?)?;
    let has_constrained_cpus = name.features.starts_with('-');
    if vcpus < LEAST_VCPUS || memory_mib < LEAST_MEMORY_MIB || has_constrained_cpus {
        return None;
    }

    // The N families have accelerators, and must not pass for plain ones.
    let gpus = facts.gpus.unwrap_or(0);
    if name.family.starts_with('N') && gpus == 0 {
        return None;
    }

    let mut hardware = Hardware {
        vcpus,
        memory: usable_memory(memory_mib),
        is_guessed: facts.memory_mib.is_none(),
        ..Hardware::default()
    };
    let mut labels = Labels::new();
    let mut label = |key: &str, value: String| labels.insert(key.to_owned(), value);

    let named_arch = if name.features.contains('p') {
        "arm64"
    } else {
        "amd64"
    };
    label(ARCH_LABEL, facts.arch.clone().unwrap_or(named_arch.into()));
    label("karpenter.azure.com/sku-name", facts.name.clone());
    label(
        "karpenter.azure.com/sku-family",
        name.family.get(..1)?.into(),
    );
    label("karpenter.azure.com/sku-version", name.version.to_string());
    label("karpenter.azure.com/sku-gpu-count", gpus.to_string());
    for domain in ["karpenter.azure.com", "kubernetes.azure.com"] {
        label(&format!("{domain}/sku-cpu"), vcpus.to_string());
        label(&format!("{domain}/sku-memory"), memory_mib.to_string());
    }
    if gpus > 0 {
        let maker = gpu_maker(&facts.name, &name)?;
        label("karpenter.azure.com/sku-gpu-manufacturer", maker.into());
        let resource = format!("{maker}.com/gpu");
        hardware.devices.set(&resource, gpus.into());
    }
    Some(Described { labels, hardware })
}

/// The labels that Karpenter gives to nodes, and that no price list has.
pub fn unknown_labels() -> BTreeSet<String> {
    UNKNOWN_LABELS.map(str::to_owned).into()
}

/// Returns `None` for the NP family, whose accelerators are no GPUs.
fn gpu_maker(full_name: &str, name: &SizeName) -> Option<&'static str> {
    let names_amd_card = ["_MI", "_V620", "_V710"]
        .iter()
        .any(|card| full_name.contains(card));
    match (name.family, name.version) {
        ("NP", _) => None,
        ("NV", 4) => Some("amd"),
        _ if names_amd_card => Some("amd"),
        _ => Some("nvidia"),
    }
}
