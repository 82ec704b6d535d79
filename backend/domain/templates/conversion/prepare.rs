//! The first step of a conversion: what is settled about a manifest before its fields are moved.

use serde_json::{Value, json};

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::field::{Field, FieldPath, is_blank};
use crate::domain::templates::conversion::draft::Draft;
use crate::domain::templates::conversion::options::ApiVersion;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds::karpenter::aws_node_template;
use crate::domain::templates::{placeholder, schema};

/// The fields whose values decide which others the newer manifest has.
const DECISIVE_FIELDS: [&str; 2] = [
    "spec.consolidation.enabled",
    "spec.disruption.consolidationPolicy",
];

/// Begins a draft for each template. It fails if a placeholder keeps one from being converted.
pub fn drafts(source: &Source, to: ApiVersion) -> Result<Vec<Draft<'_>>, Vec<Invalid>> {
    let mut drafts = Vec::new();
    let mut refusals = Vec::new();

    for document in &source.documents {
        let mut draft = Draft::new(document);
        if !is_blank(&document.value["metadata"]["finalizers"]) {
            draft.note("metadata.finalizers", "is left out; Karpenter adds its own");
        }

        if document.is_outdated() && document.version() != to.as_str() {
            let spec_schema = spec_schema(&draft);
            drop_unknown_fields(&mut draft, &spec_schema);
            refusals.extend(refusals_of_placeholders(&draft, spec_schema));
        }
        drafts.push(draft);
    }

    if refusals.is_empty() {
        Ok(drafts)
    } else {
        Err(refusals)
    }
}

fn spec_schema(draft: &Draft) -> Value {
    let mut schema = draft.input.built_in_schema();
    // The CRD leaves an inline provider open, but Karpenter reads it as a template's `spec`.
    if draft.was_provisioner() {
        schema["properties"]["provider"] = aws_node_template::spec_schema();
    }
    schema
}

/// The older API dropped unknown fields without a word. The newer one refuses them.
fn drop_unknown_fields(draft: &mut Draft, spec_schema: &Value) {
    let mut unknown = Vec::new();
    find_unknown(
        spec_schema,
        &Field::root(&draft.manifest).get("spec"),
        &mut unknown,
    );

    let version = draft.input.version();
    for path in unknown {
        // `FieldPath::set` would also remove a map that this empties, which can change the meaning.
        if let Some((parent, name)) = path.split_last()
            && let Some(Value::Object(fields)) = draft.manifest.pointer_mut(&parent.pointer())
        {
            fields.remove(&name.token());
        }

        let message = format!("is not a field of {version}, so it had no effect, and is left out");
        draft.notes.push(draft.remark(&path, message));
    }
}

fn find_unknown(schema: &Value, field: &Field, unknown: &mut Vec<FieldPath>) {
    for item in field.items() {
        find_unknown(&schema["items"], &item, unknown);
    }

    let Some(properties) = schema["properties"].as_object() else {
        return;
    };
    // A map that can have no fields is left out whole, with a note of its own.
    if properties.is_empty() {
        return;
    }

    for (name, _) in field.entries() {
        match properties.get(name) {
            Some(property) => find_unknown(property, &field.name(name), unknown),
            None => unknown.push(field.name(name).path),
        }
    }
}

/// A placeholder is carried over, unless the result depends on what it stands for.
fn refusals_of_placeholders(draft: &Draft, spec_schema: Value) -> Vec<Invalid> {
    let root_schema = json!({"properties": {"spec": spec_schema}});

    let mut refusals = Vec::new();
    for unfilled in placeholder::all(&Field::root(&draft.manifest)) {
        let path = &unfilled.field.path;
        let field_type = &schema::of_field(&root_schema, path)["type"];
        let is_collection = field_type == "object" || field_type == "array";

        if is_collection || DECISIVE_FIELDS.contains(&path.to_string().as_str()) {
            let written = unfilled.written;
            let message = format!("is {written}, and the result depends on it. Supply its value");
            refusals.push(draft.remark(path, message));
        }
    }
    refusals
}
