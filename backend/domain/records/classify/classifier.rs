//! Puts together a node's [`Classification`] from its provider id, its provisioner's markers and
//! Kubernetes's well-known labels.

use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::detect::detect;
use crate::domain::records::classify::provider_id::{self, ProviderId};
use crate::domain::records::classify::{aws, capacity, gpus};

// Each well-known label is listed before its deprecated form.
const ZONE: &[&str] = &[
    "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/zone",
];
const REGION: &[&str] = &[
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/region",
];
const INSTANCE_TYPE: &[&str] = &[
    "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/instance-type",
];
const OS: &[&str] = &["kubernetes.io/os", "beta.kubernetes.io/os"];
const ARCH: &[&str] = &["kubernetes.io/arch", "beta.kubernetes.io/arch"];

/// Tells what kind of machine a Node, a claim or an instance is.
pub fn classify(node: &Snapshot) -> Classification {
    let id = ProviderId::of(node);
    let cloud = id.cloud.or_else(|| cloud_by_labels(node));
    let zone = zone_by_label(node, cloud).or(id.zone);
    let region = label(node, REGION).or_else(|| provider_id::region_of(cloud?, zone.as_deref()?));

    let instance_type = instance_type(node);
    let google_type = match cloud {
        Some(Cloud::Gcp) => instance_type.as_deref(),
        _ => None,
    };
    let gpus = gpus::count(node, google_type);

    let detected = detect(node);
    let membership = detected.membership;
    let capacity_type = membership
        .capacity_type
        .or_else(|| capacity::by_well_known_labels(node))
        .or(membership.default_capacity_type);

    Classification {
        cloud,
        provisioner: detected.provisioner,
        pool: membership.pool,
        role: membership.role,
        region,
        zone,
        instance_type,
        instance_id: id.instance,
        capacity_type,
        capacity_block: aws::is_capacity_block(node),
        os: label(node, OS).or_else(|| node.system.os.clone()),
        arch: label(node, ARCH).or_else(|| node.system.arch.clone()),
        gpus,
    }
}

fn label(node: &Snapshot, keys: &[&str]) -> Option<String> {
    node.first_label(keys).map(str::to_owned)
}

/// The cloud of a node whose provider id has not arrived.
fn cloud_by_labels(node: &Snapshot) -> Option<Cloud> {
    // A hybrid node has the labels of EKS, but runs outside AWS.
    if node.provider_id.is_some() || aws::hybrid(node).is_some() {
        return None;
    }
    for &cloud in Cloud::ALL {
        let prefixes = cloud.facts().label_prefixes;
        if prefixes.iter().any(|prefix| node.has_label_prefix(prefix)) {
            return Some(cloud);
        }
    }
    None
}

fn zone_by_label(node: &Snapshot, cloud: Option<Cloud>) -> Option<String> {
    let zone = label(node, ZONE)?;
    let is_fault_domain = cloud == Some(Cloud::Azure) && zone.parse::<u32>().is_ok();
    if is_fault_domain { None } else { Some(zone) }
}

fn instance_type(node: &Snapshot) -> Option<String> {
    match node.first_label(INSTANCE_TYPE)? {
        // These distributions put their own name there.
        "k3s" | "rke2" => None,
        name => Some(name.to_owned()),
    }
}
