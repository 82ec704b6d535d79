//! Tells which of a plan's problems are a change's doing, and which gates the plan cannot vouch
//! for.
//!
//! What is wrong without the change too, such as a pod that waits today, is not its fault.

use std::collections::{HashMap, HashSet};

use crate::domain::plans::gate::{self, Gate, PlanProblem};
use crate::domain::plans::view::{Plan, PoolOutlook, Reason, ReasonKind, Unschedulable};
use crate::domain::previews::effect::UncheckedGate;
use crate::domain::previews::planning::BothPlans;
use crate::domain::previews::pools::AffectedPool;
use crate::domain::templates::fleet::Fleet;

const NO_TYPES: &str = "The instance types that the pools can choose from are not known.";

/// What a change does to the pods that fit nowhere.
#[derive(Default)]
pub struct Blame {
    pub stranded: Vec<Unschedulable>,
    pub started_pods: u32,
    pub waiting_pods: u32,
    /// Why it is not known where the pods go. The plan's launches then mean nothing.
    pub doubt: Option<String>,
}

impl Blame {
    pub fn of(plans: &BothPlans, pools: &[AffectedPool], fleet: &Fleet) -> Self {
        let mut blame = Self::default();
        let unplaced_anyway = plans.without_change.plan.never_placed();
        let mut without_change = HashMap::new();
        for entry in &unplaced_anyway {
            without_change.insert(&entry.workload, entry);
        }

        let plan = &plans.with_change.plan;
        for entry in &plan.never_placed() {
            let anyway = without_change.remove(&entry.workload);
            let pods_anyway = anyway.map_or(0, |anyway| anyway.pods);
            let running_anyway = anyway.map_or(0, |anyway| anyway.running_pods);
            blame.waiting_pods += entry.pods.min(pods_anyway);
            blame.started_pods += pods_anyway.saturating_sub(entry.pods);
            if entry.pods <= pods_anyway {
                continue;
            }

            if entry.reasons.iter().any(|reason| is_doubtful(reason, plan)) {
                blame.doubt = Some(NO_TYPES.to_owned());
                continue;
            }
            let pods = entry.pods - pods_anyway;
            // The reasons of the changed pools are those that the user can mend.
            let mut reasons = entry.reasons.clone();
            reasons.sort_by_key(|reason| {
                let mut names = pools.iter().map(|pool| pool.name);
                !names.any(|name| reason.pool.as_deref() == Some(name))
            });
            blame.stranded.push(Unschedulable {
                workload: entry.workload.clone(),
                pods,
                running_pods: entry.running_pods.saturating_sub(running_anyway).min(pods),
                later_pods: 0,
                reasons,
            });
        }
        blame.started_pods += without_change.values().map(|entry| entry.pods).sum::<u32>();

        if let Some(doubt) = doubt_about_nodes(plans, fleet) {
            blame.doubt = Some(doubt);
        }
        blame
    }

    /// The problems that the change causes, worst first.
    pub fn problems(&self, plans: &BothPlans) -> Vec<PlanProblem> {
        let mut pools = Vec::new();
        for outlook in &plans.with_change.plan.pools {
            pools.push(without_old_faults(outlook, plans));
        }

        let moved_anyway = &plans.without_change.plan.stateful_moved_to_spot;
        let mut moved = plans.with_change.plan.stateful_moved_to_spot.clone();
        for entry in &mut moved {
            let anyway = moved_anyway
                .iter()
                .find(|old| old.workload == entry.workload);
            entry.pods = entry.pods.saturating_sub(anyway.map_or(0, |old| old.pods));
        }
        moved.retain(|entry| entry.pods > 0);

        gate::problems(&Plan {
            unschedulable: self.stranded.clone(),
            stateful_moved_to_spot: moved,
            pools,
            ..Plan::default()
        })
    }

    pub fn unchecked_gates(&self, plans: &BothPlans, pools: &[AffectedPool]) -> Vec<UncheckedGate> {
        let mut gates = Vec::new();
        if let Some(doubt) = &self.doubt {
            for gate in [Gate::Unschedulable, Gate::StatefulOnSpot] {
                let reason = doubt.clone();
                gates.push(UncheckedGate { gate, reason });
            }
        }

        let mut outlooks = pools
            .iter()
            .filter_map(|pool| plans.with_change.outlook(pool.name));
        if outlooks.any(|outlook| outlook.known_types == 0) {
            gates.push(UncheckedGate {
                gate: Gate::NoInstanceType,
                reason: NO_TYPES.to_owned(),
            });
        }
        gates
    }
}

/// Whether a pool may refuse a pod only because nodeledger knows none of its instance types.
fn is_doubtful(reason: &Reason, plan: &Plan) -> bool {
    let mut outlooks = plan.pools.iter();
    reason.kind == ReasonKind::NoCapacity
        && outlooks
            .any(|outlook| outlook.known_types == 0 && reason.pool.as_ref() == Some(&outlook.pool))
}

/// Why it is not known what becomes of the nodes that are to go.
fn doubt_about_nodes(plans: &BothPlans, fleet: &Fleet) -> Option<String> {
    let task = &plans.task;
    let moves_pods =
        !task.replace.is_empty() || !task.consolidate.is_empty() || !plans.deleted.is_empty();
    if moves_pods && fleet.pods_are_unknown {
        return Some("The cluster's pods are not known.".to_owned());
    }

    let plan = &plans.with_change.plan;
    let kept = plan.kept.iter().map(|kept| &kept.node);
    let decided: HashSet<&String> = plan.removed.iter().chain(kept).collect();
    if task.replace.iter().all(|node| decided.contains(node)) {
        return None;
    }
    if plan.pools.iter().any(|outlook| outlook.known_types == 0) {
        return Some(NO_TYPES.to_owned());
    }
    Some("The planner could not work out what follows every node.".to_owned())
}

/// A pool's outlook, without the limits that are no lower than today's. If it allows no type today
/// either, its types count as not known, of which no problem follows.
fn without_old_faults(outlook: &PoolOutlook, plans: &BothPlans) -> PoolOutlook {
    let mut outlook = outlook.clone();
    let Some(today) = plans.without_change.outlook(&outlook.pool) else {
        return outlook;
    };
    if today.known_types > 0 && today.instance_types.is_empty() {
        outlook.known_types = 0;
    }
    outlook.limits.retain(|new| {
        let old = today.limits.iter().find(|old| old.resource == new.resource);
        old.is_none_or(|old| new.limit < old.limit)
    });
    outlook
}
