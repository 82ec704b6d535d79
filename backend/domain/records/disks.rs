//! Finding the disks of a node's record.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// Gives a record the disks that its cloud account lists. Without those it keeps its template's, and without those it
/// gets the boot disk that every such machine has.
pub fn supply(record: &mut NodeRecord, machine: &[&Object]) {
    let listed = machine
        .iter()
        .rev()
        .find_map(|object| object.latest.machine.as_ref()?.disks.clone());
    let boot_disk = boot_disk(record);
    let Some(billing) = &mut record.billing else {
        return;
    };
    if let Some(listed) = listed {
        billing.disks = listed;
        billing.disks_are_guessed = false;
    } else if billing.disks.is_empty() {
        billing.disks_are_guessed = boot_disk.as_ref().is_some_and(Disk::is_known);
        billing.disks.extend(boot_disk);
    }
}

/// What a Node tells of its boot disk. `None` if no disk is billed beside the machine.
fn boot_disk(record: &NodeRecord) -> Option<Disk> {
    use Provisioner::{Fargate, GkeAutopilot, VirtualKubelet};
    let node = &record.snapshot;
    if matches!(
        record.class.provisioner,
        Some(Fargate | GkeAutopilot | VirtualKubelet)
    ) {
        return None;
    }
    let profile = node.first_label(&["kubernetes.azure.com/storageprofile", "storageprofile"]);
    let volume_type = match record.class.cloud? {
        Cloud::DigitalOcean => return None,
        Cloud::Azure
            if profile.is_some_and(|profile| profile.eq_ignore_ascii_case("ephemeral")) =>
        {
            return None;
        }
        Cloud::Azure => node.first_label(&["kubernetes.azure.com/storagetier", "storagetier"]),
        Cloud::Gcp => node.label("cloud.google.com/gke-boot-disk"),
        Cloud::Aws | Cloud::Oci => None,
    };
    // The kubelet reports its file system, which is a little smaller than the disk, unless it lies on local SSDs.
    let is_on_boot_disk = !node.has_label("cloud.google.com/gke-ephemeral-storage-local-ssd");
    let bytes = node
        .storage_bytes
        .filter(|_| is_on_boot_disk && volume_type.is_some());
    Some(Disk {
        device: "Boot disk".to_owned(),
        volume_type: volume_type.unwrap_or_default().to_owned(),
        gib: bytes.map(|bytes| bytes.saturating_add((1 << 30) - 1) >> 30),
        ..Disk::default()
    })
}
