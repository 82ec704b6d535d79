//! Finds the PodDisruptionBudgets that would refuse an eviction, among a cluster's stored objects.

use std::collections::HashMap;
use std::sync::Arc;

use crate::domain::kubernetes::selector::Selector;
use crate::domain::plans::scenario::{PodGroup, Scenario};
use crate::domain::previews::blockers::{GuardedPod, PodBudget, guards};
use crate::domain::templates::fleet::BlockingPdb;

struct SelectingBudget<'a> {
    budget: PodBudget,
    selector: &'a Selector,
}

pub fn stored_guards(scenario: &Scenario) -> Vec<BlockingPdb> {
    let by_namespace = budgets_by_namespace(scenario);

    // The pods of a workload share their labels, so the selectors are tried once for them all.
    let mut budgets_by_labels = HashMap::new();
    let mut guarded = Vec::new();
    for pods in &scenario.pods {
        let (Some(node), Some(candidates)) = (&pods.node, by_namespace.get(&pods.namespace)) else {
            continue;
        };
        let budgets: &Vec<&PodBudget> = budgets_by_labels
            .entry((&pods.namespace, Arc::as_ptr(&pods.labels)))
            .or_insert_with(|| selecting(candidates, pods));
        if !budgets.is_empty() && pods.are_evicted_in_a_drain() {
            guarded.push(GuardedPod {
                node_name: node.clone(),
                is_unready: pods.is_unready,
                budgets: budgets.clone(),
            });
        }
    }
    guards(&guarded)
}

fn budgets_by_namespace(scenario: &Scenario) -> HashMap<&String, Vec<SelectingBudget<'_>>> {
    let mut by_namespace: HashMap<_, Vec<_>> = HashMap::new();
    for stored in &scenario.objects.pod_budgets {
        let Some(selector) = &stored.selector else {
            continue;
        };
        let budget = PodBudget {
            name: format!("{}/{}", stored.namespace, stored.name),
            disruptions_allowed: stored.disruptions_allowed.unwrap_or(0),
            lets_unready_pods_go: stored.lets_unready_pods_go,
        };
        let of_namespace = by_namespace.entry(&stored.namespace).or_default();
        of_namespace.push(SelectingBudget { budget, selector });
    }
    by_namespace
}

fn selecting<'a>(candidates: &'a [SelectingBudget], pods: &PodGroup) -> Vec<&'a PodBudget> {
    candidates
        .iter()
        .filter(|candidate| candidate.selector.matches(&pods.labels))
        .map(|candidate| &candidate.budget)
        .collect()
}
