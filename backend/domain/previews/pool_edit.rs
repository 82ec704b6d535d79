//! The edits of a pool that drift nothing and still make nodes go: budgets, expiry and consolidation.

use serde_json::Value;

use crate::domain::base::time::Time;
use crate::domain::previews::cost::Widening;
use crate::domain::previews::removal::{Removal, Restraint};
use crate::domain::previews::view::reason::{DRIFTED, EMPTY, EXPIRED, UNDERUTILIZED};
use crate::domain::scheduling::budgets::{self, Budget};
use crate::domain::scheduling::disruption::{Consolidation, Reach, SettingPaths, lifetime};
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet::{Fleet, HORIZON};
use crate::domain::templates::fleet_node::FleetNode;

const BUDGETS: &str = "spec.disruption.budgets";

/// What an edit of a pool changes, worked out once for all of its nodes.
pub struct PoolEdit<'a> {
    edit: &'a Edit<'a>,
    fleet: &'a Fleet,
    fields: SettingPaths,
    /// The reasons for which the budgets let a node go sooner than they did.
    opened_for: Vec<&'static str>,
    widening: Widening,
}

/// When a pool's budgets next let a node go. If they do not within the horizon, it is the horizon's end.
fn next_opening(pool: &Value, reason: &str, fleet: &Fleet) -> Time {
    let windows = budgets::windows(&Budget::of_pool(pool), reason, 1, fleet.horizon());
    windows
        .iter()
        .find(|window| window.nodes != Some(0))
        .map_or(fleet.horizon().to, |window| window.from)
}

impl<'a> PoolEdit<'a> {
    pub fn new(edit: &'a Edit<'a>, nodes: &[&FleetNode], fleet: &'a Fleet) -> Self {
        let opens = |reason: &&str| {
            next_opening(edit.after, reason, fleet) < next_opening(edit.before, reason, fleet)
        };
        Self {
            edit,
            fleet,
            fields: SettingPaths::of_pool(edit.after),
            opened_for: [DRIFTED, EXPIRED, EMPTY, UNDERUTILIZED]
                .into_iter()
                .filter(opens)
                .collect(),
            widening: Widening::of(edit, nodes, fleet),
        }
    }

    pub fn removals<'n>(&self, node: &'n FleetNode) -> Vec<Removal<'n>> {
        let mut removals = Vec::new();
        let mut add = |reason: &'static str, drift: Option<Drift>| {
            removals.extend(drift.map(|drift| Removal {
                node,
                drift,
                restraint: Restraint::Budgets(reason),
            }));
        };
        add(DRIFTED, self.released(node));
        add(EXPIRED, self.expired(node));
        // Where the pods cannot be seen, a node may be either empty or in use.
        if node.pods == 0 || self.fleet.pods_are_unknown {
            add(EMPTY, self.consolidated(node, EMPTY));
        }
        if node.pods > 0 || self.fleet.pods_are_unknown {
            add(UNDERUTILIZED, self.consolidated(node, UNDERUTILIZED));
        }
        removals
    }

    fn released(&self, node: &FleetNode) -> Option<Drift> {
        let reason = node.drifted.as_deref()?;
        let detail = "Lets the nodes go that have drifted already";
        self.opened_for
            .contains(&DRIFTED)
            .then(|| Drift::new(reason, BUDGETS, Likelihood::Will, detail))
    }

    fn expired(&self, node: &FleetNode) -> Option<Drift> {
        let limit = lifetime(self.edit.after)?;
        let age = self.fleet.now - node.created_at;
        let is_shorter = lifetime(self.edit.before).is_none_or(|before| limit < before);
        let expires =
            |field, certainty, detail| Some(Drift::new(EXPIRED, field, certainty, detail));
        if is_shorter && age >= limit {
            expires(
                self.fields.lifetime,
                Likelihood::Will,
                "Expires the nodes that are already older than that",
            )
        } else if is_shorter && age + HORIZON >= limit {
            expires(
                self.fields.lifetime,
                Likelihood::Will,
                "Expires nodes sooner, within 8 days",
            )
        } else if is_shorter {
            expires(
                self.fields.lifetime,
                Likelihood::May,
                "Expires nodes sooner, in more than 8 days",
            )
        } else if age >= limit && self.opened_for.contains(&EXPIRED) {
            expires(
                BUDGETS,
                Likelihood::Will,
                "Lets the nodes go that have expired already",
            )
        } else {
            None
        }
    }

    /// Whether Karpenter gets a new chance to consolidate a node. If it takes the chance is not known.
    fn consolidated(&self, node: &FleetNode, reason: &'static str) -> Option<Drift> {
        let is_in_use = reason == UNDERUTILIZED;
        let needed = if is_in_use {
            Reach::Balanced
        } else {
            Reach::EmptyNodes
        };
        let after =
            Consolidation::of_pool(self.edit.after).filter(|after| after.reach >= needed)?;
        let may_go = |field, detail: &str| Some(Drift::new(reason, field, Likelihood::May, detail));
        let nodes = if is_in_use {
            "any node that is underused"
        } else {
            "empty nodes"
        };

        let Some(before) = Consolidation::of_pool(self.edit.before) else {
            return may_go(
                self.fields.wait,
                &format!("Switches consolidation on, which removes {nodes}"),
            );
        };
        if is_in_use && after.reach > before.reach {
            may_go(
                self.fields.reach,
                "Lets consolidation remove more of the nodes that run pods",
            )
        } else if after.wait < before.wait {
            may_go(
                self.fields.wait,
                &format!("Lets consolidation remove {nodes} sooner"),
            )
        } else if self.opened_for.contains(&reason) {
            may_go(BUDGETS, &format!("Lets consolidation remove {nodes}"))
        } else if is_in_use && self.widening.undercuts(node) {
            may_go(
                self.fields.requirements,
                "Allows machines that may be cheaper, to which consolidation can move the pods",
            )
        } else {
            None
        }
    }
}
