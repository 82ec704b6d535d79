//! What credentials look like. These guesses only ever hide more, or warn: nothing is shown because it matches none.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::manifests::manifest;
use crate::domain::templates::document::Document;
use crate::domain::templates::file::Syntax;
use crate::domain::templates::visibility::masking::{is_placeholder, secrets};

const WORDS: &str = "pass(word|wd|phrase)|secret|token|credential|conn(ection)?[_-]?str\
    |(api|access|account|license|private)[_-]?key";
/// A password before a host, and the shapes of well-known keys.
const SHAPES: &str = r"[^\s:@/]+:([^\s@/$]|\$[^{])[^\s@/]*@|PRIVATE KEY|\b(AKIA|ASIA)[0-9A-Z]{16}\b|\bgh[pousr]_\w{30}|\bxox[abp]-\w";
const LONGEST_PLAIN_TEXT: usize = 512;
const MOST_WARNINGS: usize = 50;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i){WORDS}")));
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"{SHAPES}|(?i:{WORDS})[\w-]*["']?\s*[:=]\s*["']?[^\s"'$]"#
    ))
});
/// An address with more than a host, or a program's argument.
static ADDRESS_OR_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://|\?[\w-]+=|(^|\s)--?[A-Za-z]"));
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^https?://[\w.-]+(:\d+)?/?$"));
static TERRAFORM_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"{SHAPES}|(?i:{WORDS})[\w-]*"?\s*=\s*"[^"$]"#)));
static TERRAFORM_DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"variable\s+"[\w-]*(?i:{WORDS})[\w-]*"\s*\{{[^}}]*\bdefault\s*=\s*"[^"]"#
    ))
});

pub fn is_credential_name(name: &str) -> bool {
    NAME.is_match(name)
}

pub fn holds_credential(text: &str) -> bool {
    CREDENTIAL.is_match(text)
}

/// Whether a text is the kind of value that a harmless field should have: short, on one line, no address or argument.
pub fn is_plain(text: &str) -> bool {
    if text.len() > LONGEST_PLAIN_TEXT || text.chars().any(char::is_control) {
        return false;
    }
    ORIGIN.is_match(text) || !(ADDRESS_OR_ARGUMENT.is_match(text) || holds_credential(text))
}

/// Whether a key looks like the name of a field. A slip in YAML, such as `{pin:1234}`, makes a key of a value.
pub fn is_field_name(key: &str) -> bool {
    is_plain(key)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "._-/".contains(c))
}

/// Tells an editor of the credentials that a template is about to carry into its revisions and exports.
pub fn warnings(document: &Document) -> Vec<Invalid> {
    const WARNING: &str = "seems to hold a credential. Viewers do not see it, but editors do, and every export has it. Keep it elsewhere";
    if document
        .kind
        .file()
        .is_some_and(|file| file.syntax == Syntax::Hcl)
    {
        let warning = |line| Invalid::new(format!("This line {WARNING}.")).on_line(line);
        return terraform_lines(&document.text)
            .into_iter()
            .take(MOST_WARNINGS)
            .map(warning)
            .collect();
    }
    let mut paths = Vec::new();
    for secret in secrets(&document.value) {
        // Boot scripts have a warning of their own.
        if !secret
            .path
            .0
            .iter()
            .any(|step| manifest::is_secret(&step.token()))
        {
            find_credentials(
                &Field {
                    value: &secret.value,
                    path: secret.path.clone(),
                },
                &mut paths,
            );
        }
    }
    paths
        .iter()
        .take(MOST_WARNINGS)
        .map(|path| document.at(path, WARNING))
        .collect()
}

fn find_credentials(field: &Field, found: &mut Vec<FieldPath>) {
    let is_literal = |value: &Value| {
        value
            .as_str()
            .is_some_and(|text| !text.is_empty() && !is_placeholder(text))
    };
    let is_named = field
        .path
        .0
        .last()
        .is_some_and(|step| is_credential_name(&step.token()));
    let is_variable = field.value["name"].as_str().is_some_and(is_credential_name)
        && is_literal(&field.value["value"]);
    if is_variable
        || is_named && is_literal(field.value)
        || field.text().is_some_and(holds_credential)
    {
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

/// Only a file's modules are read into values, and its credentials are mostly in other blocks.
fn terraform_lines(text: &str) -> Vec<u64> {
    let found = TERRAFORM_LITERAL
        .find_iter(text)
        .chain(TERRAFORM_DEFAULT.find_iter(text));
    let line_of = |end: usize| text[..end].lines().count() as u64;
    let mut lines: Vec<_> = found
        .take(10 * MOST_WARNINGS)
        .map(|found| line_of(found.end()))
        .collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}

/// Whether a comment, or a block that is not read, seems to hold a credential.
pub fn text_holds_credential(text: &str) -> bool {
    // The one harmless field whose name says otherwise.
    let text = text.replace("httpTokens", "");
    holds_credential(&text) || TERRAFORM_DEFAULT.is_match(&text)
}
