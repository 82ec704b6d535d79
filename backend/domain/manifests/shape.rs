//! Builds the schemas that nodeledger has built in for each kind of template.
//!
//! Each function returns a piece of OpenAPI schema, as a CRD would have it. One key is our own:
//! `x-meaning` says in words what a pattern asks for, and is shown when a value does not match.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

pub fn text() -> Value {
    json!({"type": "string"})
}

/// A string that is not empty.
pub fn filled() -> Value {
    json!({"type": "string", "minLength": 1})
}

/// A string that matches a regular expression. `meaning` follows "must be" in an error.
pub fn matching(pattern: &str, meaning: &str) -> Value {
    json!({"type": "string", "pattern": pattern, "x-meaning": meaning})
}

pub fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

pub fn flag() -> Value {
    json!({"type": "boolean"})
}

/// A whole number, which may be negative.
pub fn whole() -> Value {
    json!({"type": "integer"})
}

/// A whole number that is not negative.
pub fn count() -> Value {
    json!({"type": "integer", "minimum": 0})
}

pub fn within(range: RangeInclusive<i64>) -> Value {
    json!({"type": "integer", "minimum": range.start(), "maximum": range.end()})
}

/// A Kubernetes quantity, written as a number or a string.
pub fn quantity() -> Value {
    json!({
        "x-kubernetes-int-or-string": true,
        "pattern": r"^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$",
        "x-meaning": "a quantity such as 500m, 100 or 20Gi",
    })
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

/// A map with any keys, whose values all have one schema.
pub fn map(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

/// A map whose content is not checked.
pub fn anything() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// A map with these fields, each given as its name and its schema. A name that ends in `!` marks a
/// required field.
pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (marked_name, schema) in fields {
        let name = marked_name.trim_end_matches('!');
        if marked_name.ends_with('!') {
            required.push(name);
        }
        properties.insert(name.to_owned(), schema);
    }
    json!({"type": "object", "properties": properties, "required": required})
}

/// Like [`object`], but other fields pass unchecked.
pub fn open<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut schema = object(fields);
    schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    schema
}

/// Adds to a schema that one of this file's functions made.
pub trait Shape {
    /// Gives the field a value for when it is left out.
    fn by_default(self, default: impl Into<Value>) -> Value;

    /// Limits how many items a list may have.
    fn sized(self, items: RangeInclusive<usize>) -> Value;

    /// Limits how many characters a text may have.
    fn up_to(self, characters: usize) -> Value;
}

impl Shape for Value {
    fn by_default(mut self, default: impl Into<Value>) -> Value {
        self["default"] = default.into();
        self
    }

    fn sized(mut self, items: RangeInclusive<usize>) -> Value {
        self["minItems"] = json!(items.start());
        self["maxItems"] = json!(items.end());
        self
    }

    fn up_to(mut self, characters: usize) -> Value {
        self["maxLength"] = json!(characters);
        self
    }
}
