//! Typhoon. Nothing on a Node names it: its role labels together with its operating systems give it away.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;

/// Google adds four characters to a group's name, Azure six, and a controller has its number.
static GROUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.+-worker)(?:-[a-z0-9]{4}|-?[a-z0-9]{6})|(.+-controller)-\d+)$")
        .expect("a valid pattern")
});

pub fn detect(node: &Snapshot) -> Option<Membership> {
    let image = node.system.os_image.as_deref()?;
    let has_os = image.starts_with("Fedora CoreOS") || image.starts_with("Flatcar Container Linux");
    let has_role = ["node", "controller", "master"]
        .iter()
        .any(|role| node.has_label(&format!("node.kubernetes.io/{role}")));
    let role = if node.has_label("node.kubernetes.io/node") {
        NodeRole::Worker
    } else {
        NodeRole::Controller
    };
    (has_os && has_role).then(|| Membership {
        role: Some(role),
        ..Membership::new(group(&node.name), None)
    })
}

fn group(name: &str) -> Option<&str> {
    let parts = GROUP.captures(name.split('.').next()?)?;
    Some(parts.get(1).or(parts.get(2))?.as_str())
}
