//! Validates a text of templates, and reports all that is wrong with it, by line.
//!
//! Each template is checked against a schema first, and then by the rules of its kind.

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
use crate::domain::templates::document::{self, Document, Source};
use crate::domain::templates::findings::{Finding, Findings, Subject};
use crate::domain::templates::placeholder::{self, Filler};
use crate::domain::templates::rules::{cel, envelope, structure};
use crate::domain::templates::schema::{self, Crd};
use crate::domain::templates::setting::Setting;
use crate::domain::templates::visibility::warnings::credential_warnings;

/// A template reports at most this many errors, and at most this many warnings.
const MOST_FINDINGS: usize = 500;
const LONGEST_MESSAGE: usize = 600;

/// Where templates are meant to go.
#[derive(Default)]
pub struct Target {
    /// The CRDs to check against. A kind that has none here is checked by its built-in schema.
    pub crds: Vec<Crd>,
    /// Karpenter's release. By default it is the last that served a template's API version.
    pub karpenter: Option<Version>,
    /// Whether what is hidden from viewers may pass, because the text is only to be converted.
    pub allows_hidden: bool,
    /// Whether manifests go to a cluster as they are, so that nothing will fill in a placeholder.
    pub is_final: bool,
}

impl Target {
    fn crds_for<'a>(&'a self, document: &'a Document) -> impl Iterator<Item = &'a Crd> {
        self.crds
            .iter()
            .filter(|crd| crd.kind == document.kind.name)
    }

    /// The schema that a CRD has for a template's kind and API version.
    fn crd_schema<'a>(&'a self, document: &'a Document) -> Option<&'a Value> {
        self.crds_for(document)
            .find_map(|crd| crd.schemas.get(document.version()))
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

/// Reads and validates a text. One that holds no template is not valid.
pub fn validate(text: &str, target: &Target) -> Validation {
    match Source::read(text) {
        Ok(source) => source.validate(target),
        Err(errors) => Validation::unreadable(errors),
    }
}

/// Validates the files of one run. Each is a text, or the reason why it could not be read.
///
/// The files of other tools are skipped with a note. If all files are, that is an error, since
/// nothing would have been checked.
pub fn validate_together(
    files: impl Iterator<Item = Result<String, Invalid>>,
    target: &Target,
) -> Vec<Validation> {
    let mut results: Vec<_> = files.map(|file| validate_file(file, target)).collect();

    let are_all_skipped = results.iter().all(Validation::is_skipped);
    for result in &mut results {
        if are_all_skipped {
            result.errors = std::mem::take(&mut result.notes);
            result.valid = false;
        } else if result.is_skipped() {
            document::mark_as_skipped(&mut result.notes);
        }
    }
    results
}

fn validate_file(file: Result<String, Invalid>, target: &Target) -> Validation {
    let text = match file {
        Ok(text) => text,
        Err(error) => return Validation::unreadable(vec![error]),
    };
    match Source::read_any(&text) {
        Ok(source) => source.validate(target),
        Err(errors) => Validation::unreadable(errors),
    }
}

impl Validation {
    fn unreadable(errors: Vec<Invalid>) -> Self {
        Self {
            errors,
            ..Self::default()
        }
    }

    /// Whether the file holds no template, and has no error.
    pub fn is_skipped(&self) -> bool {
        self.valid && self.documents.is_empty()
    }

    /// Checks one template, and adds what is found.
    fn add(&mut self, document: &Document, target: &Target) {
        let findings = check(document, target);
        self.note_if_cut(document, &findings.errors, "errors");
        self.note_if_cut(document, &findings.warnings, "warnings");

        self.errors.extend(with_lines(document, &findings.errors));
        self.warnings
            .extend(with_lines(document, &findings.warnings));
        self.warnings.extend(credential_warnings(document));
        self.documents.push(Checked {
            kind: document.kind.name.to_owned(),
            name: document.name().to_owned(),
            checked_against_crd: target.crd_schema(document).is_some(),
            settings: document.settings(),
        });
    }

    fn note_if_cut(&mut self, document: &Document, findings: &[Finding], noun: &str) {
        let count = findings.len();
        if count > MOST_FINDINGS {
            let note = format!(
                "Only the first {MOST_FINDINGS} of this template's {count} {noun} are listed"
            );
            self.notes.push(document.at(&FieldPath::default(), note));
        }
    }
}

/// Gives the first [`MOST_FINDINGS`] findings their lines in the text.
fn with_lines(document: &Document, findings: &[Finding]) -> Vec<Invalid> {
    findings
        .iter()
        .take(MOST_FINDINGS)
        .map(|finding| document.at(&finding.path, clean(&finding.message, LONGEST_MESSAGE)))
        .collect()
}

impl Source {
    /// Validates each template of a text that has been read.
    pub fn validate(&self, target: &Target) -> Validation {
        let mut validation = Validation {
            notes: self.skipped.clone(),
            ..Validation::default()
        };

        let mut titles = Vec::new();
        for document in &self.documents {
            validation.add(document, target);

            let title = document.title();
            if titles.contains(&title) {
                let error = document.remark("metadata.name", format!("{title} is given twice"));
                validation.errors.push(error);
            }
            titles.push(title);
        }

        for findings in [&mut validation.errors, &mut validation.warnings] {
            findings.sort_by_key(|finding| finding.line);
            findings.dedup();
        }
        validation.valid = validation.errors.is_empty();
        validation
    }
}

impl Document {
    /// The manifest with its defaults, as an API server would store it, but without bookkeeping.
    pub fn defaulted(&self, target: &Target) -> Value {
        let mut manifest = manifest::clean(&self.value);
        let spec = &mut manifest["spec"];

        match target.crd_schema(self) {
            Some(crd_schema) => schema::fill_defaults(&crd_schema["properties"]["spec"], spec),
            None => schema::fill_defaults(&self.built_in_schema(), spec),
        }
        if let Some(fill_defaults) = self.kind.file().and_then(|file| file.fill_defaults) {
            fill_defaults(spec);
        }
        manifest::clean(&manifest)
    }
}

fn check(document: &Document, target: &Target) -> Findings {
    let filler = match document.kind.file() {
        Some(file) => (file.filler)(document.version()),
        None => Filler::Templating,
    };
    let mut findings = Findings {
        filler,
        ..Findings::default()
    };

    if document.kind.api().is_some() {
        envelope::check(&Field::root(&document.value), &mut findings);
    }

    let manifest = document.defaulted(target);
    let root = Field::root(&manifest);
    let crd_schema = target.crd_schema(document);
    if let Some(crd_schema) = crd_schema {
        check_against_crd(crd_schema, &root, &mut findings);
    } else {
        structure::check_built_in(
            &document.built_in_schema(),
            &root.get("spec"),
            &mut findings,
        );
        report_unserved_version(document, target, &mut findings);
    }

    let subject = Subject {
        root,
        version: document.version(),
        has_crd: crd_schema.is_some(),
        karpenter: target.karpenter,
    };
    (document.kind.check)(&subject, &mut findings);

    report_unknown_values(document, &subject.root, target, &mut findings);
    findings
}

fn check_against_crd(crd_schema: &Value, root: &Field, findings: &mut Findings) {
    let size = structure::check_against_crd(crd_schema, root, findings);

    // Only the schema's limits bound the time that CEL rules take.
    if size == structure::Size::WithinLimits {
        cel::check(crd_schema, root, findings);
    }
}

/// Refuses a template whose API version no CRD has, if the target has a CRD for its kind.
fn report_unserved_version(document: &Document, target: &Target, findings: &mut Findings) {
    let served: Vec<_> = target
        .crds_for(document)
        .flat_map(|crd| crd.schemas.keys().map(String::as_str))
        .collect();
    if served.is_empty() {
        return;
    }

    let served = served.join(" and ");
    let message = format!("is not served: the CRD has only {served}. Convert the template");
    findings.error(&Field::root(&document.value).get("apiVersion"), message);
}

/// Reports the hidden secrets and the placeholders, which all other rules have passed over.
fn report_unknown_values(
    document: &Document,
    root: &Field,
    target: &Target,
    findings: &mut Findings,
) {
    if !target.allows_hidden {
        for field in placeholder::withheld(root) {
            findings
                .errors
                .push(Finding::new(&field, placeholder::WITHHELD));
        }
    }

    if !matches!(findings.filler, Filler::Templating) {
        return;
    }
    // A file is exported and not applied, so it can still be filled in.
    let is_too_late = target.is_final && document.kind.api().is_some();
    for unfilled in placeholder::all(root) {
        if is_too_late {
            findings
                .errors
                .push(Finding::new(&unfilled.field, unfilled.refusal()));
        } else {
            findings
                .warnings
                .push(Finding::new(&unfilled.field, unfilled.warning()));
        }
    }
}
