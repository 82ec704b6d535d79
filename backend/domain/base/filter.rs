//! The grammar that the filters of all lists share.
//!
//! A filter that is repeated, or has commas, matches any of its values. The word `(none)` matches
//! the items that have no value.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::de::value::StringDeserializer;
use serde::{Deserialize, Deserializer, Serialize};

use crate::domain::base::reserved::{EMPTY, NONE};
use crate::domain::base::search::alternatives;

/// The values that one filter admits. A filter that is not set admits everything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct AnyOf<T = String> {
    /// The list is `None` while the filter is not set. A `None` in the list is the word `(none)`.
    choices: Option<Vec<Option<T>>>,
}

impl<T> Default for AnyOf<T> {
    fn default() -> Self {
        Self { choices: None }
    }
}

/// Collects a filter that is set. If there are no values, the filter admits nothing.
impl<T> FromIterator<Option<T>> for AnyOf<T> {
    fn from_iter<Values: IntoIterator<Item = Option<T>>>(values: Values) -> Self {
        Self {
            choices: Some(Vec::from_iter(values)),
        }
    }
}

impl<T> AnyOf<T> {
    /// A filter that admits only this value.
    pub fn one(value: T) -> Self {
        Self::from_iter([Some(value)])
    }

    pub fn is_set(&self) -> bool {
        self.choices.is_some()
    }

    /// The filter's values, without `(none)`.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.choices().iter().flatten()
    }

    /// Whether `(none)` is among the filter's values.
    pub fn asks_for_none(&self) -> bool {
        self.choices().iter().any(Option::is_none)
    }

    /// Admits one more value, where `None` stands for `(none)`. The filter is set from then on.
    pub fn add(&mut self, value: Option<T>) {
        self.choices.get_or_insert_default().push(value);
    }

    fn choices(&self) -> &[Option<T>] {
        self.choices.as_deref().unwrap_or_default()
    }
}

impl<T: PartialEq> AnyOf<T> {
    pub fn admits(&self, value: &T) -> bool {
        !self.is_set() || self.values().any(|wanted| wanted == value)
    }
}

impl AnyOf {
    /// Takes each text as one value, commas included. Without texts, the filter is not set.
    pub fn of_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut filter = Self::default();
        for text in texts {
            match text.as_ref() {
                NONE => filter.add(None),
                value => filter.add(Some(value.to_owned())),
            }
        }
        filter
    }

    /// For `deserialize_with`: reads a filter whose values may contain commas, as a cluster's name
    /// may. Users repeat such a filter to give several values.
    pub fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer).map(Self::of_texts)
    }

    /// The filter's value, if it has exactly one.
    pub fn only(&self) -> Option<&str> {
        match self.choices() {
            [value] => value.as_deref(),
            _ => None,
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for AnyOf<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let texts = Vec::<String>::deserialize(deserializer)?;
        let mut filter = Self::default();
        for word in texts.iter().flat_map(|text| alternatives(text)) {
            if word == NONE {
                filter.add(None);
            } else {
                let value = T::deserialize(StringDeserializer::<D::Error>::new(word))?;
                filter.add(Some(value));
            }
        }
        Ok(filter)
    }
}

/// Reads texts such as `team=core,web` into one filter for each label key.
pub fn by_label(texts: &[String]) -> BTreeMap<&str, AnyOf> {
    let mut filters: BTreeMap<&str, AnyOf> = BTreeMap::new();
    for text in texts {
        let (key, values) = text.split_once('=').unwrap_or((text, ""));
        let filter = filters.entry(key).or_default();
        for value in values.split(',').map(str::trim) {
            match value {
                NONE => filter.add(None),
                EMPTY => filter.add(Some(String::new())),
                _ => filter.add(Some(value.to_owned())),
            }
        }
    }
    filters
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::base::cloud::Cloud;

    #[test]
    fn repeats_commas_and_the_word_for_none_make_one_list() {
        let clouds: AnyOf<Cloud> = serde_json::from_value(json!(["aws, gcp", "(none)"])).unwrap();
        assert_eq!(json!(clouds), json!(["aws", "gcp", null]));
        assert!(serde_json::from_value::<AnyOf<Cloud>>(json!(["aws,moon"])).is_err());
    }

    #[test]
    fn a_filter_without_values_differs_from_one_that_is_not_set() {
        assert!(AnyOf::default().admits(&1));
        assert!(!AnyOf::from_iter([]).admits(&1));
    }

    #[test]
    fn values_of_one_label_are_alternatives() {
        let texts = ["team=core,(empty)", "tier=(none)", "team=web"].map(str::to_owned);
        assert_eq!(
            json!(by_label(&texts)),
            json!({"team": ["core", "", "web"], "tier": [null]})
        );
    }
}
