//! Which labels a pool may give its nodes, or name in a requirement.
//!
//! Kubernetes and Karpenter keep their own domains for themselves, apart from well-known labels.

use crate::domain::kubernetes::names::{self, LABEL_VALUE, QUALIFIED};
use crate::domain::manifests::field::Field;
use crate::domain::scheduling::requirement::stable_key;
use crate::domain::templates::findings::Findings;

const WELL_KNOWN: &[&str] = &[
    "kubernetes.io/arch",
    "kubernetes.io/os",
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "topology.k8s.aws/zone-id",
    "karpenter.sh/capacity-type",
];
/// The well-known names after `karpenter.k8s.aws/` in every API version.
const AWS_NAMES: &[&str] = &[
    "instance-hypervisor",
    "instance-encryption-in-transit-supported",
    "instance-category",
    "instance-family",
    "instance-generation",
    "instance-size",
    "instance-local-nvme",
    "instance-cpu",
    "instance-memory",
    "instance-network-bandwidth",
    "instance-gpu-name",
    "instance-gpu-manufacturer",
    "instance-gpu-count",
    "instance-gpu-memory",
    "instance-accelerator-name",
    "instance-accelerator-manufacturer",
    "instance-accelerator-count",
];
const AWS_NAMES_ONLY_IN_ALPHA: &[&str] = &["instance-pods"];
const AWS_NAMES_SINCE_BETA: &[&str] = &[
    "instance-cpu-manufacturer",
    "instance-ebs-bandwidth",
    "instance-cpu-sustained-clock-speed-mhz",
    "instance-capability-flex",
    "instance-tenancy",
    "capacity-reservation-id",
    "capacity-reservation-type",
    "capacity-reservation-interruptible",
    "placement-group-id",
    "placement-group-partition",
    "ec2nodeclass",
];
/// The domains of Kubernetes that are free for users even before v1.
const FREE_DOMAINS: [&str; 3] = [
    "kops.k8s.io",
    "node.kubernetes.io",
    "node-restriction.kubernetes.io",
];

/// Checks the labels that a pool gives its nodes.
pub fn check(labels: &Field, version: &str, findings: &mut Findings) {
    for (key, value) in labels.entries() {
        check_key(key, &value, version, findings);
        if value
            .text()
            .is_some_and(|text| !names::is_label_value(text))
        {
            findings.error(&value, LABEL_VALUE);
        }
    }
}

/// Checks a label's key, and reports at `field`.
pub fn check_key(key: &str, field: &Field, version: &str, findings: &mut Findings) {
    if findings.is_unknown_text(key) {
        return;
    }

    if !names::is_qualified(key) {
        findings.error_at_key(field, QUALIFIED);
    }
    if is_restricted(stable_key(key), version) {
        let message = format!("may not use {key}, which Kubernetes or Karpenter sets itself");
        findings.error_at_key(field, message);
    }
}

fn is_restricted(key: &str, version: &str) -> bool {
    if key == "kubernetes.io/hostname" {
        return true;
    }
    if WELL_KNOWN.contains(&key) {
        return false;
    }

    let (domain, name) = key.split_once('/').unwrap_or_default();
    match domain {
        "karpenter.k8s.aws" => !is_well_known_on_aws(name, version),
        "testing.karpenter.sh" => version != "v1alpha5",
        _ if domain.ends_with("karpenter.sh") || domain.ends_with("karpenter.k8s.aws") => true,
        _ => is_kept_for_kubernetes(domain, version),
    }
}

fn is_well_known_on_aws(name: &str, version: &str) -> bool {
    let of_version = if version == "v1alpha5" {
        AWS_NAMES_ONLY_IN_ALPHA
    } else {
        AWS_NAMES_SINCE_BETA
    };
    AWS_NAMES.contains(&name) || of_version.contains(&name)
}

fn is_kept_for_kubernetes(domain: &str, version: &str) -> bool {
    let is_free = match version {
        "v1" => true,
        "v1alpha5" => FREE_DOMAINS.contains(&domain),
        _ => FREE_DOMAINS.iter().any(|free| domain.ends_with(free)),
    };
    !is_free && (domain.ends_with("kubernetes.io") || domain.ends_with("k8s.io"))
}
