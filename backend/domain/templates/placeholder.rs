//! Finds the values of a template that stand for others, so that they cannot be checked or applied.
//!
//! A *placeholder*, such as `${CLUSTER_NAME}`, is for another tool to fill in. A *withheld* value
//! has the mark that takes the place of a secret.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::templates::pattern::pattern;

/// The error for a withheld value.
pub const WITHHELD: &str = "was exported by a viewer, or is not stored, and lacks its real value";

/// Matches `${X}`, `${X:=1}` and `<<X>>`, which hardly mean anything else.
const CERTAIN: &str = r"\$\{[^}]*\}|<<[A-Z][A-Z0-9_]*>>";
/// Matches `{{ x }}`, `$(X)` and `$X`. A name in lower case must begin the text, as in `$cluster`,
/// so that `US$five` is no placeholder.
const LIKELY: &str = r"\{\{[^}]*\}\}|\$\([A-Z_][A-Z0-9_]*\)|\$[A-Z_][A-Z0-9_]*\b|^\$[A-Za-z_]\w*";

static ANY_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{CERTAIN}|{LIKELY}")));
static CERTAIN_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(CERTAIN));

/// Who fills in the placeholders of a text.
#[derive(Clone, Copy, Debug, Default)]
pub enum Filler {
    /// A tool such as envsubst, Flux, Helm or Terraform does, before the text reaches its reader.
    #[default]
    Templating,
    /// The tool that reads the file does. The function finds the first placeholder in a text.
    Reader(fn(&str) -> Option<&str>),
    /// Nobody does, since the file's language has expressions of its own.
    Nobody,
}

impl Filler {
    /// Finds the first placeholder in a text.
    pub fn find(self, text: &str) -> Option<&str> {
        match self {
            Self::Templating => ANY_PLACEHOLDER.find(text).map(|found| found.as_str()),
            Self::Reader(find) => find(text),
            Self::Nobody => None,
        }
    }
}

/// Whether a manifest's value is yet to be filled in.
pub fn is_unfilled(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| ANY_PLACEHOLDER.is_match(text))
}

/// A placeholder in the key or the value of a field.
pub struct Unfilled<'a> {
    pub field: Field<'a>,
    /// The placeholder itself, such as `${CLUSTER_NAME}`.
    pub written: &'a str,
}

impl Unfilled<'_> {
    /// The message for a text that can still be filled in.
    pub fn warning(&self) -> String {
        let written = self.written;
        format!("has the placeholder {written}, so it was not checked. Fill it in before applying")
    }

    /// The message for a text that is on its way to a cluster.
    pub fn refusal(&self) -> String {
        let written = clean(self.written, 100);
        format!("has the placeholder {written}, which would reach the cluster as it is. Fill it in")
    }
}

/// Finds the placeholders at or below a field.
pub fn all<'a>(field: &Field<'a>) -> Vec<Unfilled<'a>> {
    let mut found = Vec::new();
    collect(field, &ANY_PLACEHOLDER, &mut found);
    found
}

fn collect<'a>(field: &Field<'a>, value_pattern: &Regex, found: &mut Vec<Unfilled<'a>>) {
    if let Some(placeholder) = field.text().and_then(|text| value_pattern.find(text)) {
        found.push(Unfilled {
            field: field.clone(),
            written: placeholder.as_str(),
        });
    }

    for item in field.items() {
        collect(&item, value_pattern, found);
    }

    for (key, _) in field.entries() {
        let entry = field.name(key);
        if let Some(placeholder) = ANY_PLACEHOLDER.find(key) {
            found.push(Unfilled {
                field: entry.clone(),
                written: placeholder.as_str(),
            });
        }
        match key {
            // Scripts have variables of their own.
            "userData" => {}
            // Other controllers read templates of their own from annotations.
            "annotations" => collect(&entry, &CERTAIN_PLACEHOLDER, found),
            _ => collect(&entry, value_pattern, found),
        }
    }
}

/// Whether a text has the mark that stands for a secret.
pub fn is_withheld(text: &str) -> bool {
    text.contains(manifest::HIDDEN)
}

/// Finds the withheld values at or below a field.
pub fn withheld<'a>(field: &Field<'a>) -> Vec<Field<'a>> {
    let mut found = Vec::new();
    for (text, text_field) in field.texts() {
        if is_withheld(text) {
            found.push(text_field);
        }
    }
    found
}

/// Refuses to send a manifest that has a placeholder or a withheld value. Nothing overrides this.
pub fn require_filled(manifest: &Value) -> Result<(), Invalid> {
    let root = Field::root(manifest);
    if let Some(unfilled) = all(&root).first() {
        return Err(refusal(&unfilled.field, unfilled.refusal()));
    }
    if let Some(field) = withheld(&root).first() {
        return Err(refusal(field, WITHHELD.to_owned()));
    }
    Ok(())
}

fn refusal(field: &Field, message: String) -> Invalid {
    Invalid::field(&clean(&field.path.to_string(), 400), message)
}
