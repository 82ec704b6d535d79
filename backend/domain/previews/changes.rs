//! Says what each changed field of an object does: how many nodes it makes go, and why.
//!
//! To tell the fields apart, it assesses the change again with one field changed at a time.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::domain::base::ids::NodeId;
use crate::domain::base::text::count;
use crate::domain::manifests::changed_paths;
use crate::domain::manifests::field::FieldPath;
use crate::domain::previews::find_removals::find_removals;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Change;
use crate::domain::scheduling::requirement::{self, Requirement};
use crate::domain::templates::drift::{Drift, Edit};
use crate::domain::templates::fleet::Fleet;

/// Only this many fields are explained, since each one costs a pass over the fleet.
const MOST_FIELDS: usize = 100;

/// How many different effects of one field are spelt out.
const MOST_EFFECTS: usize = 6;

/// One entry for each field that a step changes. A step that creates or deletes has none.
/// `spared` are the nodes that the plan shows to stay.
pub fn changed_fields(step: &Step, fleet: &Fleet, spared: &HashSet<NodeId>) -> Vec<Change> {
    let Some(edit) = step.edit() else {
        return Vec::new();
    };
    let Some(kind) = step.template_kind() else {
        return Vec::new();
    };
    let mut removals = find_removals(std::slice::from_ref(step), fleet);
    removals.retain(|removal| !spared.contains(&removal.node.id));
    let mut paths = changed_paths::paths(edit.before, edit.after);
    paths.truncate(MOST_FIELDS);

    let mut changes = Vec::new();
    for path in paths {
        let after = with_one_field_changed(&path, edit.before, edit.after);
        let one_field_step = Step {
            after: Some(after),
            ..step.clone()
        };
        let drifts = drifts_caused_by(&path, one_field_step, &removals, fleet);

        let mut effect = match kind.file() {
            Some(file) => (file.effect)(&edit, &path),
            None => describe_effect(&drifts, fleet),
        };
        if path == requirement::node_spec(edit.after).get("requirements").path {
            effect += &name_other_dropped_values(&edit, &drifts);
        }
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

/// Picks, from the `removals` of a whole step, those that one field is to blame for: the nodes that
/// changing it alone would remove, and those whose drift names it.
fn drifts_caused_by(
    path: &FieldPath,
    one_field_step: Step,
    removals: &[Removal],
    fleet: &Fleet,
) -> Vec<Drift> {
    let mut by_field_alone = HashMap::new();
    for removal in find_removals(&[one_field_step], fleet) {
        by_field_alone.insert(removal.node.id, removal.drift);
    }

    let field = path.to_string();
    let mut drifts = Vec::new();
    for removal in removals {
        if let Some(drift) = by_field_alone.remove(&removal.node.id) {
            drifts.push(drift);
        } else if removal.drift.field == field {
            drifts.push(removal.drift.clone());
        }
    }
    drifts
}

/// Says what a field does. It can replace different nodes for different causes, as when two zones
/// are taken away, and then each cause is listed with its number of nodes.
fn describe_effect(drifts: &[Drift], fleet: &Fleet) -> String {
    let Some(first) = drifts.first() else {
        if fleet.doubts.is_empty() {
            return "Replaces nothing".to_owned();
        }
        return "Unknown, since the nodes are not known".to_owned();
    };

    let mut nodes_by_cause: BTreeMap<&str, usize> = BTreeMap::new();
    for drift in drifts {
        *nodes_by_cause.entry(&drift.detail).or_default() += 1;
    }
    let causes = nodes_by_cause.len();
    if causes == 1 {
        return first.detail.clone();
    }

    let mut parts = Vec::new();
    for (cause, nodes) in nodes_by_cause.into_iter().take(MOST_EFFECTS) {
        parts.push(format!("{cause} ({})", count(nodes, "node")));
    }
    if causes > MOST_EFFECTS {
        parts.push(format!("and {} more", causes - MOST_EFFECTS));
    }
    parts.join("; ")
}

/// The end of a requirement's effect: the values that are dropped, and that no node goes for.
fn name_other_dropped_values(edit: &Edit, drifts: &[Drift]) -> String {
    let before = Requirement::of_pool(edit.before);
    let after = Requirement::of_pool(edit.after);
    let mut values = Requirement::dropped_values(&before, &after);

    let details: HashSet<&str> = drifts.iter().map(|drift| drift.detail.as_str()).collect();
    values.retain(|value| !details.contains(Requirement::no_longer_allows(value).as_str()));
    if values.is_empty() {
        return String::new();
    }
    let opening = if drifts.is_empty() { "No" } else { "Also no" };
    format!(". {opening} longer allowed: {}", values.join(", "))
}

/// `before`, with one field as `after` has it. A map that this empties stays, since Karpenter tells
/// an empty map from an absent one.
fn with_one_field_changed(path: &FieldPath, before: &Value, after: &Value) -> Value {
    let mut manifest = before.clone();
    if let Some(value) = after.pointer(&path.pointer()) {
        path.set(&mut manifest, Some(value.clone()));
    } else if let Some((parent, name)) = path.split_last()
        && let Some(Value::Object(fields)) = manifest.pointer_mut(&parent.pointer())
    {
        fields.remove(&name.token());
    }
    manifest
}
