//! A pool's requirements, and which machines meet them.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;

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
