//! The tags that a class gives its instances, and those that Karpenter adds and keeps for itself.

use crate::domain::manifests::field::Field;
use crate::domain::templates::findings::Findings;
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::setting::{Setting, SettingGroup};

const INSTANCE_TAGS: SettingGroup = SettingGroup("Instance tags");

/// Whether Karpenter sets a tag itself in an API version of the EC2 classes, and so refuses it.
pub fn is_restricted(key: &str, version: &str) -> bool {
    match version {
        "v1" => key == "eks:eks-cluster-name" || is_restricted_since_beta(key),
        "v1beta1" => key == "karpenter.sh/managed-by" || is_restricted_since_beta(key),
        _ => is_restricted_in_alpha(key),
    }
}

fn is_restricted_since_beta(key: &str) -> bool {
    let keys = [
        "karpenter.sh/nodepool",
        "karpenter.sh/nodeclaim",
        "karpenter.k8s.aws/ec2nodeclass",
    ];
    keys.contains(&key) || key.starts_with("kubernetes.io/cluster")
}

fn is_restricted_in_alpha(key: &str) -> bool {
    let keys = ["karpenter.sh/provisioner-name", "karpenter.sh/managed-by"];
    keys.contains(&key)
        || key
            .strip_prefix("kubernetes.io/cluster/")
            .is_some_and(is_cluster_name)
}

fn is_cluster_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// Refuses an empty key, and each key that the class's controller keeps for itself.
pub fn check(tags: &Field, is_restricted: impl Fn(&str) -> bool, findings: &mut Findings) {
    for (key, _) in tags.entries() {
        if key.is_empty() {
            findings.error(tags, "may not have an empty key");
        }
        if is_restricted(key) {
            findings.error(
                tags,
                format!("may not have {key}, which Karpenter sets itself"),
            );
        }
    }
}

pub fn section() -> Section {
    Section::fields("Tags", "spec", &[Entry::pairs("Tags", "tags")])
}

/// The tags that a class itself has.
pub fn written_settings(spec: &Field) -> Vec<Setting> {
    INSTANCE_TAGS.entries(&spec.get("tags"))
}

/// The tags of an EC2 class, followed by those that Karpenter adds.
pub fn ec2_settings(spec: &Field, version: &str) -> Vec<Setting> {
    let written = spec.get("tags");

    let mut settings = written_settings(spec);
    for (key, value) in added_by_karpenter(version) {
        if !written.name(key).exists() {
            settings.push(INSTANCE_TAGS.by_default(key, value));
        }
    }
    settings
}

/// The keys and values of Karpenter's own tags. A word in capitals stands for a name.
fn added_by_karpenter(version: &str) -> Vec<(&'static str, &'static str)> {
    let since_beta = [
        ("Name", "NODE"),
        ("karpenter.sh/nodepool", "POOL"),
        ("karpenter.sh/nodeclaim", "CLAIM"),
        ("karpenter.k8s.aws/ec2nodeclass", "CLASS"),
    ];

    let mut tags = Vec::new();
    match version {
        "v1" => {
            tags.push(("eks:eks-cluster-name", "CLUSTER"));
            tags.extend(since_beta);
        }
        "v1beta1" => {
            tags.push(("karpenter.sh/managed-by", "CLUSTER"));
            tags.extend(since_beta);
        }
        _ => {
            tags.push(("Name", "karpenter.sh/provisioner-name/POOL"));
            tags.push(("karpenter.sh/provisioner-name", "POOL"));
        }
    }
    tags.push(("kubernetes.io/cluster/CLUSTER", "owned"));
    tags
}
