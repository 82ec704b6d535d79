//! Reads a pool's requirements, and tells which machines meet them.
//!
//! A requirement is a condition on one node label, such as `kubernetes.io/arch In [arm64]`.
//! Karpenter launches only machines that meet all of their pool's requirements.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;
use crate::domain::scheduling::type_name::TypeName;

const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const INSTANCE_FAMILY: &str = "karpenter.k8s.aws/instance-family";
const INSTANCE_CATEGORY: &str = "karpenter.k8s.aws/instance-category";
const INSTANCE_GENERATION: &str = "karpenter.k8s.aws/instance-generation";

/// Each value is compared with all others, so only this many are. A real pool has far fewer.
const MOST_COMPARED_VALUES: usize = 2_000;

/// A condition on one node label. Two requirements that differ only in spelling are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    /// The label's key, in its stable form.
    pub key: String,
    operator: String,
    /// The values that the operator compares with, sorted.
    values: Vec<String>,
}

/// The key that Kubernetes now uses for one of its beta labels. Any other key comes back as it is.
pub fn stable_key(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE,
        "failure-domain.beta.kubernetes.io/zone" => "topology.kubernetes.io/zone",
        "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
        _ => key,
    }
}

/// The field in which a pool of any generation has its requirements and taints.
pub fn node_spec(pool: &Value) -> Field<'_> {
    let path = if pool["kind"] == "Provisioner" {
        "spec"
    } else {
        "spec.template.spec"
    };
    Field::root(pool).get(path)
}

impl Requirement {
    /// Reads one item of a list of requirements.
    pub fn of(field: &Field) -> Self {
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

    /// All of a pool's requirements, with those that Karpenter adds to a Provisioner by default.
    pub fn of_pool(pool: &Value) -> Vec<Self> {
        let written = node_spec(pool).get("requirements");
        let mut requirements: Vec<_> = written.items().iter().map(Self::of).collect();
        if pool["kind"] == "Provisioner" {
            for default in alpha_defaults(&written) {
                requirements.push(Self::of(&Field::root(&default)));
            }
        }
        requirements
    }

    /// Whether a machine meets the requirement. `value` is that of the machine's label, or `None`
    /// if the machine lacks the label.
    pub fn admits(&self, value: Option<&str>) -> bool {
        let Some(value) = value else {
            return matches!(self.operator.as_str(), "NotIn" | "DoesNotExist");
        };
        match self.operator.as_str() {
            "In" => self.lists(value),
            "NotIn" => !self.lists(value),
            "Exists" => true,
            "DoesNotExist" => false,
            _ => self.is_within_bound(value),
        }
    }

    /// Whether all the requirements on one label admit a value.
    pub fn all_admit(requirements: &[Self], key: &str, value: &str) -> bool {
        let mut of_key = requirements.iter().filter(|other| other.key == key);
        of_key.all(|requirement| requirement.admits(Some(value)))
    }

    /// The values that either list of requirements names, and that only the first list admits.
    pub fn dropped_values(before: &[Self], after: &[Self]) -> Vec<String> {
        let mut named = Vec::new();
        for requirement in before.iter().chain(after) {
            if matches!(requirement.operator.as_str(), "In" | "NotIn") {
                let values = requirement.values.iter();
                named.extend(values.map(|value| (&requirement.key, value)));
            }
        }

        let mut dropped = Vec::new();
        for (key, value) in named.into_iter().take(MOST_COMPARED_VALUES) {
            let is_dropped =
                Self::all_admit(before, key, value) && !Self::all_admit(after, key, value);
            if is_dropped && !dropped.contains(value) {
                dropped.push(value.clone());
            }
        }
        dropped
    }

    /// Says why a node with a dropped value is replaced.
    pub fn no_longer_allows(value: &str) -> String {
        format!("{value} is no longer allowed")
    }

    fn lists(&self, value: &str) -> bool {
        let place = self
            .values
            .binary_search_by(|listed| listed.as_str().cmp(value));
        place.is_ok()
    }

    fn is_within_bound(&self, value: &str) -> bool {
        let Some(bound) = self.bound() else {
            return false;
        };
        let Ok(number) = value.parse::<i64>() else {
            return false;
        };
        match self.operator.as_str() {
            "Gt" => number > bound,
            "Lt" => number < bound,
            "Gte" => number >= bound,
            "Lte" => number <= bound,
            _ => false,
        }
    }

    /// The number that it compares with, if its operator is one that compares numbers.
    fn bound(&self) -> Option<i64> {
        if !matches!(self.operator.as_str(), "Gt" | "Lt" | "Gte" | "Lte") {
            return None;
        }
        self.values.first()?.parse().ok()
    }

    /// The label values at which [`Self::admits`] can change its answer: those that the requirement
    /// lists, and the numbers on either side of a bound.
    pub fn boundary_values(&self) -> Vec<String> {
        let mut values = self.values.clone();
        if let Some(bound) = self.bound() {
            values.push(bound.saturating_sub(1).to_string());
            values.push(bound.saturating_add(1).to_string());
        }
        values
    }

    /// Its operator and values for people to read, such as `In c, m, r`.
    pub fn terms(&self) -> String {
        let terms = format!("{} {}", self.operator, self.values.join(", "));
        terms.trim_end().to_owned()
    }
}

/// The labels that follow from the name of an EC2 instance type, as both Karpenter and EKS Auto
/// Mode spell them. `m6i.large` has the family `m6i`, the size `large`, the category `m` and the
/// generation `6`.
pub fn labels_of_type(instance_type: &str) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    let Some(name) = TypeName::parse(instance_type) else {
        return labels;
    };

    for domain in ["karpenter.k8s.aws", "eks.amazonaws.com"] {
        for (part, value) in [
            ("family", name.family),
            ("size", name.size),
            ("category", name.category),
            ("generation", name.generation),
        ] {
            labels.insert(format!("{domain}/instance-{part}"), value.to_owned());
        }
    }
    labels
}

/// The requirements that the webhook of Karpenter's alpha releases adds to a Provisioner's own.
pub fn alpha_defaults(requirements: &Field) -> Vec<Value> {
    let written_keys: HashSet<_> = requirements
        .items()
        .iter()
        .map(|item| Requirement::of(item).key)
        .collect();

    let mut defaults = Vec::new();
    for (key, value) in [
        ("kubernetes.io/os", "linux"),
        ("kubernetes.io/arch", "amd64"),
        ("karpenter.sh/capacity-type", "on-demand"),
    ] {
        if !written_keys.contains(key) {
            defaults.push(json!({"key": key, "operator": "In", "values": [value]}));
        }
    }

    let type_keys = [
        INSTANCE_TYPE,
        INSTANCE_FAMILY,
        INSTANCE_CATEGORY,
        INSTANCE_GENERATION,
    ];
    let chooses_types = type_keys.iter().any(|key| written_keys.contains(*key));
    if !chooses_types {
        defaults
            .push(json!({"key": INSTANCE_CATEGORY, "operator": "In", "values": ["c", "m", "r"]}));
        defaults.push(json!({"key": INSTANCE_GENERATION, "operator": "Gt", "values": ["2"]}));
    }
    defaults
}
