//! A [`Cause`] says why a node came or went, how certain that is, and on what evidence it rests.
//!
//! Causes are stored as JSON, so a new field needs a default.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::certainty::Certainty;
use crate::domain::base::ids::EventId;
use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// Why a node came. The set may grow.
    StartKind {
        PendingPods = "pending-pods", "Pending pods";
        Replacement = "replacement", "Replacement";
        ScaleUp = "scale-up", "Scale-up";
        Rollout = "rollout", "Rollout";
        Static = "static", "Static capacity";
        PreExisting = "pre-existing", "Already there";
        Unknown = "unknown", "Cause not recorded";
    }
}

vocabulary! {
    /// Why a node went. The set may grow.
    EndKind {
        Empty = "empty", "Empty";
        Underutilized = "underutilized", "Underutilized";
        ScaledDown = "scaled-down", "Scaled down";
        PoolDeleted = "pool-deleted", "Pool deleted";
        Drifted = "drifted", "Drifted";
        Rollout = "rollout", "Rollout";
        Expired = "expired", "Expired";
        SpotInterrupted = "spot-interrupted", "Spot interruption";
        Maintenance = "maintenance", "Maintenance";
        Unhealthy = "unhealthy", "Unhealthy";
        NoCapacity = "no-capacity", "No capacity";
        LaunchFailed = "launch-failed", "Launch failed";
        NeverRegistered = "never-registered", "Never registered";
        Unknown = "unknown", "Cause not recorded";
    }
}

/// Why a node came or went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cause<Kind> {
    pub kind: Kind,
    pub certainty: Certainty,
    /// The cause in one sentence.
    pub summary: String,
    /// The facts that the cause rests on, oldest first.
    pub evidence: Vec<Evidence>,
}

/// Why a node came.
pub type StartCause = Cause<StartKind>;
/// Why a node went.
pub type EndCause = Cause<EndKind>;

/// One recorded fact, as its source gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    pub at: Option<DateTime<Utc>>,
    /// The component that sent an event, or the kind of object that had a field.
    pub source: String,
    /// An event's reason, or the name of a condition, taint or field.
    pub name: String,
    pub detail: String,
    /// Set if the fact is an event.
    pub event_id: Option<EventId>,
}

impl Evidence {
    /// Makes evidence of a fact that is no event.
    pub fn new(
        at: Option<DateTime<Utc>>,
        source: &str,
        name: &str,
        detail: impl Into<String>,
    ) -> Self {
        Self {
            at,
            source: source.to_owned(),
            name: name.to_owned(),
            detail: detail.into(),
            event_id: None,
        }
    }
}

impl<Kind> Cause<Kind> {
    fn new(
        kind: Kind,
        certainty: Certainty,
        summary: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) -> Self {
        let mut evidence = Vec::from_iter(evidence);
        evidence.sort_by_key(|evidence| evidence.at);
        Self {
            kind,
            certainty,
            summary: summary.into(),
            evidence,
        }
    }

    /// A cause that a component stated itself.
    pub fn observed(
        kind: Kind,
        summary: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) -> Self {
        Self::new(kind, Certainty::Observed, summary, evidence)
    }

    /// A cause that fits the facts, although no component stated it.
    pub fn inferred(
        kind: Kind,
        summary: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) -> Self {
        Self::new(kind, Certainty::Inferred, summary, evidence)
    }
}

impl StartCause {
    /// The cause of a start that no rule explains.
    pub fn unknown() -> Self {
        Self::new(
            StartKind::Unknown,
            Certainty::Unknown,
            "Cause not recorded",
            [],
        )
    }
}

impl EndCause {
    /// The cause of an end that no rule explains. The evidence is there for a person to judge.
    pub fn unknown(
        summary: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) -> Self {
        Self::new(EndKind::Unknown, Certainty::Unknown, summary, evidence)
    }
}
