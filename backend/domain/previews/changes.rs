//! What each changed field does.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::domain::base::text::count;
use crate::domain::manifests::changed_paths;
use crate::domain::manifests::field::FieldPath;
use crate::domain::previews::removal::{self, Removal};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Change;
use crate::domain::templates::drift::Drift;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kinds;

/// Each field costs a pass over the fleet.
const MOST_FIELDS: usize = 100;
/// How many different effects of one field are spelt out.
const MOST_EFFECTS: usize = 6;

pub fn of(step: &Step, fleet: &Fleet) -> Vec<Change> {
    let Some(edit) = step.edit() else {
        return Vec::new();
    };
    let Some(kind) = kinds::named(&step.kind) else {
        return Vec::new();
    };
    let removals = removal::all(std::slice::from_ref(step), fleet);
    let mut changes = Vec::new();
    for path in changed_paths::paths(edit.before, edit.after)
        .into_iter()
        .take(MOST_FIELDS)
    {
        let alone = Step {
            after: Some(with_only(&path, edit.before, edit.after)),
            ..step.clone()
        };
        let drifts = caused_by(&path, alone, &removals, fleet);
        let effect = match kind.file() {
            Some(file) => (file.effect)(&edit, &path),
            None => effect(&drifts, fleet),
        };
        let nodes = drifts.len() as i64;
        let surest = Drift::surest(drifts.into_iter());
        changes.push(Change {
            field: kind.field_name(&path),
            nodes,
            effect,
            certainty: surest.as_ref().map(|drift| drift.certainty),
            reason: surest.map(|drift| drift.reason),
        });
    }
    changes
}

/// Of the nodes that the whole step removes, those that one field would remove alone, or is named as the cause of.
fn caused_by(path: &FieldPath, alone: Step, removals: &[Removal], fleet: &Fleet) -> Vec<Drift> {
    let by_itself = removal::all(&[alone], fleet);
    let mut by_itself: HashMap<_, _> = by_itself
        .into_iter()
        .map(|removal| (removal.node.id, removal.drift))
        .collect();
    let field = path.to_string();
    let mut drifts = Vec::new();
    for removal in removals {
        match by_itself.remove(&removal.node.id) {
            Some(drift) => drifts.push(drift),
            None if removal.drift.field == field => drifts.push(removal.drift.clone()),
            None => {}
        }
    }
    drifts
}

/// One field can replace different nodes for different causes, as when two zones are taken away.
fn effect(drifts: &[Drift], fleet: &Fleet) -> String {
    let mut nodes_by_detail: BTreeMap<&str, usize> = BTreeMap::new();
    for drift in drifts {
        *nodes_by_detail.entry(&drift.detail).or_default() += 1;
    }
    match nodes_by_detail.len() {
        0 if fleet.doubts.is_empty() => "Replaces nothing".to_owned(),
        0 => "Unknown, since the nodes are not known".to_owned(),
        1 => drifts[0].detail.clone(),
        causes => {
            let spelt_out = nodes_by_detail.iter().take(MOST_EFFECTS);
            let mut parts: Vec<_> = spelt_out
                .map(|(detail, nodes)| format!("{detail} ({})", count(*nodes, "node")))
                .collect();
            if causes > MOST_EFFECTS {
                parts.push(format!("and {} more", causes - MOST_EFFECTS));
            }
            parts.join("; ")
        }
    }
}

/// `before`, with one field as `after` has it. A map that this empties stays, since it differs from an absent one.
fn with_only(path: &FieldPath, before: &Value, after: &Value) -> Value {
    let mut alone = before.clone();
    if let Some(value) = after.pointer(&path.pointer()) {
        path.set(&mut alone, Some(value.clone()));
    } else if let Some((parent, name)) = path.split_last()
        && let Some(Value::Object(fields)) = alone.pointer_mut(&parent.pointer())
    {
        fields.remove(&name.token());
    }
    alone
}
