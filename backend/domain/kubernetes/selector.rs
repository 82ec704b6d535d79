//! Conditions on labels, with which pods choose nodes and other objects choose pods.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub type Labels = BTreeMap<String, String>;

/// How an [`Expression`] compares a label with its values. The names are those of Kubernetes, and
/// the last two are Karpenter's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
}

/// A condition on one label, such as `kubernetes.io/arch In [arm64]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expression {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl Expression {
    pub fn equals(key: &str, value: &str) -> Self {
        Self {
            key: key.to_owned(),
            operator: Operator::In,
            values: vec![value.to_owned()],
        }
    }

    /// Whether a label meets the condition. `value` is `None` if there is no such label.
    pub fn admits(&self, value: Option<&str>) -> bool {
        let Some(value) = value else {
            return matches!(self.operator, Operator::NotIn | Operator::DoesNotExist);
        };
        let is_listed = || self.values.iter().any(|listed| listed == value);
        let order = || {
            let number: i64 = value.parse().ok()?;
            Some(number.cmp(&self.bound()?))
        };
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => true,
            Operator::DoesNotExist => false,
            Operator::Gt => order().is_some_and(|order| order.is_gt()),
            Operator::Lt => order().is_some_and(|order| order.is_lt()),
            Operator::Gte => order().is_some_and(|order| order.is_ge()),
            Operator::Lte => order().is_some_and(|order| order.is_le()),
        }
    }

    /// The number with which `Gt` and its like compare.
    pub fn bound(&self) -> Option<i64> {
        self.values.first()?.parse().ok()
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.operator, self.values.as_slice()) {
            (Operator::In, [value]) => write!(f, "{}={value}", self.key),
            (operator, []) => write!(f, "{} {operator:?}", self.key),
            (operator, values) => write!(f, "{} {operator:?} {}", self.key, values.join(", ")),
        }
    }
}

/// Conditions that must all hold: a label selector, with its `matchLabels` as expressions, or one
/// term of a node affinity. With no conditions, it selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Selector(pub Vec<Expression>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|expression| {
            let value = labels.get(&expression.key);
            expression.admits(value.map(String::as_str))
        })
    }
}
