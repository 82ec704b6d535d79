//! Working out the impact of a change from its steps and the fleet.

use std::collections::{BTreeMap, HashSet};

use crate::domain::previews::blockers::Blockers;
use crate::domain::previews::pools::AffectedPool;
use crate::domain::previews::removal::{self, Removal, Restraint};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::*;
use crate::domain::previews::{changes, cost, machines, remarks};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;

pub fn assess(steps: &[Step], fleet: &Fleet) -> Impact {
    let governed: Vec<_> = fleet
        .nodes
        .iter()
        .filter(|node| steps.iter().any(|step| step.governs(node)))
        .collect();
    let removals = removal::all(steps, fleet);
    let blockers = Blockers::of(&removals, fleet);
    let mut impact = Impact {
        governed_nodes: governed.len() as i64,
        unknown_because: fleet.doubts.clone(),
        not_checked: remarks::not_checked(&removals, fleet),
        ..Impact::default()
    };

    let mut held_by_budget = HashSet::new();
    if steps.iter().any(Step::is_file) {
        impact.pools = paces_of_tools(&removals, fleet);
        (impact.machines, impact.cost) = machines::compare(steps, fleet);
    } else {
        let pools = AffectedPool::all(steps, fleet, &governed);
        for pool in &pools {
            let lanes = pool.lanes(&removals, fleet);
            held_by_budget.extend(lanes.iter().flat_map(|lane| lane.held_nodes()));
            impact.pools.push(pool.impact(&lanes, &blockers, fleet));
        }
        impact.cost = cost::estimate(&pools, &removals, fleet);
    }
    impact.max_parallel = impact.pools.iter().map(|pool| pool.max_parallel).sum();

    for Removal { node, drift, .. } in removals {
        impact.replaced.push(Replaced {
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
    impact.replaced.sort_by_cached_key(|node| {
        (
            node.blocked_by.is_empty(),
            node.certainty,
            node.name.clone(),
        )
    });
    impact.blockers = blockers.into_list();

    for step in steps {
        impact.objects.push(ObjectChange {
            kind: step.kind.clone(),
            name: step.name.clone(),
            action: step.action(),
            template_id: step.template_id,
            changes: changes::of(step, fleet),
            resolved: step.resolved.clone(),
            diff: String::new(),
            command: kinds::named(&step.kind)
                .and_then(TemplateKind::file)
                .map(|file| file.command.to_owned()),
        });
        remarks::note_owners(step, &mut impact);
        impact.remarks.extend(remarks::of(step, steps, fleet));
    }
    impact
}

/// The pace in each pool whose nodes another tool than Karpenter replaces.
fn paces_of_tools(removals: &[Removal], fleet: &Fleet) -> Vec<PoolImpact> {
    let mut paces = BTreeMap::new();
    for removal in removals {
        if let Restraint::Tool(pace) = removal.restraint {
            paces.insert(removal.node.pool.clone(), pace);
        }
    }
    paces
        .into_iter()
        .map(|(pool, pace)| machines::pace(pool, pace, removals, fleet))
        .collect()
}
