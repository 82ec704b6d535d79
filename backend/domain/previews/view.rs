//! A preview as the API, the pages and the command line show it.
//!
//! Previews are stored as JSON, so a new field needs a default.

use std::collections::BTreeSet;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::{ClusterId, NodeId, PreviewId, TemplateId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::plans::gate::PlanProblem;
use crate::domain::plans::view::Plan;
use crate::domain::plans::wording::without_kind;
use crate::domain::previews::accuracy_view::Accuracy;
use crate::domain::previews::effect::{Effect, Fate};
use crate::domain::scheduling::budgets::Window;
use crate::domain::templates::drift::Likelihood;
use crate::domain::templates::resolved::Resolved;

/// The reasons for which a node goes, other than Karpenter's words for each kind of drift.
pub mod reason {
    pub const POOL_DELETED: &str = "NodePoolDeleted";
    /// A static pool gets fewer replicas.
    pub const FEWER_REPLICAS: &str = "ReplicasReduced";
    pub const EXPIRED: &str = "Expired";
    /// Consolidation removes a node that has no pods.
    pub const EMPTY: &str = "Empty";
    /// Consolidation moves a node's pods elsewhere, and removes it.
    pub const UNDERUTILIZED: &str = "Underutilized";
    /// This is a budget's word for every kind of drift.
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
        NoRoom = "no-room", "No room";
        PodDisruptionBudget = "pod-disruption-budget", "PodDisruptionBudget";
        DoNotDisrupt = "do-not-disrupt", "do-not-disrupt";
    }
}

vocabulary! {
    /// Whether the API server tried the change. It is asked only where nodeledger may apply.
    DryRun {
        Passed = "passed", "Dry run passed";
        Failed = "failed", "Dry run failed";
        Skipped = "skipped", "Dry run skipped";
    }
}

/// What a change will do.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub id: PreviewId,
    /// The first line: the worst of `problems`, or else how many nodes go and what that costs.
    #[serde(default)]
    #[schema(required = true, example = "20 pods of shop/cart would fit no pool")]
    pub summary: String,
    /// The cluster's name.
    pub cluster: String,
    pub cluster_id: ClusterId,
    /// The revision that was previewed, if it was one.
    pub revision: Option<i32>,
    /// The template that the text is an edit of, if it is an edit that has not been saved.
    #[serde(default)]
    #[schema(required = true)]
    pub edited_template_id: Option<TemplateId>,
    /// The revision that such an edit began from.
    #[serde(default)]
    #[schema(required = true)]
    pub base_revision: Option<i32>,
    /// The message for the revisions that applying it makes.
    pub message: Option<String>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    /// False if the text has errors, or its tool is going to refuse the change.
    pub valid: bool,
    pub errors: Vec<Invalid>,
    pub warnings: Vec<Invalid>,
    /// Documents that were skipped, and checks that could not be made.
    pub notes: Vec<Invalid>,
    /// Whether the text was checked against the cluster's own CRDs.
    pub checked_against_crd: bool,
    pub dry_run: DryRun,
    #[serde(flatten)]
    pub impact: Impact,
    /// Null until someone tries to apply it.
    pub outcome: Option<Outcome>,
    /// How the plan compares with what followed. Null until it is applied, and if it predicted
    /// nothing.
    #[serde(default)]
    #[schema(required = true)]
    pub accuracy: Option<Accuracy>,
}

/// What a change will do to the nodes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Impact {
    pub objects: Vec<ObjectChange>,
    /// How many live nodes were launched from these templates.
    pub governed_nodes: i64,
    /// Why the cluster's nodes are not known now. Unless it is empty, `replaced` and every count
    /// may be too low.
    #[serde(default)]
    #[schema(required = true)]
    pub unknown_because: Vec<String>,
    /// What the change would break, worst first. What is wrong without it too is left out.
    #[serde(default)]
    #[schema(required = true)]
    pub problems: Vec<PlanProblem>,
    /// All that Karpenter would do after the change, once no blocker holds a node any longer. Null
    /// if no Karpenter pool is concerned.
    #[serde(default)]
    #[schema(required = true)]
    pub plan: Option<Plan>,
    /// The part of `plan` that is the change's doing. Null if `plan` is.
    #[serde(default)]
    #[schema(required = true)]
    pub effect: Option<Effect>,
    /// What else could keep the nodes from going, or their pods from starting again.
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
    /// The machines' cost per hour, today and as the plan leaves them.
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

/// A group of machines before and after a change. A side on which the group does not exist is null.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct MachineChange {
    pub group: String,
    pub before: Option<Machines>,
    pub after: Option<Machines>,
}

/// The number, type and price of a group's machines. What a Terraform expression decides is null.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Machines {
    pub count: Option<i64>,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub per_node_hour: Option<Money>,
    /// The price of one node for a month of 730 hours.
    pub per_node_month: Option<Money>,
    pub currency: Option<String>,
    pub unpriced_reason: Option<String>,
}

/// Describes a group like `3 × t3.small, 15.18 USD a node-month`.
impl fmt::Display for Machines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            Some(count) => write!(f, "{count}")?,
            None => f.write_str("?")?,
        }
        let instance_type = self
            .instance_type
            .as_deref()
            .unwrap_or("a type that is not known");
        write!(f, " × {instance_type}")?;

        if let Some(amount) = self.per_node_month
            && let Some(currency) = &self.currency
        {
            let rounded = amount.decimal().round_dp(2);
            write!(f, ", {rounded:.2} {currency} a node-month")
        } else {
            f.write_str(", unpriced")
        }
    }
}

impl MachineChange {
    /// The group before and after, in one line.
    pub fn summary(&self) -> String {
        let before = describe_side(self.before.as_ref());
        let after = describe_side(self.after.as_ref());
        if before == after {
            format!("{}: {after}, as before", self.group)
        } else {
            format!("{}: from {before} to {after}", self.group)
        }
    }
}

fn describe_side(machines: Option<&Machines>) -> String {
    match machines {
        Some(machines) => machines.to_string(),
        None => "none".to_owned(),
    }
}

/// One changed field.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub field: String,
    /// What changing it does, in words.
    pub effect: String,
    /// Why its nodes go, in the same words as in `replaced`. Null if none goes.
    pub reason: Option<String>,
    pub certainty: Option<Likelihood>,
    /// How many nodes it replaces or removes.
    pub nodes: i64,
}

/// A node that will or may be replaced or removed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Replaced {
    pub node_id: NodeId,
    pub name: String,
    /// Karpenter's word for the drift, or `NodePoolDeleted`, `ReplicasReduced`, `Expired`, `Empty`
    /// or `Underutilized`.
    #[schema(example = "NodeClassDrift")]
    pub reason: String,
    /// The changed field that makes it go.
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
    /// How many pods it runs, not counting those of DaemonSets.
    pub pods: i64,
    /// The names of its blockers.
    pub blocked_by: Vec<String>,
    /// Whether its pool's disruption budgets let no such node go now.
    #[serde(default)]
    #[schema(required = true)]
    pub held_by_budget: bool,
    /// What the planner expects of it. Null without a plan.
    #[serde(default)]
    #[schema(required = true)]
    pub fate: Option<Fate>,
}

/// The pace in one pool, and what it may launch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PoolImpact {
    pub name: String,
    /// How many live nodes it has.
    pub nodes: i64,
    /// How many of them will or may go.
    pub replaced: i64,
    /// What its budgets allow now, less its nodes that are not ready or are going, and at most
    /// `replaced`.
    pub max_parallel: i64,
    /// Each of its disruption budgets, in words.
    pub budgets: Vec<String>,
    /// When the first node may go. Null if none has to, or none may in the next 8 days.
    pub starts_at: Option<DateTime<Utc>>,
    /// How long the nodes that nothing blocks take to go, judged by the cluster's recent launches
    /// and drains. Null if that cannot be told.
    pub estimated_seconds: Option<i64>,
    /// What the budgets allow for drift in the next 8 days, in at most 400 windows.
    pub windows: Vec<Window>,
    /// What it may launch now.
    pub types_before: Option<Fit>,
    /// What it may launch after the change.
    pub types_after: Option<Fit>,
}

impl PoolImpact {
    /// The instance families of which the pool may launch some type now, and none afterwards.
    pub fn dropped_families(&self) -> Vec<&str> {
        let (Some(before), Some(after)) = (&self.types_before, &self.types_after) else {
            return Vec::new();
        };
        let kept = after.families();
        before.families().difference(&kept).copied().collect()
    }
}

impl Fit {
    /// The family of `m6i.large` is `m6i`. A name without a dot stands for itself.
    fn families(&self) -> BTreeSet<&str> {
        let names = self.instance_types.iter();
        names.filter_map(|name| name.split('.').next()).collect()
    }
}

/// The known instance types that meet a pool's requirements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fit {
    pub instance_types: Vec<String>,
    /// How many types nodeledger knows in this cloud.
    pub known_types: i64,
    /// Requirements on facts that nodeledger does not have. They may rule out more.
    pub unchecked: Vec<String>,
    /// The lowest price of one node, among the types that have a price.
    pub least_per_hour: Option<Money>,
    /// The highest such price.
    pub most_per_hour: Option<Money>,
    pub currency: Option<String>,
}

/// Something that holds nodes back until it clears.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Blocker {
    pub kind: BlockerKind,
    /// `namespace/name` of a budget or pod, a workload, or a node's name.
    pub name: String,
    pub detail: String,
    pub node_ids: Vec<NodeId>,
}

impl Blocker {
    /// What the blocker is, worded for the row of one of its nodes.
    pub fn in_words(&self) -> String {
        let is_pod = self.name.contains('/');
        match self.kind {
            BlockerKind::NoRoom if is_pod => {
                format!(
                    "the pods of {}, which fit nowhere else",
                    without_kind(&self.name)
                )
            }
            BlockerKind::NoRoom => "its pods, which fit nowhere else".to_owned(),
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
    /// The capacity type of replaced nodes, `added`, `unchanged`, or `all`.
    pub group: String,
    /// How many there are today. For a file, it is how many there are afterwards.
    pub nodes: i64,
    pub currency: Option<String>,
    pub before: Option<Money>,
    /// Null if a node has no successor of a known price.
    pub least_after: Option<Money>,
    /// The cost if the cloud takes the dearest type that each spot launch offers it.
    pub most_after: Option<Money>,
}

impl CostRange {
    /// The `group` of a row that sums up all nodes.
    pub const ALL: &str = "all";
}

/// How applying went.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub applied_by: String,
    pub applied_at: DateTime<Utc>,
    /// Whether fields that another manager owns were overwritten.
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
    /// Says which objects were changed, with a sentence for each.
    pub fn summary(&self) -> String {
        let mut sentences = Vec::new();
        for Applied {
            action, kind, name, ..
        } in &self.changed
        {
            sentences.push(format!("{} {kind} {name}.", action.label()));
        }
        if let Some(Applied { kind, name, .. }) = &self.maybe_changed {
            sentences.push(format!("The change to {kind} {name} may have been made."));
        }

        if sentences.is_empty() {
            return "Nothing was changed.".to_owned();
        }
        sentences.join(" ")
    }
}
