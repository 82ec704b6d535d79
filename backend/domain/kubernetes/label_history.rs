//! Keeps what an object's labels were before each change, so that costs stay under the labels of
//! their time. It is stored as JSON, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::domain::base::time::Time;

/// How many changes one object keeps. A controller may write a time or a counter into a label.
const MOST_CHANGES: usize = 1_000;

/// A label was set, changed or taken off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelChange {
    /// When the change was seen.
    pub at: Time,
    pub key: String,
    /// The value until then, or `None` if the object did not have the label.
    pub before: Option<String>,
}

/// The changes of one object's labels, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelHistory(pub Vec<LabelChange>);

impl LabelHistory {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes how the labels differ from those that the object had until `at`.
    pub fn note(
        &mut self,
        before: &BTreeMap<String, String>,
        after: &BTreeMap<String, String>,
        at: Time,
    ) {
        let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for key in keys {
            if before.get(key) != after.get(key) {
                self.0.push(LabelChange {
                    at,
                    key: key.clone(),
                    before: before.get(key).cloned(),
                });
            }
        }
        while self.0.len() > MOST_CHANGES {
            self.forget_one();
        }
    }

    /// Forgets the oldest change of the label that has changed most often, which is the least
    /// likely to be one that costs are grouped by.
    fn forget_one(&mut self) {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for change in &self.0 {
            *counts.entry(&change.key).or_default() += 1;
        }
        let most = counts.values().copied().max();
        let oldest = self
            .0
            .iter()
            .position(|change| counts.get(change.key.as_str()).copied() == most);
        if let Some(index) = oldest {
            self.0.remove(index);
        }
    }

    /// The value that a label had at an instant, given the value that it has now.
    pub fn value_at<'a>(&'a self, key: &str, now: Option<&'a str>, at: Time) -> Option<&'a str> {
        let next_change = self
            .0
            .iter()
            .find(|change| change.key == key && at < change.at);
        match next_change {
            Some(change) => change.before.as_deref(),
            None => now,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    fn one_label(key: &str, value: &str) -> BTreeMap<String, String> {
        BTreeMap::from([(key.to_owned(), value.to_owned())])
    }

    #[test]
    fn a_label_that_never_rests_does_not_push_out_the_past_of_another() {
        let mut history = LabelHistory::default();
        let red = one_label("team", "red");
        history.note(&red, &one_label("team", "blue"), at("10:00"));
        for beat in 0..MOST_CHANGES + 5 {
            let before = one_label("beat", &beat.to_string());
            history.note(&before, &one_label("beat", "next"), at("11:00"));
        }

        assert_eq!(history.0.len(), MOST_CHANGES);
        let team_at = |clock| history.value_at("team", Some("blue"), at(clock));
        assert_eq!(team_at("09:59:59"), Some("red"));
        assert_eq!(team_at("10:00"), Some("blue"));
    }
}
