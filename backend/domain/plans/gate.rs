//! What can be wrong with a plan. Each kind of problem is also a gate that `--fail-on` can name.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::text::count;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::plans::view::{LimitUse, Plan, PoolOutlook, Unschedulable, WorkloadPods};
use crate::domain::plans::wording::{amount_of, pods_of};

/// How many pools' reasons a problem repeats. The plan has them all.
const MOST_REASONS: usize = 3;

vocabulary! {
    /// A kind of problem. The worst comes first.
    Gate {
        Unschedulable = "unschedulable", "Pods fit nowhere";
        NoInstanceType = "no-instance-type", "No instance type is left";
        LimitBelowUse = "limit-below-use", "A limit is below present use";
        StatefulOnSpot = "stateful-on-spot", "Stateful pods move to spot";
    }
}

/// Something that would go wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PlanProblem {
    pub gate: Gate,
    /// One sentence without a full stop, which can serve as a heading.
    #[schema(example = "20 pods of shop/cart would fit no pool")]
    pub summary: String,
    /// Its cause and what follows from it. Names of labels and the like are in backticks.
    pub detail: String,
}

/// A plan's problems, worst first.
pub fn problems(plan: &Plan) -> Vec<PlanProblem> {
    let mut problems = Vec::new();
    problems.extend(unschedulable(&plan.never_placed()));
    for pool in &plan.pools {
        problems.extend(no_instance_type(pool));
    }
    for pool in &plan.pools {
        for limit in &pool.limits {
            problems.extend(limit_below_use(&pool.pool, limit));
        }
    }
    problems.extend(stateful_on_spot(&plan.stateful_moved_to_spot));
    problems
}

/// The problems that trip one of these gates.
pub fn tripped<'a>(problems: &'a [PlanProblem], gates: &[Gate]) -> Vec<&'a PlanProblem> {
    problems
        .iter()
        .filter(|problem| gates.contains(&problem.gate))
        .collect()
}

/// Why a plan that has no problem of this kind still cannot vouch for the gate.
pub fn why_unchecked(plan: &Plan, gate: Gate) -> Option<String> {
    match gate {
        Gate::Unschedulable | Gate::StatefulOnSpot => plan.incomplete_because.clone(),
        Gate::NoInstanceType => {
            let blind = plan.pools.iter().find(|pool| pool.known_types == 0)?;
            Some(format!(
                "No instance types are known for pool {}.",
                blind.pool
            ))
        }
        Gate::LimitBelowUse => None,
    }
}

/// One problem for all the pods. It gives the reasons of the workload that has the most.
fn unschedulable(workloads: &[Unschedulable]) -> Option<PlanProblem> {
    let largest = workloads.iter().min_by_key(|entry| Reverse(entry.pods))?;
    let all_pods = workloads.iter().map(|entry| u64::from(entry.pods)).sum();
    let pods = pods_of(all_pods, &largest.workload, workloads.len());

    let mut sentences = Vec::new();
    for reason in largest.reasons.iter().take(MOST_REASONS) {
        sentences.push(reason.summary.clone());
    }
    if largest.reasons.len() > MOST_REASONS {
        let others = count(largest.reasons.len() - MOST_REASONS, "other pool");
        sentences.push(format!("The plan also has the reasons of {others}."));
    }
    Some(PlanProblem {
        gate: Gate::Unschedulable,
        summary: format!("{pods} would fit no pool"),
        detail: sentences.join(" "),
    })
}

/// Where no instance type is known at all, nothing follows from none being allowed.
fn no_instance_type(pool: &PoolOutlook) -> Option<PlanProblem> {
    if pool.known_types == 0 || !pool.instance_types.is_empty() {
        return None;
    }
    let known = count(pool.known_types, "known instance type");
    Some(PlanProblem {
        gate: Gate::NoInstanceType,
        summary: format!("The pool {} would have no instance type left", pool.pool),
        detail: format!("Its requirements cannot be met with the {known}, so it launches nothing."),
    })
}

fn limit_below_use(pool: &str, limit: &LimitUse) -> Option<PlanProblem> {
    if limit.used_before <= limit.limit {
        return None;
    }
    let allowed = amount_of(&limit.resource, limit.limit);
    let used = amount_of(&limit.resource, limit.used_before);
    Some(PlanProblem {
        gate: Gate::LimitBelowUse,
        summary: format!("The pool {pool} would be limited to {allowed}, but uses {used}"),
        detail: "Karpenter removes no node because of a limit, but it launches none until the \
                 pool is below it, not even a replacement."
            .to_owned(),
    })
}

fn stateful_on_spot(workloads: &[WorkloadPods]) -> Option<PlanProblem> {
    let largest = workloads.iter().min_by_key(|entry| Reverse(entry.pods))?;
    let all_pods = workloads.iter().map(|entry| u64::from(entry.pods)).sum();
    let pods = pods_of(all_pods, &largest.workload, workloads.len());
    Some(PlanProblem {
        gate: Gate::StatefulOnSpot,
        summary: format!("{pods} would move to spot"),
        detail: "These pods are stateful, and the cloud can take a spot node back at short \
                 notice. To keep them off spot, have them select \
                 `karpenter.sh/capacity-type=on-demand`."
            .to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plans::view::{Reason, ReasonKind};

    fn waiting(workload: &str, pods: u32) -> Unschedulable {
        Unschedulable {
            workload: workload.to_owned(),
            pods,
            running_pods: 0,
            later_pods: 0,
            reasons: vec![Reason {
                pool: Some("general".to_owned()),
                kind: ReasonKind::Taint,
                summary: format!("{workload} does not tolerate a taint."),
            }],
        }
    }

    fn pool(known_types: u32, cpu_limit: i64) -> PoolOutlook {
        PoolOutlook {
            pool: "general".to_owned(),
            known_types,
            instance_types: Vec::new(),
            limits: vec![LimitUse {
                resource: "cpu".to_owned(),
                limit: cpu_limit,
                used_before: 12_000,
                used_after: 12_000,
            }],
        }
    }

    #[test]
    fn problems_are_listed_worst_first() {
        let plan = Plan {
            unschedulable: vec![waiting("a/Job/b", 1), waiting("shop/Deployment/cart", 20)],
            pools: vec![pool(700, 8_000)],
            stateful_moved_to_spot: vec![WorkloadPods {
                workload: "shop/StatefulSet/db".to_owned(),
                pods: 1,
            }],
            ..Plan::default()
        };
        let problems = problems(&plan);
        let summaries: Vec<_> = problems.iter().map(|problem| &problem.summary).collect();
        assert_eq!(
            summaries,
            [
                "21 pods of shop/cart and 1 other workload would fit no pool",
                "The pool general would have no instance type left",
                "The pool general would be limited to 8 vCPUs, but uses 12 vCPUs",
                "1 pod of shop/db would move to spot",
            ]
        );
        assert!(problems[0].detail.starts_with("shop/Deployment/cart does"));
        assert_eq!(tripped(&problems, &[Gate::LimitBelowUse]), [&problems[2]]);
    }

    #[test]
    fn unknown_types_and_a_limit_that_is_just_reached_are_no_problems() {
        let plan = Plan {
            pools: vec![pool(0, 12_000)],
            ..Plan::default()
        };
        assert_eq!(problems(&plan), []);
    }
}
