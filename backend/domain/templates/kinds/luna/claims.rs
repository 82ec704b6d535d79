//! Recognizes Luna's Helm values. They have no `kind`, so only their keys tell them from others.

use serde_json::Value;

use crate::domain::manifests::field::Field;

/// A cluster has one Luna, so its template always has this name.
const TEMPLATE_NAME: &str = "luna";

/// The starts of the top-level keys that no other chart has.
const DISTINCTIVE_PREFIXES: [&str; 2] = ["binSelect", "binPacking"];
/// The other keys that no other chart has.
const DISTINCTIVE_KEYS: [&str; 15] = [
    "reuseBinSelectNodes",
    "backoffDurations",
    "spotPriceRatioEstimate",
    "clusterGPULimit",
    "includeArmInstance",
    "scaleDown.nodeUnneededDuration",
    "scaleDown.nodeTTL",
    "aws.nodeInstanceProfile",
    "aws.useSpotAdvisor",
    "aws.maxSpotPriceRatio",
    "aws.maxSpotInterruptBucket",
    "aws.spotSqsQueueName",
    "aws.amiIdGeneric",
    "aws.imageSsmQueryGeneric",
    "aws.isBottlerocketImage",
];
/// The starts of the top-level keys that Luna shares with other charts.
const SHARED_PREFIXES: [&str; 7] = [
    "aws",
    "gcp",
    "azure",
    "scaleDown",
    "nodeTags",
    "labels",
    "podAnnotations",
];

/// Claims a new file only if it has something that no other chart's values have.
pub fn new_file(content: &Value) -> Option<String> {
    let values = Field::root(content);
    if is_manifest(&values) {
        return None;
    }

    // Luna has `key=value` texts under these two names, where other charts have maps.
    let selects_pods = has_pairs(&values.get("labels")) || has_pairs(&values.get("podAnnotations"));
    let is_lunas = selects_pods
        || DISTINCTIVE_KEYS.iter().any(|key| values.get(key).exists())
        || has_key_with_prefix(&values, &DISTINCTIVE_PREFIXES);
    is_lunas.then(|| TEMPLATE_NAME.to_owned())
}

/// Claims a stored revision also if it has only keys that other charts have too.
pub fn revision(content: &Value) -> Option<String> {
    let values = Field::root(content);
    let may_be_lunas = !is_manifest(&values) && has_key_with_prefix(&values, &SHARED_PREFIXES);
    may_be_lunas.then(|| TEMPLATE_NAME.to_owned())
}

fn is_manifest(values: &Field) -> bool {
    values.get("kind").exists() || values.get("apiVersion").exists()
}

fn has_pairs(field: &Field) -> bool {
    field.text().is_some_and(|text| text.contains('='))
}

fn has_key_with_prefix(values: &Field, prefixes: &[&str]) -> bool {
    let entries = values.entries();
    entries
        .iter()
        .any(|(key, _)| prefixes.iter().any(|prefix| key.starts_with(prefix)))
}
