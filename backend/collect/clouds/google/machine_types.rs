//! Reads the sizes of Compute Engine's machine types, and the GPUs of types and instances.

use anyhow::Result;
use serde::Deserialize;

use crate::collect::clouds::google::compute::{Compute, Listed, resource_name};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::prices::instance_type::{InstanceType, kubernetes_arch};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineType {
    name: String,
    guest_cpus: Option<i64>,
    memory_mb: Option<i64>,
    architecture: Option<String>,
    accelerators: Vec<Accelerator>,
    bundled_local_ssds: BundledSsds,
}

impl Listed for MachineType {
    const FIELDS: &str =
        "name,guestCpus,memoryMb,architecture,accelerators,bundledLocalSsds/partitionCount";
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BundledSsds {
    partition_count: i32,
}

/// A number of GPUs of one model. Instances and machine types name the two fields differently.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Accelerator {
    #[serde(rename = "acceleratorType", alias = "guestAcceleratorType")]
    model: String,
    #[serde(rename = "acceleratorCount", alias = "guestAcceleratorCount")]
    count: i32,
}

pub fn gpu_count(accelerators: &[Accelerator]) -> i32 {
    let counts = accelerators.iter().map(|accelerator| accelerator.count);
    counts.fold(0, i32::saturating_add)
}

pub fn gpu_model(accelerators: &[Accelerator]) -> Option<String> {
    let accelerator = accelerators.first()?;
    Some(clean(resource_name(&accelerator.model), 200))
}

/// Lists all the machine types that a zone offers.
pub async fn list(compute: &Compute<'_>, zone: &str) -> Result<Vec<InstanceType>> {
    let listed: Vec<MachineType> = compute.list(&format!("zones/{zone}/machineTypes")).await?;
    Ok(listed.iter().map(read_type).collect())
}

fn read_type(listed: &MachineType) -> InstanceType {
    let arch = match listed.architecture.as_deref() {
        None | Some("ARCHITECTURE_UNSPECIFIED") => None,
        Some(name) => Some(kubernetes_arch(name)),
    };
    let ssd_count = i64::from(listed.bundled_local_ssds.partition_count);
    InstanceType {
        vcpus: listed.guest_cpus.map(Into::into),
        memory_mib: listed.memory_mb,
        arch,
        gpus: Some(gpu_count(&listed.accelerators)),
        gpu_model: gpu_model(&listed.accelerators),
        local_ssd_gib: Some(ssd_count * gib_per_ssd(&listed.name)),
        ..InstanceType::named(Cloud::Gcp, &listed.name)
    }
}

/// The API counts a type's local SSDs, but does not give their size.
fn gib_per_ssd(machine_type: &str) -> i64 {
    let family = machine_type.split('-').next().unwrap_or_default();
    let is_metal = machine_type.ends_with("-metal");
    match family {
        "z3" if is_metal => 6_000,
        "c4" if is_metal => 3_000,
        "z3" | "a4x" => 3_000,
        _ => 375,
    }
}
