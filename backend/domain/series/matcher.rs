//! Filters on the dimensions of a figure or a row, as Grafana sends them: a list of values or a
//! regular expression, either of which may be negated.

use regex::{Regex, RegexBuilder};
use serde_json::Value;
use uuid::Uuid;

use crate::domain::base::directory::Directory;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::reserved::NONE;

/// The most memory that a user's compiled regular expression may take.
const MAX_REGEX_BYTES: usize = 1 << 20;

/// A condition on one dimension, such as `pool`.
#[derive(Clone, Debug)]
pub struct Matcher {
    pub dimension: String,
    condition: Condition,
    is_negated: bool,
}

#[derive(Clone, Debug)]
enum Condition {
    OneOf(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    /// Accepts any of these values. The word `(none)` among them accepts having no value.
    pub fn one_of(dimension: &str, values: Vec<String>) -> Self {
        Self::new(dimension, Condition::OneOf(values))
    }

    /// Accepts what a regular expression matches. It must match the whole value, as in Prometheus.
    pub fn pattern(dimension: &str, pattern: &str) -> Result<Self, Invalid> {
        let anchored = format!("^(?:{pattern})$");
        let Ok(regex) = RegexBuilder::new(&anchored)
            .size_limit(MAX_REGEX_BYTES)
            .build()
        else {
            let message = format!("{pattern:?} is not a regular expression");
            return Err(Invalid::field(dimension, message));
        };
        Ok(Self::new(dimension, Condition::Pattern(regex)))
    }

    fn new(dimension: &str, condition: Condition) -> Self {
        Self {
            dimension: dimension.to_owned(),
            condition,
            is_negated: false,
        }
    }

    /// The matcher that accepts exactly what this one refuses.
    pub fn negated(self) -> Self {
        Self {
            is_negated: !self.is_negated,
            ..self
        }
    }

    /// Puts ids in the place of clusters' names, and writes all ids as they are stored.
    pub fn resolve(&mut self, directory: &Directory) -> Result<(), Invalid> {
        // A mistyped cluster is an error, since an empty chart would look like an answer.
        if self.dimension == "cluster"
            && let Some(wanted) = self.wanted()
        {
            directory.places(&AnyOf::of_texts(wanted), &AnyOf::default())?;
        }

        let Condition::OneOf(values) = &mut self.condition else {
            return Ok(());
        };
        for value in values {
            let id = match self.dimension.as_str() {
                "cluster" => directory.find_cluster(value).map(|id| id.to_string()),
                "pool" => Uuid::try_parse(value).ok().map(|id| id.to_string()),
                _ => None,
            };
            if let Some(id) = id {
                *value = id;
            }
        }
        Ok(())
    }

    /// The values that the matcher asks for, if it is a list that is not negated.
    pub fn wanted(&self) -> Option<&[String]> {
        match &self.condition {
            Condition::OneOf(values) if !self.is_negated => Some(values),
            _ => None,
        }
    }

    /// Whether a figure or row passes. `facts` is a JSON object with a field for each dimension.
    pub fn accepts(&self, facts: &Value) -> bool {
        let is_met = match &self.condition {
            Condition::OneOf(values) => self.is_listed(values, facts),
            Condition::Pattern(pattern) => {
                let value = facts[&self.dimension].as_str().unwrap_or_default();
                pattern.is_match(value)
            }
        };
        if self.is_negated { !is_met } else { is_met }
    }

    /// Whether the list has the fact's value. A cluster or pool may also be listed by its id, and
    /// `spot` includes `preemptible`.
    fn is_listed(&self, list: &[String], facts: &Value) -> bool {
        let has = |word: &str| list.iter().any(|listed| listed == word);
        let value = facts[&self.dimension].as_str().unwrap_or(NONE);
        let id = facts[format!("{}_id", self.dimension)].as_str();
        let is_preemptible = self.dimension == "capacity_type" && value == "preemptible";

        has(value) || id.is_some_and(has) || (is_preemptible && has("spot"))
    }
}

/// The first list of values that the matchers ask for in a dimension, as a filter for the database.
///
/// The filter admits all that the matchers accept, and may admit more.
pub fn wanted_in(matchers: &[Matcher], dimension: &str) -> AnyOf {
    let first_list = matchers
        .iter()
        .filter(|matcher| matcher.dimension == dimension)
        .find_map(Matcher::wanted);
    AnyOf::of_texts(first_list.unwrap_or_default())
}

/// Whether every matcher accepts these facts.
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
