//! What the rules of a kind look at, and where they report errors and warnings.

use crate::domain::base::version::Version;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::templates::placeholder::{self, Filler};

/// The template that is being checked.
pub struct Subject<'a> {
    /// The manifest, with the defaults of its schema.
    pub root: Field<'a>,
    /// The manifest's API version without its group, such as `v1`.
    pub version: &'a str,
    /// Whether a CRD's rules have been applied, which then take the place of the built-in ones.
    pub has_crd: bool,
    /// The release of Karpenter that the template is meant for, if that is known.
    pub karpenter: Option<Version>,
}

/// An error or a warning. Its message is the rest of a sentence that begins with the field.
pub struct Finding {
    pub path: FieldPath,
    pub message: String,
}

impl Finding {
    pub fn new(field: &Field, message: impl Into<String>) -> Self {
        Self {
            path: field.path.clone(),
            message: message.into(),
        }
    }
}

/// Collects the errors and warnings of one template.
///
/// A text is *unknown* if it stands for another: it has a placeholder, or the mark of a hidden
/// secret. No rule can judge such a text, so the methods here drop what is reported about it.
#[derive(Default)]
pub struct Findings {
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// Decides what counts as a placeholder.
    pub filler: Filler,
}

impl Findings {
    /// Refuses a field for its value, unless the value is unknown.
    pub fn error(&mut self, field: &Field, message: impl Into<String>) {
        if !self.is_unknown(field) {
            self.errors.push(Finding::new(field, message));
        }
    }

    /// Warns of a field's value, unless the value is unknown.
    pub fn warn(&mut self, field: &Field, message: impl Into<String>) {
        if !self.is_unknown(field) {
            self.warnings.push(Finding::new(field, message));
        }
    }

    /// Refuses a field for its key or its place, whatever its value, unless the key is unknown.
    pub fn error_at_key(&mut self, field: &Field, message: impl Into<String>) {
        if !self.has_unknown_key(field) {
            self.errors.push(Finding::new(field, message));
        }
    }

    /// Warns of a field's key or its place, whatever its value, unless the key is unknown.
    pub fn warn_at_key(&mut self, field: &Field, message: impl Into<String>) {
        if !self.has_unknown_key(field) {
            self.warnings.push(Finding::new(field, message));
        }
    }

    /// Reports a field that is absent.
    pub fn require(&mut self, field: &Field) {
        if !field.exists() {
            self.error(field, "is required");
        }
    }

    /// Refuses a field whose text is none of the choices.
    pub fn check_choice(&mut self, field: &Field, choices: &[&str]) {
        if field.text().is_some_and(|text| !choices.contains(&text)) {
            self.error(field, format!("must be one of {}", choices.join(", ")));
        }
    }

    pub fn is_unknown_text(&self, text: &str) -> bool {
        self.filler.find(text).is_some() || placeholder::is_withheld(text)
    }

    pub fn is_unknown(&self, field: &Field) -> bool {
        field.text().is_some_and(|text| self.is_unknown_text(text))
    }

    fn has_unknown_key(&self, field: &Field) -> bool {
        let FieldPath(steps) = &field.path;
        steps
            .last()
            .is_some_and(|key| self.is_unknown_text(&key.token()))
    }
}
