//! The schema and the rules of the kubelet's settings.
//!
//! They are in the Provisioner in v1alpha5, in the NodePool in v1beta1, and in the EC2NodeClass
//! in v1.

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::Findings;

/// The resources that can be reserved.
const RESOURCES: &[&str] = &["cpu", "memory", "ephemeral-storage", "pid"];
/// The signals that can have a threshold for eviction.
const SIGNALS: &[&str] = &[
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];

pub fn schema(version: &str) -> Value {
    let is_alpha = version == "v1alpha5";

    let mut reserved = quantity();
    if !is_alpha {
        reserved["type"] = "string".into();
    }

    let mut fields = vec![
        ("clusterDNS", list(text())),
        ("cpuCFSQuota", flag()),
        ("evictionHard", map(text())),
        ("evictionMaxPodGracePeriod", whole()),
        ("evictionSoft", map(text())),
        ("evictionSoftGracePeriod", map(text())),
        ("imageGCHighThresholdPercent", within(0..=100)),
        ("imageGCLowThresholdPercent", within(0..=100)),
        ("kubeReserved", map(reserved.clone())),
        ("maxPods", count()),
        ("podsPerCore", count()),
        ("systemReserved", map(reserved)),
    ];
    if is_alpha {
        fields.push(("containerRuntime", text()));
    }
    object(fields)
}

pub fn check(kubelet: &Field, version: &str, findings: &mut Findings) {
    check_reserved(&kubelet.get("kubeReserved"), findings);
    check_reserved(&kubelet.get("systemReserved"), findings);
    check_thresholds(&kubelet.get("evictionHard"), findings);
    check_thresholds(&kubelet.get("evictionSoft"), findings);
    require_same_keys(kubelet, "evictionSoft", "evictionSoftGracePeriod", findings);
    require_same_keys(kubelet, "evictionSoftGracePeriod", "evictionSoft", findings);
    check_image_collection(kubelet, version, findings);
}

fn check_reserved(reserved: &Field, findings: &mut Findings) {
    for (resource, amount) in reserved.entries() {
        if !RESOURCES.contains(&resource) {
            findings.error_at_key(&amount, format!("is not one of {}", RESOURCES.join(", ")));
        }
        if amount.shown().starts_with('-') {
            findings.error(&amount, "may not be negative");
        }
    }
}

fn check_thresholds(thresholds: &Field, findings: &mut Findings) {
    for (signal, threshold) in thresholds.entries() {
        if !SIGNALS.contains(&signal) {
            findings.error_at_key(&threshold, format!("is not one of {}", SIGNALS.join(", ")));
        }

        let is_valid = match threshold.shown().strip_suffix('%') {
            Some(number) => number
                .parse()
                .is_ok_and(|percent: f64| (0.0..=100.0).contains(&percent)),
            None => threshold.quantity().is_some(),
        };
        if !is_valid {
            findings.error(
                &threshold,
                "must be a quantity, or a percentage from 0% to 100%",
            );
        }
    }
}

/// Refuses each key of the map `name` that the map `other_name` lacks.
fn require_same_keys(kubelet: &Field, name: &str, other_name: &str, findings: &mut Findings) {
    let other = kubelet.get(other_name);
    for (key, entry) in kubelet.get(name).entries() {
        if !other.name(key).exists() {
            findings.error_at_key(&entry, format!("needs the same key in {other_name}"));
        }
    }
}

fn check_image_collection(kubelet: &Field, version: &str, findings: &mut Findings) {
    let high_field = kubelet.get("imageGCHighThresholdPercent");
    let Some(high) = high_field.int() else {
        return;
    };
    let Some(low) = kubelet.get("imageGCLowThresholdPercent").int() else {
        return;
    };

    let may_be_equal = version == "v1alpha5";
    if high < low || (high == low && !may_be_equal) {
        findings.error(&high_field, "must be above imageGCLowThresholdPercent");
    }
}
