//! Kubelet settings, which have moved from the Provisioner to the NodePool to the EC2NodeClass.

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::Findings;

const RESOURCES: &[&str] = &["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNALS: &[&str] = &[
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];

pub fn schema(is_alpha: bool) -> Value {
    let mut reserved = quantity();
    if !is_alpha {
        reserved["type"] = "string".into();
    }
    let fields = [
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
    object(
        fields
            .into_iter()
            .chain(is_alpha.then(|| ("containerRuntime", text()))),
    )
}

pub fn check(kubelet: &Field, is_alpha: bool, findings: &mut Findings) {
    let entries = |maps: [&str; 2]| maps.map(|map| kubelet.get(map).entries()).concat();
    for (key, amount) in entries(["kubeReserved", "systemReserved"]) {
        findings.reject_unless(
            RESOURCES.contains(&key),
            &amount,
            &format!("is not one of {}", RESOURCES.join(", ")),
        );
        findings.require(
            !amount.shown().starts_with('-'),
            &amount,
            "may not be negative",
        );
    }
    for (key, threshold) in entries(["evictionHard", "evictionSoft"]) {
        findings.reject_unless(
            SIGNALS.contains(&key),
            &threshold,
            &format!("is not one of {}", SIGNALS.join(", ")),
        );
        let holds = match threshold.shown().strip_suffix('%') {
            Some(percent) => percent
                .parse()
                .is_ok_and(|percent: f64| (0.0..=100.0).contains(&percent)),
            None => threshold.quantity().is_some(),
        };
        findings.require(
            holds,
            &threshold,
            "must be a quantity, or a percentage from 0% to 100%",
        );
    }
    for (one, other) in [
        ("evictionSoft", "evictionSoftGracePeriod"),
        ("evictionSoftGracePeriod", "evictionSoft"),
    ] {
        for (key, entry) in kubelet.get(one).entries() {
            findings.reject_unless(
                kubelet.get(other).name(key).exists(),
                &entry,
                &format!("needs the same key in {other}"),
            );
        }
    }
    let high = kubelet.get("imageGCHighThresholdPercent");
    if let Some((above, below)) = high
        .int()
        .zip(kubelet.get("imageGCLowThresholdPercent").int())
    {
        findings.require(
            above > below || is_alpha && above == below,
            &high,
            "must be above imageGCLowThresholdPercent",
        );
    }
}
