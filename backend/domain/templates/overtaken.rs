//! Edits that another change has overtaken before they were applied.
//!
//! This file tells whether such an edit is still missing, and carries it onto the newer text.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use similar::TextMerge;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::changed_paths;
use crate::domain::templates::document::Source;

/// What a saved edit changes, as two masked manifests. It is stored as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedEdit {
    /// The manifest that was live when the edit was saved, or null if none was.
    pub before: Value,
    pub after: Value,
}

impl SavedEdit {
    /// Whether a masked manifest has all of the edit's changes, as when they came through Git.
    pub fn is_in(&self, manifest: &Value) -> bool {
        let changed = changed_paths::paths(&self.before, &self.after);
        changed.iter().all(|path| {
            let pointer = path.pointer();
            match (self.after.pointer(&pointer), manifest.pointer(&pointer)) {
                (Some(wanted), Some(found)) => is_part_of(wanted, found),
                (None, None) => true,
                _ => false,
            }
        })
    }
}

/// Whether `found` has all that `wanted` has. It may have more, since a cluster adds defaults.
fn is_part_of(wanted: &Value, found: &Value) -> bool {
    match (wanted, found) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .all(|(name, field)| is_part_of(field, &found[name])),
        (Value::Array(wanted_items), Value::Array(found_items)) => {
            let mut pairs = wanted_items.iter().zip(found_items);
            wanted_items.len() == found_items.len()
                && pairs.all(|(wanted, found)| is_part_of(wanted, found))
        }
        _ => wanted == found,
    }
}

/// Makes the changes that lead from `base` to `edit` in the text `newer`.
///
/// Where both have changed a field, the edit wins.
pub fn carry(base: &str, edit: &str, newer: &str) -> Result<String, Vec<Invalid>> {
    let edit_document = Source::read_one(edit)?;
    let newer_document = Source::read_one(newer)?;
    let base_manifest = match Source::read_one(base) {
        Ok(document) => document.value,
        Err(_) => Value::Null,
    };
    let merged = merge(&base_manifest, &edit_document.value, &newer_document.value);

    // A merge by lines keeps the comments of both sides.
    let by_lines = TextMerge::from_lines(base, edit, newer);
    if !by_lines.is_conflicted() {
        let text = by_lines.to_string();
        if says(&text, &merged) {
            return Ok(text);
        }
    }

    // That fails for a text that a cluster wrote, which has another layout but no comments.
    let by_fields = edit_document.edited(&merged);
    if says(&by_fields, &merged) {
        return Ok(by_fields);
    }

    let message =
        "The two changes cannot be combined automatically. Make the edit again on the newer text.";
    Err(vec![Invalid::new(message)])
}

fn says(text: &str, manifest: &Value) -> bool {
    Source::read_one(text).is_ok_and(|document| document.value == *manifest)
}

/// Merges maps field by field. Any other value that the edit has changed is the edit's.
fn merge(base: &Value, edit: &Value, newer: &Value) -> Value {
    if edit == base {
        return newer.clone();
    }
    let (Value::Object(edit_fields), Value::Object(newer_fields)) = (edit, newer) else {
        return edit.clone();
    };

    let names: BTreeSet<_> = edit_fields.keys().chain(newer_fields.keys()).collect();
    let mut merged = Map::new();
    for name in names {
        let field = merge(&base[name], &edit[name], &newer[name]);
        let is_written_as_null = edit_fields.get(name) == Some(&Value::Null);
        if !field.is_null() || is_written_as_null {
            merged.insert(name.clone(), field);
        }
    }
    merged.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const BASE: &str = "\
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: web
spec:
  weight: 1
  replicas: 1
  limits:
    cpu: 10
";

    #[test]
    fn an_edit_is_carried_with_the_comments_of_both_sides() {
        let edit = BASE.replace("weight: 1", "weight: 2 # first choice");
        let newer = BASE.replace("cpu: 10", "cpu: 20 # for the sale");
        assert_eq!(
            carry(BASE, &edit, &newer).unwrap(),
            edit.replace("cpu: 10", "cpu: 20 # for the sale")
        );
    }

    #[test]
    fn an_edit_is_carried_onto_a_text_of_another_layout_and_wins_a_field_that_both_changed() {
        let edit = BASE.replace("weight: 1", "weight: 2 # first choice");
        let newer = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: web}, \
            spec: {weight: 3, limits: {cpu: 20}}}";
        let carried = carry(BASE, &edit, newer).unwrap();
        assert_eq!(
            carried,
            edit.replace("cpu: 10", "cpu: 20")
                .replace("  replicas: 1\n", "")
        );
    }

    #[test]
    fn an_edit_is_in_a_manifest_that_has_all_of_its_changes() {
        let saved_disruption = json!({"budgets": [{"reasons": ["Empty"]}]});
        let edit = SavedEdit {
            before: json!({"spec": {"weight": 1, "replicas": 1}}),
            after: json!({"spec": {"weight": 1, "disruption": saved_disruption}}),
        };

        // The cluster has added the default for `nodes`.
        let disruption = json!({"budgets": [{"reasons": ["Empty"], "nodes": "10%"}]});
        assert!(edit.is_in(&json!({"spec": {"weight": 9, "disruption": disruption}})));
        assert!(!edit.is_in(&json!({"spec": {"replicas": 1, "disruption": disruption}})));
        assert!(!edit.is_in(&json!({"spec": {"weight": 1}})));
    }
}
