//! Finds the Karpenter pools that a change reaches, and describes what happens in each.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::domain::base::ids::NodeId;
use crate::domain::previews::allowed::Allowed;
use crate::domain::previews::blockers::Blockers;
use crate::domain::previews::pace::{self, RemovalQueue};
use crate::domain::previews::planning::{BothPlans, Side};
use crate::domain::previews::removal::Removal;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Fit, PoolImpact, reason};
use crate::domain::scheduling::budgets::{self, Budget, Window};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::karpenter::class_reference::class_of;

/// A schedule that fires every few minutes has thousands of windows. A preview lists this many.
const MOST_WINDOWS: usize = 400;

/// A pool that is in the change, or that has a class that is.
pub struct AffectedPool<'a> {
    pub name: &'a str,
    /// Its manifest now, or `None` if the cluster is not known to have one.
    pub before: Option<&'a Value>,
    /// Its manifest after the change, or `None` if that is not known or the pool is deleted.
    pub after: Option<&'a Value>,
    is_deleted: bool,
    pub nodes: Vec<&'a FleetNode>,
}

impl<'a> AffectedPool<'a> {
    /// The affected pools, by name. `governed` are the nodes of the templates in the change.
    pub fn all(steps: &'a [Step], fleet: &'a Fleet, governed: &[&'a FleetNode]) -> Vec<Self> {
        let mut names: BTreeSet<_> = governed
            .iter()
            .filter_map(|node| node.pool.as_deref())
            .collect();
        for step in steps {
            if step.is_pool() {
                names.insert(&step.name);
            }
        }
        for pool in fleet.pools() {
            let Some(class) = class_of(&pool.manifest) else {
                continue;
            };
            if steps
                .iter()
                .any(|step| step.kind == class.kind && step.name == class.name)
            {
                names.insert(pool.name());
            }
        }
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

        if let Some(step) = steps
            .iter()
            .find(|step| step.is_pool() && step.name == name)
        {
            return Self {
                name,
                before: step.manifest_before(),
                after: step.after.as_ref(),
                is_deleted: step.after.is_none(),
                nodes,
            };
        }

        let live = fleet.pools().find(|live| live.name() == name);
        let manifest = live.map(|live| &live.manifest);
        Self {
            name,
            before: manifest,
            after: manifest,
            is_deleted: false,
            nodes,
        }
    }

    /// Sorts the pool's removals by the budgets that they wait for.
    pub fn removal_queues(&self, removals: &[Removal], fleet: &Fleet) -> Vec<RemovalQueue> {
        let mut nodes_by_reason: BTreeMap<_, Vec<NodeId>> = BTreeMap::new();
        for removal in removals {
            if removal.node.pool.as_deref() == Some(self.name) {
                let nodes = nodes_by_reason.entry(removal.budget_reason()).or_default();
                nodes.push(removal.node.id);
            }
        }

        let busy_nodes = self.initialized_nodes().filter(|node| node.is_busy).count() as i64;
        let mut queues = Vec::new();
        for (budget_reason, nodes) in nodes_by_reason {
            let windows = match budget_reason {
                Some(reason) => self.windows(reason, fleet),
                None => vec![Window {
                    from: fleet.now,
                    to: fleet.horizon().to,
                    nodes: None,
                }],
            };
            queues.push(RemovalQueue {
                budget_reason,
                nodes,
                windows,
                busy_nodes,
            });
        }
        queues
    }

    /// What happens in the pool, given its [`Self::removal_queues`].
    pub fn impact(
        &self,
        queues: &[RemovalQueue],
        blockers: &Blockers,
        fleet: &Fleet,
        plans: Option<&BothPlans>,
    ) -> PoolImpact {
        let ignores_budgets =
            !queues.is_empty() && queues.iter().all(|queue| queue.budget_reason.is_none());
        let budgets = if ignores_budgets {
            Vec::new()
        } else {
            self.budgets()
        };

        let estimated_seconds = match queues {
            [only] => only.estimated_seconds(blockers, fleet),
            _ => None,
        };
        let mut windows = self.windows(reason::DRIFTED, fleet);
        windows.truncate(MOST_WINDOWS);

        PoolImpact {
            name: self.name.to_owned(),
            nodes: self.nodes.len() as i64,
            replaced: queues.iter().map(RemovalQueue::size).sum(),
            max_parallel: pace::max_parallel(queues),
            budgets: budgets.iter().map(Budget::to_string).collect(),
            starts_at: queues.iter().filter_map(RemovalQueue::starts_at).min(),
            estimated_seconds,
            windows,
            types_before: plans.and_then(|plans| self.fit(&plans.without_change)),
            types_after: plans.and_then(|plans| self.fit(&plans.with_change)),
        }
    }

    fn fit(&self, side: &Side) -> Option<Fit> {
        Allowed::in_pool(self.name, side).map(Allowed::into_fit)
    }

    /// Its budgets after the change. A pool whose manifest is not known gets Karpenter's default.
    fn budgets(&self) -> Vec<Budget> {
        if self.is_deleted {
            return Vec::new();
        }
        Budget::of_pool(self.after.unwrap_or(&Value::Null))
    }

    fn windows(&self, reason: &str, fleet: &Fleet) -> Vec<Window> {
        let pool_size = self.initialized_nodes().count() as i64;
        budgets::windows(&self.budgets(), reason, pool_size, fleet.horizon())
    }

    /// Karpenter counts only these nodes when it works out a budget.
    fn initialized_nodes(&self) -> impl Iterator<Item = &FleetNode> {
        self.nodes
            .iter()
            .copied()
            .filter(|node| node.is_initialized)
    }
}
