//! The paths at which two manifests differ.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::domain::manifests::field::{FieldPath, Step};

/// The fields that differ. A list is one field, as it is to an API server.
pub fn paths(before: &Value, after: &Value) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    collect(
        &FieldPath::default(),
        Some(before),
        Some(after),
        false,
        &mut paths,
    );
    paths
}

/// Like [`paths`], but it looks into lists of the same length.
pub fn finest_paths(before: &Value, after: &Value) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    collect(
        &FieldPath::default(),
        Some(before),
        Some(after),
        true,
        &mut paths,
    );
    paths
}

fn collect(
    path: &FieldPath,
    before: Option<&Value>,
    after: Option<&Value>,
    into_lists: bool,
    paths: &mut Vec<FieldPath>,
) {
    // A clean manifest lacks some labels and annotations, so these maps are never replaced whole.
    let empty = json!({});
    let is_shared = path.0.len() == 2
        && path.0[0].token() == "metadata"
        && before.or(after).is_some_and(Value::is_object);
    let fallback = Some(&empty).filter(|_| is_shared && !into_lists);
    match (before.or(fallback), after.or(fallback)) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                collect(
                    &path.then(Step::Name(name.clone())),
                    old.get(name),
                    new.get(name),
                    into_lists,
                    paths,
                );
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if into_lists && old.len() == new.len() =>
        {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                collect(
                    &path.then(Step::Index(index)),
                    Some(old),
                    Some(new),
                    into_lists,
                    paths,
                );
            }
        }
        _ => paths.push(path.clone()),
    }
}
