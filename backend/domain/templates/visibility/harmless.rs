//! Reads the lists of harmless fields, which hold no secret and so may be shown to viewers. Each
//! provisioner's folder under `kinds` has its list in `harmless.txt`.
//!
//! A row has three columns, each with spaces between its entries:
//!
//! ```text
//! NodePool Provisioner | spec.taints spec.startupTaints | key value effect
//! + NodePool           | spec.kubelet                   | Kubelet
//! ```
//!
//! 1. The *owners* of the fields. An owner is a kind, or a part that several places share.
//! 2. The *places* that have the fields. `.` is the top, and a list stands for each of its items.
//! 3. The names of the fields. `*` is any key of a map whose keys are the user's.
//!
//! A row that starts with `+` names a part in its third column, and gives the places all of that
//! part's fields. A line that starts with `#` is a comment.

use std::collections::BTreeMap;

const ANY_KEY: &str = "*";

static NOTHING: Harmless = Harmless {
    is_shown: false,
    fields: BTreeMap::new(),
};

/// What is known to be harmless at one place of a manifest, and below it.
#[derive(Clone, Debug, Default)]
pub struct Harmless {
    /// Whether a text or number at this place may be shown.
    pub is_shown: bool,
    fields: BTreeMap<&'static str, Harmless>,
}

impl Harmless {
    /// What is harmless in the field of this name, if the list has the field.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.fields.get(name)
    }

    /// What is harmless under any key, if the keys at this place are the user's.
    pub fn any_key(&self) -> Option<&Self> {
        self.fields.get(ANY_KEY)
    }

    /// Goes down to a place, and makes the levels that are missing on the way.
    fn place_mut(&mut self, place: &'static str) -> &mut Self {
        let mut tree = self;
        for name in place.split('.').filter(|name| !name.is_empty()) {
            tree = tree.fields.entry(name).or_default();
        }
        tree
    }

    fn include(&mut self, part: &Self) {
        self.is_shown |= part.is_shown;
        for (name, field) in &part.fields {
            self.fields.entry(name).or_default().include(field);
        }
    }
}

/// A whole list, as one tree of fields for each owner.
#[derive(Default)]
pub struct HarmlessList {
    trees: BTreeMap<&'static str, Harmless>,
}

impl HarmlessList {
    pub fn read(text: &'static str) -> Self {
        let mut list = Self::default();

        let field_lines = text.lines().filter(|line| !line.starts_with(['#', '+']));
        for row in field_lines.filter_map(Row::read) {
            let mut fields = Harmless::default();
            for name in row.names.split_whitespace() {
                fields.fields.entry(name).or_default().is_shown = true;
            }
            list.add(&row, &fields);
        }

        // Parts come second, since a row may name one before that has its fields.
        let part_lines = text.lines().filter_map(|line| line.strip_prefix('+'));
        for row in part_lines.filter_map(Row::read) {
            let part = list.of(row.names).clone();
            list.add(&row, &part);
        }
        list
    }

    /// The tree of a kind or part. Nothing is harmless in one that the list does not have.
    pub fn of(&self, owner: &str) -> &Harmless {
        self.trees.get(owner).unwrap_or(&NOTHING)
    }

    fn add(&mut self, row: &Row, fields: &Harmless) {
        for owner in row.owners.split_whitespace() {
            let tree = self.trees.entry(owner).or_default();
            for place in row.places.split_whitespace() {
                tree.place_mut(place).include(fields);
            }
        }
    }
}

struct Row {
    owners: &'static str,
    places: &'static str,
    names: &'static str,
}

impl Row {
    fn read(line: &'static str) -> Option<Self> {
        let (owners, rest) = line.split_once('|')?;
        let (places, names) = rest.split_once('|')?;
        Some(Self {
            owners,
            places,
            names: names.trim(),
        })
    }
}
