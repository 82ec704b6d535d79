//! The ways in which a machine is bought.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// How a machine is bought.
    CapacityType {
        OnDemand = "on-demand", "On-demand";
        Spot = "spot", "Spot";
        Preemptible = "preemptible", "Preemptible";
        Reserved = "reserved", "Reserved";
    }
}

impl CapacityType {
    /// Reads the spellings of labels and price files: `ON_DEMAND`, `On demand`, `spot`.
    pub fn from_label(value: &str) -> Option<Self> {
        let word = value.to_lowercase().replace(['_', '-', ' '], "");
        match word.as_str() {
            "ondemand" | "regular" | "normal" | "od" => Some(Self::OnDemand),
            "spot" | "ec2spot" => Some(Self::Spot),
            "preemptible" => Some(Self::Preemptible),
            "reserved" | "capacityblock" => Some(Self::Reserved),
            _ => None,
        }
    }
}
