//! Checks the envelope of a manifest: its top-level keys and its `metadata`.

use crate::domain::base::spelling;
use crate::domain::kubernetes::names::{self, LABEL_VALUE, QUALIFIED};
use crate::domain::manifests::field::Field;
use crate::domain::templates::findings::Findings;

const TOP_LEVEL_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
/// The fields of an object's metadata that people write.
const METADATA_FIELDS: [&str; 6] = [
    "name",
    "generateName",
    "namespace",
    "labels",
    "annotations",
    "finalizers",
];
const LONGEST_NAME: usize = 253;
const NOT_TEXT: &str = "must be text; put it in quotes";

pub fn check(root: &Field, findings: &mut Findings) {
    for (name, _) in root.entries() {
        if !TOP_LEVEL_FIELDS.contains(&name) {
            let message = "is not a field of a manifest; it may belong under spec";
            findings.error_at_key(&root.name(name), message);
        }
    }

    let metadata = root.get("metadata");
    check_spelling(&metadata, findings);
    warn_of_ignored_fields(&metadata, findings);
    check_name(&metadata, findings);
    check_text_map(&metadata.get("labels"), names::is_label_value, findings);
    // An annotation may hold any text.
    check_text_map(&metadata.get("annotations"), |_| true, findings);
}

fn check_spelling(metadata: &Field, findings: &mut Findings) {
    for (name, _) in metadata.entries() {
        if let Some(meant) = spelling::near_miss(name, METADATA_FIELDS)
            && meant != name
        {
            let message = format!("is not a field. Did you mean {meant}?");
            findings.error_at_key(&metadata.name(name), message);
        }
    }
}

fn warn_of_ignored_fields(metadata: &Field, findings: &mut Findings) {
    // In an export from a cluster these fields are Karpenter's, and not the user's mistake.
    let is_export = metadata.get("uid").exists();
    if is_export {
        return;
    }

    for name in ["finalizers", "ownerReferences"] {
        let field = metadata.get(name);
        if field.is_set() {
            let message = "is no part of a template, and is left out when applying and exporting";
            findings.warn(&field, message);
        }
    }
}

fn check_name(metadata: &Field, findings: &mut Findings) {
    let name = metadata.get("name");
    let Some(text) = name.text() else {
        if name.exists() {
            findings.error(&name, NOT_TEXT);
        } else if metadata.get("generateName").text().is_none() {
            findings.error(&name, "is required");
        }
        return;
    };

    if text.len() > LONGEST_NAME || text.contains(char::is_control) {
        // A placeholder does not excuse this, since the name is stored as it is written.
        findings.error_at_key(&name, "must be one line of at most 253 characters");
    } else if !names::is_subdomain(text) {
        findings.error(
            &name,
            "must be lower-case letters, digits, - and ., at most 253",
        );
    }
}

/// Checks the labels or the annotations.
fn check_text_map(map: &Field, is_valid_value: fn(&str) -> bool, findings: &mut Findings) {
    if map.exists() && !map.value.is_object() {
        findings.error(map, "must be a map");
    }

    for (key, value) in map.entries() {
        if !names::is_qualified(key) {
            findings.error_at_key(&value, QUALIFIED);
        }
        match value.text() {
            Some(text) if is_valid_value(text) => {}
            Some(_) => findings.error(&value, LABEL_VALUE),
            None => findings.error(&value, NOT_TEXT),
        }
    }
}
