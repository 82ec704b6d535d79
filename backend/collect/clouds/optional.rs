//! Lets an inventory go on without a list that it may not read.
//!
//! Only the list of instances is essential. When another fails, usually for lack of a permission,
//! the inventory gets a gap: a note that tells the user what is missing and what to grant.

use anyhow::Result;

use crate::domain::accounts::inventory::{Feature, Gap};

/// A list that an inventory can do without.
pub struct OptionalList {
    pub feature: Feature,
    /// What the list gives, written as the plural subject of a sentence.
    pub subject: &'static str,
    /// The permission that reading the list needs.
    pub permission: &'static str,
}

impl OptionalList {
    /// Returns the list if it could be read. Otherwise notes a gap, and returns an empty list.
    pub fn or_note_gap<List: Default>(&self, result: Result<List>, gaps: &mut Vec<Gap>) -> List {
        match result {
            Ok(list) => list,
            Err(error) => {
                self.note_gap(&error, gaps);
                List::default()
            }
        }
    }

    /// Some lists are read once for each group, but their gap is noted only once.
    fn note_gap(&self, error: &anyhow::Error, gaps: &mut Vec<Gap>) {
        let is_noted = gaps
            .iter()
            .any(|gap| gap.sentence.starts_with(self.subject));
        if is_noted {
            return;
        }
        gaps.push(Gap {
            feature: self.feature,
            sentence: format!(
                "{} could not be read. They need {}. The error was: {error:#}",
                self.subject, self.permission
            ),
        });
    }
}
