//! Validation: a schema first, then the kind's own rules.

#[cfg(test)]
mod tests;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::base::version::Version;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::manifests::manifest;
use crate::domain::templates::document::{Document, SKIPPED, Source};
use crate::domain::templates::kinds::karpenter;
use crate::domain::templates::placeholder::{self, Filler};
use crate::domain::templates::schema::{self, Crd};
use crate::domain::templates::setting::Setting;
use crate::domain::templates::visibility::credentials;

/// Of errors and of warnings, a document reports at most this many.
const MOST_FINDINGS: usize = 500;

/// Where templates are meant to go.
#[derive(Default)]
pub struct Target {
    pub crds: Vec<Crd>,
    /// By default, the last release that served a document's API version.
    pub karpenter: Option<Version>,
    /// Whether what is hidden from viewers may pass, because the text is only to be converted.
    pub allows_hidden: bool,
    /// Whether manifests go to a cluster as they are, so that nothing will fill in a placeholder.
    pub is_final: bool,
}

/// What a kind's rules look at.
pub struct Subject<'a> {
    /// The manifest, with the defaults of its schema.
    pub root: Field<'a>,
    pub version: &'a str,
    /// If so, the CRD's own rules have run in place of ours.
    pub has_crd: bool,
    pub karpenter: Option<Version>,
}

#[derive(Default)]
pub struct Findings {
    errors: Vec<(FieldPath, String)>,
    warnings: Vec<(FieldPath, String)>,
    filler: Filler,
}

impl Findings {
    /// Whether a text stands for another, so that no rule can judge it.
    pub fn is_unknown_text(&self, text: &str) -> bool {
        self.filler.find(text).is_some() || placeholder::is_withheld(text)
    }

    pub fn is_unknown(&self, field: &Field) -> bool {
        field.text().is_some_and(|text| self.is_unknown_text(text))
    }

    /// Refuses a field's value, unless that is unknown.
    pub fn error(&mut self, field: &Field, message: impl Into<String>) {
        if !self.is_unknown(field) {
            self.errors.push((field.path.clone(), message.into()));
        }
    }

    /// Warns of a field's value, unless that is unknown.
    pub fn warn(&mut self, field: &Field, message: impl Into<String>) {
        if !self.is_unknown(field) {
            self.warnings.push((field.path.clone(), message.into()));
        }
    }

    fn has_unknown_key(&self, field: &Field) -> bool {
        field
            .path
            .0
            .last()
            .is_some_and(|key| self.is_unknown_text(&key.token()))
    }

    /// Refuses a field for its key or its place, whatever its value.
    pub fn reject(&mut self, field: &Field, message: impl Into<String>) {
        if !self.has_unknown_key(field) {
            self.errors.push((field.path.clone(), message.into()));
        }
    }

    pub fn reject_unless(&mut self, holds: bool, field: &Field, message: &str) {
        if !holds {
            self.reject(field, message);
        }
    }

    /// Warns of a field for its key or its place, whatever its value.
    pub fn doubt(&mut self, field: &Field, message: impl Into<String>) {
        if !self.has_unknown_key(field) {
            self.warnings.push((field.path.clone(), message.into()));
        }
    }

    pub fn require(&mut self, holds: bool, field: &Field, message: &str) {
        if !holds {
            self.error(field, message);
        }
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }
}

/// All that is wrong with a text.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Validation {
    pub valid: bool,
    pub errors: Vec<Invalid>,
    /// What would be accepted, and is often regretted.
    pub warnings: Vec<Invalid>,
    /// Documents that were skipped, and checks that could not be made.
    pub notes: Vec<Invalid>,
    pub documents: Vec<Checked>,
}

/// One template of a text.
#[derive(Debug, Serialize, ToSchema)]
pub struct Checked {
    pub kind: String,
    pub name: String,
    /// Whether a CRD's rules were used, and not the built-in ones.
    pub checked_against_crd: bool,
    /// The effective values, after defaults.
    pub settings: Vec<Setting>,
}

pub fn validate(text: &str, target: &Target) -> Validation {
    match Source::read(text) {
        Ok(source) => source.validate(target),
        Err(errors) => Validation {
            errors,
            ..Validation::default()
        },
    }
}

/// Validates the files of one run, each a text or why it could not be read.
///
/// Those of other tools are skipped with a note. If all are, that is an error, since nothing would have been checked.
pub fn validate_together(
    files: impl Iterator<Item = Result<String, Invalid>>,
    target: &Target,
) -> Vec<Validation> {
    let check = |file: Result<String, Invalid>| {
        let source = file
            .map_err(|fault| vec![fault])
            .and_then(|text| Source::sort(&text));
        match source {
            Ok(source) => source.validate(target),
            Err(errors) => Validation {
                errors,
                ..Validation::default()
            },
        }
    };
    let mut results: Vec<_> = files.map(check).collect();
    let has_only_others = results.iter().all(Validation::is_skipped);
    for result in results.iter_mut().filter(|result| result.is_skipped()) {
        if has_only_others {
            result.errors = std::mem::take(&mut result.notes);
            result.valid = false;
        } else {
            result
                .notes
                .iter_mut()
                .for_each(|note| note.message.insert_str(0, SKIPPED));
        }
    }
    results
}

impl Validation {
    /// Whether it is of a file that holds no template, and no fault.
    pub fn is_skipped(&self) -> bool {
        self.valid && self.documents.is_empty()
    }
}

impl Source {
    pub fn validate(&self, target: &Target) -> Validation {
        let mut validation = Validation {
            notes: self.skipped.clone(),
            ..Validation::default()
        };
        for (index, document) in self.documents.iter().enumerate() {
            let Findings {
                errors, warnings, ..
            } = document.check(target);
            for (noun, count) in [("errors", errors.len()), ("warnings", warnings.len())] {
                if count > MOST_FINDINGS {
                    let note = format!(
                        "Only the first {MOST_FINDINGS} of this template's {count} {noun} are listed"
                    );
                    validation
                        .notes
                        .push(document.at(&FieldPath::default(), note));
                }
            }
            let located = |findings: Vec<(FieldPath, String)>| {
                findings
                    .into_iter()
                    .take(MOST_FINDINGS)
                    .map(|(path, message)| document.at(&path, clean(&message, 600)))
            };
            validation.errors.extend(located(errors));
            validation.warnings.extend(located(warnings));
            validation.warnings.extend(credentials::warnings(document));
            if self.documents[..index]
                .iter()
                .any(|earlier| earlier.title() == document.title())
            {
                validation.errors.push(document.remark(
                    "metadata.name",
                    format!("{} is given twice", document.title()),
                ));
            }
            validation.documents.push(Checked {
                kind: document.kind.name.to_owned(),
                name: document.name().to_owned(),
                checked_against_crd: target.schema_of(document).is_some(),
                settings: document.settings(),
            });
        }
        for findings in [&mut validation.errors, &mut validation.warnings] {
            findings.sort_by_key(|finding| finding.line);
            findings.dedup();
        }
        Validation {
            valid: validation.errors.is_empty(),
            ..validation
        }
    }
}

impl Target {
    fn crds_of<'a>(&'a self, document: &'a Document) -> impl Iterator<Item = &'a Crd> {
        self.crds
            .iter()
            .filter(|crd| crd.kind == document.kind.name)
    }

    fn schema_of<'a>(&'a self, document: &'a Document) -> Option<&'a Value> {
        self.crds_of(document)
            .find_map(|crd| crd.schemas.get(document.version()))
    }
}

impl Document {
    pub fn settings(&self) -> Vec<Setting> {
        (self.kind.settings)(&self.value)
    }

    /// Its clean manifest as an API server would store it.
    pub fn defaulted(&self, target: &Target) -> Value {
        let mut manifest = manifest::clean(&self.value);
        match target.schema_of(self) {
            Some(schema) => schema::fill(&schema["properties"]["spec"], &mut manifest["spec"]),
            None => schema::fill(&(self.kind.schema)(self.version()), &mut manifest["spec"]),
        }
        if let Some(file) = self.kind.file() {
            (file.fill)(&mut manifest["spec"]);
        }
        manifest::clean(&manifest)
    }

    fn check(&self, target: &Target) -> Findings {
        let mut findings = Findings {
            filler: self.filler(),
            ..Findings::default()
        };
        let manifest = self.defaulted(target);
        let (root, crd) = (Field::root(&manifest), target.schema_of(self));
        if self.kind.api().is_some() {
            schema::check_envelope(&Field::root(&self.value), &mut findings);
        }
        match crd {
            Some(crd) => schema::check_against_crd(crd, &root, &mut findings),
            None => schema::check_built_in(
                &(self.kind.schema)(self.version()),
                &root.get("spec"),
                &mut findings,
            ),
        }
        let served: Vec<_> = target
            .crds_of(self)
            .flat_map(|crd| crd.schemas.keys().map(String::as_str))
            .collect();
        if crd.is_none() && !served.is_empty() {
            let message = format!(
                "is not served: the CRD has only {}. Convert the template",
                served.join(" and ")
            );
            findings.error(&root.get("apiVersion"), message);
        }
        let subject = Subject {
            root,
            version: self.version(),
            has_crd: crd.is_some(),
            karpenter: target.karpenter,
        };
        karpenter::check_release(self.kind, &subject, &mut findings);
        (self.kind.check)(&subject, &mut findings);
        self.check_filled(&subject.root, target, &mut findings);
        findings
    }

    fn filler(&self) -> Filler {
        self.kind
            .file()
            .map_or(Filler::Templating, |file| (file.filler)(self.version()))
    }

    /// Reports the values that stand for others.
    fn check_filled(&self, root: &Field, target: &Target, findings: &mut Findings) {
        if !target.allows_hidden {
            for field in placeholder::withheld(root) {
                findings
                    .errors
                    .push((field.path, placeholder::WITHHELD.to_owned()));
            }
        }
        if findings.filler != Filler::Templating {
            return;
        }
        // A file is exported and not applied, so it can still be filled in.
        let is_too_late = target.is_final && self.kind.api().is_some();
        for unfilled in placeholder::all(root) {
            if is_too_late {
                findings
                    .errors
                    .push((unfilled.field.path.clone(), unfilled.refusal()));
            } else {
                findings
                    .warnings
                    .push((unfilled.field.path.clone(), unfilled.warning()));
            }
        }
    }
}
