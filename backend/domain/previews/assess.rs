//! Puts together the impact of a change, from its steps and the fleet. This is the entry point of
//! previews.

use std::collections::HashSet;

use crate::domain::base::ids::NodeId;
use crate::domain::previews::blockers::Blockers;
use crate::domain::previews::effect::Fate;
use crate::domain::previews::find_removals::find_removals;
use crate::domain::previews::outlook::Outlook;
use crate::domain::previews::planning::Planning;
use crate::domain::previews::pools::AffectedPool;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Impact, ObjectChange, Replaced};
use crate::domain::previews::{changes, cost, machines, remarks};
use crate::domain::templates::fleet::Fleet;

const SAVING_BY_ANY_ROLLOUT: &str = "Any rollout packs today's pods anew, on the cheapest nodes \
    that the pool allows. How much of the saving consolidation would bring without this change \
    was not checked.";

/// Works out what these steps would do to the fleet. Files need no `planning`.
pub fn assess(steps: &[Step], fleet: &Fleet, planning: Option<Planning>) -> Impact {
    let governed: Vec<_> = fleet
        .nodes
        .iter()
        .filter(|node| steps.iter().any(|step| step.governs(node)))
        .collect();
    let has_files = steps.iter().any(Step::is_file);
    let mut pools = Vec::new();
    if !has_files {
        pools = AffectedPool::all(steps, fleet, &governed);
    }

    let mut removals = find_removals(steps, fleet);
    let mut outlook = None;
    let mut spared = HashSet::new();
    if let Some(planning) = planning
        && !pools.is_empty()
    {
        let plans = planning.run(&removals);
        let found = outlook.insert(Outlook::of(plans, &pools, &removals, fleet));
        spared.clone_from(&found.spared);
    }
    removals.retain(|removal| !spared.contains(&removal.node.id));

    let mut blockers = Blockers::find(&removals, fleet);
    if let Some(outlook) = &outlook {
        blockers.add_for_lack_of_room(&removals, &outlook.fates, &outlook.plans.with_change.plan);
    }
    let effect = outlook.as_ref().map(|outlook| &outlook.effect);
    let mut impact = Impact {
        governed_nodes: governed.len() as i64,
        unknown_because: fleet.doubts.clone(),
        not_checked: remarks::not_checked(&removals, fleet, effect),
        ..Impact::default()
    };

    if has_files {
        impact.pools = machines::pool_impacts(&removals, fleet);
        impact.machines = machines::compare_groups(steps, fleet);
        impact.cost = machines::total_cost(&impact.machines);
    }
    let plans = outlook.as_ref().map(|outlook| &outlook.plans);
    let mut held_by_budget = HashSet::new();
    for pool in &pools {
        let queues = pool.removal_queues(&removals, fleet);
        for queue in &queues {
            held_by_budget.extend(queue.held_nodes());
        }
        impact
            .pools
            .push(pool.impact(&queues, &blockers, fleet, plans));
    }
    impact.max_parallel = impact.pools.iter().map(|pool| pool.max_parallel).sum();

    impact.replaced = replaced_nodes(removals, &blockers, &held_by_budget, outlook.as_ref());
    impact.blockers = blockers.into_list();
    if let Some(outlook) = outlook {
        add_outlook(&mut impact, outlook);
    }

    for step in steps {
        impact.objects.push(object_change(step, fleet, &spared));
        remarks::note_owners(step, &mut impact);
        impact
            .remarks
            .extend(remarks::about_step(step, steps, fleet));
    }
    impact
}

fn add_outlook(impact: &mut Impact, outlook: Outlook) {
    let effect = outlook.effect;
    let plan = outlook.plans.with_change.plan;
    // What the planner left out matters only where it has placed pods.
    if !impact.replaced.is_empty() || effect.started_pods > 0 || !effect.stranded.is_empty() {
        impact.not_checked.extend(plan.not_checked.iter().cloned());
    }
    let change = effect.cost.change_per_hour.unwrap_or_default();
    if change.decimal().is_sign_negative() && !outlook.plans.task.replace.is_empty() {
        impact.not_checked.push(SAVING_BY_ANY_ROLLOUT.to_owned());
    }
    impact.cost = cost::rows(&effect.swaps, effect.cost.currency.as_deref());
    impact.problems = outlook.problems;
    impact.effect = Some(effect);
    impact.plan = Some(plan);
}

/// The removals as users get them: those that cannot move first, then the other blocked ones, then
/// those that are certain to go.
fn replaced_nodes(
    removals: Vec<Removal>,
    blockers: &Blockers,
    held_by_budget: &HashSet<NodeId>,
    outlook: Option<&Outlook>,
) -> Vec<Replaced> {
    let mut replaced = Vec::with_capacity(removals.len());
    for Removal { node, drift, .. } in removals {
        replaced.push(Replaced {
            node_id: node.id,
            name: node.name.clone(),
            reason: drift.reason,
            field: drift.field,
            detail: drift.detail,
            certainty: drift.certainty,
            pool: node.pool.clone(),
            instance_type: node.instance_type.clone(),
            capacity_type: node.shape.capacity_type,
            zone: node.zone.clone(),
            pods: node.pods,
            blocked_by: blockers.names_for(node.id).to_vec(),
            held_by_budget: held_by_budget.contains(&node.id),
            fate: outlook.map(|outlook| outlook.fates.of_node(node.id)),
        });
    }

    replaced.sort_by_cached_key(|node| {
        let is_unblocked = node.blocked_by.is_empty();
        let can_move = node.fate != Some(Fate::CannotMove);
        (can_move, is_unblocked, node.certainty, node.name.clone())
    });
    replaced
}

fn object_change(step: &Step, fleet: &Fleet, spared: &HashSet<NodeId>) -> ObjectChange {
    let file = step.template_kind().and_then(|kind| kind.file());
    ObjectChange {
        kind: step.kind.clone(),
        name: step.name.clone(),
        action: step.action(),
        template_id: step.template_id,
        changes: changes::changed_fields(step, fleet, spared),
        resolved: step.resolved.clone(),
        // What a diff may show depends on who asks, so the service fills it in.
        diff: String::new(),
        command: file.map(|file| file.command.to_owned()),
    }
}
