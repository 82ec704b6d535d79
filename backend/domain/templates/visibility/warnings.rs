//! Warns an editor of the credentials that a template would carry into its revisions and exports.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::manifests::manifest;
use crate::domain::templates::document::Document;
use crate::domain::templates::visibility::credentials::{
    self, is_credential_name, is_empty_or_variable,
};
use crate::domain::templates::visibility::masking;

const WARNING: &str = "seems to hold a credential. \
    Viewers do not see it, but editors do, and every export has it. Keep it elsewhere";
const MOST_WARNINGS: usize = 50;
/// One line of Terraform can match several times.
const MOST_MATCHES: usize = 10 * MOST_WARNINGS;

pub fn credential_warnings(document: &Document) -> Vec<Invalid> {
    if document.kind.is_terraform() {
        return terraform_warnings(&document.text);
    }

    let mut paths = Vec::new();
    for secret in masking::secrets(&document.value) {
        // Boot scripts have a warning of their own.
        let FieldPath(steps) = &secret.path;
        if steps.iter().any(|step| manifest::is_secret(&step.token())) {
            continue;
        }

        let field = Field {
            value: &secret.value,
            path: secret.path,
        };
        find_credentials(&field, &mut paths);
    }
    paths
        .iter()
        .take(MOST_WARNINGS)
        .map(|path| document.at(path, WARNING))
        .collect()
}

/// Searches the text, since only the modules are read, and credentials are mostly in other blocks.
fn terraform_warnings(text: &str) -> Vec<Invalid> {
    let lines: BTreeSet<_> = credentials::offsets_in_terraform(text)
        .take(MOST_MATCHES)
        .map(|offset| text[..offset].lines().count() as u64)
        .collect();
    lines
        .into_iter()
        .take(MOST_WARNINGS)
        .map(|line| Invalid::new(format!("This line {WARNING}.")).on_line(line))
        .collect()
}

fn find_credentials(field: &Field, found: &mut Vec<FieldPath>) {
    if is_credential(field) {
        found.push(field.path.clone());
        return;
    }

    for (name, _) in field.entries() {
        find_credentials(&field.name(name), found);
    }
    for item in field.items() {
        find_credentials(&item, found);
    }
}

fn is_credential(field: &Field) -> bool {
    if let Some(text) = field.text() {
        let FieldPath(steps) = &field.path;
        let has_telling_name = steps
            .last()
            .is_some_and(|name| is_credential_name(&name.token()));
        return (has_telling_name && is_literal(field.value))
            || credentials::value_holds_credential(text);
    }

    // An environment variable is written `{name: API_TOKEN, value: ...}`.
    let variable_name = field.value["name"].as_str();
    variable_name.is_some_and(is_credential_name) && is_literal(&field.value["value"])
}

fn is_literal(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| !is_empty_or_variable(text))
}
