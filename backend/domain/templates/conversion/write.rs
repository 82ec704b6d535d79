//! Writes a converted manifest as YAML, so that it is valid once its placeholders are filled in.

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::yaml::write;
use crate::domain::templates::{kinds, placeholder, schema};

/// A placeholder for a number or a flag gets no quotes, since those would make its value a text.
pub fn manifest(converted: &Value) -> String {
    let text = write::emit(converted);
    let Some(kind) = kinds::of_manifest(converted) else {
        return text;
    };
    let spec_schema = (kind.schema)(manifest::version(converted));
    let root_schema = json!({"properties": {"spec": spec_schema}});

    let mut unquoted = Vec::new();
    for unfilled in placeholder::all(&Field::root(converted)) {
        let path = unfilled.field.path;
        let field_type = schema::of_field(&root_schema, &path)["type"].as_str();
        if field_type.is_some_and(|field_type| field_type != "string") {
            unquoted.push(path);
        }
    }
    write::unquote(&text, &unquoted)
}
