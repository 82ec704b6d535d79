//! Previews as users get them. Stored as JSON, so a new field needs a default.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::{ClusterId, NodeId, PreviewId, TemplateId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::scheduling::budgets::Window;
use crate::domain::templates::drift::Likelihood;
use crate::domain::templates::resolved::Resolved;

/// The reasons for which a node goes, other than Karpenter's words for each kind of drift.
pub mod reason {

    pub const POOL_DELETED: &str = "NodePoolDeleted";
    pub const FEWER_REPLICAS: &str = "ReplicasReduced";
    pub const EXPIRED: &str = "Expired";
    pub const EMPTY: &str = "Empty";
    pub const UNDERUTILIZED: &str = "Underutilized";
    /// A budget's word for every kind of drift.
    pub const DRIFTED: &str = "Drifted";
}

vocabulary! {
    /// What applying does to an object.
    Action {
        Create = "create", "Created";
        Update = "update", "Updated";
        Delete = "delete", "Deleted";
        None = "none", "Unchanged";
    }
}

vocabulary! {
    /// What holds nodes back.
    BlockerKind {
        PodDisruptionBudget = "pod-disruption-budget", "PodDisruptionBudget";
        DoNotDisrupt = "do-not-disrupt", "do-not-disrupt";
    }
}

vocabulary! {
    /// Whether the API server tried the change. It is asked only where nodeledger may apply.
    DryRun {
        Passed = "passed", "Server dry run passed";
        Failed = "failed", "Server dry run failed";
        Skipped = "skipped", "No server dry run";
    }
}

/// What a change will do.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub id: PreviewId,
    /// The cluster's name.
    pub cluster: String,
    pub cluster_id: ClusterId,
    /// The revision that was previewed, if it was one.
    pub revision: Option<i32>,
    /// For the revisions that applying makes.
    pub message: Option<String>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    /// False if the text has errors, or its tool is going to refuse the change.
    pub valid: bool,
    pub errors: Vec<Invalid>,
    pub warnings: Vec<Invalid>,
    /// Documents that were skipped, and checks that could not be made.
    pub notes: Vec<Invalid>,
    pub checked_against_crd: bool,
    pub dry_run: DryRun,
    #[serde(flatten)]
    pub impact: Impact,
    /// Null until someone tries to apply it.
    pub outcome: Option<Outcome>,
}

/// What a change will do to the nodes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Impact {
    pub objects: Vec<ObjectChange>,
    /// The live nodes of these templates.
    pub governed_nodes: i64,
    /// Why the cluster's nodes are not known now. Unless it is empty, `replaced` and every count may be too low.
    #[serde(default)]
    #[schema(required = true)]
    pub unknown_because: Vec<String>,
    /// What else could keep the nodes from going.
    #[serde(default)]
    #[schema(required = true)]
    pub not_checked: Vec<String>,
    /// Every node that will or may be replaced or removed, blocked ones first.
    pub replaced: Vec<Replaced>,
    /// How many may go at once now: the sum over `pools`.
    pub max_parallel: i64,
    pub pools: Vec<PoolImpact>,
    pub blockers: Vec<Blocker>,
    /// Changed fields that another manager owns. Applying them needs `force`.
    pub conflicts: Vec<Conflict>,
    /// Compute cost per hour, with each replaced node followed by one of its size.
    pub cost: Vec<CostRange>,
    /// For a file that counts its machines: each group before and after.
    pub machines: Vec<MachineChange>,
    /// Other consequences.
    pub remarks: Vec<String>,
}

/// What happens to one object.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ObjectChange {
    pub kind: String,
    pub name: String,
    pub action: Action,
    pub template_id: Option<TemplateId>,
    pub changes: Vec<Change>,
    /// What its selectors will select.
    pub resolved: Resolved,
    /// A unified diff against the live object, after defaults. Viewers get it without secrets.
    pub diff: String,
    /// For a file, which nodeledger does not apply: what puts its export into effect.
    pub command: Option<String>,
}

/// A group of machines. Null is a side on which it does not exist.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct MachineChange {
    pub group: String,
    pub before: Option<Machines>,
    pub after: Option<Machines>,
}

/// Null is what an expression decides.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Machines {
    pub count: Option<i64>,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub per_node_hour: Option<Money>,
    /// At 730 hours.
    pub per_node_month: Option<Money>,
    pub currency: Option<String>,
    pub unpriced_reason: Option<String>,
}

impl std::fmt::Display for Machines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let count = self.count.map_or("?".to_owned(), |count| count.to_string());
        write!(
            f,
            "{count} × {}",
            self.instance_type
                .as_deref()
                .unwrap_or("a type that is not known")
        )?;
        match self.per_node_month.zip(self.currency.as_ref()) {
            Some((amount, currency)) => write!(
                f,
                ", {:.2} {currency} a node-month",
                amount.decimal().round_dp(2)
            ),
            None => write!(f, ", unpriced"),
        }
    }
}

impl MachineChange {
    pub fn summary(&self) -> String {
        let [before, after] = [&self.before, &self.after]
            .map(|side| side.as_ref().map_or("none".to_owned(), Machines::to_string));
        if before == after {
            format!("{}: {after}, as before", self.group)
        } else {
            format!("{}: from {before} to {after}", self.group)
        }
    }
}

/// One changed field.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub field: String,
    pub effect: String,
    /// As in `replaced`.
    pub reason: Option<String>,
    pub certainty: Option<Likelihood>,
    /// How many nodes it replaces or removes.
    pub nodes: i64,
}

/// A node that will go.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Replaced {
    pub node_id: NodeId,
    pub name: String,
    /// Karpenter's word for the drift, or `NodePoolDeleted`, `ReplicasReduced`, `Expired`, `Empty` or `Underutilized`.
    #[schema(example = "NodeClassDrift")]
    pub reason: String,
    #[schema(example = "spec.tags")]
    pub field: String,
    /// Why it goes, in words.
    #[serde(default)]
    #[schema(required = true)]
    pub detail: String,
    pub certainty: Likelihood,
    pub pool: Option<String>,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub zone: Option<String>,
    /// Not counting daemons'.
    pub pods: i64,
    /// The names of its blockers.
    pub blocked_by: Vec<String>,
    /// Whether its pool's disruption budgets let no such node go now.
    #[serde(default)]
    #[schema(required = true)]
    pub held_by_budget: bool,
}

/// The pace in one pool, and what it may launch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PoolImpact {
    pub name: String,
    pub nodes: i64,
    pub replaced: i64,
    /// What its budgets allow now, less its nodes that are not ready or are going, and at most `replaced`.
    pub max_parallel: i64,
    pub budgets: Vec<String>,
    /// When the first node may go. Null if none has to, or none may in the next 8 days.
    pub starts_at: Option<DateTime<Utc>>,
    /// For the nodes that nothing blocks, going by the cluster's recent launches and drains. Null if there are none.
    pub estimated_seconds: Option<i64>,
    /// What the budgets allow for drift in the next 8 days, in at most 400 windows.
    pub windows: Vec<Window>,
    pub types_before: Option<Fit>,
    pub types_after: Option<Fit>,
}

/// The known instance types that meet a pool's requirements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fit {
    pub instance_types: Vec<String>,
    /// How many types nodeledger knows in this cloud.
    pub known_types: i64,
    /// Requirements on facts that nodeledger does not have. They may rule out more.
    pub unchecked: Vec<String>,
    /// For one node, among the types that have a price.
    pub least_per_hour: Option<Money>,
    pub most_per_hour: Option<Money>,
    pub currency: Option<String>,
}

/// Something that holds nodes back until it clears.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Blocker {
    pub kind: BlockerKind,
    /// `namespace/name` of a budget or pod, or a node's name.
    pub name: String,
    pub detail: String,
    pub node_ids: Vec<NodeId>,
}

impl Blocker {
    /// What it is, as one of its nodes would say it.
    pub fn in_words(&self) -> String {
        let is_pod = self.name.contains('/');
        match self.kind {
            BlockerKind::PodDisruptionBudget => format!("the PodDisruptionBudget {}", self.name),
            BlockerKind::DoNotDisrupt if is_pod => {
                format!("do-not-disrupt on the pod {}", self.name)
            }
            BlockerKind::DoNotDisrupt => "its own do-not-disrupt annotation".to_owned(),
        }
    }
}

/// A field that another manager owns, and may set back.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    #[schema(example = "NodePool general")]
    pub object: String,
    pub field: String,
    #[schema(example = "argocd-controller")]
    pub manager: String,
    #[schema(example = "Argo CD")]
    pub owner: String,
}

/// The cost of a group of nodes. Nodes without a price are in rows with no currency.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CostRange {
    /// The capacity type of replaced nodes, `unchanged`, or `all`.
    pub group: String,
    pub nodes: i64,
    pub currency: Option<String>,
    pub before: Option<Money>,
    /// Null if a node has no successor of a known price.
    pub least_after: Option<Money>,
    pub most_after: Option<Money>,
}

impl CostRange {
    pub const ALL: &str = "all";
}

/// How applying went.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub applied_by: String,
    pub applied_at: DateTime<Utc>,
    pub forced: bool,
    pub succeeded: bool,
    /// Why it stopped.
    pub error: Option<String>,
    /// The objects that were changed, also if a later one failed.
    pub changed: Vec<Applied>,
    /// An object whose write was sent and not answered. The cluster may have it all the same.
    #[serde(default)]
    pub maybe_changed: Option<Applied>,
}

/// An object that was changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub kind: String,
    pub name: String,
    pub action: Action,
    pub template_id: Option<TemplateId>,
    pub revision: Option<i32>,
}

impl Outcome {
    /// Which objects changed, as a sentence.
    pub fn summary(&self) -> String {
        let maybe_changed = self.maybe_changed.iter();
        let changed: Vec<_> = self
            .changed
            .iter()
            .map(|object| format!("{} {} {}.", object.action.label(), object.kind, object.name))
            .chain(maybe_changed.map(|object| {
                format!(
                    "The change to {} {} may have been made.",
                    object.kind, object.name
                )
            }))
            .collect();
        if changed.is_empty() {
            "Nothing was changed.".to_owned()
        } else {
            changed.join(" ")
        }
    }
}
