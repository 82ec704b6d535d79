//! Placeholders such as `${CLUSTER_NAME}`, which another tool is to fill in. A value that has one is unknown.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::manifests::manifest;

/// `${X}`, `${X:=1}` and `<<X>>`, which hardly mean anything else.
const CERTAIN: &str = r"\$\{[^}]*\}|<<[A-Z][A-Z0-9_]*>>";
/// `{{ x }}`, `$(X)` and `$X`. In lower case it must come first, as in `$cluster`, so that `US$five` is text.
const LIKELY: &str = r"\{\{[^}]*\}\}|\$\([A-Z_][A-Z0-9_]*\)|\$[A-Z_][A-Z0-9_]*\b|^\$[A-Za-z_]\w*";

static OF_TEMPLATING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{CERTAIN}|{LIKELY}")).expect("a valid pattern"));
static IN_ANNOTATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(CERTAIN).expect("a valid pattern"));
/// `$$` is Launchpad's way to write a dollar sign.
static OF_LAUNCHPAD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\$|\$\{[^}]*\}|\$\w+").expect("a valid pattern"));

/// Who fills in the placeholders of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filler {
    /// envsubst, Flux, Helm or Terraform, before the text reaches its reader.
    #[default]
    Templating,
    /// Launchpad itself, from its environment.
    Launchpad,
    /// Its kind has expressions of its own.
    Nobody,
}

impl Filler {
    /// The first placeholder in a text.
    pub fn find(self, text: &str) -> Option<&str> {
        match self {
            Self::Templating => OF_TEMPLATING.find(text).map(|found| found.as_str()),
            Self::Launchpad => OF_LAUNCHPAD
                .find_iter(text)
                .map(|found| found.as_str())
                .find(|found| *found != "$$"),
            Self::Nobody => None,
        }
    }
}

/// Whether a manifest's value is yet to be filled in.
pub fn is_unfilled(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| Filler::Templating.find(text).is_some())
}

/// A placeholder in the key or the value of a field.
pub struct Unfilled<'a> {
    pub field: Field<'a>,
    pub written: &'a str,
}

impl Unfilled<'_> {
    pub fn warning(&self) -> String {
        format!(
            "has the placeholder {}, so it was not checked. Fill it in before applying",
            self.written
        )
    }

    pub fn refusal(&self) -> String {
        format!(
            "has the placeholder {}, which would reach the cluster as it is. Fill it in",
            clean(self.written, 100)
        )
    }
}

/// Those at or below a field.
pub fn all<'a>(field: &Field<'a>) -> Vec<Unfilled<'a>> {
    let mut found = Vec::new();
    collect(field, &OF_TEMPLATING, &mut found);
    found
}

fn collect<'a>(field: &Field<'a>, pattern: &Regex, found: &mut Vec<Unfilled<'a>>) {
    if let Some(placeholder) = field.text().and_then(|text| pattern.find(text)) {
        found.push(Unfilled {
            field: field.clone(),
            written: placeholder.as_str(),
        });
    }
    for item in field.items() {
        collect(&item, pattern, found);
    }
    for (key, _) in field.entries() {
        let entry = field.name(key);
        if let Some(placeholder) = OF_TEMPLATING.find(key) {
            found.push(Unfilled {
                field: entry.clone(),
                written: placeholder.as_str(),
            });
        }
        match key {
            // Scripts have variables of their own.
            "userData" => {}
            // Other controllers read templates of their own from annotations.
            "annotations" => collect(&entry, &IN_ANNOTATION, found),
            _ => collect(&entry, pattern, found),
        }
    }
}

/// Refuses to send a manifest that has a placeholder, or a mark in the place of a secret. Nothing overrides this.
pub fn require_filled(manifest: &Value) -> Result<(), Invalid> {
    let root = Field::root(manifest);
    let refusal = |path: &FieldPath, message: String| {
        Err(Invalid::field(&clean(&path.to_string(), 400), message))
    };
    if let Some(unfilled) = all(&root).first() {
        return refusal(&unfilled.field.path, unfilled.refusal());
    }
    if let Some(field) = withheld(&root).first() {
        return refusal(&field.path, WITHHELD.to_owned());
    }
    Ok(())
}

pub const WITHHELD: &str = "was exported by a viewer, or is not stored, and lacks its real value";

/// Whether a text has the mark that stands for a secret.
pub fn is_withheld(text: &str) -> bool {
    text.contains(manifest::HIDDEN)
}

/// The fields at or below one whose real values were left out.
pub fn withheld<'a>(field: &Field<'a>) -> Vec<Field<'a>> {
    field
        .texts()
        .into_iter()
        .filter(|(text, _)| is_withheld(text))
        .map(|(_, field)| field)
        .collect()
}
