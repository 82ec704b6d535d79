//! A [`WorkloadRule`] is an admin's way to name the workloads that nodeledger does not know.
//!
//! Rules are applied when costs and pods are read, so a change of rules reaches the past.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::allocation::owner;
use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::names;

/// How many rules there may be. Each pod run is compared with all of them.
pub const MOST_RULES: usize = 50;
const LONGEST_KIND: usize = 63;
const LONGEST_PREFIX: usize = 253;

/// Names the workload of some pods. It has either `label` or `prefix`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkloadRule {
    /// The middle of the name `namespace/Kind/name`.
    pub kind: String,
    /// Pods with this label are named after its value.
    pub label: Option<String>,
    /// Workloads whose names start with this are one workload, which is named after it.
    pub prefix: Option<String>,
}

impl WorkloadRule {
    /// Refuses a rule that could never match, or whose names could not be read back.
    pub fn check(&self) -> Result<(), Invalid> {
        let is_word = self
            .kind
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric());
        if !is_word || !(1..=LONGEST_KIND).contains(&self.kind.len()) {
            let message = "must be one word of at most 63 letters and digits, such as Pipeline";
            return Err(Invalid::field("kind", message));
        }
        match (&self.label, &self.prefix) {
            (Some(key), None) => check_pod_label("label", key),
            (None, Some(prefix)) => check_prefix(prefix),
            _ => Err(Invalid::new(
                "A rule needs either a label or a prefix, and not both",
            )),
        }
    }

    /// Describes the rule in a sentence.
    pub fn in_words(&self) -> String {
        let kind = &self.kind;
        match &self.label {
            Some(key) => format!("Each value of the pod label {key} is one {kind}"),
            None => {
                let prefix = self.prefix.as_deref().unwrap_or_default();
                let name = prefix.trim_end_matches(['-', '.']);
                format!("Workloads whose names start with {prefix} are the {kind} {name}")
            }
        }
    }
}

/// Refuses a key that is no label's, or that of a label which is not recorded.
pub fn check_pod_label(field: &str, key: &str) -> Result<(), Invalid> {
    if !names::is_qualified(key) {
        let message = format!("{key:?} is not a label's key, such as team or example.com/team");
        return Err(Invalid::field(field, message));
    }
    if !owner::is_recorded(key) {
        let message = format!("{key:?} differs by pod, release or run, and so is not recorded");
        return Err(Invalid::field(field, message));
    }
    Ok(())
}

fn check_prefix(prefix: &str) -> Result<(), Invalid> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    let starts_well = prefix.starts_with(|first: char| first.is_ascii_alphanumeric());
    if !starts_well || !prefix.chars().all(is_allowed) || prefix.len() > LONGEST_PREFIX {
        let message = "must be the start of a name without its namespace and kind, such as render-";
        return Err(Invalid::field("prefix", message));
    }
    Ok(())
}
