//! Tells whether an edit of a pool's requirements allows new machines, and which nodes that leaves
//! alone.
//!
//! Such an edit drifts no node. But consolidation may then move the pods to cheaper machines, so a
//! preview counts every node that runs pods as one that may go, unless the plan clears it.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::NodeId;
use crate::domain::base::money::Money;
use crate::domain::kubernetes::selector::Labels;
use crate::domain::previews::allowed::{Allowed, CAPACITY_TYPE_LABEL};
use crate::domain::previews::planning::BothPlans;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::swaps::price_in;
use crate::domain::scheduling::requirement::Requirement;

/// The ids of the nodes that only a widening would make go, and that it is known to leave alone.
/// That is so if nothing new is cheaper than the node, or if the plan does not remove it because of
/// the change.
pub fn spared_nodes(removals: &[Removal], plans: &BothPlans, is_doubtful: bool) -> HashSet<NodeId> {
    let plan = &plans.with_change.plan;
    let removed: HashSet<&String> = plan.removed.iter().collect();
    let removed_anyway: HashSet<&String> = plans.without_change.plan.removed.iter().collect();

    let mut prices_by_pool = HashMap::new();
    let mut spared = HashSet::new();
    for removal in removals.iter().filter(|removal| removal.is_by_widening()) {
        let node = removal.node;
        let Some(pool) = &node.pool else {
            continue;
        };
        let new_prices = prices_by_pool
            .entry(pool)
            .or_insert_with(|| new_prices(pool, plans));
        // Whatever has no known price may be cheaper.
        let Some(new_prices) = new_prices else {
            continue;
        };

        let is_cheapest = match (new_prices.first(), price_in(plan.currency.as_deref(), node)) {
            (None, _) => true,
            (Some(cheapest), Some(price)) => price <= *cheapest,
            (Some(_), None) => false,
        };
        let is_planned = !is_doubtful && plans.task.consolidate.contains(pool);
        let goes_by_change = removed.contains(&node.name) && !removed_anyway.contains(&node.name);
        if is_cheapest || (is_planned && !goes_by_change) {
            spared.insert(node.id);
        }
    }
    spared
}

/// The prices of the machines that a pool newly allows, or `None` if one of them is not known.
fn new_prices(pool: &str, plans: &BothPlans) -> Option<BTreeSet<Money>> {
    let before = Allowed::in_pool(pool, &plans.without_change)?;
    let after = Allowed::in_pool(pool, &plans.with_change)?;
    let known = &after.pool.types.types;
    if known.is_empty() {
        return None;
    }
    for new in newly_allowed(&before.pool.manifest, &after.pool.manifest) {
        let has_it = |labels: &Labels| labels.get(&new.key) == Some(&new.value);
        let is_known = known.iter().any(|machine| has_it(&machine.labels));
        if new.key != CAPACITY_TYPE_LABEL && !is_known {
            return None;
        }
    }

    let old_types: HashSet<&String> = before.types.iter().map(|old| &old.name).collect();
    let mut prices = BTreeSet::new();
    for machine in &after.types {
        let is_new_type = !old_types.contains(&machine.name);
        for offering in &machine.offerings {
            if after.buys(offering) && (is_new_type || !before.buys(offering)) {
                prices.insert(offering.price.paid?);
            }
        }
    }
    Some(prices)
}

/// A value of a label that a pool did not allow, and now does.
pub struct NewValue {
    key: String,
    value: String,
}

/// Stands for all the values of a label that no requirement lists.
const ANY_OTHER_VALUE: &str = "any value that no requirement lists";

/// What a pool newly allows that bears on the price: spot, or a family, size or other trait.
pub fn newly_allowed(pool_before: &Value, pool_after: &Value) -> Vec<NewValue> {
    let before = Requirement::of_pool(pool_before);
    let after = Requirement::of_pool(pool_after);

    // Only a trait that was limited can be newly allowed.
    let limited_keys: BTreeSet<_> = before.iter().map(|requirement| &requirement.key).collect();
    let mut new_values = Vec::new();
    for key in limited_keys {
        for value in values_to_try(key, before.iter().chain(&after)) {
            if Requirement::all_admit(&after, key, &value)
                && !Requirement::all_admit(&before, key, &value)
            {
                let key = key.clone();
                new_values.push(NewValue { key, value });
            }
        }
    }
    new_values
}

fn values_to_try<'a>(
    key: &str,
    requirements: impl Iterator<Item = &'a Requirement>,
) -> BTreeSet<String> {
    if key == CAPACITY_TYPE_LABEL {
        return BTreeSet::from([CapacityType::Spot.to_string()]);
    }
    let is_of_type = key.contains("/instance-") || key.contains("/sku-") || key.ends_with("/arch");
    if !is_of_type {
        return BTreeSet::new();
    }

    let mut values = BTreeSet::from([ANY_OTHER_VALUE.to_owned()]);
    for requirement in requirements.filter(|requirement| requirement.key == key) {
        values.extend(requirement.boundary_values());
    }
    values
}
