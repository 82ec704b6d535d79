//! What an edit of a template does to the nodes that were launched from it.

use serde_json::Value;

use crate::domain::base::vocabulary::vocabulary;
use crate::domain::templates::resolved::Resolved;

vocabulary! {
    /// `may`: it depends on the cloud, on Karpenter's choice, or on a setting that cannot be seen.
    Likelihood {
        Will = "will", "Will be replaced";
        May = "may", "May be replaced";
    }
}

/// A change to a template that a cluster has.
pub struct Edit<'a> {
    pub before: &'a Value,
    pub after: &'a Value,
    pub resolved_before: &'a Resolved,
    pub resolved_after: &'a Resolved,
}

/// Why a node is to go.
#[derive(Clone, Debug)]
pub struct Drift {
    pub reason: String,
    pub field: String,
    pub certainty: Likelihood,
    pub detail: String,
    /// `None` where Karpenter sets it, and pods can hold it back.
    pub pace: Option<Pace>,
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// How many go at once, as a budget would say it.
    pub nodes: &'static str,
    pub words: &'static str,
}

impl Drift {
    /// The first that is certain, or else the first.
    pub fn surest(drifts: impl Iterator<Item = Self>) -> Option<Self> {
        drifts.min_by_key(|drift| drift.certainty)
    }

    pub fn new(
        reason: &str,
        field: &str,
        certainty: Likelihood,
        detail: impl Into<String>,
    ) -> Self {
        Self {
            reason: reason.to_owned(),
            field: field.to_owned(),
            certainty,
            detail: detail.into(),
            pace: None,
        }
    }
}
