//! Recognises the platforms that a label or two tell apart. Each function returns `None` for a node
//! of another kind.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

pub fn virtual_kubelet(node: &Snapshot) -> Option<Membership> {
    let has_label = node.label("type") == Some("virtual-kubelet");
    let has_taint = node.taint("virtual-kubelet.io/provider").is_some();
    (has_label || has_taint).then(Membership::default)
}

/// DigitalOcean Kubernetes has no spot nodes.
pub fn doks(node: &Snapshot) -> Option<Membership> {
    if !node.has_label_prefix("doks.digitalocean.com/") {
        return None;
    }
    let pool = node.label("doks.digitalocean.com/node-pool");
    Some(Membership::new(pool, Some(CapacityType::OnDemand)))
}

pub fn oke(node: &Snapshot) -> Option<Membership> {
    if !node.has_label_prefix("oke.oraclecloud.com/") {
        return None;
    }
    let pool_id = node.annotation("oci.oraclecloud.com/node-pool-id");
    let pool = pool_id.or(node.label("oke.oraclecloud.com/pool.name"));
    let is_preemptible = node.label("oci.oraclecloud.com/oke-is-preemptible") == Some("true");
    let capacity_type = is_preemptible.then_some(CapacityType::Preemptible);
    Some(Membership::new(pool, capacity_type).on_demand_by_default())
}

pub fn openshift(node: &Snapshot) -> Option<Membership> {
    let Some(machine) = node.annotation("machine.openshift.io/machine") else {
        let is_openshift = node.has_label("node.openshift.io/os_id");
        return is_openshift.then(Membership::default);
    };
    // Masters belong to no MachineSet.
    if node.has_label("node-role.kubernetes.io/master") {
        return Some(Membership::default());
    }
    Some(Membership::new(openshift_machine_set(machine), None))
}

/// A Machine, given as `namespace/name`, is named after its set, with five characters added.
fn openshift_machine_set(machine: &str) -> Option<&str> {
    let name = machine.rsplit('/').next()?;
    let (set, suffix) = name.rsplit_once('-')?;
    (suffix.len() == 5).then_some(set)
}

pub fn cluster_api(node: &Snapshot) -> Option<Membership> {
    let has_machine = node.annotation("cluster.x-k8s.io/machine").is_some();
    if !has_machine {
        return None;
    }
    let owner = node.annotation("cluster.x-k8s.io/owner-name");
    Some(Membership::new(owner, None))
}

pub fn kops(node: &Snapshot) -> Option<Membership> {
    let group = node.label("kops.k8s.io/instancegroup")?;
    Some(Membership::new(Some(group), None))
}

pub fn k3s(node: &Snapshot) -> Option<Membership> {
    let has_marker = node.kubelet_has("+k3s") || has_provider_scheme(node, "k3s://");
    has_marker.then(Membership::default)
}

/// kind is Kubernetes in Docker.
pub fn kind(node: &Snapshot) -> Option<Membership> {
    has_provider_scheme(node, "kind://").then(Membership::default)
}

fn has_provider_scheme(node: &Snapshot, scheme: &str) -> bool {
    let provider_id = node.provider_id.as_ref();
    provider_id.is_some_and(|id| id.starts_with(scheme))
}
