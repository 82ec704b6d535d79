//! A removal is one node that a change makes go, with the reason and with what sets its pace.
//!
//! The word covers both a node that is replaced by another and one that is only taken away.

use crate::domain::previews::view::reason;
use crate::domain::templates::drift::{Drift, Pace};
use crate::domain::templates::fleet_node::FleetNode;

/// A node that will or may go.
#[derive(Clone)]
pub struct Removal<'a> {
    pub node: &'a FleetNode,
    /// Why it goes, and how certain that is.
    pub drift: Drift,
    pub paced_by: PacedBy,
}

/// What sets the pace at which a node goes.
#[derive(Clone, Copy, Debug)]
pub enum PacedBy {
    /// Its pool's disruption budgets for this reason do.
    Budgets(&'static str),
    /// Nothing does: Karpenter deletes the node without asking the budgets. Only its drain can
    /// wait.
    Nothing,
    /// Another tool than Karpenter does, such as Terraform, Launchpad or a cloud.
    Tool(Pace),
}

impl Removal<'_> {
    /// The reason by which its pool's budgets are chosen, or `None` if they are not asked.
    pub fn budget_reason(&self) -> Option<&'static str> {
        match self.paced_by {
            PacedBy::Budgets(reason) => Some(reason),
            PacedBy::Nothing | PacedBy::Tool(_) => None,
        }
    }

    pub fn is_budgeted(&self) -> bool {
        self.budget_reason().is_some()
    }

    /// Whether Karpenter launches what the node's pods need before it takes the node away.
    pub fn is_replacement(&self) -> bool {
        matches!(
            self.budget_reason(),
            Some(reason::DRIFTED | reason::EXPIRED)
        )
    }

    /// Whether the node goes whether or not its pods fit elsewhere.
    pub fn is_deletion(&self) -> bool {
        matches!(self.paced_by, PacedBy::Nothing)
    }

    pub fn is_consolidation(&self) -> bool {
        matches!(
            self.budget_reason(),
            Some(reason::EMPTY | reason::UNDERUTILIZED)
        )
    }

    /// Whether the node may go only because its pool allows machines that it did not.
    pub fn is_by_widening(&self) -> bool {
        self.is_consolidation() && self.drift.field.ends_with(".requirements")
    }

    pub fn is_by_karpenter(&self) -> bool {
        !matches!(self.paced_by, PacedBy::Tool(_))
    }

    /// Whether a pod that cannot be evicted keeps the node. A `terminationGracePeriod` overrides
    /// such a pod for drift and for deletion, but for no other reason.
    pub fn waits_for_pods(&self) -> bool {
        match self.paced_by {
            PacedBy::Budgets(reason::DRIFTED) | PacedBy::Nothing => !self.node.has_deadline,
            PacedBy::Budgets(_) => true,
            PacedBy::Tool(_) => false,
        }
    }
}

/// The names of the removals' nodes that Karpenter replaces, oldest first.
pub fn replacement_order(removals: &[Removal]) -> Vec<String> {
    let mut nodes = Vec::new();
    for removal in removals {
        if removal.is_replacement() {
            nodes.push(removal.node);
        }
    }
    nodes.sort_by_key(|node| (node.created_at, &node.name));
    nodes.iter().map(|node| node.name.clone()).collect()
}
