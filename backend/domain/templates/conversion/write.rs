//! Writing a converted manifest.

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::yaml::write;
use crate::domain::templates::kinds;
use crate::domain::templates::placeholder;
use crate::domain::templates::schema::part_of;

/// A placeholder for a number or a flag gets no quotes, since they would make it text once it is filled in.
pub fn manifest(converted: &Value) -> String {
    let text = write::emit(converted);
    let Some(kind) = converted["kind"].as_str().and_then(kinds::named) else {
        return text;
    };
    let schema = json!({"properties": {"spec": (kind.schema)(manifest::version(converted))}});
    let mut bare = Vec::new();
    for unfilled in placeholder::all(&Field::root(converted)) {
        let wanted = part_of(&schema, &unfilled.field.path)["type"].as_str();
        if wanted.is_some_and(|wanted| wanted != "string") {
            bare.push(unfilled.field.path);
        }
    }
    write::unquote(&text, &bare)
}
