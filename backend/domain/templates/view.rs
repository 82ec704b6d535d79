//! The types in which the API and the pages ask for templates, and get them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{ClusterId, PreviewId, TemplateId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::domain::templates::resolved::Resolved;
use crate::domain::templates::setting::Setting;

/// A revision is flagged when this many of its first launches have all failed.
pub const FAILED_LAUNCHES: i64 = 3;

vocabulary! {
    /// `edited` in nodeledger, or `observed` in the cluster.
    Origin {
        Edited = "edited", "Edited";
        Observed = "observed", "Observed";
    }
}

vocabulary! {
    /// - `draft`: it has no cluster.
    /// - `absent`: its cluster does not have it.
    /// - `deleting`: it waits for its finalizers.
    /// - `pending`: its latest revision is not live.
    /// - `overtaken`: a saved edit was never applied, and a later revision without it is live.
    /// - `diverged`: the cluster's object was changed since nodeledger last applied it.
    /// - `outdated`: the cluster's object has changed to something that could not be stored.
    TemplateState {
        Draft = "draft", "Draft";
        Absent = "absent", "Not in the cluster";
        Deleting = "deleting", "Being deleted";
        Pending = "pending", "Not applied";
        Overtaken = "overtaken", "Edit overtaken";
        Diverged = "diverged", "Changed elsewhere";
        Outdated = "outdated", "Out of date";
        Live = "live", "Live";
    }
}

vocabulary! {
    /// Why a text lacks its secrets.
    ///
    /// - `role`: the caller is a viewer.
    /// - `sealed`: another key encrypted them.
    /// - `no-key`: they were not stored, for want of a key.
    /// - `erased`: an admin erased them.
    Withheld {
        Role = "role",
            "Viewers see only the fields that are known to be harmless, and no comments.";
        Sealed = "sealed",
            "Its secrets cannot be decrypted. Restore the NODELEDGER_SECRET_KEY that stored them.";
        NoKey = "no-key",
            "Its secrets were not stored, because NODELEDGER_SECRET_KEY was not set.";
        Erased = "erased", "An admin has erased its secrets.";
    }
}

/// Which templates to list.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TemplateFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A kind, such as `NodePool`. Repeat it, or use commas, for several.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub kind: AnyOf,
    /// The whole name.
    pub name: Option<String>,
    /// Part of the name.
    pub q: Option<String>,
    /// `true` lists the archived templates in place of the others.
    pub archived: Option<bool>,
}

/// A node template, with its revisions numbered from 1.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Template {
    pub id: TemplateId,
    /// The cluster's name. Null for a draft.
    pub cluster: Option<String>,
    pub cluster_id: Option<ClusterId>,
    #[schema(example = "EC2NodeClass")]
    pub kind: String,
    pub name: String,
    pub state: TemplateState,
    /// The text of the latest revision.
    pub source: String,
    /// Why `source` is not whole. Null if it is.
    pub withheld: Option<Withheld>,
    pub latest_revision: i32,
    /// The revision that the cluster has now.
    pub live_revision: Option<i32>,
    /// The revision that nodeledger last applied.
    pub applied_revision: Option<i32>,
    /// A saved edit that was never applied, and that later revisions lack.
    pub overtaken_revision: Option<i32>,
    pub live_nodes: i64,
    pub updated_at: DateTime<Utc>,
    pub archived_at: Option<DateTime<Utc>>,
}

impl Template {
    /// Whether it is a file of another tool's, which nodeledger does not apply.
    pub fn is_file(&self) -> bool {
        kinds::named(&self.kind)
            .and_then(TemplateKind::file)
            .is_some()
    }
}

/// A template, with its effective values and the status of its live object.
#[derive(Debug, Serialize, ToSchema)]
pub struct TemplateDetail {
    #[serde(flatten)]
    pub template: Template,
    /// The effective values of the latest revision.
    pub settings: Vec<Setting>,
    pub warnings: Vec<Invalid>,
    /// From the live object's status.
    pub resolved: Resolved,
    /// The live object's conditions that are false.
    pub problems: Vec<String>,
    /// For a file, which nodeledger does not apply: the command that puts its export into effect.
    /// Null if the export lacks parts.
    pub command: Option<&'static str>,
    /// The latest 20, newest first.
    pub image_changes: Vec<ImageChange>,
}

/// One text of a template. It never changes, but an admin can erase its secrets.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Revision {
    pub number: i32,
    pub origin: Origin,
    /// A user, or the field manager of an observed change. Null where the cluster does not say.
    pub author: Option<String>,
    pub message: Option<String>,
    pub source: String,
    /// Why `source` is not whole. Null if it is.
    pub withheld: Option<Withheld>,
    pub created_at: DateTime<Utc>,
    /// When it took effect in the cluster.
    pub live_at: Option<DateTime<Utc>>,
}

/// A class selected other images although its template was unchanged. That replaces its nodes.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ImageChange {
    pub at: DateTime<Utc>,
    pub revision: i32,
    pub old_images: Vec<String>,
    pub new_images: Vec<String>,
}

impl ImageChange {
    /// Says what happened, and how to keep it from happening again.
    pub fn summary(&self) -> String {
        format!(
            "{} gave way to {}, with the template unchanged. \
             Pin the image to choose when nodes are replaced.",
            self.old_images.join(", "),
            self.new_images.join(", ")
        )
    }
}

/// How a template's nodes are spread over its revisions, and how its last apply went.
#[derive(Debug, Serialize, ToSchema)]
pub struct Rollout {
    /// Newest first.
    pub revisions: Vec<RevisionNodes>,
    /// The revision that was live before the present one.
    pub rollback_to: Option<i32>,
    pub last_apply: Option<Forecast>,
}

/// The nodes that were launched from one revision.
#[derive(Debug, Serialize, ToSchema)]
pub struct RevisionNodes {
    /// Null for nodes that are older than every known revision.
    pub revision: Option<i32>,
    pub launches: i64,
    pub failed_launches: i64,
    pub live_nodes: i64,
    /// Whether its first three launches all failed, and none has joined since.
    pub flagged: bool,
}

/// What a preview said, against what has happened since it was applied.
#[derive(Debug, Serialize, ToSchema)]
pub struct Forecast {
    pub preview_id: PreviewId,
    pub applied_at: DateTime<Utc>,
    /// In a rollout, this includes the nodes of earlier applies that were still waiting.
    pub predicted: i64,
    /// Of those, the ones that have gone by drift or with their pool.
    pub replaced: i64,
    /// Of those, the ones that have gone for another or an unknown cause.
    pub gone_otherwise: i64,
    /// Older nodes of the template that have gone by drift, and were not predicted to.
    pub unpredicted: i64,
}

/// What differs between two revisions.
#[derive(Debug, Serialize, ToSchema)]
pub struct Comparison {
    /// The fields that differ, after defaults.
    pub fields: Vec<String>,
    /// A unified diff.
    pub diff: String,
    /// Why the secrets of one of the two could not be compared. Null if they were.
    pub withheld: Option<Withheld>,
}

/// What erasing a template's secrets did.
#[derive(Debug, Serialize, ToSchema)]
pub struct Erasure {
    /// The revisions that had secrets, and now have none.
    pub revisions: Vec<i32>,
    /// How many previews had secrets, and now have none.
    pub previews: i64,
    /// The live revision, which keeps its secrets for as long as it is in effect.
    pub kept_revision: Option<i32>,
}

/// A template that a node was launched from.
#[derive(Debug, Serialize, ToSchema)]
pub struct LaunchedFrom {
    pub template_id: TemplateId,
    pub kind: String,
    pub name: String,
    /// Null if the node is older than every known revision.
    pub revision: Option<i32>,
}

/// A revision that took effect in a cluster.
#[derive(Debug, Serialize)]
pub struct LiveRevision {
    pub at: DateTime<Utc>,
    pub cluster: String,
    pub cluster_id: ClusterId,
    pub template_id: TemplateId,
    pub kind: String,
    pub name: String,
    pub revision: i32,
    pub author: Option<String>,
    pub message: Option<String>,
}
