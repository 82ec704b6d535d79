//! Platforms that a label or two tell apart.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

fn has_scheme(node: &Snapshot, scheme: &str) -> bool {
    node.provider_id
        .as_ref()
        .is_some_and(|id| id.starts_with(scheme))
}

pub fn virtual_kubelet(node: &Snapshot) -> Option<Membership> {
    (node.label("type") == Some("virtual-kubelet")
        || node.taint("virtual-kubelet.io/provider").is_some())
    .then(Membership::default)
}

pub fn doks(node: &Snapshot) -> Option<Membership> {
    node.has_label_prefix("doks.digitalocean.com/").then(|| {
        Membership::new(
            node.label("doks.digitalocean.com/node-pool"),
            Some(CapacityType::OnDemand),
        )
    })
}

pub fn oke(node: &Snapshot) -> Option<Membership> {
    let pool = node
        .annotation("oci.oraclecloud.com/node-pool-id")
        .or(node.label("oke.oraclecloud.com/pool.name"));
    let preemptible = node.label("oci.oraclecloud.com/oke-is-preemptible") == Some("true");
    let capacity_type = preemptible.then_some(CapacityType::Preemptible);
    node.has_label_prefix("oke.oraclecloud.com/")
        .then(|| Membership::new(pool, capacity_type).or_on_demand())
}

pub fn openshift(node: &Snapshot) -> Option<Membership> {
    let machine = node.annotation("machine.openshift.io/machine");
    // A Machine is named after its set, with five characters added. Masters belong to no set.
    let set = machine
        .and_then(|machine| machine.rsplit('/').next()?.rsplit_once('-'))
        .filter(|(_, suffix)| {
            suffix.len() == 5 && !node.has_label("node-role.kubernetes.io/master")
        })
        .map(|(set, _)| set);
    (machine.is_some() || node.has_label("node.openshift.io/os_id"))
        .then(|| Membership::new(set, None))
}

pub fn cluster_api(node: &Snapshot) -> Option<Membership> {
    node.annotation("cluster.x-k8s.io/machine")?;
    Some(Membership::new(
        node.annotation("cluster.x-k8s.io/owner-name"),
        None,
    ))
}

pub fn kops(node: &Snapshot) -> Option<Membership> {
    Some(Membership::new(
        Some(node.label("kops.k8s.io/instancegroup")?),
        None,
    ))
}

pub fn k3s(node: &Snapshot) -> Option<Membership> {
    (node.kubelet_has("+k3s") || has_scheme(node, "k3s://")).then(Membership::default)
}

pub fn kind(node: &Snapshot) -> Option<Membership> {
    has_scheme(node, "kind://").then(Membership::default)
}
