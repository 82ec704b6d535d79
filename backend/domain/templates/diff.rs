//! Compares two manifests, as a list of fields or as a unified diff, with or without secrets.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use regex::Captures;
use serde_json::Value;
use similar::TextDiff;

use crate::domain::manifests::changed_paths;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::templates::file;
use crate::domain::templates::visibility::masking::mask;
use crate::domain::templates::visibility::screen::MARK;

/// The names of the fields that differ.
pub fn fields(before: &Value, after: &Value) -> Vec<String> {
    let paths = changed_paths::paths(before, after);
    paths.iter().map(FieldPath::to_string).collect()
}

/// The names of the fields that differ, for viewers. All within a hidden field counts as one.
pub fn shown_fields(before: &Value, after: &Value) -> Vec<String> {
    let fingerprint = temporary_fingerprint();
    fields(&mask(before, &fingerprint), &mask(after, &fingerprint))
}

/// A unified diff of two manifests. `None` stands for a template that does not exist.
///
/// A diff that hides secrets still says which of them have changed.
pub fn of_manifests(before: Option<&Value>, after: Option<&Value>, hides_secrets: bool) -> String {
    if hides_secrets {
        return without_secrets(before, after);
    }

    let old_text = before.map(file::emit).unwrap_or_default();
    let new_text = after.map(file::emit).unwrap_or_default();
    unified(&old_text, &new_text)
}

fn without_secrets(before: Option<&Value>, after: Option<&Value>) -> String {
    let fingerprint = temporary_fingerprint();
    let masked_text = |manifest| file::emit(&mask(manifest, &fingerprint));
    let old_text = before.map(masked_text).unwrap_or_default();
    let new_text = after.map(masked_text).unwrap_or_default();

    // A secret has changed if the old text has no mark with its fingerprint.
    let old_marks: HashSet<_> = MARK
        .find_iter(&old_text)
        .map(|mark| mark.as_str())
        .collect();
    let new_shown = MARK.replace_all(&new_text, |mark: &Captures| {
        if before.is_some() && !old_marks.contains(&mark[0]) {
            format!("{HIDDEN}, changed")
        } else {
            HIDDEN.to_owned()
        }
    });
    let old_shown = MARK.replace_all(&old_text, HIDDEN);
    unified(&old_shown, &new_shown)
}

/// Makes fingerprints that are good for one comparison, and are never stored.
fn temporary_fingerprint() -> impl Fn(&str) -> String {
    let hasher = RandomState::new();
    move |secret| format!("{:x}", hasher.hash_one(secret))
}

/// A unified diff without file names. It is empty if the texts are the same.
pub fn unified(before: &str, after: &str) -> String {
    TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(before, after)
        .unified_diff()
        .context_radius(4)
        .missing_newline_hint(false)
        .to_string()
}
