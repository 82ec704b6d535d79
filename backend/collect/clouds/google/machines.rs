//! A project's instances, with their disks and types.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

use crate::collect::clouds::google::compute::{Compute, Listed, name_of, path_of};
use crate::collect::clouds::google::gke;
use crate::domain::accounts::instance::{End, Instance, PoolLabel, Power};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::file::kubernetes_arch;
use crate::domain::prices::instance_type::InstanceType;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Machine {
    id: String,
    name: String,
    zone: String,
    machine_type: String,
    status: String,
    creation_timestamp: Option<String>,
    last_start_timestamp: Option<String>,
    last_stop_timestamp: Option<String>,
    last_suspended_timestamp: Option<String>,
    scheduling: Scheduling,
    labels: HashMap<String, String>,
    metadata: Metadata,
    network_interfaces: Vec<Interface>,
    guest_accelerators: Vec<Accelerator>,
    disks: Vec<AttachedDisk>,
}

impl Listed for Machine {
    const FIELDS: &str = "id,name,zone,machineType,status,creationTimestamp,lastStartTimestamp,lastStopTimestamp,\
        lastSuspendedTimestamp,scheduling(provisioningModel,preemptible),labels,metadata/items,\
        networkInterfaces/networkIP,guestAccelerators,disks(type,boot,autoDelete,deviceName,source,diskSizeGb,licenses)";
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scheduling {
    provisioning_model: Option<String>,
    preemptible: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    items: Vec<MetadataItem>,
}

#[derive(Deserialize)]
struct MetadataItem {
    key: String,
    value: Option<String>,
}

#[derive(Deserialize)]
struct Interface {
    #[serde(rename = "networkIP")]
    network_ip: Option<String>,
}

/// An instance and a machine type name the same two things differently.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Accelerator {
    #[serde(rename = "acceleratorType", alias = "guestAcceleratorType")]
    model: String,
    #[serde(rename = "acceleratorCount", alias = "guestAcceleratorCount")]
    count: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AttachedDisk {
    r#type: String,
    boot: bool,
    auto_delete: bool,
    device_name: String,
    source: String,
    /// Like every 64-bit number, it comes as a string.
    disk_size_gb: Option<String>,
    licenses: Vec<String>,
}

/// An instance, whose disks are described by another list.
pub struct Found {
    instance: Instance,
    own_disks: Vec<AttachedDisk>,
}

impl Found {
    pub fn with_disks(self, persistent: &HashMap<String, Disk>) -> Instance {
        let describe = |attached: &AttachedDisk| {
            let device = clean(&attached.device_name, 100);
            if attached.r#type == "SCRATCH" {
                let gib = number(&attached.disk_size_gb);
                return Some(Disk {
                    device,
                    volume_type: "local-ssd".to_owned(),
                    gib,
                    ..Disk::default()
                });
            }
            Some(Disk {
                device,
                ..persistent.get(path_of(&attached.source)?)?.clone()
            })
        };
        let disks = self.own_disks.iter().map(describe).collect();
        Instance {
            disks,
            ..self.instance
        }
    }
}

pub async fn instances(compute: &Compute<'_>) -> Result<Vec<Found>> {
    let reduce = |mut machine: Machine| {
        let instance = instance(&machine, compute.project)?;
        // Persistent volumes are never deleted with the machine.
        machine
            .disks
            .retain(|disk| disk.boot || disk.auto_delete || disk.r#type == "SCRATCH");
        Some(Found {
            instance,
            own_disks: machine.disks,
        })
    };
    compute.everywhere("instances", reduce).await
}

fn instance(machine: &Machine, project: &str) -> Option<Instance> {
    let zone = name_of(&machine.zone);
    let (region, _) = zone.rsplit_once('-')?;
    let started_at = instant(&machine.last_start_timestamp);
    let launched_at = started_at.or(instant(&machine.creation_timestamp))?;
    let creator = machine
        .metadata
        .items
        .iter()
        .find(|item| item.key == "created-by");
    let is_windows = machine
        .disks
        .first()
        .is_some_and(|disk| disk.licenses.iter().any(|url| url.contains("windows")));
    let label = |key: &str| machine.labels.get(key).map(String::as_str);
    Some(Instance {
        provider_id: format!("gce://{project}/{zone}/{}", machine.name),
        name: machine.name.clone(),
        private_ip: machine
            .network_interfaces
            .first()
            .and_then(|interface| interface.network_ip.clone()),
        region: region.to_owned(),
        zone: Some(zone.to_owned()),
        instance_type: name_of(&machine.machine_type).to_owned(),
        capacity_type: capacity_type(&machine.scheduling),
        os: Some(if is_windows { "windows" } else { "linux" }.to_owned()),
        is_start_stated: started_at.is_some(),
        power: power(machine, launched_at),
        group: creator
            .and_then(|item| path_of(item.value.as_ref()?))
            .map(str::to_owned),
        cluster: label("goog-k8s-cluster-name")
            .map(|name| gke::cluster_name(label("goog-k8s-cluster-location"), name)),
        pool: label("goog-k8s-node-pool-name").map(|name| PoolLabel::new(PoolLabel::GKE, name)),
        gpus: Some(cards(&machine.guest_accelerators)),
        gpu_model: model(&machine.guest_accelerators),
        ..Instance::new(Cloud::Gcp, &machine.id, launched_at)
    })
}

fn capacity_type(scheduling: &Scheduling) -> Option<CapacityType> {
    match scheduling.provisioning_model.as_deref() {
        Some("SPOT") => Some(CapacityType::Spot),
        _ if scheduling.preemptible => Some(CapacityType::Preemptible),
        Some("STANDARD") | None => Some(CapacityType::OnDemand),
        Some(_) => None,
    }
}

fn power(machine: &Machine, launched_at: Time) -> Power {
    // Each timestamp stays when the machine is started again, and then belongs to an earlier run.
    let of_this_run = |timestamp| instant(timestamp).filter(|at| *at >= launched_at);
    let stopped_at = of_this_run(&machine.last_stop_timestamp);
    let suspended_at = of_this_run(&machine.last_suspended_timestamp);
    let stopped = |at| {
        Power::Stopped(End {
            state: machine.status.clone(),
            at,
            reason: None,
        })
    };

    match machine.status.as_str() {
        "RUNNING" | "PENDING_STOP" => Power::Running,
        "STOPPING" | "DEPROVISIONING" | "STOPPED" | "TERMINATED" => stopped(stopped_at),
        "SUSPENDING" | "SUSPENDED" => stopped(suspended_at),
        "REPAIRING" => stopped(None),
        "PENDING" | "PROVISIONING" | "STAGING" => match stopped_at.max(suspended_at) {
            Some(at) => stopped(Some(at)),
            None if machine.last_start_timestamp.is_none() => Power::NeverStarted,
            None => Power::Starting,
        },
        status => Power::Unknown(status.to_owned()),
    }
}

fn instant(timestamp: &Option<String>) -> Option<Time> {
    time::parse_cell(timestamp.as_ref()?).ok()
}

fn number(text: &Option<String>) -> Option<i64> {
    text.as_ref()?.parse().ok()
}

fn cards(accelerators: &[Accelerator]) -> i32 {
    accelerators
        .iter()
        .map(|accelerator| accelerator.count)
        .fold(0, i32::saturating_add)
}

fn model(accelerators: &[Accelerator]) -> Option<String> {
    accelerators
        .first()
        .map(|accelerator| clean(name_of(&accelerator.model), 200))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PersistentDisk {
    self_link: String,
    r#type: String,
    size_gb: Option<String>,
    provisioned_iops: Option<String>,
    provisioned_throughput: Option<String>,
}

impl Listed for PersistentDisk {
    const FIELDS: &str = "selfLink,type,sizeGb,provisionedIops,provisionedThroughput";
}

/// By their paths. An instance names its disks, but not their types.
pub async fn persistent_disks(compute: &Compute<'_>) -> Result<HashMap<String, Disk>> {
    let reduce = |listed: PersistentDisk| {
        let path = path_of(&listed.self_link)?;
        let prefix = if path.starts_with("regions/") {
            "regional-"
        } else {
            ""
        };
        let disk = Disk {
            device: String::new(),
            volume_type: clean(&format!("{prefix}{}", name_of(&listed.r#type)), 100),
            gib: number(&listed.size_gb),
            iops: number(&listed.provisioned_iops).unwrap_or(0),
            throughput: number(&listed.provisioned_throughput).unwrap_or(0),
        };
        Some((path.to_owned(), disk))
    };
    Ok(compute
        .everywhere("disks", reduce)
        .await?
        .into_iter()
        .collect())
}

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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BundledSsds {
    partition_count: i32,
}

impl Listed for MachineType {
    const FIELDS: &str =
        "name,guestCpus,memoryMb,architecture,accelerators,bundledLocalSsds/partitionCount";
}

pub async fn types(compute: &Compute<'_>, zone: &str) -> Result<Vec<InstanceType>> {
    let listed: Vec<MachineType> = compute.list(&format!("zones/{zone}/machineTypes")).await?;
    Ok(listed.iter().map(facts).collect())
}

fn facts(listed: &MachineType) -> InstanceType {
    let architecture = listed
        .architecture
        .as_deref()
        .filter(|name| *name != "ARCHITECTURE_UNSPECIFIED");
    let partitions = i64::from(listed.bundled_local_ssds.partition_count);
    InstanceType {
        vcpus: listed.guest_cpus.map(Into::into),
        memory_mib: listed.memory_mb,
        arch: architecture.map(kubernetes_arch),
        gpus: Some(cards(&listed.accelerators)),
        gpu_model: model(&listed.accelerators),
        local_ssd_gib: Some(partitions * partition_gib(&listed.name)),
        ..InstanceType::named(Cloud::Gcp, &listed.name)
    }
}

/// The API counts a type's local SSDs, and does not give their size.
fn partition_gib(machine_type: &str) -> i64 {
    let family = machine_type.split('-').next().unwrap_or_default();
    let is_metal = machine_type.ends_with("-metal");
    match family {
        "z3" if is_metal => 6_000,
        "c4" if is_metal => 3_000,
        "z3" | "a4x" => 3_000,
        _ => 375,
    }
}
