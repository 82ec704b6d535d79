//! Recognises the nodes of Typhoon. Nothing on a Node names Typhoon, but no other platform has its
//! role labels together with one of its operating systems.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

/// Finds the group in a host name. To a group of workers Google adds four characters and Azure
/// six, and a controller has its number.
static GROUP_IN_HOST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let worker = r"(?<workers>.+-worker)(?:-[a-z0-9]{4}|-?[a-z0-9]{6})";
    let controller = r"(?<controllers>.+-controller)-\d+";
    Regex::new(&format!("^(?:{worker}|{controller})$")).expect("a valid pattern")
});

pub fn detect(node: &Snapshot) -> Option<Membership> {
    let image = node.system.os_image.as_deref()?;
    let has_os = image.starts_with("Fedora CoreOS") || image.starts_with("Flatcar Container Linux");
    if !has_os {
        return None;
    }
    Some(Membership {
        role: Some(role(node)?),
        ..Membership::new(group(&node.name), None)
    })
}

fn role(node: &Snapshot) -> Option<NodeRole> {
    if node.has_label("node.kubernetes.io/node") {
        return Some(NodeRole::Worker);
    }
    let is_controller = node.has_label("node.kubernetes.io/controller")
        || node.has_label("node.kubernetes.io/master");
    is_controller.then_some(NodeRole::Controller)
}

fn group(node_name: &str) -> Option<&str> {
    let host_name = node_name.split('.').next()?;
    let found = GROUP_IN_HOST_NAME.captures(host_name)?;
    let group = found.name("workers").or(found.name("controllers"))?;
    Some(group.as_str())
}
