//! Describes EC2's instance types as Karpenter and EKS Auto Mode do. What the price lists leave out
//! is read from a type's name.

use std::collections::BTreeSet;

use rust_decimal::prelude::ToPrimitive;

use crate::domain::kubernetes::selector::Labels;
use crate::domain::plans::catalog::accelerators::{Accelerator, Kind};
use crate::domain::plans::catalog::class::{NodeSettings, Provider};
use crate::domain::plans::catalog::hardware::{
    ARCH_LABEL, Described, GB, Hardware, plausible, usable_memory,
};
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::scheduling::type_name::TypeName;

/// How the names of the resources start that AWS's network plugin gives to nodes.
pub const NETWORK_RESOURCES: &str = "vpc.amazonaws.com/";
/// Pods with security groups of their own request one of these.
const BRANCH_INTERFACES: &str = "vpc.amazonaws.com/pod-eni";
/// Every pod on Windows requests one of these.
const WINDOWS_ADDRESSES: &str = "vpc.amazonaws.com/PrivateIPv4Address";

const RESERVED_ON_ARM_MIB: i64 = 64;

const XEN_FAMILIES: &str = "c1 c3 c4 d2 f1 g2 g3 g3s h1 i2 i3 m1 m2 m3 m4 p2 p3 r3 r4 t1 t2 x1 x1e";
/// The families on Nitro that do not encrypt traffic between instances. None on Xen does.
const UNENCRYPTED_FAMILIES: &str = "a1 c5 c5d c6g c6gd g5g m5 m5a m5ad m5d m6g m6gd \
                                    r5 r5a r5ad r5b r5d r6g r6gd t3 t3a t4g x2gd z1d";
/// The families with AMD's processors whose names do not say so.
const AMD_FAMILIES: &str = "f2 g5 g6 g6e g6f gr6 gr6f inf2 p5 p5e";

/// Describes a type, unless its size is not known or the provider does not launch it.
pub fn describe(facts: &InstanceType, settings: &NodeSettings) -> Option<Described> {
    let name = TypeName::parse(&facts.name)?;
    let vcpus = plausible(facts.vcpus?.to_i64()?)?;
    let memory_mib = plausible(facts.memory_mib?)?;
    let is_arm = match &facts.arch {
        Some(arch) => arch == "arm64",
        None => name.family == "a1" || name.attributes.starts_with('g'),
    };
    if !is_launched(&name, vcpus, is_arm, settings) {
        return None;
    }

    let reserved_mib = if is_arm { RESERVED_ON_ARM_MIB } else { 0 };
    let instance_store_gb = instance_store_gb(facts, &name);
    let addressable_pods = match facts.max_pods {
        Some(pods) => pods.into(),
        None => usual_pods(&name, vcpus),
    };
    let mut draft = Draft {
        prefix: label_prefix(settings.provider),
        labels: Labels::new(),
        hardware: Hardware {
            vcpus,
            memory: usable_memory(memory_mib - reserved_mib),
            addressable_pods,
            instance_store: instance_store_gb.map(|size| size.saturating_mul(GB)),
            is_guessed: facts.max_pods.is_none(),
            ..Hardware::default()
        },
    };

    let arch = if is_arm { "arm64" } else { "amd64" };
    draft.labels.insert(ARCH_LABEL.to_owned(), arch.to_owned());
    draft.label("cpu", vcpus);
    draft.label("memory", memory_mib);
    draft.label("cpu-manufacturer", cpu_maker(&name, is_arm));
    if let Some(size @ 1..) = instance_store_gb
        && has_nvme(&name)
    {
        draft.label("local-nvme", size);
    }
    draft.add_name_labels(&name);
    draft.add_accelerators(&name, facts.gpus);
    draft.add_network_resources(&name, settings);
    Some(Described {
        labels: draft.labels,
        hardware: draft.hardware,
    })
}

/// The labels that the provider gives to nodes, and that no price list has.
pub fn unknown_labels(provider: Provider, knows_instance_stores: bool) -> BTreeSet<String> {
    let mut names = vec![
        "network-bandwidth",
        "ebs-bandwidth",
        "cpu-sustained-clock-speed-mhz",
        "tenancy",
        "pods",
    ];
    if !knows_instance_stores {
        names.push("local-nvme");
    }

    let prefix = label_prefix(provider);
    let mut labels = BTreeSet::from(["topology.k8s.aws/zone-id".to_owned()]);
    labels.extend(names.iter().map(|name| format!("{prefix}{name}")));
    labels
}

pub fn label_prefix(provider: Provider) -> &'static str {
    match provider {
        Provider::AutoMode => "eks.amazonaws.com/instance-",
        _ => "karpenter.k8s.aws/instance-",
    }
}

fn is_launched(name: &TypeName, vcpus: i64, is_arm: bool, settings: &NodeSettings) -> bool {
    if name.category == "mac" || (is_arm && settings.is_windows()) {
        return false;
    }
    if name.family == "a1" && settings.image_family == "AL2023" {
        return false;
    }
    let is_tiny = vcpus < 2 || matches!(name.size, "nano" | "micro" | "small");
    settings.provider != Provider::AutoMode || !is_tiny
}

/// A type whose description is being put together.
struct Draft {
    prefix: &'static str,
    labels: Labels,
    hardware: Hardware,
}

impl Draft {
    fn label(&mut self, name: &str, value: impl ToString) {
        let key = format!("{}{name}", self.prefix);
        self.labels.insert(key, value.to_string());
    }

    fn add_name_labels(&mut self, name: &TypeName) {
        self.label("family", name.family);
        self.label("size", name.size);
        self.label("category", name.category);
        self.label("generation", name.generation);
        self.label("capability-flex", name.family.ends_with("-flex"));

        let is_xen = is_among(name, XEN_FAMILIES);
        let encrypts = !is_xen && !is_among(name, UNENCRYPTED_FAMILIES);
        self.label("encryption-in-transit-supported", encrypts);
        if !name.size.starts_with("metal") {
            self.label("hypervisor", if is_xen { "xen" } else { "nitro" });
        }
    }

    fn add_accelerators(&mut self, name: &TypeName, stated_gpus: Option<i32>) {
        let Some(accelerator) = Accelerator::of(name.family, name.category) else {
            return;
        };
        let mut count = accelerator.count(name.size);
        if !accelerator.is_known() {
            match stated_gpus {
                Some(gpus @ 1..) => count = gpus.into(),
                _ => self.hardware.is_guessed = true,
            }
        }

        let noun = match accelerator.kind {
            Kind::Gpu(_) => "gpu",
            Kind::Neuron(_) | Kind::Other => "accelerator",
        };
        self.label(&format!("{noun}-manufacturer"), accelerator.maker);
        self.label(&format!("{noun}-name"), accelerator.model);
        self.label(&format!("{noun}-count"), count);
        if let Kind::Gpu(Some(memory_mib)) = accelerator.kind {
            self.label("gpu-memory", memory_mib);
        }

        let devices = &mut self.hardware.devices;
        if let Some(resource) = accelerator.resource()
            && count > 0
        {
            devices.set(resource, count);
        }
        if let Kind::Neuron(cores) = accelerator.kind {
            devices.set("aws.amazon.com/neuroncore", count * cores);
        }
    }

    /// No API has these amounts, so they are those that most types of the size have.
    fn add_network_resources(&mut self, name: &TypeName, settings: &NodeSettings) {
        let vcpus = self.hardware.vcpus;
        let devices = &mut self.hardware.devices;
        if settings.is_windows() {
            let addresses = match vcpus {
                ..=2 => 9,
                3..=8 => 14,
                9..=48 => 29,
                _ => 49,
            };
            devices.set(WINDOWS_ADDRESSES, addresses);
        }
        if name.category != "t" && !is_among(name, XEN_FAMILIES) {
            let interfaces = match vcpus {
                ..=1 => 4,
                2 => 9,
                3..=4 => 18,
                5..=8 => 38,
                9..=48 => 54,
                _ => 107,
            };
            devices.set(BRANCH_INTERFACES, interfaces);
        }
    }
}

fn is_among(name: &TypeName, families: &str) -> bool {
    families.split(' ').any(|family| family == name.family)
}

fn cpu_maker(name: &TypeName, is_arm: bool) -> &'static str {
    if is_arm {
        "aws"
    } else if name.attributes.starts_with('a') || is_among(name, AMD_FAMILIES) {
        "amd"
    } else {
        "intel"
    }
}

/// Among the common categories, only the oldest families and those with a `d` have a store.
fn instance_store_gb(facts: &InstanceType, name: &TypeName) -> Option<i64> {
    let is_common = matches!(name.category, "a" | "c" | "m" | "r" | "t");
    let has_none = is_common && !name.attributes.contains('d') && has_nvme(name);
    facts.instance_store_gb.or(has_none.then_some(0))
}

/// Whether the type's instance store, if it has one, is attached by NVMe.
fn has_nvme(name: &TypeName) -> bool {
    !is_among(name, XEN_FAMILIES) || matches!(name.family, "i3" | "f1")
}

/// How many pods most types of this size and age have addresses for.
fn usual_pods(name: &TypeName, vcpus: i64) -> i64 {
    if name.category == "t" {
        return match name.size {
            "nano" | "micro" => 4,
            "small" => 11,
            "medium" => 17,
            "large" => 35,
            _ => 58,
        };
    }

    let generation: u32 = name.generation.parse().unwrap_or(0);
    let has_more_addresses =
        generation > 8 || (generation == 8 && !name.attributes.starts_with('g'));
    match (has_more_addresses, vcpus) {
        (_, ..=1) => 8,
        (false, 2) => 29,
        (false, 3..=8) => 58,
        (false, 9..=48) => 234,
        (false, _) => 737,
        (true, 2) => 59,
        (true, 3..=8) => 118,
        (true, 9..=16) => 394,
        (true, 17..=32) => 492,
        (true, 33..=48) => 590,
        (true, 49..=96) => 1_010,
        (true, _) => 1_514,
    }
}
