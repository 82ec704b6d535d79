//! Finds the quantities that each cloud bills a disk by: its size or tier, its IOPS and its
//! throughput.

use rust_decimal::Decimal;

use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::google;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;

/// The name under which a user can price a whole disk whose type or size is not known.
pub const UNKNOWN: &str = "unknown";

/// The number of each of Azure's disk tiers, with the most GiB that it holds.
const AZURE_TIERS: [(u8, i64); 14] = [
    (1, 4),
    (2, 8),
    (3, 16),
    (4, 32),
    (6, 64),
    (10, 128),
    (15, 256),
    (20, 512),
    (30, 1_024),
    (40, 2_048),
    (50, 4_096),
    (60, 8_192),
    (70, 16_384),
    (80, 32_767),
];

/// The IOPS of an io2 volume get cheaper above each of these numbers.
const IO2_TIER_2_ABOVE: i64 = 32_000;
const IO2_TIER_3_ABOVE: i64 = 64_000;

impl Disk {
    /// Whether both the type and the size of the disk are known.
    pub fn is_known(&self) -> bool {
        !self.volume_type.is_empty() && self.gib.is_some_and(|gib| gib > 0)
    }

    pub fn is_local_ssd(&self) -> bool {
        self.volume_type == google::LOCAL_SSD
    }

    /// What the disk's cost lines are called, such as `/dev/xvda 100 GiB gp3`.
    pub fn title(&self) -> String {
        let title = match self.gib {
            Some(gib) => format!("{} {gib} GiB {}", self.device, self.volume_type),
            None => format!("{} {}", self.device, self.volume_type),
        };
        title.trim().to_owned()
    }

    /// The quantities whose prices add up to the disk's rate.
    pub(super) fn parts(&self) -> Vec<Part> {
        let gib = match self.gib {
            Some(gib) if self.is_known() => gib,
            _ => return vec![Part::new(PriceComponent::Disk, UNKNOWN, 1)],
        };
        if let Some(tier) = azure_tier(&self.volume_type, gib) {
            return vec![Part::new(PriceComponent::Disk, tier, 1)];
        }

        let mut parts = vec![Part::new(PriceComponent::Disk, &self.volume_type, gib)];
        for part in self.performance_parts() {
            if part.quantity > Decimal::ZERO {
                parts.push(part);
            }
        }
        parts
    }

    /// The IOPS and throughput that the disk's type does not include. A quantity may be negative.
    fn performance_parts(&self) -> Vec<Part> {
        match self.volume_type.as_str() {
            "gp3" => vec![self.iops_above(3_000), self.throughput_above(125)],
            "hyperdisk-balanced" => vec![self.iops_above(3_000), self.throughput_above(140)],
            "io1" | "pd-extreme" | "hyperdisk-extreme" => vec![self.iops_above(0)],
            "hyperdisk-throughput" | "hyperdisk-ml" => vec![self.throughput_above(0)],
            "io2" => io2_parts(self.iops),
            _ => Vec::new(),
        }
    }

    fn iops_above(&self, included: i64) -> Part {
        let billed = self.iops.saturating_sub(included);
        Part::new(PriceComponent::Iops, &self.volume_type, billed)
    }

    fn throughput_above(&self, included: i64) -> Part {
        let billed = self.throughput.saturating_sub(included);
        Part::new(PriceComponent::Throughput, &self.volume_type, billed)
    }
}

fn io2_parts(iops: i64) -> Vec<Part> {
    let in_tier_1 = iops.min(IO2_TIER_2_ABOVE);
    let in_tier_2 = iops.min(IO2_TIER_3_ABOVE).saturating_sub(IO2_TIER_2_ABOVE);
    let in_tier_3 = iops.saturating_sub(IO2_TIER_3_ABOVE);
    vec![
        Part::new(PriceComponent::Iops, "io2", in_tier_1),
        Part::new(PriceComponent::Iops, "io2.tier2", in_tier_2),
        Part::new(PriceComponent::Iops, "io2.tier3", in_tier_3),
    ]
}

/// Azure bills a disk as the smallest tier that holds it. This returns the name of that tier in
/// Azure's price list, such as `P10 LRS` for 100 GiB of `Premium_LRS`.
fn azure_tier(volume_type: &str, gib: i64) -> Option<String> {
    let (class, redundancy) = volume_type.split_once('_')?;
    let letter = match class.to_lowercase().as_str() {
        "premium" => 'P',
        "standardssd" => 'E',
        "standard" => 'S',
        _ => return None,
    };
    // The tiers of standard hard disks begin at S4.
    let smallest_number = if letter == 'S' { 4 } else { 1 };

    for (number, most_gib) in AZURE_TIERS {
        if number >= smallest_number && gib <= most_gib {
            return Some(format!("{letter}{number} {}", redundancy.to_uppercase()));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn azure_bills_the_next_tier_up() {
        assert_eq!(azure_tier("Premium_LRS", 100).unwrap(), "P10 LRS");
        assert_eq!(azure_tier("Premium_LRS", 128).unwrap(), "P10 LRS");
        assert_eq!(azure_tier("StandardSSD_ZRS", 129).unwrap(), "E15 ZRS");
        assert_eq!(azure_tier("Standard_LRS", 8).unwrap(), "S4 LRS");
        assert_eq!(azure_tier("PremiumV2_LRS", 100), None);
    }
}
