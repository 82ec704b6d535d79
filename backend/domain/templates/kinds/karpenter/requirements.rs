//! A pool's requirements, labels and taints: which are allowed, and which machines meet them.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::Findings;
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kinds::karpenter::names;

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub key: String,
    operator: String,
    values: Vec<String>,
}

/// The stable key for one of Kubernetes's old ones.
pub fn stable_key(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => "node.kubernetes.io/instance-type",
        "failure-domain.beta.kubernetes.io/zone" => "topology.kubernetes.io/zone",
        "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
        _ => key,
    }
}

/// Where a pool of any generation has its requirements and taints.
pub fn node_spec(pool: &Value) -> Field<'_> {
    Field::root(pool).get(if pool["kind"] == "Provisioner" {
        "spec"
    } else {
        "spec.template.spec"
    })
}

impl Requirement {
    fn of(field: &Field) -> Self {
        let mut values: Vec<_> = field
            .get("values")
            .items()
            .iter()
            .map(Field::shown)
            .collect();
        values.sort();
        Self {
            key: stable_key(&field.get("key").shown()).to_owned(),
            operator: field.get("operator").shown(),
            values,
        }
    }

    pub fn of_pool(pool: &Value) -> Vec<Self> {
        let mut own: Vec<_> = node_spec(pool)
            .get("requirements")
            .items()
            .iter()
            .map(Self::of)
            .collect();
        if pool["kind"] == "Provisioner" {
            own.extend(
                alpha_defaults(&node_spec(pool).get("requirements"))
                    .iter()
                    .map(|default| Self::of(&Field::root(default))),
            );
        }
        own
    }

    /// Whether a machine with this value for its key, or with none, meets it.
    pub fn admits(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let order = value
            .zip(self.values.first())
            .and_then(|(value, bound)| Some(value.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)));
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order.is_some_and(|order| order.is_gt()),
            "Lt" => order.is_some_and(|order| order.is_lt()),
            "Gte" => order.is_some_and(|order| order.is_ge()),
            "Lte" => order.is_some_and(|order| order.is_le()),
            _ => false,
        }
    }

    /// The values at which its answer can change: those that it lists, and the neighbours of a bound.
    pub fn edges(&self) -> Vec<String> {
        let mut edges = self.values.clone();
        let is_bound = matches!(self.operator.as_str(), "Gt" | "Lt" | "Gte" | "Lte");
        let number = self
            .values
            .first()
            .and_then(|value| value.parse::<i64>().ok());
        if is_bound && let Some(bound) = number {
            edges.push(bound.saturating_sub(1).to_string());
            edges.push(bound.saturating_add(1).to_string());
        }
        edges
    }

    pub fn terms(&self) -> String {
        format!("{} {}", self.operator, self.values.join(", "))
            .trim_end()
            .to_owned()
    }
}

/// What the alpha webhook adds to a Provisioner's requirements.
pub fn alpha_defaults(requirements: &Field) -> Vec<Value> {
    let keys: HashSet<_> = requirements
        .items()
        .iter()
        .map(|item| Requirement::of(item).key)
        .collect();
    let [family, category, generation] = ["family", "category", "generation"]
        .map(|name| format!("karpenter.k8s.aws/instance-{name}"));
    let is_free = [
        "node.kubernetes.io/instance-type",
        &family,
        &category,
        &generation,
    ]
    .iter()
    .all(|key| !keys.contains(*key));
    let defaults: [(&str, &str, &[&str], bool); 5] = [
        ("kubernetes.io/os", "In", &["linux"], true),
        ("kubernetes.io/arch", "In", &["amd64"], true),
        ("karpenter.sh/capacity-type", "In", &["on-demand"], true),
        (&category, "In", &["c", "m", "r"], is_free),
        (&generation, "Gt", &["2"], is_free),
    ];
    let missing = defaults
        .into_iter()
        .filter(|(key, .., applies)| *applies && !keys.contains(*key));
    missing.map(|(key, operator, values, _)| json!({"key": key, "operator": operator, "values": values})).collect()
}

/// The labels that follow from the name of an EC2 instance type.
pub fn labels_of_type(instance_type: &str) -> BTreeMap<String, String> {
    let Some((family, size)) = instance_type.split_once('.') else {
        return BTreeMap::new();
    };
    let category: String = family
        .chars()
        .take_while(char::is_ascii_lowercase)
        .collect();
    let rest = family
        .rsplit_once("tb")
        .filter(|_| family.contains('-'))
        .map_or(&family[category.len()..], |(_, rest)| rest);
    let generation: String = rest.chars().take_while(char::is_ascii_digit).collect();
    let parts = [
        ("family", family),
        ("size", size),
        ("category", &category),
        ("generation", &generation),
    ];
    let label = |(name, value): (&str, &str)| {
        ["karpenter.k8s.aws", "eks.amazonaws.com"]
            .map(|domain| (format!("{domain}/instance-{name}"), value.to_owned()))
    };
    parts.into_iter().flat_map(label).collect()
}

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
    findings.reject_unless(names::is_qualified(key), field, names::QUALIFIED);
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
            names::LABEL_VALUE,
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
                findings.error(value, names::LABEL_VALUE)
            } else {
                findings.warn(value, names::LABEL_VALUE)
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
        findings.require(
            key.text().is_none_or(names::is_qualified),
            &key,
            names::QUALIFIED,
        );
        findings.require(
            value.text().is_none_or(|text| {
                text.is_empty() && version == "v1alpha5" || names::is_qualified(text)
            }),
            &value,
            names::LABEL_VALUE,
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
