//! What differs between two manifests, or two texts.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;

use crate::domain::manifests::changed_paths::paths;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::templates::file;
use crate::domain::templates::visibility::masking::{self, MARK};

/// The names of the fields that differ.
pub fn fields(before: &Value, after: &Value) -> Vec<String> {
    paths(before, after)
        .iter()
        .map(FieldPath::to_string)
        .collect()
}

/// The names of the fields that differ, as viewers see them: a field that is hidden counts as one.
pub fn shown_fields(before: &Value, after: &Value) -> Vec<String> {
    let fingerprint = passing_fingerprint();
    fields(
        &masking::mask(before, &fingerprint),
        &masking::mask(after, &fingerprint),
    )
}

/// A unified diff of two manifests. If it hides their secrets, it still says which of them have changed.
pub fn of_manifests(before: Option<&Value>, after: Option<&Value>, hides_secrets: bool) -> String {
    if !hides_secrets {
        return unified(
            &before.map(file::emit).unwrap_or_default(),
            &after.map(file::emit).unwrap_or_default(),
        );
    }
    let fingerprint = passing_fingerprint();
    let masked_text = |manifest| file::emit(&masking::mask(manifest, &fingerprint));
    let old = before.map(masked_text).unwrap_or_default();
    let new = after.map(masked_text).unwrap_or_default();
    let old_marks: HashSet<_> = MARK.find_iter(&old).map(|mark| mark.as_str()).collect();
    let new = MARK.replace_all(&new, |mark: &regex::Captures| {
        let is_changed = before.is_some() && !old_marks.contains(&mark[0]);
        if is_changed {
            format!("{HIDDEN}, changed")
        } else {
            HIDDEN.to_owned()
        }
    });
    unified(&MARK.replace_all(&old, HIDDEN), &new)
}

/// For fingerprints that are compared and thrown away.
fn passing_fingerprint() -> impl Fn(&str) -> String {
    let hasher = RandomState::new();
    move |secret| format!("{:x}", hasher.hash_one(secret))
}

/// A unified diff without file names. Empty if the texts are the same.
pub fn unified(before: &str, after: &str) -> String {
    TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(before, after)
        .unified_diff()
        .context_radius(4)
        .missing_newline_hint(false)
        .to_string()
}
