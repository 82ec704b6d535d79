//! Counts the physical GPUs of a node, which are what its cloud bills.
//!
//! A Node's capacity counts what pods can ask for. Time-sharing, MPS and MIG (NVIDIA's partitioning
//! of a card) each make several of those from one card.

use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::prices::google::MachineType;

const GKE_MODEL: &str = "cloud.google.com/gke-accelerator";
const GKE_COUNT: &str = "cloud.google.com/gke-accelerator-count";
/// Labels that name a model, and so say that there is a GPU.
const MODELS: [&str; 3] = [
    GKE_MODEL,
    "k8s.amazonaws.com/accelerator",
    "kubernetes.azure.com/accelerator",
];
/// Labels that a provisioner takes from the instance type.
const COUNTS_OF_TYPES: [&str; 3] = [
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
];

/// The labels by which cards are counted, and which go when a vendor's software stops.
pub const LABELS_OF_PLUGINS: [&str; 4] = [
    "nvidia.com/gpu.count",
    "nvidia.com/gpu.product",
    "nvidia.com/gpu.replicas",
    "gpu.intel.com/cards",
];

/// How many cards a node has. Returns `None` if that cannot be told.
///
/// `google_type` is the node's machine type, if it is on Google Cloud.
pub fn count(node: &Snapshot, google_type: Option<&str>) -> Option<i32> {
    let by_provisioner = COUNTS_OF_TYPES.iter().find_map(|key| number(node, key));
    let by_machine_type = google_type.and_then(count_by_google_type);
    if let Some(cards) = by_provisioner.or(count_by_gke(node)).or(by_machine_type) {
        return Some(cards);
    }

    if let Some(cards) = node.registered_cards.or(count_by_intel(node)) {
        return Some(cards);
    }
    match number(node, "nvidia.com/gpu.count") {
        Some(devices) => divide_evenly(devices, nvidia_devices_per_card(node)?),
        None => count_by_capacity(node),
    }
}

/// The model of the GPUs, in Google's word for it.
pub fn model(node: &Snapshot) -> Option<&str> {
    node.label(GKE_MODEL)
}

fn count_by_gke(node: &Snapshot) -> Option<i32> {
    // On a node with TPUs, which has no GPU model, GKE's count is of those.
    if !node.has_label(GKE_MODEL) {
        return None;
    }
    number(node, GKE_COUNT)
}

/// Intel's label lists the cards, as in `card0.card1`. They count only once they have been offered.
fn count_by_intel(node: &Snapshot) -> Option<i32> {
    node.capacity?.gpus?;
    let cards = node.label("gpu.intel.com/cards")?;
    cards.split('.').count().try_into().ok()
}

fn count_by_google_type(name: &str) -> Option<i32> {
    let bundled = MachineType::new(name, None).gpus()?;
    bundled.quantity.ceil().try_into().ok()
}

/// Divides the devices that pods can ask for by the ways in which each card is shared.
fn count_by_capacity(node: &Snapshot) -> Option<i32> {
    let capacity = node.capacity?;
    let devices = capacity.gpus.unwrap_or(0);
    if devices == 0 {
        // With a model but no capacity, the device plugin has yet to report.
        let has_model = node.first_label(&MODELS).is_some();
        return if has_model { None } else { Some(0) };
    }
    // Partitions under their own names may fill any number of cards.
    if capacity.gpu_slices.is_some() {
        return None;
    }

    let gke_clients = number(node, "cloud.google.com/gke-max-shared-clients-per-gpu");
    let nvidia_replicas = number(node, "nvidia.com/gpu.replicas");
    let shares_per_partition = gke_clients.or(nvidia_replicas).unwrap_or(1);
    let partitions = divide_evenly(devices, shares_per_partition)?;

    let per_card = match node.label("cloud.google.com/gke-gpu-partition-size") {
        Some(profile) => partitions_per_card(profile, model(node).unwrap_or_default())?,
        None => 1,
    };
    divide_evenly(partitions, per_card)
}

/// Under the MIG strategy `single`, NVIDIA's count label counts partitions, and its product label
/// names their profile.
fn nvidia_devices_per_card(node: &Snapshot) -> Option<i32> {
    let product = node.label("nvidia.com/gpu.product").unwrap_or_default();
    match product.trim_end_matches("-SHARED").split_once("-MIG-") {
        Some((model, profile)) => partitions_per_card(profile, model),
        None => Some(1),
    }
}

/// How many partitions of a MIG profile, such as `1g.5gb`, one card holds.
fn partitions_per_card(profile: &str, model: &str) -> Option<i32> {
    let model = model.to_lowercase();
    let is_small_a100 = model.contains("a100") && !model.contains("80gb");
    let has_four_slices = model.contains("a30") || model.contains("rtx");

    // A card has seven compute slices unless it has four, and a profile takes some of them.
    let (slices, memory) = profile.split_once("g.")?;
    match slices {
        "1" if has_four_slices => Some(4),
        "2" if has_four_slices => Some(2),
        // These take a quarter of the card's memory.
        "1" if memory == "10gb" && is_small_a100 => Some(4),
        "1" if ["20gb", "24gb", "35gb", "45gb", "47gb"].contains(&memory) => Some(4),
        "1" if ["5gb", "10gb", "12gb", "18gb", "23gb"].contains(&memory) => Some(7),
        "2" => Some(3),
        "3" => Some(2),
        "4" | "7" => Some(1),
        _ => None,
    }
}

/// Returns `None` if something is left over, since the labels then do not tell the whole story.
fn divide_evenly(dividend: i32, divisor: i32) -> Option<i32> {
    let remainder = dividend.checked_rem(divisor)?;
    if remainder != 0 {
        return None;
    }
    Some(dividend / divisor)
}

fn number(node: &Snapshot, label: &str) -> Option<i32> {
    let number: u16 = node.label(label)?.parse().ok()?;
    Some(i32::from(number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::kubernetes::snapshot::Resources;

    const CLIENTS: &str = "cloud.google.com/gke-max-shared-clients-per-gpu";
    const PARTITION: &str = "cloud.google.com/gke-gpu-partition-size";

    /// The cards of a node that offers this many devices.
    fn cards(devices: i32, labels: &[(&str, &str)]) -> Option<i32> {
        let capacity = Resources {
            gpus: Some(devices),
            ..Resources::default()
        };
        let mut node = Snapshot::example("a", "gce://p/z/a", labels);
        node.capacity = Some(capacity);
        count(&node, None)
    }

    #[test]
    fn gkes_shares_and_partitions_are_divided_out() {
        let a100 = (GKE_MODEL, "nvidia-tesla-a100");
        assert_eq!(
            cards(8, &[(GKE_MODEL, "nvidia-tesla-t4"), (CLIENTS, "8")]),
            Some(1)
        );
        assert_eq!(cards(7, &[a100, (PARTITION, "1g.5gb")]), Some(1));
        assert_eq!(
            cards(12, &[a100, (PARTITION, "3g.20gb"), (CLIENTS, "3")]),
            Some(2)
        );
        assert_eq!(
            cards(
                28,
                &[(GKE_MODEL, "nvidia-a100-80gb"), (PARTITION, "1g.10gb")]
            ),
            Some(4)
        );
        assert_eq!(
            cards(
                4,
                &[(GKE_MODEL, "nvidia-rtx-pro-6000"), (PARTITION, "1g.24gb")]
            ),
            Some(1)
        );
    }

    #[test]
    fn nvidias_count_is_of_cards_unless_it_is_of_partitions() {
        let count = "nvidia.com/gpu.count";
        let product = "nvidia.com/gpu.product";
        assert_eq!(
            cards(8, &[(count, "2"), ("nvidia.com/gpu.replicas", "4")]),
            Some(2)
        );
        assert_eq!(
            cards(
                56,
                &[(count, "56"), (product, "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb")]
            ),
            Some(8)
        );
        assert_eq!(
            cards(
                16,
                &[
                    (count, "8"),
                    (product, "NVIDIA-A100-SXM4-40GB-MIG-1g.10gb-SHARED")
                ]
            ),
            Some(2)
        );
        assert_eq!(
            cards(
                7,
                &[(count, "7"), ("karpenter.k8s.aws/instance-gpu-count", "1")]
            ),
            Some(1)
        );
    }

    #[test]
    fn a_count_that_does_not_come_out_even_is_unknown() {
        assert_eq!(cards(6, &[(CLIENTS, "4")]), None);
        assert_eq!(cards(6, &[(CLIENTS, "0")]), None);
        assert_eq!(cards(6, &[(PARTITION, "9g.900gb")]), None);
    }
}
