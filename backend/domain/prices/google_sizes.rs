//! Tables that give the size of a Google machine type from its name, for when the Compute API's
//! facts about the type are not at hand.

use rust_decimal::{Decimal, dec};

/// The GiB of memory for each vCPU, in a family's types of one class such as `standard`.
pub fn gib_per_vcpu(family: &str, class: &str) -> Option<Decimal> {
    let ratios = RATIOS
        .iter()
        .find(|ratios| ratios.families.contains(&family))?;
    match class {
        "standard" => Some(ratios.standard),
        "highmem" => Some(ratios.highmem),
        "highcpu" => Some(ratios.highcpu),
        _ => None,
    }
}

/// The GiB of memory for each vCPU in some families, for each class of type.
struct Ratios {
    families: &'static [&'static str],
    standard: Decimal,
    highmem: Decimal,
    highcpu: Decimal,
}

const RATIOS: [Ratios; 4] = [
    Ratios {
        families: &["n1"],
        standard: dec!(3.75),
        highmem: dec!(6.5),
        highcpu: dec!(0.9),
    },
    Ratios {
        families: &["e2", "n2", "n2d", "t2a", "t2d", "c2", "g2", "h3"],
        standard: dec!(4),
        highmem: dec!(8),
        highcpu: dec!(1),
    },
    Ratios {
        families: &["c2d", "c3", "c3d", "c4a", "n4", "n4a", "n4d"],
        standard: dec!(4),
        highmem: dec!(8),
        highcpu: dec!(2),
    },
    Ratios {
        families: &["c4", "c4n"],
        standard: dec!(3.75),
        highmem: dec!(7.75),
        highcpu: dec!(2),
    },
];

/// The GiB of memory of the types that depart from their family's ratio.
pub fn irregular_gib(name: &str) -> Option<i64> {
    match name {
        "e2-micro" => Some(1),
        "e2-small" => Some(2),
        "e2-medium" => Some(4),
        "n2-highmem-128" => Some(864),
        "c3d-highcpu-30" => Some(59),
        "c3d-highcpu-60" => Some(118),
        "c3d-highcpu-90" => Some(177),
        "c3d-highcpu-180" => Some(354),
        "c3d-highcpu-360" => Some(708),
        "c4-standard-2" | "c4n-standard-2" => Some(7),
        "c4-highmem-2" | "c4n-highmem-2" => Some(15),
        _ => None,
    }
}

/// A line of types that are named after their number of GPUs, such as `a2-highgpu-4g`.
pub struct GpuLine {
    prefix: &'static str,
    pub model: &'static str,
    pub vcpus_per_gpu: i64,
    pub gib_per_gpu: i64,
    pub ssd_gib_per_gpu: i64,
}

const GPU_LINES: [GpuLine; 5] = [
    GpuLine {
        prefix: "a2-highgpu-",
        model: "a100",
        vcpus_per_gpu: 12,
        gib_per_gpu: 85,
        ssd_gib_per_gpu: 0,
    },
    GpuLine {
        prefix: "a2-megagpu-",
        model: "a100",
        vcpus_per_gpu: 6,
        gib_per_gpu: 85,
        ssd_gib_per_gpu: 0,
    },
    GpuLine {
        prefix: "a2-ultragpu-",
        model: "a100-80gb",
        vcpus_per_gpu: 12,
        gib_per_gpu: 170,
        ssd_gib_per_gpu: 375,
    },
    GpuLine {
        prefix: "a3-highgpu-",
        model: "h100-80gb",
        vcpus_per_gpu: 26,
        gib_per_gpu: 234,
        ssd_gib_per_gpu: 750,
    },
    GpuLine {
        prefix: "a3-megagpu-",
        model: "h100-mega-80gb",
        vcpus_per_gpu: 26,
        gib_per_gpu: 234,
        ssd_gib_per_gpu: 750,
    },
];

/// The line of GPU types that a machine type belongs to, if any.
pub fn gpu_line(name: &str) -> Option<&'static GpuLine> {
    GPU_LINES.iter().find(|line| name.starts_with(line.prefix))
}
