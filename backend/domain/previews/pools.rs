//! The pools that a change reaches, and the pace at which their nodes go.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::domain::base::ids::NodeId;
use crate::domain::base::time::Time;
use crate::domain::previews::blockers::Blockers;
use crate::domain::previews::cost;
use crate::domain::previews::removal::{Removal, Restraint};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{PoolImpact, reason};
use crate::domain::scheduling::budgets::{self, Budget, Window};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;

/// A schedule that fires every few minutes has thousands of windows, and a preview lists only the first.
const MOST_WINDOWS: usize = 400;

/// A pool whose own template or class is in the change.
pub struct AffectedPool<'a> {
    name: &'a str,
    /// `None` if its object is not known.
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
    pub is_deleted: bool,
    pub nodes: Vec<&'a FleetNode>,
}

/// The nodes of one pool that go under the same budgets.
pub struct Lane {
    /// The reason by which budgets are chosen. `None` where none is asked.
    reason: Option<&'static str>,
    nodes: Vec<NodeId>,
    windows: Vec<Window>,
    /// How many of the pool's nodes use up its budgets already.
    busy: i64,
}

impl<'a> AffectedPool<'a> {
    pub fn all(steps: &'a [Step], fleet: &'a Fleet, governed: &[&'a FleetNode]) -> Vec<Self> {
        let mut names: BTreeSet<_> = governed
            .iter()
            .filter_map(|node| node.pool.as_deref())
            .collect();
        names.extend(
            steps
                .iter()
                .filter(|step| step.is_pool())
                .map(|step| step.name.as_str()),
        );
        names
            .into_iter()
            .map(|name| Self::named(name, steps, fleet))
            .collect()
    }

    fn named(name: &'a str, steps: &'a [Step], fleet: &'a Fleet) -> Self {
        let nodes = fleet
            .nodes
            .iter()
            .filter(|node| node.pool.as_deref() == Some(name))
            .collect();
        match steps
            .iter()
            .find(|step| step.is_pool() && step.name == name)
        {
            Some(step) => Self {
                name,
                before: step.before.as_ref().map(|live| &live.manifest),
                after: step.after.as_ref(),
                is_deleted: step.after.is_none(),
                nodes,
            },
            None => {
                let live = fleet
                    .pools()
                    .find(|live| live.name() == name)
                    .map(|live| &live.manifest);
                Self {
                    name,
                    before: live,
                    after: live,
                    is_deleted: false,
                    nodes,
                }
            }
        }
    }

    fn budgets(&self) -> Vec<Budget> {
        if self.is_deleted {
            Vec::new()
        } else {
            Budget::of_pool(self.after.unwrap_or(&Value::Null))
        }
    }

    /// With no reason, there is one window without a limit.
    fn windows(&self, reason: Option<&str>, fleet: &Fleet) -> Vec<Window> {
        let total = self.nodes.iter().filter(|node| node.is_initialized).count() as i64;
        match reason {
            Some(reason) => budgets::windows(&self.budgets(), reason, total, fleet.horizon()),
            None => vec![Window {
                from: fleet.now,
                to: fleet.horizon().to,
                nodes: None,
            }],
        }
    }

    pub fn lanes(&self, removals: &[Removal], fleet: &Fleet) -> Vec<Lane> {
        let mut nodes_by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for removal in removals
            .iter()
            .filter(|removal| removal.node.pool.as_deref() == Some(self.name))
        {
            let reason = match removal.restraint {
                Restraint::Budgets(reason) => Some(reason),
                Restraint::Forced | Restraint::Tool(_) => None,
            };
            nodes_by_reason
                .entry(reason)
                .or_default()
                .push(removal.node.id);
        }
        let busy = self
            .nodes
            .iter()
            .filter(|node| node.is_initialized && node.is_busy)
            .count() as i64;
        let lane = |(reason, nodes)| Lane {
            reason,
            nodes,
            windows: self.windows(reason, fleet),
            busy,
        };
        nodes_by_reason.into_iter().map(lane).collect()
    }

    pub fn impact(&self, lanes: &[Lane], blockers: &Blockers, fleet: &Fleet) -> PoolImpact {
        let is_forced = !lanes.is_empty() && lanes.iter().all(|lane| lane.reason.is_none());
        let budgets = if is_forced {
            Vec::new()
        } else {
            self.budgets()
        };
        let mut windows = self.windows(Some(reason::DRIFTED), fleet);
        windows.truncate(MOST_WINDOWS);
        PoolImpact {
            name: self.name.to_owned(),
            nodes: self.nodes.len() as i64,
            replaced: lanes.iter().map(Lane::size).sum(),
            max_parallel: max_parallel(lanes),
            budgets: budgets.iter().map(ToString::to_string).collect(),
            starts_at: lanes.iter().filter_map(Lane::starts_at).min(),
            estimated_seconds: match lanes {
                [only] => only.estimated_seconds(blockers, fleet),
                _ => None,
            },
            windows,
            types_before: self.before.map(|pool| cost::fit(pool, self, fleet)),
            types_after: self.after.map(|pool| cost::fit(pool, self, fleet)),
        }
    }
}

/// A node that goes for one reason uses up the budgets for every reason, so the widest of them bounds them all.
fn max_parallel(lanes: &[Lane]) -> i64 {
    let mut forced = 0;
    let mut budgeted = 0;
    let mut widest = 0;
    for lane in lanes {
        if lane.reason.is_none() {
            forced += lane.size();
        } else {
            budgeted += lane.room_now().min(lane.size());
            widest = widest.max(lane.room_now());
        }
    }
    forced + budgeted.min(widest)
}

impl Lane {
    fn size(&self) -> i64 {
        self.nodes.len() as i64
    }

    /// How many more nodes may go in a window.
    fn room(&self, window: &Window) -> i64 {
        window
            .nodes
            .map_or(i64::MAX, |allowed| allowed.saturating_sub(self.busy).max(0))
    }

    fn room_now(&self) -> i64 {
        self.windows.first().map_or(0, |window| self.room(window))
    }

    fn first_open_window(&self) -> Option<&Window> {
        self.windows.iter().find(|window| self.room(window) > 0)
    }

    fn starts_at(&self) -> Option<Time> {
        self.first_open_window().map(|window| window.from)
    }

    /// Its nodes, if the budgets let none go now.
    pub fn held_nodes(&self) -> Vec<NodeId> {
        if self.room_now() == 0 {
            self.nodes.clone()
        } else {
            Vec::new()
        }
    }

    /// `None` if every node is blocked, or if Karpenter decides how many go.
    fn estimated_seconds(&self, blockers: &Blockers, fleet: &Fleet) -> Option<i64> {
        let unblocked = self
            .nodes
            .iter()
            .filter(|node| blockers.names_for(**node).is_empty())
            .count() as i64;
        let is_up_to_karpenter = self.reason.is_some_and(|own| own != reason::DRIFTED);
        if unblocked == 0 || is_up_to_karpenter {
            return None;
        }
        let at_once = self.room(self.first_open_window()?).min(unblocked);
        let rounds = (unblocked + at_once - 1) / at_once;
        Some(rounds * fleet.seconds_per_replacement?)
    }
}
