//! Reads label selectors and node selectors.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde::de::value::{Error, StrDeserializer};

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::domain::kubernetes::selector::{Expression, Labels, Operator, Selector};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    match_labels: Labels,
    match_expressions: Vec<RawExpression>,
}

impl LabelSelector {
    pub fn read(self) -> Selector {
        let mut expressions = Vec::new();
        for (key, value) in &self.match_labels {
            expressions.push(Expression::equals(key, value));
        }
        expressions.extend(self.match_expressions.into_iter().map(RawExpression::read));
        Selector(expressions)
    }
}

/// Terms of which a node must meet one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    node_selector_terms: Option<Vec<NodeTerm>>,
}

impl NodeSelector {
    pub fn has_fields(&self) -> bool {
        let mut terms = self.node_selector_terms.iter().flatten();
        terms.any(|term| !term.match_fields.is_empty())
    }

    /// What the terms ask of a node's labels. There are none if one of them asks nothing.
    pub fn read(self) -> Vec<Selector> {
        let terms = self.node_selector_terms.unwrap_or_default();
        let selectors: Vec<_> = terms.into_iter().map(NodeTerm::read).collect();
        if selectors.iter().any(|selector| selector.0.is_empty()) {
            return Vec::new();
        }
        selectors
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    match_expressions: Vec<RawExpression>,
    match_fields: Vec<IgnoredAny>,
}

impl NodeTerm {
    pub fn read(self) -> Selector {
        let expressions = self.match_expressions.into_iter();
        Selector(expressions.map(RawExpression::read).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawExpression {
    key: Word,
    operator: Word,
    values: Vec<Word>,
}

impl RawExpression {
    /// An operator of a later Kubernetes gives an expression that nothing meets.
    fn read(self) -> Expression {
        let name = StrDeserializer::<Error>::new(&self.operator.0);
        match Operator::deserialize(name) {
            Ok(operator) => Expression {
                key: self.key.0,
                operator,
                values: Word::all(self.values),
            },
            Err(_) => Expression {
                key: self.key.0,
                operator: Operator::In,
                values: Vec::new(),
            },
        }
    }
}
