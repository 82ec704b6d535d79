//! The OpenAPI schemas of templates: reading them from CRDs, finding fields and filling defaults.
//!
//! A schema comes from a CRD, or is built into a kind. [`rules`](super::rules) checks a manifest
//! against either.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::field::{FieldPath, Step};
use crate::domain::manifests::yaml::read;

/// What matters here of a CustomResourceDefinition.
#[derive(Clone, Debug)]
pub struct Crd {
    pub kind: String,
    /// The schema of a whole manifest, for each API version that is served.
    pub schemas: BTreeMap<String, Value>,
}

impl Crd {
    /// Reads a CRD's manifest. Any other object gives `None`.
    pub fn of(manifest: &Value) -> Option<Self> {
        let spec = &manifest["spec"];
        let kind = spec["names"]["kind"].as_str()?.to_owned();

        let mut schemas = BTreeMap::new();
        for version in spec["versions"].as_array()? {
            if let Some(name) = version["name"].as_str()
                && version["served"] != false
            {
                schemas.insert(
                    name.to_owned(),
                    version["schema"]["openAPIV3Schema"].clone(),
                );
            }
        }
        Some(Self { kind, schemas })
    }

    /// Finds the CRDs among the documents of a YAML file, and among the items of its lists.
    pub fn read(text: &str) -> Result<Vec<Self>, Invalid> {
        let mut crds = Vec::new();
        for document in read::read(text)? {
            if let Some(items) = document.value["items"].as_array() {
                crds.extend(items.iter().filter_map(Self::of));
            }
            crds.extend(Self::of(&document.value));
        }
        Ok(crds)
    }
}

/// Writes the schema's defaults wherever a value lacks a field.
pub fn fill_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
            for (name, field) in fields {
                fill_defaults(of_key(schema, name), field);
            }
        }
        Value::Array(items) => {
            for item in items {
                fill_defaults(&schema["items"], item);
            }
        }
        _ => {}
    }
}

/// The schema of the field at a path. It is null for a field that is not known.
pub fn of_field<'a>(root_schema: &'a Value, path: &FieldPath) -> &'a Value {
    let FieldPath(steps) = path;

    let mut schema = root_schema;
    for step in steps {
        schema = match step {
            Step::Index(_) => &schema["items"],
            Step::Name(key) | Step::Key(key) => of_key(schema, key),
        };
    }
    schema
}

fn of_key<'a>(map_schema: &'a Value, key: &str) -> &'a Value {
    match map_schema["properties"].get(key) {
        Some(property) => property,
        None => &map_schema["additionalProperties"],
    }
}
