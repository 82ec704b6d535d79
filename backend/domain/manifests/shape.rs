//! Short ways to write the built-in schemas.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn filled() -> Value {
    json!({"type": "string", "minLength": 1})
}

pub fn matching(pattern: &str, meaning: &str) -> Value {
    json!({"type": "string", "pattern": pattern, "x-meaning": meaning})
}

pub fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

pub fn flag() -> Value {
    json!({"type": "boolean"})
}

pub fn whole() -> Value {
    json!({"type": "integer"})
}

pub fn count() -> Value {
    json!({"type": "integer", "minimum": 0})
}

pub fn within(range: RangeInclusive<i64>) -> Value {
    json!({"type": "integer", "minimum": range.start(), "maximum": range.end()})
}

pub fn quantity() -> Value {
    let pattern = r"^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$";
    json!({"x-kubernetes-int-or-string": true, "pattern": pattern, "x-meaning": "a quantity such as 500m, 100 or 20Gi"})
}

pub fn disk_size() -> Value {
    matching(r"^[1-9]\d*(Gi?|Ti?)$", "a whole number of Gi, G, Ti or T")
}

pub fn duration_or_never() -> Value {
    matching(
        r"^((\d+[smh])+|Never)$",
        "a duration such as 30s or 720h, or Never",
    )
}

pub fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

pub fn map(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

/// A map whose content is not checked.
pub fn anything() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// A name that ends in `!` is required.
pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let fields = Vec::from_iter(fields);
    let required: Vec<_> = fields
        .iter()
        .filter_map(|(name, _)| name.strip_suffix('!'))
        .collect();
    let properties: Map<_, _> = fields
        .iter()
        .map(|(name, schema)| (name.trim_end_matches('!').to_owned(), schema.clone()))
        .collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// Like [`object`], but other fields pass unchecked.
pub fn open<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut schema = object(fields);
    schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    schema
}

pub trait Shape {
    fn by_default(self, default: impl Into<Value>) -> Value;
    fn sized(self, items: RangeInclusive<usize>) -> Value;
}

impl Shape for Value {
    fn by_default(mut self, default: impl Into<Value>) -> Value {
        self["default"] = default.into();
        self
    }

    fn sized(mut self, items: RangeInclusive<usize>) -> Value {
        (self["minItems"], self["maxItems"]) = ((*items.start()).into(), (*items.end()).into());
        self
    }
}
