//! Finds the disks that are billed beside a node's machine.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

const BYTES_PER_GIB: i64 = 1 << 30;

/// Gives a record the disks that its cloud account lists. Without those it keeps its template's,
/// and without those it gets the boot disk that every such machine has.
///
/// `machine` has the objects that the record was made from.
pub fn supply(record: &mut NodeRecord, machine: &[&Object]) {
    let boot_disk = boot_disk(record);
    let Some(billing) = &mut record.billing else {
        return;
    };

    if let Some(listed) = last_listed_disks(machine) {
        billing.disks = listed;
        billing.disks_are_guessed = false;
    } else if billing.disks.is_empty() {
        billing.disks_are_guessed = boot_disk.as_ref().is_some_and(Disk::is_known);
        billing.disks.extend(boot_disk);
    }
}

fn last_listed_disks(machine: &[&Object]) -> Option<Vec<Disk>> {
    let instances = machine.iter().flat_map(|object| &object.latest.machine);
    instances.rev().find_map(|instance| instance.disks.clone())
}

/// What a Node tells of its boot disk. Returns `None` if no disk is billed beside the machine.
fn boot_disk(record: &NodeRecord) -> Option<Disk> {
    let is_serverless = matches!(
        record.class.provisioner,
        Some(Provisioner::Fargate | Provisioner::GkeAutopilot | Provisioner::VirtualKubelet)
    );
    if is_serverless {
        return None;
    }

    let node = &record.snapshot;
    let volume_type = match record.class.cloud? {
        Cloud::DigitalOcean => return None,
        Cloud::Azure if has_ephemeral_os_disk(node) => return None,
        Cloud::Azure => node.first_label(&["kubernetes.azure.com/storagetier", "storagetier"]),
        Cloud::Gcp => node.label("cloud.google.com/gke-boot-disk"),
        Cloud::Aws | Cloud::Oci => None,
    };

    let mut disk = Disk {
        device: "Boot disk".to_owned(),
        ..Disk::default()
    };
    if let Some(volume_type) = volume_type {
        disk.volume_type = volume_type.to_owned();
        disk.gib = boot_disk_gib(node);
    }
    Some(disk)
}

fn has_ephemeral_os_disk(node: &Snapshot) -> bool {
    let profile = node.first_label(&["kubernetes.azure.com/storageprofile", "storageprofile"]);
    profile.is_some_and(|profile| profile.eq_ignore_ascii_case("ephemeral"))
}

/// The size of the kubelet's file system, rounded up. That is a little less than the boot disk's,
/// unless the file system lies on local SSDs.
fn boot_disk_gib(node: &Snapshot) -> Option<i64> {
    if node.has_label("cloud.google.com/gke-ephemeral-storage-local-ssd") {
        return None;
    }
    let bytes = node.storage_bytes?;
    Some(
        bytes
            .saturating_add(BYTES_PER_GIB - 1)
            .div_euclid(BYTES_PER_GIB),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::ids::ClusterId;
    use crate::domain::kubernetes::snapshot::Machine;

    /// The titles of the disks that a node is billed for.
    fn disks(node: &Snapshot) -> Vec<String> {
        let cluster = ClusterId(uuid::Uuid::nil());
        let object = Object::new(cluster, node.seen("10:00").header(), node);
        let mut record = NodeRecord::of(&[&object]).unwrap();
        supply(&mut record, &[&object]);

        let billing = record.billing.unwrap();
        let remark = if billing.disks_are_guessed {
            ", guessed"
        } else {
            ""
        };
        billing
            .disks
            .iter()
            .map(|disk| disk.title() + remark)
            .collect()
    }

    fn aks_node(profile: &str) -> Snapshot {
        let labels = [("storageprofile", profile), ("storagetier", "Premium_LRS")];
        Snapshot {
            storage_bytes: Some(129_886_128 << 10),
            ..Snapshot::example("a", "azure:///x", &labels)
        }
    }

    #[test]
    fn a_machine_has_the_disks_of_its_account_or_else_the_boot_disk_that_its_node_tells_of() {
        assert_eq!(
            disks(&aks_node("managed")),
            ["Boot disk 124 GiB Premium_LRS, guessed"]
        );
        assert!(disks(&aks_node("ephemeral")).is_empty());
        assert_eq!(disks(&Snapshot::machine("a", "i-1")), ["Boot disk"]);
        assert!(disks(&Snapshot::example("a", "digitalocean://1", &[])).is_empty());

        let disk = Disk {
            device: "OS".into(),
            volume_type: "Premium_LRS".into(),
            gib: Some(128),
            ..Disk::default()
        };
        let mut listed = aks_node("managed");
        listed.machine = Some(Machine {
            disks: Some(vec![disk]),
            ..Machine::default()
        });
        assert_eq!(disks(&listed), ["OS 128 GiB Premium_LRS"]);
    }
}
