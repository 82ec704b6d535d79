//! Puts together the impact of a change, from its steps and the fleet. This is the entry point of
//! previews.

use std::collections::HashSet;

use crate::domain::base::ids::NodeId;
use crate::domain::previews::blockers::Blockers;
use crate::domain::previews::find_removals::find_removals;
use crate::domain::previews::pools::AffectedPool;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Impact, ObjectChange, Replaced};
use crate::domain::previews::{changes, cost, machines, remarks};
use crate::domain::templates::fleet::Fleet;

/// Works out what these steps would do to the fleet.
pub fn assess(steps: &[Step], fleet: &Fleet) -> Impact {
    let governed: Vec<_> = fleet
        .nodes
        .iter()
        .filter(|node| steps.iter().any(|step| step.governs(node)))
        .collect();
    let removals = find_removals(steps, fleet);
    let blockers = Blockers::find(&removals, fleet);

    let mut impact = Impact {
        governed_nodes: governed.len() as i64,
        unknown_because: fleet.doubts.clone(),
        not_checked: remarks::not_checked(&removals, fleet),
        ..Impact::default()
    };

    let mut held_by_budget = HashSet::new();
    if steps.iter().any(Step::is_file) {
        impact.pools = machines::pool_impacts(&removals, fleet);
        impact.machines = machines::compare_groups(steps, fleet);
        impact.cost = machines::total_cost(&impact.machines);
    } else {
        let pools = AffectedPool::all(steps, fleet, &governed);
        for pool in &pools {
            let queues = pool.removal_queues(&removals, fleet);
            for queue in &queues {
                held_by_budget.extend(queue.held_nodes());
            }
            impact.pools.push(pool.impact(&queues, &blockers, fleet));
        }
        impact.cost = cost::estimate(&pools, &removals, fleet);
    }
    impact.max_parallel = impact.pools.iter().map(|pool| pool.max_parallel).sum();

    impact.replaced = replaced_nodes(removals, &blockers, &held_by_budget);
    impact.blockers = blockers.into_list();

    for step in steps {
        impact.objects.push(object_change(step, fleet));
        remarks::note_owners(step, &mut impact);
        impact
            .remarks
            .extend(remarks::about_step(step, steps, fleet));
    }
    impact
}

/// The removals as users get them: blocked nodes first, then those that are certain to go.
fn replaced_nodes(
    removals: Vec<Removal>,
    blockers: &Blockers,
    held_by_budget: &HashSet<NodeId>,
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
        });
    }

    replaced.sort_by_cached_key(|node| {
        let is_unblocked = node.blocked_by.is_empty();
        (is_unblocked, node.certainty, node.name.clone())
    });
    replaced
}

fn object_change(step: &Step, fleet: &Fleet) -> ObjectChange {
    let file = step.template_kind().and_then(|kind| kind.file());
    ObjectChange {
        kind: step.kind.clone(),
        name: step.name.clone(),
        action: step.action(),
        template_id: step.template_id,
        changes: changes::changed_fields(step, fleet),
        resolved: step.resolved.clone(),
        // What a diff may show depends on who asks, so the service fills it in.
        diff: String::new(),
        command: file.map(|file| file.command.to_owned()),
    }
}
