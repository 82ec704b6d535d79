//! A machine's own disks: which it has, and what each cloud bills them by.

use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::google;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;

/// The name under which a user can price a whole disk whose type or size is not known.
pub const UNKNOWN: &str = "unknown";

/// Azure bills a disk as the smallest tier that holds it.
struct AzureTier {
    number: u8,
    most_gib: i64,
}

const AZURE_TIERS: [AzureTier; 14] = [
    AzureTier {
        number: 1,
        most_gib: 4,
    },
    AzureTier {
        number: 2,
        most_gib: 8,
    },
    AzureTier {
        number: 3,
        most_gib: 16,
    },
    AzureTier {
        number: 4,
        most_gib: 32,
    },
    AzureTier {
        number: 6,
        most_gib: 64,
    },
    AzureTier {
        number: 10,
        most_gib: 128,
    },
    AzureTier {
        number: 15,
        most_gib: 256,
    },
    AzureTier {
        number: 20,
        most_gib: 512,
    },
    AzureTier {
        number: 30,
        most_gib: 1_024,
    },
    AzureTier {
        number: 40,
        most_gib: 2_048,
    },
    AzureTier {
        number: 50,
        most_gib: 4_096,
    },
    AzureTier {
        number: 60,
        most_gib: 8_192,
    },
    AzureTier {
        number: 70,
        most_gib: 16_384,
    },
    AzureTier {
        number: 80,
        most_gib: 32_767,
    },
];

impl Disk {
    pub fn is_known(&self) -> bool {
        !self.volume_type.is_empty() && self.gib.is_some_and(|gib| gib > 0)
    }

    pub fn is_local_ssd(&self) -> bool {
        self.volume_type == google::LOCAL_SSD
    }

    pub(super) fn title(&self) -> String {
        let size = self
            .gib
            .map(|gib| format!(" {gib} GiB"))
            .unwrap_or_default();
        format!("{}{size} {}", self.device, self.volume_type)
            .trim()
            .to_owned()
    }

    pub(super) fn parts(&self) -> Vec<Part> {
        let Some(gib) = self.gib.filter(|_| self.is_known()) else {
            return vec![Part::new(PriceComponent::Disk, UNKNOWN, 1)];
        };
        if let Some(tier) = azure_tier(&self.volume_type, gib) {
            return vec![Part::new(PriceComponent::Disk, tier, 1)];
        }
        let mut parts = vec![Part::new(PriceComponent::Disk, &self.volume_type, gib)];
        parts.extend(
            self.performance()
                .into_iter()
                .filter(|part| part.quantity > 0.into()),
        );
        parts
    }

    /// The IOPS and throughput that its type does not include.
    fn performance(&self) -> Vec<Part> {
        let kind = self.volume_type.as_str();
        let iops_above = |included: i64| {
            Part::new(
                PriceComponent::Iops,
                kind,
                self.iops.saturating_sub(included),
            )
        };
        let throughput_above = |included: i64| {
            Part::new(
                PriceComponent::Throughput,
                kind,
                self.throughput.saturating_sub(included),
            )
        };
        match kind {
            "gp3" => vec![iops_above(3_000), throughput_above(125)],
            "hyperdisk-balanced" => vec![iops_above(3_000), throughput_above(140)],
            "io1" | "pd-extreme" | "hyperdisk-extreme" => vec![iops_above(0)],
            "hyperdisk-throughput" | "hyperdisk-ml" => vec![throughput_above(0)],
            "io2" => vec![
                Part::new(PriceComponent::Iops, kind, self.iops.min(32_000)),
                Part::new(
                    PriceComponent::Iops,
                    "io2.tier2",
                    self.iops.min(64_000).saturating_sub(32_000),
                ),
                Part::new(
                    PriceComponent::Iops,
                    "io2.tier3",
                    self.iops.saturating_sub(64_000),
                ),
            ],
            _ => Vec::new(),
        }
    }
}

/// The name in Azure's price list, such as `P10 LRS` for 100 GiB of `Premium_LRS`.
fn azure_tier(volume_type: &str, gib: i64) -> Option<String> {
    let (class, redundancy) = volume_type.split_once('_')?;
    let (letter, smallest_tier) = match class.to_lowercase().as_str() {
        "premium" => ('P', 1),
        "standardssd" => ('E', 1),
        "standard" => ('S', 4),
        _ => return None,
    };
    let tier = AZURE_TIERS
        .iter()
        .find(|tier| tier.number >= smallest_tier && gib <= tier.most_gib)?;
    Some(format!(
        "{letter}{} {}",
        tier.number,
        redundancy.to_uppercase()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::ids::ClusterId;
    use crate::domain::kubernetes::snapshot::{Machine, Snapshot};
    use crate::domain::records::disks::supply;
    use crate::domain::records::object::Object;
    use crate::domain::records::record::NodeRecord;

    #[test]
    fn azure_bills_the_next_tier_up() {
        assert_eq!(azure_tier("Premium_LRS", 100).unwrap(), "P10 LRS");
        assert_eq!(azure_tier("Premium_LRS", 128).unwrap(), "P10 LRS");
        assert_eq!(azure_tier("StandardSSD_ZRS", 129).unwrap(), "E15 ZRS");
        assert_eq!(azure_tier("Standard_LRS", 8).unwrap(), "S4 LRS");
        assert_eq!(azure_tier("PremiumV2_LRS", 100), None);
    }

    fn disks(node: &Snapshot) -> Vec<String> {
        let object = Object::new(
            ClusterId(uuid::Uuid::nil()),
            node.seen("10:00").header(),
            node,
        );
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

    #[test]
    fn a_machine_has_the_disks_of_its_account_or_else_the_boot_disk_that_its_node_tells_of() {
        let aks = |profile| Snapshot {
            storage_bytes: Some(129_886_128 << 10),
            ..Snapshot::example(
                "a",
                "azure:///x",
                &[("storageprofile", profile), ("storagetier", "Premium_LRS")],
            )
        };
        assert_eq!(
            disks(&aks("managed")),
            ["Boot disk 124 GiB Premium_LRS, guessed"]
        );
        assert!(disks(&aks("ephemeral")).is_empty());
        assert_eq!(disks(&Snapshot::machine("a", "i-1")), ["Boot disk"]);
        assert!(disks(&Snapshot::example("a", "digitalocean://1", &[])).is_empty());

        let disk = Disk {
            device: "OS".into(),
            volume_type: "Premium_LRS".into(),
            gib: Some(128),
            ..Disk::default()
        };
        let machine = Machine {
            disks: Some(vec![disk]),
            ..Machine::default()
        };
        assert_eq!(
            disks(&Snapshot {
                machine: Some(machine),
                ..aks("managed")
            }),
            ["OS 128 GiB Premium_LRS"]
        );
    }
}
