//! Reading one virtual machine.

use crate::collect::clouds::azure::resources::{
    AttachedDisk, InstanceView, Machine, Resource, ScaleSet, Status,
};
use crate::domain::accounts::instance::{Instance, PoolLabel, Power};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::disk::Disk;

/// A launch that Azure refused.
pub struct FailedLaunch {
    pub uid: String,
    pub at: Time,
    pub message: String,
}

pub fn pool<Properties>(resource: &Resource<Properties>) -> Option<PoolLabel> {
    let tags = resource.tags.as_ref()?;
    match &tags.karpenter_pool {
        Some(name) => Some(PoolLabel::new(PoolLabel::KARPENTER, name)),
        None => Some(PoolLabel::new(PoolLabel::AKS, tags.aks_pool.as_ref()?)),
    }
}

pub fn instance(machine: &Machine, set: Option<&ScaleSet>) -> Option<Instance> {
    let own = &machine.properties;
    let region = machine.location.to_lowercase().replace(' ', "");
    let zone = machine.zones.iter().flatten().next();
    let size = own
        .hardware_profile
        .vm_size
        .as_deref()
        .or(machine.sku_name())
        .or_else(|| set?.sku_name())?;
    let priority = own
        .priority
        .as_deref()
        .or_else(|| set?.properties.virtual_machine_profile.priority.as_deref());
    let created_at = time::parse_cell(own.time_created.as_ref()?).ok()?;
    Some(Instance {
        provider_id: format!("azure://{}", machine.id),
        name: own
            .os_profile
            .computer_name
            .as_ref()
            .unwrap_or(&machine.name)
            .to_lowercase(),
        zone: zone.map(|zone| format!("{region}-{zone}")),
        region,
        instance_type: size.to_owned(),
        capacity_type: CapacityType::from_label(priority.unwrap_or("Regular")),
        os: own
            .storage_profile
            .os_disk
            .os_type
            .as_deref()
            .map(str::to_lowercase),
        power: power(&own.instance_view),
        // Starting and deallocating are operations, so the state is at least as old as the last one.
        unchanged_since: status(&own.instance_view, "ProvisioningState/").and_then(time_of),
        group: set.map(ScaleSet::key),
        pool: pool(machine).or_else(|| pool(set?)),
        disks: disks(machine, set),
        ..Instance::new(Cloud::Azure, own.vm_id.as_ref()?, created_at)
    })
}

fn status<'a>(view: &'a InstanceView, prefix: &str) -> Option<&'a Status> {
    view.statuses
        .iter()
        .find(|status| status.code.starts_with(prefix))
}

fn time_of(status: &Status) -> Option<Time> {
    time::parse_cell(status.time.as_ref()?).ok()
}

fn power(view: &InstanceView) -> Power {
    let state = view
        .statuses
        .iter()
        .find_map(|status| status.code.strip_prefix("PowerState/"));
    let is_unlaunched = || {
        status(view, "ProvisioningState/creating")
            .or(status(view, "ProvisioningState/failed"))
            .is_some()
    };
    match state {
        // One that is merely stopped keeps its host, and is still billed.
        Some("starting" | "running" | "stopping" | "stopped") => Power::Running,
        Some(state @ ("deallocating" | "deallocated")) => Power::stopped(state),
        Some(state) => Power::Unknown(state.to_owned()),
        None if is_unlaunched() => Power::Starting,
        None => Power::Unknown("no power state".to_owned()),
    }
}

pub fn failed_launch(machine: &Machine, instance: &Instance) -> Option<FailedLaunch> {
    let failure = status(
        &machine.properties.instance_view,
        "ProvisioningState/failed",
    )?;
    let message = format!(
        "{}: {}",
        failure.code,
        failure.message.as_deref().unwrap_or_default()
    );
    match instance.power {
        Power::Starting => Some(FailedLaunch {
            uid: format!("failed/{}", instance.uid),
            at: instance.launched_at,
            message,
        }),
        // A deallocated machine can find no host each time that it is to start.
        Power::Stopped(_) if failure.code.contains("Allocation") => {
            let at = time_of(failure).unwrap_or(instance.launched_at);
            Some(FailedLaunch {
                uid: format!("failed/{}/{}", instance.uid, at.timestamp()),
                at,
                message,
            })
        }
        _ => None,
    }
}

/// `None` if one is not described, as happens while the machine is deallocated.
fn disks(machine: &Machine, set: Option<&ScaleSet>) -> Option<Vec<Disk>> {
    let own = &machine.properties.storage_profile;
    let of_set = set.map(|set| &set.properties.virtual_machine_profile.storage_profile);
    let is_in_uniform_set = set.is_some() && machine.properties.virtual_machine_scale_set.is_none();
    let mut disks = Vec::new();

    // An ephemeral OS disk lies on the host, and is in the machine's price.
    if own.os_disk.diff_disk_settings.is_none() {
        disks.push(disk(
            "os",
            &own.os_disk,
            of_set.map(|profile| &profile.os_disk),
        )?);
    }
    for data in &own.data_disks {
        // Persistent volumes are made apart from the machine, and attached.
        let is_made_with_it = data.create_option.as_deref() != Some("Attach");
        let is_deleted_with_it =
            is_in_uniform_set || data.delete_option.as_deref() == Some("Delete");
        if is_made_with_it && is_deleted_with_it {
            let model = of_set.and_then(|profile| {
                profile
                    .data_disks
                    .iter()
                    .find(|model| model.lun == data.lun)
            });
            disks.push(disk(&format!("lun{}", data.lun?), data, model)?);
        }
    }
    Some(disks)
}

fn disk(device: &str, own: &AttachedDisk, model: Option<&AttachedDisk>) -> Option<Disk> {
    let model = model.unwrap_or(own);
    let volume_type = own
        .managed_disk
        .storage_account_type
        .as_ref()
        .or(model.managed_disk.storage_account_type.as_ref())?;
    Some(Disk {
        device: device.to_owned(),
        volume_type: clean(volume_type, 100),
        gib: Some(own.gib.or(model.gib)?),
        iops: own.iops.or(model.iops).unwrap_or(0),
        throughput: own.throughput.or(model.throughput).unwrap_or(0),
    })
}
