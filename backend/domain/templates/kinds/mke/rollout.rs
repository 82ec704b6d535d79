//! What Launchpad does to a running cluster when `launchpad.yaml` has changed.

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::templates::drift::{Drift, Edit, Likelihood, Pace};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::mke::content;

const PRUNING: Pace = Pace {
    nodes: "100%",
    words: "Launchpad removes the hosts that are not listed",
};

/// A node goes only if its host is no longer listed, and the file asks for pruning.
pub fn drift(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let is_pruned = prunes(edit)
        && dropped_hosts(edit)
            .iter()
            .any(|address| is_host_of(address, node));
    is_pruned.then(|| Drift::paced("HostPruned", "spec.hosts", Likelihood::Will, PRUNING))
}

/// A host is known only by its address, which not every Node's name shows.
fn is_host_of(address: &str, node: &FleetNode) -> bool {
    let ec2_host_name = format!("ip-{}", address.replace('.', "-"));
    node.name == address || node.name.split('.').next() == Some(&ec2_host_name)
}

/// Says in words what changing one field does.
pub fn effect(edit: &Edit, field: &FieldPath) -> String {
    match field.to_string().as_str() {
        "spec.mke.version" | "spec.ucp.version" => effect_of_version(edit).to_owned(),
        "spec.hosts" => effect_of_hosts(edit),
        "spec.mke.installFlags" | "spec.ucp.installFlags" => {
            "Is ignored: the cluster is installed already".to_owned()
        }
        _ => "Replaces nothing".to_owned(),
    }
}

fn effect_of_version(edit: &Edit) -> &'static str {
    if let Some(old) = content::version(edit.before)
        && let Some(new) = content::version(edit.after)
    {
        if new < old {
            return "Will fail: MKE cannot be downgraded";
        }

        let Version(old_major, old_minor, _) = old;
        let Version(new_major, new_minor, _) = new;
        if new_major == old_major && new_minor - old_minor > 1 {
            return "Will fail: an upgrade may not skip a minor release";
        }
    }
    "Upgrades every node in place. Plan it under Advisories"
}

fn effect_of_hosts(edit: &Edit) -> String {
    let dropped = dropped_hosts(edit).join(", ");
    if dropped.is_empty() {
        "Joins the new hosts, and removes none".to_owned()
    } else if prunes(edit) {
        format!("Removes {dropped} from the cluster")
    } else {
        format!("Leaves {dropped} in the cluster, since spec.cluster.prune is off")
    }
}

fn prunes(edit: &Edit) -> bool {
    edit.after["spec"]["cluster"]["prune"] == true
}

/// The addresses that were listed before the edit, and are not after it.
fn dropped_hosts<'a>(edit: &Edit<'a>) -> Vec<&'a str> {
    let kept = addresses(edit.after);
    let mut dropped = addresses(edit.before);
    dropped.retain(|address| !kept.contains(address));
    dropped
}

fn addresses(manifest: &Value) -> Vec<&str> {
    let hosts = Field::root(&manifest["spec"]["hosts"]).items();
    hosts.iter().filter_map(content::address).collect()
}
