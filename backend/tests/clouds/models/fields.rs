//! Google's partial responses: the parameter `fields`, as in `items/*/disks(name,sizeGb),nextPageToken`.

use serde_json::{Map, Value};

/// What a reply has of the selected fields.
pub fn select(reply: &Value, fields: &str) -> Value {
    match reply {
        Value::Array(items) => items.iter().map(|item| select(item, fields)).collect(),
        Value::Object(whole) => {
            let mut kept = Map::new();
            for selector in selectors(fields) {
                let (wanted, inner) = match selector.find(['/', '(']) {
                    Some(at) if selector[at..].starts_with('/') => {
                        (&selector[..at], Some(&selector[at + 1..]))
                    }
                    Some(at) => (&selector[..at], Some(&selector[at + 1..selector.len() - 1])),
                    None => (selector, None),
                };
                for (name, value) in whole
                    .iter()
                    .filter(|(name, _)| wanted == "*" || wanted == *name)
                {
                    kept.insert(
                        name.clone(),
                        inner.map_or_else(|| value.clone(), |inner| select(value, inner)),
                    );
                }
            }
            kept.into()
        }
        other => other.clone(),
    }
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
