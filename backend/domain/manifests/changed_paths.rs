//! Finds the fields in which two manifests differ.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::domain::manifests::field::{FieldPath, Step};

/// The fields that differ, as a patch would name them. A list is one field, as it is to an API
/// server.
pub fn paths(before: &Value, after: &Value) -> Vec<FieldPath> {
    differences(before, after, Detail::WholeLists)
}

/// Like [`paths`], but lists of the same length are compared item by item.
pub fn finest_paths(before: &Value, after: &Value) -> Vec<FieldPath> {
    differences(before, after, Detail::ListItems)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    WholeLists,
    ListItems,
}

struct Comparison {
    detail: Detail,
    differing: Vec<FieldPath>,
}

fn differences(before: &Value, after: &Value, detail: Detail) -> Vec<FieldPath> {
    let mut comparison = Comparison {
        detail,
        differing: Vec::new(),
    };
    comparison.compare(&FieldPath::default(), Some(before), Some(after));
    comparison.differing
}

impl Comparison {
    /// Compares the field at `path`, which is `None` in a manifest that lacks it.
    fn compare(&mut self, path: &FieldPath, before: Option<&Value>, after: Option<&Value>) {
        if before == after {
            return;
        }

        // A clean manifest lacks some of the live object's labels and annotations, so a patch must
        // name single entries of these maps, even if one manifest lacks the whole map.
        let empty_map = json!({});
        let is_map = before.or(after).is_some_and(Value::is_object);
        let is_shared_map = self.detail == Detail::WholeLists && is_map && is_in_metadata(path);
        let if_absent = is_shared_map.then_some(&empty_map);

        match (before.or(if_absent), after.or(if_absent)) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
                for name in names {
                    let field_path = path.then(Step::Name(name.clone()));
                    self.compare(&field_path, old.get(name), new.get(name));
                }
            }
            (Some(Value::Array(old)), Some(Value::Array(new)))
                if self.detail == Detail::ListItems && old.len() == new.len() =>
            {
                for index in 0..old.len() {
                    let item_path = path.then(Step::Index(index));
                    self.compare(&item_path, old.get(index), new.get(index));
                }
            }
            _ => self.differing.push(path.clone()),
        }
    }
}

/// Whether a path names a field directly in `metadata`, such as `metadata.labels`.
fn is_in_metadata(path: &FieldPath) -> bool {
    matches!(path.steps(), [parent, _] if parent.token() == "metadata")
}
