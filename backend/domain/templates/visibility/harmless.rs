//! The list of harmless fields, as a tree for each kind.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// What is known to be harmless at one place of a manifest.
#[derive(Clone, Debug, Default)]
pub struct Harmless {
    /// Whether a word or number here may be shown.
    pub is_shown: bool,
    fields: BTreeMap<&'static str, Harmless>,
}

/// Stands for every key of a map whose keys are the user's.
const ANY_KEY: &str = "*";

static NOTHING: Harmless = Harmless {
    is_shown: false,
    fields: BTreeMap::new(),
};
static TREES: LazyLock<BTreeMap<&'static str, Harmless>> = LazyLock::new(read_list);

impl Harmless {
    /// Nothing is harmless in a kind that the list does not have.
    pub fn of(kind: &str) -> &'static Self {
        TREES.get(kind).unwrap_or(&NOTHING)
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.fields.get(name)
    }

    pub fn any_key(&self) -> Option<&Self> {
        self.fields.get(ANY_KEY)
    }

    fn at(&mut self, place: &'static str) -> &mut Self {
        let names = place.split('.').filter(|name| !name.is_empty());
        names.fold(self, |tree, name| tree.fields.entry(name).or_default())
    }

    fn include(&mut self, part: &Self) {
        self.is_shown |= part.is_shown;
        for (name, field) in &part.fields {
            self.fields.entry(name).or_default().include(field);
        }
    }
}

struct Row {
    kinds: &'static str,
    places: &'static str,
    names: &'static str,
}

impl Row {
    fn read(line: &'static str) -> Option<Self> {
        let (kinds, rest) = line.split_once('|')?;
        let (places, names) = rest.split_once('|')?;
        Some(Self {
            kinds,
            places,
            names: names.trim(),
        })
    }

    fn add_to(&self, trees: &mut BTreeMap<&'static str, Harmless>, part: &Harmless) {
        for kind in self.kinds.split_whitespace() {
            for place in self.places.split_whitespace() {
                trees.entry(kind).or_default().at(place).include(part);
            }
        }
    }
}

fn read_list() -> BTreeMap<&'static str, Harmless> {
    let lines = include_str!("harmless.txt").lines();
    let mut trees = BTreeMap::new();
    for row in lines
        .clone()
        .filter(|line| !line.starts_with(['#', '+']))
        .filter_map(Row::read)
    {
        let shown = Harmless {
            is_shown: true,
            ..Harmless::default()
        };
        let fields = row
            .names
            .split_whitespace()
            .map(|name| (name, shown.clone()))
            .collect();
        row.add_to(
            &mut trees,
            &Harmless {
                is_shown: false,
                fields,
            },
        );
    }
    for row in lines.filter_map(|line| Row::read(line.strip_prefix('+')?)) {
        let part = trees.get(row.names).cloned().unwrap_or_default();
        row.add_to(&mut trees, &part);
    }
    let envelope = trees.remove("Karpenter").unwrap_or_default();
    for kind in crate::domain::templates::kinds::KINDS
        .iter()
        .filter(|kind| kind.api().is_some())
    {
        trees.entry(kind.name).or_default().include(&envelope);
    }
    trees
}
