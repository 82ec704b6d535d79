//! What an edit of a template does to the nodes that were launched from it.
//!
//! A node *drifts* when it no longer fits its template, so that its provisioner replaces it. Each
//! kind of template decides that for an [`Edit`], and previews sum up the answers.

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

/// A change to a template that is in effect. Both manifests have their defaults filled in.
pub struct Edit<'a> {
    pub before: &'a Value,
    pub after: &'a Value,
    pub resolved_before: &'a Resolved,
    pub resolved_after: &'a Resolved,
}

/// Why a node is to be replaced or removed.
#[derive(Clone, Debug)]
pub struct Drift {
    /// A word such as `AMIDrift`. It is the provisioner's own, where that has one.
    pub reason: String,
    /// The field whose change is the cause.
    pub field: String,
    pub certainty: Likelihood,
    /// The cause, as a sentence for users.
    pub detail: String,
    /// This is `None` for Karpenter, where budgets set the pace and pods can hold a node back.
    pub pace: Option<Pace>,
}

/// How fast a tool other than Karpenter replaces nodes.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// How many nodes go at once, as a budget would say it: `3` or `10%`.
    pub nodes: &'static str,
    /// How the tool goes about it, for users.
    pub words: &'static str,
}

impl Drift {
    /// A drift that Karpenter acts on.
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

    /// A drift that another tool acts on, at a pace of its own.
    pub fn paced(reason: &str, field: &str, certainty: Likelihood, pace: Pace) -> Self {
        Self {
            pace: Some(pace),
            ..Self::new(reason, field, certainty, pace.words)
        }
    }

    /// Picks the first drift that is certain, or else the first.
    pub fn surest(drifts: impl Iterator<Item = Self>) -> Option<Self> {
        drifts.min_by_key(|drift| drift.certainty)
    }
}
