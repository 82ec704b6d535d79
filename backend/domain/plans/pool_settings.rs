//! Reads what the planner needs from the manifest of a NodePool or a Provisioner.

use serde_json::Value;

use crate::domain::kubernetes::resource_list;
use crate::domain::kubernetes::selector::{Expression, Labels};
use crate::domain::kubernetes::snapshot::Taint;
use crate::domain::manifests::field::Field;
use crate::domain::scheduling::budgets::Budget;
use crate::domain::scheduling::disruption::Consolidation;
use crate::domain::scheduling::requirement::{alpha_defaults, node_spec};

/// The name under which a pool limits its number of nodes.
pub const NODES: &str = "nodes";

pub struct PoolSettings {
    pub name: String,
    pub weight: i64,
    /// The number of nodes of a static pool. Such a pool launches nothing for pods.
    pub replicas: Option<u32>,
    pub requirements: Vec<Expression>,
    pub min_values: Vec<MinValues>,
    /// The labels that it gives its nodes.
    pub labels: Labels,
    /// The labels that Karpenter adds to those.
    pub added_labels: Labels,
    pub taints: Vec<Taint>,
    pub limits: Vec<Limit>,
    pub consolidation: Option<Consolidation>,
    pub budgets: Vec<Budget>,
}

/// A claim must leave the cloud this many values of a label to choose from.
pub struct MinValues {
    pub key: String,
    pub count: usize,
}

/// The most capacity of one resource that a pool's nodes may have together.
pub struct Limit {
    pub resource: String,
    pub amount: i64,
}

impl PoolSettings {
    pub fn of(manifest: &Value) -> Self {
        let root = Field::root(manifest);
        let is_provisioner = manifest["kind"] == "Provisioner";
        let node = node_spec(manifest);
        let written = node.get("requirements");

        let mut requirements = Vec::new();
        let mut min_values = Vec::new();
        for item in written.items() {
            requirements.extend(expression(&item));
            if let Some(count) = item.get("minValues").int() {
                min_values.push(MinValues {
                    key: item.get("key").shown(),
                    count: count.try_into().unwrap_or(0),
                });
            }
        }
        if is_provisioner {
            for default in alpha_defaults(&written) {
                requirements.extend(expression(&Field::root(&default)));
            }
        }

        let replicas = root.get("spec.replicas").int();
        Self {
            name: root.get("metadata.name").shown(),
            weight: root.get("spec.weight").int().unwrap_or(0),
            replicas: replicas.and_then(|count| count.try_into().ok()),
            requirements,
            min_values,
            labels: node_labels(&root, is_provisioner),
            added_labels: added_labels(&root, is_provisioner),
            taints: node.get("taints").items().iter().map(taint).collect(),
            limits: limits(&root, is_provisioner),
            consolidation: Consolidation::of_pool(manifest),
            budgets: Budget::of_pool(manifest),
        }
    }
}

/// Returns `None` for an unknown operator, which the checks of templates refuse.
fn expression(item: &Field) -> Option<Expression> {
    let operator = Value::String(item.get("operator").shown());
    Some(Expression {
        key: item.get("key").shown(),
        operator: serde_json::from_value(operator).ok()?,
        values: item
            .get("values")
            .items()
            .iter()
            .map(Field::shown)
            .collect(),
    })
}

fn taint(item: &Field) -> Taint {
    let value = item.get("value");
    Taint {
        key: item.get("key").shown(),
        value: value.is_set().then(|| value.shown()),
        effect: item.get("effect").shown(),
        time_added: None,
    }
}

fn node_labels(pool: &Field, is_provisioner: bool) -> Labels {
    let written = if is_provisioner {
        pool.get("spec.labels")
    } else {
        pool.get("spec.template.metadata.labels")
    };
    let mut labels = Labels::new();
    for (key, value) in written.entries() {
        labels.insert(key.to_owned(), value.shown());
    }
    labels
}

fn added_labels(pool: &Field, is_provisioner: bool) -> Labels {
    let mut labels = Labels::new();
    let pool_key = if is_provisioner {
        "karpenter.sh/provisioner-name"
    } else {
        "karpenter.sh/nodepool"
    };
    labels.insert(pool_key.to_owned(), pool.get("metadata.name").shown());
    for key in ["karpenter.sh/registered", "karpenter.sh/initialized"] {
        labels.insert(key.to_owned(), "true".to_owned());
    }

    let class = pool.get("spec.template.spec.nodeClassRef");
    if let Some(group) = class.get("group").text()
        && let Some(kind) = class.get("kind").text()
    {
        let class_key = format!("{group}/{}", kind.to_lowercase());
        labels.insert(class_key, class.get("name").shown());
    }
    labels
}

fn limits(pool: &Field, is_provisioner: bool) -> Vec<Limit> {
    let written = if is_provisioner {
        pool.get("spec.limits.resources")
    } else {
        pool.get("spec.limits")
    };
    let mut limits = Vec::new();
    for (resource, quantity) in written.entries() {
        if let Some(amount) = resource_list::amount(resource, &quantity.shown()) {
            limits.push(Limit {
                resource: resource.to_owned(),
                amount,
            });
        }
    }
    limits
}
