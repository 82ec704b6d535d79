//! Conditions on the dimensions of a figure or a row.

use regex::{Regex, RegexBuilder};
use serde_json::Value;
use uuid::Uuid;

use crate::domain::base::directory::Directory;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::reserved::NONE;

#[derive(Clone, Debug)]
pub struct Matcher {
    pub dimension: String,
    test: Test,
    negated: bool,
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    pub fn one_of(dimension: &str, values: Vec<String>) -> Self {
        Self {
            dimension: dimension.to_owned(),
            test: Test::OneOf(values),
            negated: false,
        }
    }

    /// The pattern must match the whole value, as in Prometheus.
    pub fn pattern(dimension: &str, pattern: &str) -> Result<Self, Invalid> {
        let regex = RegexBuilder::new(&format!("^(?:{pattern})$"))
            .size_limit(1 << 20)
            .build();
        let regex = regex.map_err(|_| {
            Invalid::field(
                dimension,
                format!("{pattern:?} is not a regular expression"),
            )
        })?;
        Ok(Self {
            dimension: dimension.to_owned(),
            test: Test::Pattern(regex),
            negated: false,
        })
    }

    pub fn negated(self) -> Self {
        Self {
            negated: !self.negated,
            ..self
        }
    }

    /// Puts ids in the place of clusters' names, and writes ids as they are stored.
    /// A mistyped cluster is an error, not an empty chart.
    pub fn resolve(&mut self, directory: &Directory) -> Result<(), Invalid> {
        if self.dimension == "cluster"
            && let Some(wanted) = self.wanted()
        {
            directory.places(&AnyOf::of_texts(wanted), &AnyOf::default())?;
        }
        let Test::OneOf(values) = &mut self.test else {
            return Ok(());
        };
        for value in values {
            let id = match self.dimension.as_str() {
                "cluster" => directory.find_cluster(value).map(|id| id.0),
                "pool" => Uuid::try_parse(value).ok(),
                _ => None,
            };
            if let Some(id) = id {
                *value = id.to_string();
            }
        }
        Ok(())
    }

    /// The values that it asks for, if it is a plain list.
    pub fn wanted(&self) -> Option<&[String]> {
        match &self.test {
            Test::OneOf(values) if !self.negated => Some(values),
            _ => None,
        }
    }

    /// `facts` is an object with a field for each dimension. A cluster or pool also matches by its id.
    pub fn accepts(&self, facts: &Value) -> bool {
        let value = facts[&self.dimension].as_str();
        let matches = match &self.test {
            Test::Pattern(pattern) => pattern.is_match(value.unwrap_or_default()),
            Test::OneOf(wanted) => {
                let id = facts[format!("{}_id", self.dimension)].as_str();
                let alias = (self.dimension == "capacity_type" && value == Some("preemptible"))
                    .then_some("spot");
                wanted
                    .iter()
                    .any(|wanted| [value.or(Some(NONE)), id, alias].contains(&Some(wanted)))
            }
        };
        matches != self.negated
    }
}

/// The first plain list that is asked for in a dimension, as a filter. It admits all that the matchers accept.
pub fn wanted_in(matchers: &[Matcher], dimension: &str) -> AnyOf {
    let mut lists = matchers
        .iter()
        .filter(|matcher| matcher.dimension == dimension)
        .filter_map(Matcher::wanted);
    AnyOf::of_texts(lists.next().unwrap_or_default())
}

pub fn accept_all(matchers: &[Matcher], facts: &Value) -> bool {
    matchers.iter().all(|matcher| matcher.accepts(facts))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_has_no_value_passes_only_a_negation_or_the_word_for_none() {
        let rows = [
            json!({"pool": "gpu", "pool_id": "7"}),
            json!({"pool": "gpu-spot"}),
            json!({"pool": null}),
        ];
        let passing = |matcher: Matcher| rows.each_ref().map(|row| matcher.accepts(row));
        assert_eq!(
            passing(Matcher::one_of("pool", vec!["7".to_owned()])),
            [true, false, false]
        );
        assert_eq!(
            passing(Matcher::one_of("pool", vec!["gpu".to_owned()]).negated()),
            [false, true, true]
        );
        assert_eq!(
            passing(Matcher::one_of("pool", vec![NONE.to_owned()])),
            [false, false, true]
        );
        assert_eq!(
            passing(Matcher::pattern("pool", "gpu|spot").unwrap()),
            [true, false, false]
        );
        assert_eq!(
            passing(Matcher::pattern("pool", "gpu.*").unwrap().negated()),
            [false, false, true]
        );
    }
}
