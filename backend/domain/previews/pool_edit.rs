//! Finds the nodes that an edit of a pool makes go although it drifts none of them.
//!
//! That happens when a budget opens for nodes that were waiting, when nodes expire sooner, and when
//! consolidation gets more to do.

use crate::domain::base::time::Time;
use crate::domain::previews::removal::{PacedBy, Removal};
use crate::domain::previews::view::reason::{DRIFTED, EMPTY, EXPIRED, UNDERUTILIZED};
use crate::domain::previews::widening::newly_allowed;
use crate::domain::scheduling::budgets::{self, Budget};
use crate::domain::scheduling::disruption::{Consolidation, Reach, SettingPaths, lifetime};
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet::{Fleet, HORIZON};
use crate::domain::templates::fleet_node::FleetNode;

const BUDGETS_PATH: &str = "spec.disruption.budgets";

/// What an edit of a pool changes, worked out once for all of the pool's nodes.
pub struct PoolEdit<'a> {
    edit: &'a Edit<'a>,
    fleet: &'a Fleet,
    paths: SettingPaths,
    /// The reasons for which the budgets let a node go sooner than they did.
    opened_for: Vec<&'static str>,
    /// Whether it allows machines that it did not, which may be cheaper.
    widens: bool,
}

impl<'a> PoolEdit<'a> {
    pub fn new(edit: &'a Edit<'a>, fleet: &'a Fleet) -> Self {
        let mut opened_for = Vec::new();
        let budgets_before = Budget::of_pool(edit.before);
        let budgets_after = Budget::of_pool(edit.after);
        for reason in [DRIFTED, EXPIRED, EMPTY, UNDERUTILIZED] {
            let opening_before = next_opening(&budgets_before, reason, fleet);
            if next_opening(&budgets_after, reason, fleet) < opening_before {
                opened_for.push(reason);
            }
        }
        Self {
            edit,
            fleet,
            paths: SettingPaths::of_pool(edit.after),
            opened_for,
            widens: !newly_allowed(edit.before, edit.after).is_empty(),
        }
    }

    /// One removal for each reason for which the edit makes this node go.
    pub fn removals<'n>(&self, node: &'n FleetNode) -> Vec<Removal<'n>> {
        let mut removals = Vec::new();
        if let Some(drift) = self.released_drift(node) {
            removals.push(budgeted(node, drift, DRIFTED));
        }
        if let Some(drift) = self.expiry(node) {
            removals.push(budgeted(node, drift, EXPIRED));
        }

        // Where the pods cannot be seen, a node may be either empty or in use.
        let may_be_empty = node.pods == 0 || self.fleet.pods_are_unknown;
        let may_be_in_use = node.pods > 0 || self.fleet.pods_are_unknown;
        if may_be_empty && let Some(drift) = self.consolidation(EMPTY) {
            removals.push(budgeted(node, drift, EMPTY));
        }
        if may_be_in_use && let Some(drift) = self.consolidation(UNDERUTILIZED) {
            removals.push(budgeted(node, drift, UNDERUTILIZED));
        }
        removals
    }

    /// The drift of a node that had drifted before, if the budgets now let it go.
    fn released_drift(&self, node: &FleetNode) -> Option<Drift> {
        let reason = node.drifted.as_deref()?;
        if !self.opened_for.contains(&DRIFTED) {
            return None;
        }
        let detail = "Lets the nodes go that have drifted already";
        Some(Drift::new(reason, BUDGETS_PATH, Likelihood::Will, detail))
    }

    /// The node's expiry, if the edit brings it nearer or lets it happen.
    fn expiry(&self, node: &FleetNode) -> Option<Drift> {
        let new_lifetime = lifetime(self.edit.after)?;
        let is_shorter = lifetime(self.edit.before).is_none_or(|old| new_lifetime < old);
        let age = self.fleet.now - node.created_at;

        if !is_shorter {
            if age < new_lifetime || !self.opened_for.contains(&EXPIRED) {
                return None;
            }
            let detail = "Lets the nodes go that have expired already";
            return Some(Drift::new(EXPIRED, BUDGETS_PATH, Likelihood::Will, detail));
        }

        let field = self.paths.lifetime;
        let drift = if age >= new_lifetime {
            let detail = "Expires the nodes that are already older than that";
            Drift::new(EXPIRED, field, Likelihood::Will, detail)
        } else if age + HORIZON >= new_lifetime {
            let detail = "Expires nodes sooner, within 8 days";
            Drift::new(EXPIRED, field, Likelihood::Will, detail)
        } else {
            let detail = "Expires nodes sooner, in more than 8 days";
            Drift::new(EXPIRED, field, Likelihood::May, detail)
        };
        Some(drift)
    }

    /// A node's consolidation for a reason, `EMPTY` or `UNDERUTILIZED`, if the edit gives
    /// Karpenter a new chance at it. Whether Karpenter takes the chance is not known.
    fn consolidation(&self, reason: &'static str) -> Option<Drift> {
        let is_in_use = reason == UNDERUTILIZED;
        let after = Consolidation::of_pool(self.edit.after)?;
        if is_in_use && after.reach == Reach::EmptyNodes {
            return None;
        }
        let nodes = if is_in_use {
            "any node that is underused"
        } else {
            "empty nodes"
        };

        let Some(before) = Consolidation::of_pool(self.edit.before) else {
            let detail = format!("Switches consolidation on, which removes {nodes}");
            return Some(Drift::new(reason, self.paths.wait, Likelihood::May, detail));
        };
        if is_in_use && after.reach > before.reach {
            let detail = "Lets consolidation remove more of the nodes that run pods";
            return Some(Drift::new(
                reason,
                self.paths.reach,
                Likelihood::May,
                detail,
            ));
        }
        if after.wait < before.wait {
            let detail = format!("Lets consolidation remove {nodes} sooner");
            return Some(Drift::new(reason, self.paths.wait, Likelihood::May, detail));
        }
        if self.opened_for.contains(&reason) {
            let detail = format!("Lets consolidation remove {nodes}");
            return Some(Drift::new(reason, BUDGETS_PATH, Likelihood::May, detail));
        }
        if is_in_use && self.widens {
            let detail =
                "Allows machines that may be cheaper, to which consolidation can move the pods";
            return Some(Drift::new(
                reason,
                self.paths.requirements,
                Likelihood::May,
                detail,
            ));
        }
        None
    }
}

fn budgeted<'n>(node: &'n FleetNode, drift: Drift, budget_reason: &'static str) -> Removal<'n> {
    Removal {
        node,
        drift,
        paced_by: PacedBy::Budgets(budget_reason),
    }
}

/// When a pool's budgets next let a node go for a reason. If they do not within the time that a
/// preview looks ahead, the result is the end of that time.
fn next_opening(budgets: &[Budget], reason: &str, fleet: &Fleet) -> Time {
    // Only "none" against "some" matters here, and a percentage of one node is rounded up to one.
    let pool_size = 1;
    let windows = budgets::windows(budgets, reason, pool_size, fleet.horizon());
    match windows.iter().find(|window| window.nodes != Some(0)) {
        Some(open) => open.from,
        None => fleet.horizon().to,
    }
}
