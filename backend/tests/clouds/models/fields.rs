//! Makes Google's partial responses, which the parameter `fields` asks for, as in
//! `items/*/disks(name,sizeGb),nextPageToken`.

use serde_json::{Map, Value};

/// One of the comma-separated entries of `fields`.
struct Selector<'a> {
    /// The name of a field, or `*` for all fields.
    name: &'a str,
    /// What is selected inside the field, unless all of it is.
    inner: Option<&'a str>,
}

impl<'a> Selector<'a> {
    /// Reads `name`, `name/inner` or `name(inner)`.
    fn parse(text: &'a str) -> Self {
        let Some(at) = text.find(['/', '(']) else {
            return Self {
                name: text,
                inner: None,
            };
        };

        let (name, rest) = text.split_at(at);
        let inner = match rest.strip_prefix('/') {
            Some(path) => path,
            None => &rest[1..rest.len() - 1],
        };
        Self {
            name,
            inner: Some(inner),
        }
    }
}

/// Returns what a reply has of the selected fields.
pub fn select(reply: &Value, fields: &str) -> Value {
    match reply {
        Value::Array(items) => items.iter().map(|item| select(item, fields)).collect(),
        Value::Object(object) => select_in_object(object, fields).into(),
        other => other.clone(),
    }
}

fn select_in_object(object: &Map<String, Value>, fields: &str) -> Map<String, Value> {
    let mut kept = Map::new();
    for selector in selectors(fields).map(Selector::parse) {
        for (name, value) in object {
            if selector.name != "*" && selector.name != name {
                continue;
            }

            let selected = match selector.inner {
                Some(inner) => select(value, inner),
                None => value.clone(),
            };
            kept.insert(name.clone(), selected);
        }
    }
    kept
}

/// Splits at the commas that are outside all brackets.
fn selectors(fields: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    fields.split(move |character| {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    })
}
