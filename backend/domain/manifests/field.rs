//! Fields of a manifest, and the paths that name them.

use std::fmt;

use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::kubernetes::quantity;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Name(String),
    /// In a map whose keys are the user's.
    Key(String),
    Index(usize),
}

impl Step {
    pub fn token(&self) -> String {
        match self {
            Self::Name(name) | Self::Key(name) => name.clone(),
            Self::Index(index) => index.to_string(),
        }
    }
}

/// Written like `spec.tags['cost-center']` and `spec.taints[0].key`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    /// From names with dots between them.
    pub fn of(names: &str) -> Self {
        Self::default().below(names)
    }

    pub fn below(&self, names: &str) -> Self {
        let names = names
            .split('.')
            .filter(|name| !name.is_empty())
            .map(|name| Step::Name(name.to_owned()));
        Self(self.0.iter().cloned().chain(names).collect())
    }

    pub fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn split_last(&self) -> Option<(Self, &Step)> {
        self.0
            .split_last()
            .map(|(last, parent)| (Self(parent.to_vec()), last))
    }

    /// As a JSON Pointer.
    pub fn pointer(&self) -> String {
        self.0
            .iter()
            .map(|step| format!("/{}", step.token().replace('~', "~0").replace('/', "~1")))
            .collect()
    }

    /// Sets or removes the field. Maps on the way are made as needed, and dropped when the removal empties them.
    pub fn set(&self, root: &mut Value, new: Option<Value>) {
        match new {
            Some(new) => put(root, &self.0, new),
            None => drop(remove(root, &self.0)),
        }
    }
}

fn put(place: &mut Value, steps: &[Step], new: Value) {
    let Some((step, rest)) = steps.split_first() else {
        *place = new;
        return;
    };
    if let (Step::Index(index), Value::Array(items)) = (step, &mut *place) {
        if let Some(item) = items.get_mut(*index) {
            put(item, rest, new);
        }
        return;
    }
    if !place.is_object() {
        *place = Value::Object(Default::default());
    }
    put(&mut place[step.token()], rest, new);
}

/// Returns what was there. A map that was empty before stays, since Karpenter tells it from one that is absent.
fn remove(place: &mut Value, steps: &[Step]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else {
        return Some(place.take());
    };
    if let (Step::Index(index), Value::Array(items)) = (step, &mut *place) {
        return remove(items.get_mut(*index)?, rest);
    }
    let fields = place.as_object_mut()?;
    let child = fields.get_mut(&step.token())?;
    let removed = remove(child, rest)?;
    if child.is_null() || child.as_object().is_some_and(|inner| inner.is_empty()) {
        fields.remove(&step.token());
    }
    Some(removed)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(place, step)| match step {
                Step::Name(name) if is_plain(name) => {
                    write!(f, "{}{name}", if place == 0 { "" } else { "." })
                }
                Step::Name(key) | Step::Key(key) => write!(f, "['{key}']"),
                Step::Index(index) => write!(f, "[{index}]"),
            })
    }
}

/// A value that knows where it is. One that is absent is null.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub value: &'a Value,
    pub path: FieldPath,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            path: FieldPath::default(),
        }
    }

    /// The field that names with dots between them lead to.
    pub fn get(&self, names: &str) -> Self {
        names
            .split('.')
            .filter(|name| !name.is_empty())
            .fold(self.clone(), |field, name| field.name(name))
    }

    pub fn name(&self, name: &str) -> Self {
        Self {
            value: &self.value[name],
            path: self.path.then(Step::Name(name.to_owned())),
        }
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items
            .map(|(index, value)| Self {
                value,
                path: self.path.then(Step::Index(index)),
            })
            .collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let entries = self.value.as_object().into_iter().flatten();
        entries
            .map(|(key, value)| {
                (
                    key.as_str(),
                    Self {
                        value,
                        path: self.path.then(Step::Key(key.clone())),
                    },
                )
            })
            .collect()
    }

    /// Every string at or below it.
    pub fn texts(&self) -> Vec<(&'a str, Self)> {
        let named = self
            .value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| self.name(name));
        let below = named.chain(self.items()).flat_map(|field| field.texts());
        self.text()
            .map(|text| (text, self.clone()))
            .into_iter()
            .chain(below)
            .collect()
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str()
    }

    pub fn int(&self) -> Option<i64> {
        self.value.as_i64()
    }

    pub fn quantity(&self) -> Option<Decimal> {
        quantity::parse(&self.shown())
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    /// Whether it exists, and is no empty map or list.
    pub fn is_set(&self) -> bool {
        !is_blank(self.value)
    }

    /// A string as it is, anything else as JSON, and nothing for null.
    pub fn shown(&self) -> String {
        match self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
