//! The fields of a manifest, and the paths that name them.
//!
//! Checks walk through a manifest with [`Field`], so that each finding can name the field that it
//! is about. Edits use a [`FieldPath`] to set or remove one field.

use std::fmt;

use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::kubernetes::quantity;

/// One step of a path, from a map or list to a value in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// A field that the schema names, such as `spec`.
    Name(String),
    /// An entry of a map whose keys the user chooses, such as a tag.
    Key(String),
    /// An item of a list.
    Index(usize),
}

impl Step {
    /// The name, key or index as plain text.
    pub fn token(&self) -> String {
        match self {
            Self::Name(name) | Self::Key(name) => name.clone(),
            Self::Index(index) => index.to_string(),
        }
    }
}

/// The way from the top of a manifest to one field. It is written like `spec.tags['cost-center']`
/// or `spec.taints[0].key`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    /// The path of names that have dots between them, such as `spec.role`.
    pub fn of(names: &str) -> Self {
        Self::default().below(names)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// This path, continued by names that have dots between them.
    pub fn below(&self, names: &str) -> Self {
        let mut steps = self.0.clone();
        for name in split_names(names) {
            steps.push(Step::Name(name.to_owned()));
        }
        Self(steps)
    }

    /// This path, continued by one step.
    pub fn then(&self, step: Step) -> Self {
        Self(self.steps().iter().cloned().chain([step]).collect())
    }

    /// The parent's path and the last step, or `None` for the top of the manifest.
    pub fn split_last(&self) -> Option<(Self, &Step)> {
        let (last, parent) = self.steps().split_last()?;
        Some((Self(parent.to_vec()), last))
    }

    /// The path as a JSON Pointer (RFC 6901), such as `/spec/taints/0/key`.
    pub fn pointer(&self) -> String {
        let mut pointer = String::new();
        for step in self.steps() {
            let escaped = step.token().replace('~', "~0").replace('/', "~1");
            pointer.push('/');
            pointer.push_str(&escaped);
        }
        pointer
    }

    /// Sets the field, or removes it if `new` is `None`. The maps on the way are made as needed,
    /// and are dropped when the removal empties them.
    pub fn set(&self, root: &mut Value, new: Option<Value>) {
        if let Some(new) = new {
            put(root, self.steps(), new);
        } else {
            remove(root, self.steps());
        }
    }
}

fn split_names(names: &str) -> impl Iterator<Item = &str> {
    names.split('.').filter(|name| !name.is_empty())
}

/// Sets the value that `steps` lead to. A list is never made longer.
fn put(value: &mut Value, steps: &[Step], new: Value) {
    let Some((step, rest)) = steps.split_first() else {
        *value = new;
        return;
    };
    if let (Step::Index(index), Value::Array(items)) = (step, &mut *value) {
        if let Some(item) = items.get_mut(*index) {
            put(item, rest, new);
        }
        return;
    }
    if !value.is_object() {
        *value = Value::Object(Default::default());
    }
    put(&mut value[step.token()], rest, new);
}

/// Removes the value that `steps` lead to, and returns it. A map that was empty before stays, since
/// Karpenter tells an empty map from an absent one.
fn remove(value: &mut Value, steps: &[Step]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else {
        return Some(value.take());
    };
    if let (Step::Index(index), Value::Array(items)) = (step, &mut *value) {
        return remove(items.get_mut(*index)?, rest);
    }
    let fields = value.as_object_mut()?;
    let child = fields.get_mut(&step.token())?;
    let removed = remove(child, rest)?;
    if child.is_null() || child.as_object().is_some_and(|inner| inner.is_empty()) {
        fields.remove(&step.token());
    }
    Some(removed)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.steps().iter().enumerate() {
            match step {
                Step::Name(name) if is_identifier(name) => {
                    if position > 0 {
                        f.write_str(".")?;
                    }
                    f.write_str(name)?;
                }
                Step::Name(key) | Step::Key(key) => write!(f, "['{key}']")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// Whether a name can be written after a dot, without brackets.
fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A value in a manifest, with its path. The value of an absent field is null.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub value: &'a Value,
    pub path: FieldPath,
}

impl<'a> Field<'a> {
    /// The whole manifest, as the field from which all others are reached.
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            path: FieldPath::default(),
        }
    }

    /// The field below this one that names with dots between them lead to.
    pub fn get(&self, names: &str) -> Self {
        let mut field = self.clone();
        for name in split_names(names) {
            field = field.name(name);
        }
        field
    }

    /// The field directly below this one that has this name. The name may have dots.
    pub fn name(&self, name: &str) -> Self {
        Self {
            value: &self.value[name],
            path: self.path.then(Step::Name(name.to_owned())),
        }
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> Vec<Self> {
        let Some(values) = self.value.as_array() else {
            return Vec::new();
        };
        let mut items = Vec::with_capacity(values.len());
        for (index, value) in values.iter().enumerate() {
            let path = self.path.then(Step::Index(index));
            items.push(Self { value, path });
        }
        items
    }

    /// Each key of a map whose keys the user chooses, with its field. Anything else has none.
    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let Some(map) = self.value.as_object() else {
            return Vec::new();
        };
        let mut entries = Vec::with_capacity(map.len());
        for (key, value) in map {
            let path = self.path.then(Step::Key(key.clone()));
            entries.push((key.as_str(), Self { value, path }));
        }
        entries
    }

    /// Every string at or below this field, with the field that holds it.
    pub fn texts(&self) -> Vec<(&'a str, Self)> {
        match self.value {
            Value::String(text) => vec![(text.as_str(), self.clone())],
            Value::Object(map) => map
                .keys()
                .flat_map(|name| self.name(name).texts())
                .collect(),
            Value::Array(_) => self.items().iter().flat_map(Self::texts).collect(),
            _ => Vec::new(),
        }
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str()
    }

    pub fn int(&self) -> Option<i64> {
        self.value.as_i64()
    }

    /// The value as a Kubernetes quantity, such as `500m` or `20Gi`.
    pub fn quantity(&self) -> Option<Decimal> {
        quantity::parse(&self.shown())
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    /// Whether the field exists, and is no empty map or list.
    pub fn is_set(&self) -> bool {
        !is_blank(self.value)
    }

    /// The value as text: a string as it is, null as nothing, and anything else as JSON.
    pub fn shown(&self) -> String {
        match self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

/// Whether a value is null, an empty list or an empty map.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
