//! Reads the well-known labels that say how a machine is bought, whatever launched it.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::detect::detect;
use crate::domain::records::classify::google;

/// Labels whose value is a word such as `spot`, `Ec2Spot` or `od`. What a cloud account says of an
/// instance is given to it as one of the first three.
const WORD_LABELS: [&str; 10] = [
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
    "node.kubernetes.io/lifecycle",
    "node-lifecycle",
    "kubernetes.azure.com/priority",
    "kubernetes.azure.com/scalesetpriority",
    "spotinst.io/node-lifecycle",
    "node.kubernetes.io/capacity-type",
    "kubernetes.io/lifecycle",
    "lifecycle",
];

/// Labels that mark a spot node with `true` or with no value, and an on-demand one with `false`.
const SPOT_FLAGS: [&str; 6] = [
    "scheduling.cast.ai/spot",
    "aws.amazon.com/spot",
    "node-role.kubernetes.io/spot-worker",
    "node-role.kubernetes.io/spot",
    "machine.openshift.io/interruptible-instance",
    "cluster.x-k8s.io/interruptible",
];

/// This marks CAST AI's on-demand stand-in for a spot node. That has the spot flag too, so that the
/// same pods fit.
const SPOT_FALLBACK: &str = "scheduling.cast.ai/spot-fallback";

/// The capacity type that the first of the well-known labels on a node gives.
pub fn by_well_known_labels(node: &Snapshot) -> Option<CapacityType> {
    by_word(node)
        .or_else(|| google::capacity_type(node))
        .or_else(|| by_flag(node))
}

fn by_word(node: &Snapshot) -> Option<CapacityType> {
    let mut words = WORD_LABELS.iter().filter_map(|key| node.label(key));
    words.find_map(CapacityType::from_label)
}

fn by_flag(node: &Snapshot) -> Option<CapacityType> {
    if node.label(SPOT_FALLBACK) == Some("true") {
        return Some(CapacityType::OnDemand);
    }
    for key in SPOT_FLAGS {
        let Some(value) = node.labels.get(key) else {
            continue;
        };
        match value.to_lowercase().as_str() {
            "" | "true" => return Some(CapacityType::Spot),
            "false" => return Some(CapacityType::OnDemand),
            _ => {}
        }
    }
    None
}

/// Whether its provisioner or a well-known label says how a node is bought.
pub fn states_capacity_type(node: &Snapshot) -> bool {
    let membership = detect(node).membership;
    membership.capacity_type.is_some() || by_well_known_labels(node).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::capacity_type::CapacityType::{OnDemand, Spot};
    use crate::domain::records::classify::classifier::classify;

    const GKE: (&str, &str) = ("cloud.google.com/gke-nodepool", "a");
    const AKS: (&str, &str) = ("kubernetes.azure.com/agentpool", "a");
    const KOPS: (&str, &str) = ("kops.k8s.io/instancegroup", "a");

    fn capacity_type(labels: &[(&str, &str)]) -> Option<CapacityType> {
        classify(&Snapshot::example("a", "", labels)).capacity_type
    }

    #[test]
    fn well_known_labels_are_read_on_any_provisioner() {
        for (key, spot, on_demand) in [
            ("spotinst.io/node-lifecycle", "spot", "od"),
            ("scheduling.cast.ai/spot", "true", "false"),
            ("lifecycle", "Ec2Spot", "OnDemand"),
            ("aws.amazon.com/spot", "true", "false"),
            ("node-role.kubernetes.io/spot-worker", "", "false"),
            ("node.kubernetes.io/lifecycle", "spot", "normal"),
        ] {
            for provisioner in [("team", "a"), GKE, AKS, KOPS] {
                assert_eq!(
                    capacity_type(&[provisioner, (key, spot)]),
                    Some(Spot),
                    "{key} {provisioner:?}"
                );
                assert_eq!(
                    capacity_type(&[provisioner, (key, on_demand)]),
                    Some(OnDemand),
                    "{key} {provisioner:?}"
                );
            }
        }
        assert_eq!(capacity_type(&[KOPS, ("lifecycle", "production")]), None);
        assert_eq!(capacity_type(&[GKE]), Some(OnDemand));
    }

    #[test]
    fn the_provisioner_and_the_cloud_outrank_a_label_that_a_whole_group_has() {
        let of_group = ("lifecycle", "Ec2Spot");
        let managed = [
            ("eks.amazonaws.com/nodegroup", "a"),
            ("eks.amazonaws.com/capacityType", "ON_DEMAND"),
            of_group,
        ];
        assert_eq!(capacity_type(&managed), Some(OnDemand));
        assert_eq!(
            capacity_type(&[("node.kubernetes.io/lifecycle", "on-demand"), of_group]),
            Some(OnDemand)
        );
        assert_eq!(
            capacity_type(&[("scheduling.cast.ai/spot", "true"), (SPOT_FALLBACK, "true")]),
            Some(OnDemand)
        );
    }
}
