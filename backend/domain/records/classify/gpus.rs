//! How many physical GPUs a node has.
//!
//! A Node's capacity counts what pods can ask for. Time-sharing, MPS and MIG each make several of those from one card.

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

/// `google_type` is the node's type, if it is on Google Cloud. `None` if the count cannot be told.
pub fn count(node: &Snapshot, google_type: Option<&str>) -> Option<i32> {
    let labelled = COUNTS_OF_TYPES.iter().find_map(|key| number(node, key));
    // On a node with TPUs, GKE's count is of those.
    let of_gke = if node.has_label(GKE_MODEL) {
        number(node, GKE_COUNT)
    } else {
        None
    };
    let bundled = google_type.and_then(|name| {
        MachineType::new(name, None)
            .gpus()?
            .quantity
            .ceil()
            .try_into()
            .ok()
    });
    if let Some(cards) = labelled.or(of_gke).or(bundled) {
        return Some(cards);
    }
    if let Some(devices) = number(node, "nvidia.com/gpu.count") {
        return divide(devices, partitions_of_nvidias_count(node)?);
    }
    of_capacity(node)
}

pub fn model(node: &Snapshot) -> Option<&str> {
    node.label(GKE_MODEL)
}

fn of_capacity(node: &Snapshot) -> Option<i32> {
    let capacity = node.capacity?;
    let slots = capacity.gpus.unwrap_or(0);
    if slots == 0 {
        // With a model but no capacity, the device plugin has yet to report.
        return node.first_label(&MODELS).is_none().then_some(0);
    }
    // Partitions under their own names may fill any number of cards.
    if capacity.gpu_slices.is_some() {
        return None;
    }
    let clients = number(node, "cloud.google.com/gke-max-shared-clients-per-gpu");
    let clients = clients
        .or(number(node, "nvidia.com/gpu.replicas"))
        .unwrap_or(1);
    let partitions = match node.label("cloud.google.com/gke-gpu-partition-size") {
        Some(profile) => partitions_per_card(profile, model(node).unwrap_or_default())?,
        None => 1,
    };
    divide(divide(slots, clients)?, partitions)
}

/// Under the MIG strategy `single`, NVIDIA's count label counts partitions, and its product label names their profile.
fn partitions_of_nvidias_count(node: &Snapshot) -> Option<i32> {
    let product = node
        .label("nvidia.com/gpu.product")
        .unwrap_or_default()
        .trim_end_matches("-SHARED");
    match product.split_once("-MIG-") {
        Some((model, profile)) => partitions_per_card(profile, model),
        None => Some(1),
    }
}

/// How many partitions of a MIG profile, such as `1g.5gb`, one card holds.
fn partitions_per_card(profile: &str, model: &str) -> Option<i32> {
    let model = model.to_lowercase();
    let is_small_a100 = model.contains("a100") && !model.contains("80gb");
    let has_four_slices = model.contains("a30") || model.contains("rtx");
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

/// `None` unless it comes out even, since then the labels do not tell the whole story.
fn divide(whole: i32, divisor: i32) -> Option<i32> {
    (whole.checked_rem(divisor)? == 0).then(|| whole / divisor)
}

fn number(node: &Snapshot, label: &str) -> Option<i32> {
    node.label(label)?.parse::<u16>().ok().map(i32::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::kubernetes::snapshot::Resources;

    const CLIENTS: &str = "cloud.google.com/gke-max-shared-clients-per-gpu";
    const PARTITION: &str = "cloud.google.com/gke-gpu-partition-size";

    fn cards(slots: i32, labels: &[(&str, &str)]) -> Option<i32> {
        let capacity = Resources {
            gpus: Some(slots),
            ..Resources::default()
        };
        count(
            &Snapshot {
                capacity: Some(capacity),
                ..Snapshot::example("a", "gce://p/z/a", labels)
            },
            None,
        )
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
