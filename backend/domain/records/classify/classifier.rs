//! What kind of machine a node is, from its labels and provider id.

use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::detect::{Detected, detect};
use crate::domain::records::classify::provider_id::{self, ProviderId};
use crate::domain::records::classify::{aws, capacity, gpus};

pub fn classify(node: &Snapshot) -> Classification {
    let id = ProviderId::of(node);
    let cloud = id
        .cloud
        .or_else(|| cloud_of_markers(node).filter(|_| node.provider_id.is_none()));
    let Detected {
        provisioner,
        membership,
    } = detect(node);
    let owned = |keys: &[&str]| node.first_label(keys).map(str::to_owned);
    let zone = owned(&[
        "topology.kubernetes.io/zone",
        "failure-domain.beta.kubernetes.io/zone",
    ])
    // On Azure a bare number is a fault domain.
    .filter(|zone| cloud != Some(Cloud::Azure) || zone.parse::<u32>().is_err())
    .or(id.zone);
    let instance_type = owned(&[
        "node.kubernetes.io/instance-type",
        "beta.kubernetes.io/instance-type",
    ])
    .filter(|name| !["k3s", "rke2"].contains(&name.as_str()));
    let google_type = if cloud == Some(Cloud::Gcp) {
        instance_type.as_deref()
    } else {
        None
    };
    let gpus = gpus::count(node, google_type);
    Classification {
        cloud,
        provisioner,
        pool: membership.pool,
        role: membership.role,
        region: owned(&[
            "topology.kubernetes.io/region",
            "failure-domain.beta.kubernetes.io/region",
        ])
        .or_else(|| provider_id::region_of(cloud?, zone.as_deref()?)),
        zone,
        instance_type,
        instance_id: id.instance,
        capacity_type: membership
            .capacity_type
            .or_else(|| capacity::of_known_labels(node))
            .or(membership.unlabelled),
        capacity_block: aws::is_capacity_block(node),
        os: owned(&["kubernetes.io/os", "beta.kubernetes.io/os"])
            .or_else(|| node.system.os.clone()),
        arch: owned(&["kubernetes.io/arch", "beta.kubernetes.io/arch"])
            .or_else(|| node.system.arch.clone()),
        gpus,
    }
}

/// The cloud of a node whose provider id has not arrived.
fn cloud_of_markers(node: &Snapshot) -> Option<Cloud> {
    const VENDOR_LABELS: &[(&str, Cloud)] = &[
        ("eks.amazonaws.com/", Cloud::Aws),
        ("alpha.eksctl.io/", Cloud::Aws),
        ("karpenter.k8s.aws/", Cloud::Aws),
        ("cloud.google.com/", Cloud::Gcp),
        ("kubernetes.azure.com/", Cloud::Azure),
        ("karpenter.azure.com/", Cloud::Azure),
        ("doks.digitalocean.com/", Cloud::DigitalOcean),
        ("oke.oraclecloud.com/", Cloud::Oci),
    ];
    let vendor = VENDOR_LABELS
        .iter()
        .find(|(prefix, _)| node.has_label_prefix(prefix));
    vendor
        .map(|(_, cloud)| *cloud)
        .filter(|_| aws::hybrid(node).is_none())
}
