//! What is settled about an older manifest before its fields are moved.

use serde_json::Value;

use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::templates::conversion::Work;
use crate::domain::templates::kinds::karpenter::aws_node_template;
use crate::domain::templates::placeholder;
use crate::domain::templates::schema::part_of;

/// Fields whose values decide which others the newer manifest has.
const DECISIVE: [&str; 2] = [
    "spec.consolidation.enabled",
    "spec.disruption.consolidationPolicy",
];

/// Of the whole manifest. The CRD leaves an inline provider open, and Karpenter reads it as a template's spec.
fn schema_of(work: &Work) -> Value {
    let mut spec = (work.from.kind.schema)(work.from.version());
    if work.from.kind.name == "Provisioner" {
        spec["properties"]["provider"] = aws_node_template::schema();
    }
    serde_json::json!({"properties": {"spec": spec}})
}

/// The older API dropped these without a word, so they had no effect. The newer one refuses them.
pub fn drop_unknown_fields(work: &mut Work) {
    let schema = schema_of(work);
    let mut unknown = Vec::new();
    find_unknown(
        &schema["properties"]["spec"],
        &Field::root(&work.manifest).get("spec"),
        &mut unknown,
    );
    for path in unknown {
        let Some((parent, name)) = path.split_last() else {
            continue;
        };
        if let Some(Value::Object(fields)) = work.manifest.pointer_mut(&parent.pointer()) {
            fields.remove(&name.token());
        }
        let message = format!(
            "is not a field of {}, so it had no effect, and is left out",
            work.from.version()
        );
        work.notes.push(work.remark(&path, message));
    }
}

fn find_unknown(schema: &Value, field: &Field, unknown: &mut Vec<FieldPath>) {
    for item in field.items() {
        find_unknown(&schema["items"], &item, unknown);
    }
    let Some(known) = schema["properties"].as_object() else {
        return;
    };
    // It is left out whole, with a note of its own.
    if known.is_empty() {
        return;
    }
    for (name, _) in field.entries() {
        match known.get(name) {
            Some(property) => find_unknown(property, &field.name(name), unknown),
            None => unknown.push(field.name(name).path),
        }
    }
}

/// A placeholder is carried over, unless the result depends on what it stands for.
pub fn refuse_open_choices(work: &mut Work) {
    let schema = schema_of(work);
    let mut refusals = Vec::new();
    for unfilled in placeholder::all(&Field::root(&work.manifest)) {
        let path = &unfilled.field.path;
        let is_collection = ["object", "array"]
            .iter()
            .any(|kind| part_of(&schema, path)["type"] == *kind);
        if is_collection || DECISIVE.contains(&path.to_string().as_str()) {
            let message = format!(
                "is {}, and the result depends on it. Supply its value",
                unfilled.written
            );
            refusals.push(work.remark(path, message));
        }
    }
    work.refusals.extend(refusals);
}
