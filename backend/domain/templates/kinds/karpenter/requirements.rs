//! A pool's requirements, labels and taints: which are allowed, and which machines meet them.

use std::collections::HashSet;

use serde_json::Value;

use crate::domain::kubernetes::names::{self, LABEL_VALUE, QUALIFIED};
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::scheduling::requirement::stable_key;
use crate::domain::templates::check::Findings;
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;

pub const OPERATORS: &[&str] = &[
    "In",
    "NotIn",
    "Exists",
    "DoesNotExist",
    "Gt",
    "Lt",
    "Gte",
    "Lte",
];
pub const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

const KUBERNETES_LABELS: &str = "kubernetes.io/arch kubernetes.io/os node.kubernetes.io/instance-type \
    topology.kubernetes.io/zone topology.kubernetes.io/region karpenter.sh/capacity-type";
/// After `karpenter.k8s.aws/`.
const AWS_LABELS: &str = "instance-hypervisor instance-encryption-in-transit-supported instance-category instance-family \
    instance-generation instance-size instance-local-nvme instance-cpu instance-memory instance-network-bandwidth \
    instance-gpu-name instance-gpu-manufacturer instance-gpu-count instance-gpu-memory instance-accelerator-name \
    instance-accelerator-manufacturer instance-accelerator-count";
const NEWER_AWS_LABELS: &str = "instance-cpu-manufacturer instance-ebs-bandwidth instance-cpu-sustained-clock-speed-mhz \
    instance-capability-flex instance-tenancy capacity-reservation-id capacity-reservation-type \
    capacity-reservation-interruptible placement-group-id placement-group-partition ec2nodeclass";

fn is_restricted(key: &str, version: &str) -> bool {
    let (key, has) = (stable_key(key), |words: &str, word: &str| {
        words.split_whitespace().any(|known| known == word)
    });
    let (domain, name) = key.split_once('/').unwrap_or_default();
    let is_alpha = version == "v1alpha5";
    let is_of_aws = has(AWS_LABELS, name)
        || if is_alpha {
            name == "instance-pods"
        } else {
            has(NEWER_AWS_LABELS, name)
        };
    let exempt = [
        "kops.k8s.io",
        "node.kubernetes.io",
        "node-restriction.kubernetes.io",
    ];
    match domain {
        _ if key == "kubernetes.io/hostname" => true,
        _ if has(KUBERNETES_LABELS, key) || key == "topology.k8s.aws/zone-id" => false,
        "karpenter.k8s.aws" => !is_of_aws,
        "testing.karpenter.sh" => !is_alpha,
        _ if domain.ends_with("karpenter.sh") || domain.ends_with("karpenter.k8s.aws") => true,
        _ if version == "v1"
            || exempt
                .iter()
                .any(|exempt| domain == *exempt || !is_alpha && domain.ends_with(exempt)) =>
        {
            false
        }
        _ => domain.ends_with("kubernetes.io") || domain.ends_with("k8s.io"),
    }
}

fn check_key(key: &str, field: &Field, version: &str, findings: &mut Findings) {
    if findings.is_unknown_text(key) {
        return;
    }
    findings.reject_unless(names::is_qualified(key), field, QUALIFIED);
    findings.reject_unless(
        !is_restricted(key, version),
        field,
        &format!("may not use {key}, which Kubernetes or Karpenter sets itself"),
    );
}

pub fn check_labels(labels: &Field, version: &str, findings: &mut Findings) {
    for (key, value) in labels.entries() {
        check_key(key, &value, version, findings);
        findings.require(
            value.text().is_none_or(names::is_label_value),
            &value,
            LABEL_VALUE,
        );
    }
}

pub fn operators(version: &str) -> &'static [&'static str] {
    if version == "v1" {
        OPERATORS
    } else {
        &OPERATORS[..6]
    }
}

pub fn check(requirements: &Field, version: &str, findings: &mut Findings) {
    for item in requirements.items() {
        let (key, operator, values) = (item.get("key"), item.get("operator"), item.get("values"));
        key.text()
            .iter()
            .for_each(|text| check_key(text, &key, version, findings));
        let allowed = operators(version);
        findings.require(
            operator.text().is_none_or(|text| allowed.contains(&text)),
            &operator,
            &format!("must be one of {}", allowed.join(", ")),
        );
        let listed = values.items();
        for value in listed
            .iter()
            .filter(|value| !value.text().is_none_or(names::is_label_value))
        {
            // The newer CRDs put their pattern on the list, where it checks nothing. The controller then refuses the pool.
            if version == "v1alpha5" {
                findings.error(value, LABEL_VALUE)
            } else {
                findings.warn(value, LABEL_VALUE)
            }
        }
        let is_unknown =
            findings.is_unknown(&values) || listed.iter().any(|value| findings.is_unknown(value));
        match operator.text().unwrap_or_default() {
            _ if is_unknown => {}
            "In" => {
                findings.require(
                    !listed.is_empty(),
                    &values,
                    "must have a value, since the operator is In",
                );
                let least = item.get("minValues");
                findings.require(
                    least.int().is_none_or(|least| least <= listed.len() as i64),
                    &least,
                    "is more than there are values",
                );
            }
            "Gt" | "Lt" | "Gte" | "Lte" => {
                let holds =
                    matches!(listed.as_slice(), [only] if only.shown().parse::<u64>().is_ok());
                findings.require(
                    holds,
                    &values,
                    "must be one whole number that is not negative",
                );
            }
            _ => {}
        }
    }
}

pub fn check_taints(spec: &Field, version: &str, findings: &mut Findings) {
    let mut seen = HashSet::new();
    for taint in [
        spec.get("taints").items(),
        spec.get("startupTaints").items(),
    ]
    .concat()
    {
        let (key, value, effect) = (taint.get("key"), taint.get("value"), taint.get("effect"));
        findings.require(key.text().is_none_or(names::is_qualified), &key, QUALIFIED);
        findings.require(
            value.text().is_none_or(|text| {
                text.is_empty() && version == "v1alpha5" || names::is_qualified(text)
            }),
            &value,
            LABEL_VALUE,
        );
        let is_known = effect
            .text()
            .is_none_or(|text| EFFECTS.contains(&text) || text.is_empty() && version == "v1alpha5");
        findings.require(
            is_known,
            &effect,
            &format!("must be one of {}", EFFECTS.join(", ")),
        );
        if !seen.insert((key.shown(), effect.shown())) {
            let message = "has the key and effect of another taint";
            if version == "v1alpha5" {
                findings.error(&taint, message)
            } else {
                findings.warn(&taint, message)
            }
        }
    }
}

/// The fields that [`node_spec`] has in every generation.
pub fn fields(version: &str) -> [(&'static str, Value); 3] {
    let taints = list(object([
        ("key!", text()),
        ("effect!", text()),
        ("value", text()),
        ("timeAdded", text()),
    ]));
    let least = (version != "v1alpha5").then(|| ("minValues", within(1..=50)));
    let all = list(object(
        [
            ("key!", text()),
            ("operator!", text()),
            ("values", list(text())),
        ]
        .into_iter()
        .chain(least),
    ));
    let requirements = match version {
        "v1alpha5" => ("requirements", all),
        _ => (
            "requirements!",
            all.sized(0..=if version == "v1" { 100 } else { 30 }),
        ),
    };
    [
        requirements,
        ("taints", taints.clone()),
        ("startupTaints", taints),
    ]
}

pub fn sections(version: &str) -> [Section; 2] {
    use Control::*;
    let (requirements, taints) = match version {
        "v1alpha5" => ("spec.requirements", "spec.taints"),
        _ => (
            "spec.template.spec.requirements",
            "spec.template.spec.taints",
        ),
    };
    [
        Section::list(
            "Requirements",
            requirements,
            &[
                ("Key", "key", Text),
                ("Operator", "operator", Choice(operators(version))),
                ("Values", "values", Words),
            ],
        ),
        Section::list(
            "Taints",
            taints,
            &[
                ("Key", "key", Text),
                ("Value", "value", Text),
                ("Effect", "effect", Choice(EFFECTS)),
            ],
        ),
    ]
}
