//! Edits that another change has overtaken: telling whether one is still missing, and carrying it onto the newer text.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use similar::TextMerge;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::changed_paths;
use crate::domain::templates::document::Source;

/// What a saved edit changes, as two masked manifests. Stored as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedEdit {
    /// What was live when it was saved. Null if nothing was.
    pub before: Value,
    pub after: Value,
}

impl SavedEdit {
    /// Whether a masked manifest has all of its changes, as when the edit has reached the cluster through Git.
    pub fn is_in(&self, manifest: &Value) -> bool {
        changed_paths::paths(&self.before, &self.after)
            .iter()
            .all(|path| {
                let pointer = path.pointer();
                match (self.after.pointer(&pointer), manifest.pointer(&pointer)) {
                    (Some(wanted), Some(found)) => is_part_of(wanted, found),
                    (wanted, found) => wanted == found,
                }
            })
    }
}

/// A cluster adds defaults to what it is given.
fn is_part_of(wanted: &Value, found: &Value) -> bool {
    match (wanted, found) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .all(|(name, field)| is_part_of(field, &found[name])),
        (Value::Array(wanted), Value::Array(found)) => {
            wanted.len() == found.len()
                && wanted
                    .iter()
                    .zip(found)
                    .all(|(wanted, found)| is_part_of(wanted, found))
        }
        _ => wanted == found,
    }
}

/// The text `newer`, with the changes that lead from `base` to `edit`. Where both changed a field, the edit wins.
pub fn carry(base: &str, edit: &str, newer: &str) -> Result<String, Vec<Invalid>> {
    let edited = Source::read_one(edit)?;
    let before = Source::read_one(base)
        .map(|document| document.value)
        .unwrap_or_default();
    let wanted = merge(&before, &edited.value, &Source::read_one(newer)?.value);
    let is_right =
        |text: &str| Source::read_one(text).is_ok_and(|document| document.value == wanted);

    // By lines, both sides keep their comments. A text that a cluster wrote has another layout, and no comments.
    let by_lines = TextMerge::from_lines(base, edit, newer);
    if !by_lines.is_conflicted() && is_right(&by_lines.to_string()) {
        return Ok(by_lines.to_string());
    }
    let by_fields = edited.edited(&wanted);
    if is_right(&by_fields) {
        return Ok(by_fields);
    }
    Err(vec![Invalid::new(
        "The two changes cannot be combined automatically. Make the edit again on the newer text.",
    )])
}

fn merge(base: &Value, edit: &Value, newer: &Value) -> Value {
    if edit == base {
        return newer.clone();
    }
    let (Value::Object(edited_fields), Value::Object(newer_fields)) = (edit, newer) else {
        return edit.clone();
    };
    let mut merged = Map::new();
    for name in BTreeSet::from_iter(edited_fields.keys().chain(newer_fields.keys())) {
        let field = merge(&base[name], &edit[name], &newer[name]);
        if !field.is_null() || edited_fields.get(name) == Some(&Value::Null) {
            merged.insert(name.clone(), field);
        }
    }
    merged.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const BASE: &str = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: web\nspec:\n  weight: 1\n  \
        replicas: 1\n  limits:\n    cpu: 10\n";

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
        let edit = SavedEdit {
            before: json!({"spec": {"weight": 1, "replicas": 1}}),
            after: json!({"spec": {"weight": 1, "disruption": {"budgets": [{"reasons": ["Empty"]}]}}}),
        };
        let disruption = json!({"budgets": [{"reasons": ["Empty"], "nodes": "10%"}]});
        assert!(edit.is_in(&json!({"spec": {"weight": 9, "disruption": disruption}})));
        assert!(!edit.is_in(&json!({"spec": {"replicas": 1, "disruption": disruption}})));
        assert!(!edit.is_in(&json!({"spec": {"weight": 1}})));
    }
}
