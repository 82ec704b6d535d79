//! Reads a project's instances from Compute Engine.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

use crate::collect::clouds::google::compute::{Compute, Listed, resource_name, resource_path};
use crate::collect::clouds::google::disks::AttachedDisk;
use crate::collect::clouds::google::gke;
use crate::collect::clouds::google::machine_types::{Accelerator, gpu_count, gpu_model};
use crate::domain::accounts::instance::{End, Instance, PoolLabel, Power};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::disk::Disk;

/// An instance as the API lists it.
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
    const FIELDS: &str = "id,name,zone,machineType,status,\
        creationTimestamp,lastStartTimestamp,lastStopTimestamp,lastSuspendedTimestamp,\
        scheduling(provisioningModel,preemptible),labels,metadata/items,\
        networkInterfaces/networkIP,guestAccelerators,\
        disks(type,boot,autoDelete,deviceName,source,diskSizeGb,licenses)";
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

/// An instance whose disks are yet to be looked up in the project's list of disks.
pub struct ListedInstance {
    instance: Instance,
    attached_disks: Vec<AttachedDisk>,
}

impl ListedInstance {
    /// If any of the disks cannot be found, the instance's disks stay unknown.
    pub fn with_disks(self, persistent_disks: &HashMap<String, Disk>) -> Instance {
        let disks = self
            .attached_disks
            .iter()
            .map(|disk| disk.describe(persistent_disks))
            .collect();
        Instance {
            disks,
            ..self.instance
        }
    }
}

pub async fn list(compute: &Compute<'_>) -> Result<Vec<ListedInstance>> {
    let mut instances = Vec::new();
    let take_item = |machine: Machine| {
        let Some(instance) = machine.to_instance(compute.project) else {
            return;
        };
        let mut attached_disks = machine.disks;
        attached_disks.retain(AttachedDisk::belongs_to_machine);
        instances.push(ListedInstance {
            instance,
            attached_disks,
        });
    };
    compute.for_each_in_project("instances", take_item).await?;
    Ok(instances)
}

impl Machine {
    fn to_instance(&self, project: &str) -> Option<Instance> {
        let zone = resource_name(&self.zone);
        let (region, _) = zone.rsplit_once('-')?;
        let started_at = parse_time(&self.last_start_timestamp);
        let launched_at = started_at.or(parse_time(&self.creation_timestamp))?;

        let interface = self.network_interfaces.first();
        let is_windows = self
            .disks
            .first()
            .is_some_and(AttachedDisk::has_windows_license);
        let os = if is_windows { "windows" } else { "linux" };
        let pool_name = self.label("goog-k8s-node-pool-name");

        Some(Instance {
            provider_id: format!("gce://{project}/{zone}/{}", self.name),
            name: self.name.clone(),
            private_ip: interface.and_then(|interface| interface.network_ip.clone()),
            region: region.to_owned(),
            zone: Some(zone.to_owned()),
            instance_type: resource_name(&self.machine_type).to_owned(),
            capacity_type: self.capacity_type(),
            os: Some(os.to_owned()),
            is_start_stated: started_at.is_some(),
            power: self.power(launched_at),
            group: self.group_path().map(str::to_owned),
            cluster: self.cluster(),
            pool: pool_name.map(|name| PoolLabel::new(PoolLabel::GKE, name)),
            gpus: Some(gpu_count(&self.guest_accelerators)),
            gpu_model: gpu_model(&self.guest_accelerators),
            ..Instance::new(Cloud::Gcp, &self.id, launched_at)
        })
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    fn cluster(&self) -> Option<String> {
        let name = self.label("goog-k8s-cluster-name")?;
        let location = self.label("goog-k8s-cluster-location");
        Some(gke::cluster_name(location, name))
    }

    /// The path of the managed instance group that created the machine.
    fn group_path(&self) -> Option<&str> {
        let creator = self
            .metadata
            .items
            .iter()
            .find(|item| item.key == "created-by")?;
        resource_path(creator.value.as_ref()?)
    }

    fn capacity_type(&self) -> Option<CapacityType> {
        match self.scheduling.provisioning_model.as_deref() {
            Some("SPOT") => Some(CapacityType::Spot),
            _ if self.scheduling.preemptible => Some(CapacityType::Preemptible),
            Some("STANDARD") | None => Some(CapacityType::OnDemand),
            Some(_) => None,
        }
    }

    fn power(&self, launched_at: Time) -> Power {
        // These timestamps stay when the machine is started again, and then are of an earlier run.
        let stopped_at = parse_time(&self.last_stop_timestamp).filter(|at| *at >= launched_at);
        let suspended_at =
            parse_time(&self.last_suspended_timestamp).filter(|at| *at >= launched_at);

        match self.status.as_str() {
            "RUNNING" | "PENDING_STOP" => Power::Running,
            "STOPPING" | "DEPROVISIONING" | "STOPPED" | "TERMINATED" => self.stopped(stopped_at),
            "SUSPENDING" | "SUSPENDED" => self.stopped(suspended_at),
            "REPAIRING" => self.stopped(None),
            "PENDING" | "PROVISIONING" | "STAGING" => match stopped_at.max(suspended_at) {
                // The last run has ended, and the next has not begun.
                Some(ended_at) => self.stopped(Some(ended_at)),
                None if self.last_start_timestamp.is_none() => Power::NeverStarted,
                None => Power::Starting,
            },
            status => Power::Unknown(status.to_owned()),
        }
    }

    fn stopped(&self, at: Option<Time>) -> Power {
        Power::Stopped(End {
            state: self.status.clone(),
            at,
            reason: None,
        })
    }
}

fn parse_time(timestamp: &Option<String>) -> Option<Time> {
    time::parse_cell(timestamp.as_ref()?).ok()
}
