//! Asks the planner twice: what Karpenter would do with a change, and what it would do without.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use serde_json::Value;

use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::live_templates::{after_change, is_same_object};
use crate::domain::plans::planner;
use crate::domain::plans::scenario::{PodRole, Pool, Scenario, Task};
use crate::domain::plans::view::{Plan, PoolOutlook};
use crate::domain::previews::removal::{Removal, replacement_order};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Action;
use crate::domain::scheduling::requirement::Requirement;
use crate::domain::templates::fleet::Fleet;

/// What the planner needs to know for a preview.
pub struct Planning {
    /// The cluster as it is today, with today's pools.
    scenario: Scenario,
    pools_after: Vec<Pool>,
}

/// Gives each node of a fleet the number of its pods, without daemons and static pods.
pub fn count_pods(fleet: &mut Fleet, scenario: &Scenario) {
    let mut pods_by_node: HashMap<&String, i64> = HashMap::new();
    for pods in &scenario.pods {
        if let Some(node) = &pods.node
            && pods.role == PodRole::Workload
        {
            *pods_by_node.entry(node).or_default() += i64::from(pods.count);
        }
    }
    for node in &mut fleet.nodes {
        node.pods = pods_by_node.get(&node.name).copied().unwrap_or(0);
    }
}

/// The stored pools and classes. A step has just read its pool from the cluster, and knows better.
fn templates_before(stored: &[Value], steps: &[Step]) -> Vec<Value> {
    let pool_steps = steps.iter().filter(|step| step.is_pool());
    let pools: Vec<_> = pool_steps
        .filter_map(Step::manifest_before)
        .cloned()
        .collect();
    after_change(stored, &pools)
}

/// The pools and classes that a cluster has once these steps are applied.
fn templates_after(before: &[Value], steps: &[Step]) -> Vec<Value> {
    let mut written = Vec::new();
    let mut deleted = Vec::new();
    for step in steps {
        match step.action() {
            Action::Create | Action::Update => written.extend(step.after.clone()),
            Action::Delete => deleted.extend(step.manifest_before()),
            Action::None => {}
        }
    }
    let mut templates = after_change(before, &written);
    templates.retain(|template| !deleted.iter().any(|old| is_same_object(old, template)));
    templates
}

/// A plan, with the pools that it was made for.
pub struct Side {
    pub plan: Plan,
    pub pools: Vec<Pool>,
}

impl Side {
    pub fn pool(&self, name: &str) -> Option<&Pool> {
        let mut pools = self.pools.iter();
        pools.find(|pool| pool.name() == name)
    }

    pub fn outlook(&self, name: &str) -> Option<&PoolOutlook> {
        self.plan.pools.iter().find(|outlook| outlook.pool == name)
    }
}

/// The two plans of a preview.
pub struct BothPlans {
    pub with_change: Side,
    pub without_change: Side,
    /// What was asked for the plan with the change.
    pub task: Task,
    /// The names of the nodes that the change deletes, whether or not their pods fit elsewhere.
    pub deleted: HashSet<String>,
}

impl Planning {
    /// `scenario` has no pools yet, and `templates` are the cluster's stored pools and classes.
    pub fn new(
        mut scenario: Scenario,
        catalog: &MachineCatalog,
        templates: &[Value],
        steps: &[Step],
    ) -> Self {
        let templates_today = templates_before(templates, steps);
        catalog.add_to(&mut scenario, &templates_after(&templates_today, steps));
        Self {
            pools_after: mem::replace(&mut scenario.pools, catalog.pools(&templates_today)),
            scenario,
        }
    }

    pub(super) fn run(self, removals: &[Removal]) -> BothPlans {
        let task = Task {
            replace: replacement_order(removals),
            consolidate: pools_to_consolidate(removals),
        };

        let mut scenario = self.scenario;
        let mut without_change = Side {
            plan: plan_without_change(&mut scenario, &task),
            pools: mem::replace(&mut scenario.pools, self.pools_after),
        };

        let deletions = removals.iter().filter(|removal| removal.is_deletion());
        let deleted: HashSet<_> = deletions.map(|removal| removal.node.name.clone()).collect();
        for node in &mut scenario.nodes {
            node.is_deleting |= deleted.contains(&node.name);
        }
        let mut plan = planner::plan(&scenario, &task);
        if only_consolidates_as_today(&task, &plan, &without_change.plan) {
            // None of those steps is the change's doing, so neither plan shows them.
            plan = planner::plan(&scenario, &Task::default());
            mem::swap(&mut scenario.pools, &mut without_change.pools);
            without_change.plan = plan_without_change(&mut scenario, &Task::default());
            mem::swap(&mut scenario.pools, &mut without_change.pools);
        }
        add_later_moves_to_spot(&mut plan, &scenario, &without_change);
        let with_change = Side {
            plan,
            pools: scenario.pools,
        };
        BothPlans {
            with_change,
            without_change,
            task,
            deleted,
        }
    }
}

fn only_consolidates_as_today(task: &Task, with_change: &Plan, without_change: &Plan) -> bool {
    task.replace.is_empty()
        && !with_change.steps.is_empty()
        && with_change.removed == without_change.removed
        && with_change.change_per_hour.is_some()
        && with_change.change_per_hour == without_change.change_per_hour
}

/// Once a pool allows spot, its nodes come back as spot whenever they are replaced, at the latest
/// when they expire. So stateful pods count as moving even if something holds their nodes today.
fn add_later_moves_to_spot(plan: &mut Plan, scenario: &Scenario, today: &Side) {
    let allows_spot = |pool: &Pool| {
        let requirements = Requirement::of_pool(&pool.manifest);
        Requirement::all_admit(&requirements, "karpenter.sh/capacity-type", "spot")
    };
    let mut opened_pools = HashSet::new();
    for pool in &scenario.pools {
        let before = today.pool(pool.name());
        if allows_spot(pool) && before.is_some_and(|before| !allows_spot(before)) {
            opened_pools.insert(pool.name());
        }
    }

    let mut task = Task::default();
    for node in &scenario.nodes {
        let pool = node.pool.as_deref();
        if pool.is_some_and(|pool| opened_pools.contains(pool)) {
            task.replace.push(node.name.clone());
        }
    }
    if !task.replace.is_empty() {
        plan.stateful_moved_to_spot = planner::plan(scenario, &task).stateful_moved_to_spot;
    }
}

/// The pools in which the change drifts nothing, but gives consolidation more to do.
fn pools_to_consolidate(removals: &[Removal]) -> Vec<String> {
    let mut pools = BTreeSet::new();
    for removal in removals.iter().filter(|removal| removal.is_consolidation()) {
        pools.extend(removal.node.pool.as_deref());
    }
    for removal in removals.iter().filter(|removal| removal.is_replacement()) {
        if let Some(pool) = removal.node.pool.as_deref() {
            pools.remove(pool);
        }
    }
    pools.into_iter().map(str::to_owned).collect()
}

fn plan_without_change(scenario: &mut Scenario, task_with_change: &Task) -> Plan {
    let task = Task {
        replace: Vec::new(),
        consolidate: task_with_change.consolidate.clone(),
    };
    let has_pods_to_place = !task.consolidate.is_empty()
        || scenario.pods.iter().any(|pods| pods.node.is_none())
        || scenario.nodes.iter().any(|node| node.is_deleting);
    if has_pods_to_place {
        return planner::plan(scenario, &task);
    }

    // No pod moves, so the planner is spared reading them all.
    let pods = mem::take(&mut scenario.pods);
    let plan = planner::plan(scenario, &task);
    scenario.pods = pods;
    plan
}
