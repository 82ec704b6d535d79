//! Describes the columns of a kind of file, and recognises their headings.

use crate::domain::base::spelling::letters;

/// The columns that a kind of file has.
pub struct Layout {
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
    /// Other headings for the columns, each as `(alias, column)`.
    pub aliases: &'static [(&'static str, &'static str)],
    /// The columns that hold decimal numbers.
    pub decimals: &'static [&'static str],
}

impl Layout {
    /// The column that a heading stands for. Case and punctuation do not matter.
    pub(super) fn column_for(&self, heading: &str) -> Option<&'static str> {
        let heading = letters(heading);
        for column in self.required.iter().chain(self.optional) {
            if letters(column) == heading {
                return Some(column);
            }
        }
        for (alias, column) in self.aliases {
            if letters(alias) == heading {
                return Some(column);
            }
        }
        None
    }

    /// How many of these cells are headings of this layout's columns.
    pub(super) fn count_headings<'a>(&self, cells: impl Iterator<Item = &'a str>) -> usize {
        cells.filter_map(|cell| self.column_for(cell)).count()
    }
}
