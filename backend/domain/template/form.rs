//! The editor's form. It writes only the fields that were changed in it, so all else in the text stays.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    Document,
    field::{Field, FieldPath, Step, is_blank},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Text,
    Number,
    Flag,
    Choice(&'static [&'static str]),
    /// A list of texts, with commas between them.
    Words,
    /// A map, with a `key=value` on each line.
    Pairs,
}

/// A label, a path as names with dots between them, and how its value is written.
pub type Entry = (&'static str, &'static str, Control);

/// A group of fields below `path`. If `is_list`, each item of the list there has them.
pub struct Section {
    title: String,
    path: String,
    is_list: bool,
    entries: Vec<Entry>,
}

impl Section {
    pub(super) fn fields(title: &str, path: &str, entries: &[Entry]) -> Self {
        Self { title: title.to_owned(), path: path.to_owned(), is_list: false, entries: entries.to_vec() }
    }

    pub(super) fn list(title: &str, path: &str, entries: &[Entry]) -> Self {
        Self { is_list: true, ..Self::fields(title, path, entries) }
    }
}

/// A section, filled in. A list ends with an empty row for a new item.
pub struct Fieldset {
    pub title: String,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub inputs: Vec<Input>,
    /// For an item of a list, the name of the box that removes it.
    pub remove: Option<String>,
    pub is_new: bool,
}

pub struct Input {
    pub label: &'static str,
    pub name: String,
    pub control: Control,
    pub value: String,
    path: FieldPath,
}

impl Input {
    /// What a list of choices offers, with the present value even if that is none of ours.
    pub fn choices(&self) -> Vec<&str> {
        let known: &[&str] = match self.control {
            Control::Choice(known) => known,
            Control::Flag => &["true", "false"],
            _ => return Vec::new(),
        };
        let odd = Some(self.value.as_str()).filter(|value| !value.is_empty() && !known.contains(value));
        [""].into_iter().chain(known.iter().copied()).chain(odd).collect()
    }
}

impl Control {
    fn show(self, field: &Field) -> String {
        match self {
            Self::Words if field.value.is_array() => {
                field.items().iter().map(Field::shown).collect::<Vec<_>>().join(", ")
            }
            Self::Pairs => field
                .entries()
                .iter()
                .map(|(key, value)| format!("{key}={}", value.shown()))
                .collect::<Vec<_>>()
                .join("\n"),
            _ => field.shown(),
        }
    }

    /// What cannot be read as its type stays text, for validation to point at.
    fn read(self, typed: &str, old: &Value) -> Option<Value> {
        let value = match self {
            _ if typed.is_empty() => return None,
            Self::Number => typed.parse::<i64>().map_or_else(|_| typed.into(), Value::from),
            Self::Flag => typed.parse::<bool>().map_or_else(|_| typed.into(), Value::from),
            Self::Text | Self::Choice(_) => typed.into(),
            Self::Words => typed.split(',').map(str::trim).filter(|word| !word.is_empty()).collect(),
            Self::Pairs => {
                let pairs = typed
                    .lines()
                    .filter(|line| !line.trim().is_empty())
                    .map(|line| line.split_once('=').unwrap_or((line, "")));
                let kept = |(key, value): (&str, &str)| {
                    let same = old.get(key).filter(|old| Field::root(old).shown() == value);
                    same.map_or_else(
                        || (key.trim().to_owned(), value.trim().into()),
                        |old| (key.to_owned(), old.clone()),
                    )
                };
                Map::from_iter(pairs.map(kept)).into()
            }
        };
        Some(value)
    }
}

impl Document {
    fn sections(&self) -> Vec<Section> {
        (self.kind.form)(&self.value)
    }

    pub fn form(&self) -> Vec<Fieldset> {
        self.sections()
            .iter()
            .map(|section| Fieldset { title: section.title.clone(), rows: self.rows(section) })
            .collect()
    }

    fn rows(&self, section: &Section) -> Vec<Row> {
        let place = Field::root(&self.value).get(&section.path);
        let row = |item: &Field, is_item: bool, is_new: bool| {
            let input = |&(label, path, control): &Entry| {
                let field = item.get(path);
                Input {
                    label,
                    name: field.path.to_string(),
                    control,
                    value: control.show(&field),
                    path: FieldPath::of(path),
                }
            };
            Row {
                inputs: section.entries.iter().map(input).collect(),
                remove: is_item.then(|| format!("remove {}", item.path)),
                is_new,
            }
        };
        if !section.is_list {
            return vec![row(&place, false, false)];
        }
        let items = place.items();
        let new = Field { value: &Value::Null, path: place.path.then(Step::Index(items.len())) };
        items.iter().map(|item| row(item, true, false)).chain([row(&new, false, true)]).collect()
    }

    /// Its text with what was typed into its [form](Self::form).
    pub fn with_form(&self, typed: &HashMap<String, String>) -> String {
        let mut value = self.value.clone();
        for section in self.sections() {
            let path = FieldPath::of(&section.path);
            let old = value.pointer(&path.pointer()).cloned().unwrap_or_default();
            let mut filled = self.rows(&section).into_iter().enumerate().filter_map(|(index, row)| {
                let mut item = if section.is_list { old[index].clone() } else { old.clone() };
                for input in &row.inputs {
                    let typed = typed.get(&input.name).map(|typed| typed.replace("\r\n", "\n"));
                    if let Some(typed) = typed.filter(|typed| typed.trim() != input.value.trim()) {
                        let new = input
                            .control
                            .read(typed.trim(), item.pointer(&input.path.pointer()).unwrap_or(&Value::Null));
                        input.path.set(&mut item, new);
                    }
                }
                let is_dropped =
                    row.remove.is_some_and(|name| typed.contains_key(&name)) || row.is_new && is_blank(&item);
                (!is_dropped).then_some(item)
            });
            let new = if section.is_list { filled.collect() } else { filled.next_back().unwrap_or_default() };
            if new != old && !(is_blank(&new) && (is_blank(&old) || section.is_list && !old.is_array())) {
                path.set(
                    &mut value,
                    Some(new).filter(|new| !is_blank(new) || old.is_array() && section.path.ends_with("requirements")),
                );
            }
        }
        if value == self.value { self.text.clone() } else { self.edited(&value) }
    }
}
