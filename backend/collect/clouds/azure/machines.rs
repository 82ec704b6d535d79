//! Turns one of Azure's virtual machines into an instance.
//!
//! A machine in a scale set may leave out facts that it has from the set's model, such as its size.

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

/// Reads the pool that the tags of a machine or a scale set name.
pub fn pool_label<Properties>(resource: &Resource<Properties>) -> Option<PoolLabel> {
    let tags = resource.tags.as_ref()?;
    if let Some(name) = &tags.karpenter_pool {
        return Some(PoolLabel::new(PoolLabel::KARPENTER, name));
    }
    let name = tags.aks_pool.as_ref()?;
    Some(PoolLabel::new(PoolLabel::AKS, name))
}

/// Returns `None` for a machine without an id, a size or a time of creation.
pub fn read_instance(machine: &Machine, set: Option<&ScaleSet>) -> Option<Instance> {
    let properties = &machine.properties;
    let id = properties.vm_id.as_ref()?;
    let created_at = time::parse_cell(properties.time_created.as_ref()?).ok()?;

    let region = machine.location.to_lowercase().replace(' ', "");
    let zone_number = machine.zones.as_ref().and_then(|zones| zones.first());
    let computer_name = properties.os_profile.computer_name.as_ref();
    let os_type = properties.storage_profile.os_disk.os_type.as_deref();
    // Starting and deallocating are operations, so the power state is at least as old as the last
    // operation.
    let last_operation = find_status(&properties.instance_view, "ProvisioningState/");

    Some(Instance {
        provider_id: format!("azure://{}", machine.id),
        name: computer_name.unwrap_or(&machine.name).to_lowercase(),
        zone: zone_number.map(|number| format!("{region}-{number}")),
        region,
        instance_type: size(machine, set)?.to_owned(),
        capacity_type: CapacityType::from_label(priority(machine, set).unwrap_or("Regular")),
        os: os_type.map(str::to_lowercase),
        power: read_power(&properties.instance_view),
        unchanged_since: last_operation.and_then(status_time),
        group: set.map(ScaleSet::key),
        pool: pool_label(machine).or_else(|| pool_label(set?)),
        disks: read_disks(machine, set),
        ..Instance::new(Cloud::Azure, id, created_at)
    })
}

fn size<'a>(machine: &'a Machine, set: Option<&'a ScaleSet>) -> Option<&'a str> {
    let vm_size = machine.properties.hardware_profile.vm_size.as_deref();
    vm_size.or(machine.sku_name()).or_else(|| set?.sku_name())
}

/// Azure's word for a capacity type, such as `Spot`.
fn priority<'a>(machine: &'a Machine, set: Option<&'a ScaleSet>) -> Option<&'a str> {
    if let Some(priority) = &machine.properties.priority {
        return Some(priority);
    }
    set?.properties.virtual_machine_profile.priority.as_deref()
}

fn find_status<'a>(view: &'a InstanceView, code_prefix: &str) -> Option<&'a Status> {
    view.statuses
        .iter()
        .find(|status| status.code.starts_with(code_prefix))
}

fn status_time(status: &Status) -> Option<Time> {
    time::parse_cell(status.time.as_ref()?).ok()
}

fn read_power(view: &InstanceView) -> Power {
    let state = view
        .statuses
        .iter()
        .find_map(|status| status.code.strip_prefix("PowerState/"));
    match state {
        // A machine that is merely stopped keeps its host, and is still billed.
        Some("starting" | "running" | "stopping" | "stopped") => Power::Running,
        Some(state @ ("deallocating" | "deallocated")) => Power::stopped(state),
        Some(state) => Power::Unknown(state.to_owned()),
        None if is_unlaunched(view) => Power::Starting,
        None => Power::Unknown("no power state".to_owned()),
    }
}

fn is_unlaunched(view: &InstanceView) -> bool {
    find_status(view, "ProvisioningState/creating").is_some()
        || find_status(view, "ProvisioningState/failed").is_some()
}

/// Azure keeps no history of launches. A failed one shows only in the machine's present status.
pub fn failed_launch(machine: &Machine, instance: &Instance) -> Option<FailedLaunch> {
    let failure = find_status(
        &machine.properties.instance_view,
        "ProvisioningState/failed",
    )?;
    let detail = failure.message.as_deref().unwrap_or_default();
    let message = format!("{}: {detail}", failure.code);

    match instance.power {
        Power::Starting => Some(FailedLaunch {
            uid: format!("failed/{}", instance.uid),
            at: instance.launched_at,
            message,
        }),
        // A deallocated machine can fail to get a host each time that it is started, so the uid
        // has the time in it.
        Power::Stopped(_) if failure.code.contains("Allocation") => {
            let at = status_time(failure).unwrap_or(instance.launched_at);
            Some(FailedLaunch {
                uid: format!("failed/{}/{}", instance.uid, at.timestamp()),
                at,
                message,
            })
        }
        _ => None,
    }
}

/// Reads the disks that come and go with the machine. Returns `None` if any of them is not fully
/// described, as happens while the machine is deallocated.
fn read_disks(machine: &Machine, set: Option<&ScaleSet>) -> Option<Vec<Disk>> {
    let storage = &machine.properties.storage_profile;
    let set_storage = set.map(|set| &set.properties.virtual_machine_profile.storage_profile);
    let is_in_uniform_set = set.is_some() && machine.properties.virtual_machine_scale_set.is_none();
    let mut disks = Vec::new();

    // An ephemeral OS disk lies on the host, and the machine's price includes it.
    let is_os_disk_ephemeral = storage.os_disk.diff_disk_settings.is_some();
    if !is_os_disk_ephemeral {
        let model = set_storage.map(|set_storage| &set_storage.os_disk);
        disks.push(read_disk("os", &storage.os_disk, model)?);
    }

    for data_disk in &storage.data_disks {
        // Persistent volumes are made apart from the machine, and then attached.
        let is_made_with_machine = data_disk.create_option.as_deref() != Some("Attach");
        let is_deleted_with_machine =
            is_in_uniform_set || data_disk.delete_option.as_deref() == Some("Delete");
        if is_made_with_machine && is_deleted_with_machine {
            let lun = data_disk.lun?;
            let model = set_storage.and_then(|set_storage| set_storage.data_disk(lun));
            disks.push(read_disk(&format!("lun{lun}"), data_disk, model)?);
        }
    }
    Some(disks)
}

/// `model` is the same disk in the scale set's model, which fills in what the machine leaves out.
fn read_disk(device: &str, disk: &AttachedDisk, model: Option<&AttachedDisk>) -> Option<Disk> {
    let model = model.unwrap_or(disk);
    let volume_type = disk.volume_type().or(model.volume_type())?;
    let gib = disk.gib.or(model.gib)?;
    Some(Disk {
        device: device.to_owned(),
        volume_type: clean(volume_type, 100),
        gib: Some(gib),
        iops: disk.iops.or(model.iops).unwrap_or(0),
        throughput: disk.throughput.or(model.throughput).unwrap_or(0),
    })
}
