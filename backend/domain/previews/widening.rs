//! Tells whether an edit of a pool's requirements allows machines that may be cheaper than its
//! nodes.
//!
//! Such an edit drifts no node. But consolidation may then move the pods to the cheaper machines,
//! so a preview counts the nodes as ones that may go. Whatever has no known price may be cheaper.

use std::collections::BTreeSet;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Amount;
use crate::domain::previews::offer::{Offer, TypeLabels, is_type_label};
use crate::domain::scheduling::requirement::Requirement;
use crate::domain::templates::drift::Edit;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;

/// Stands for all the values of a label that no requirement lists.
const ANY_OTHER_VALUE: &str = "any value that no requirement lists";

/// What an edit of a pool's requirements newly allows.
#[derive(Default)]
pub struct Widening {
    allows_spot: bool,
    /// Whether it allows an instance type whose price is not known.
    allows_unpriced: bool,
    /// The lowest known price among the machines that it allows.
    cheapest: Option<Amount>,
}

impl Widening {
    pub fn new(edit: &Edit, nodes: &[&FleetNode], fleet: &Fleet) -> Self {
        let old_requirements = Requirement::of_pool(edit.before);
        let new_requirements = Requirement::of_pool(edit.after);
        if old_requirements == new_requirements {
            return Self::default();
        }
        let mut allows_unpriced = allows_unknown_type(&old_requirements, &new_requirements, fleet);

        let before = Offer::of_pool(edit.before, fleet);
        let after = Offer::of_pool(edit.after, fleet);
        let example = nodes.iter().find(|node| node.shape.region.is_some());
        let mut new_prices = Vec::new();
        for &capacity_type in &after.capacity_types {
            let is_new_capacity_type = !before.capacity_types.contains(&capacity_type);
            for instance_type in &after.types {
                let is_new_type = !before.types.contains(instance_type);
                if !is_new_capacity_type && !is_new_type {
                    continue;
                }
                let price =
                    example.and_then(|node| after.price(&node.shape, instance_type, capacity_type));
                match price {
                    Some(price) => new_prices.push(price),
                    None if is_new_type => allows_unpriced = true,
                    None => {}
                }
            }
        }

        let had_spot = before.capacity_types.contains(&CapacityType::Spot);
        let has_spot = after.capacity_types.contains(&CapacityType::Spot);
        Self {
            allows_spot: has_spot && !had_spot,
            allows_unpriced,
            cheapest: new_prices.into_iter().min_by_key(|price| price.amount),
        }
    }

    /// Whether some machine that is newly allowed may cost less than this node.
    pub fn may_be_cheaper_than(&self, node: &FleetNode) -> bool {
        if self.allows_unpriced {
            return true;
        }
        if self.allows_spot && node.shape.capacity_type != Some(CapacityType::Spot) {
            return true;
        }
        let Some(cheapest) = &self.cheapest else {
            return false;
        };
        match &node.price {
            Some(price) if price.currency == cheapest.currency => cheapest.amount < price.amount,
            // A node whose price cannot be compared may be the dearer one.
            _ => true,
        }
    }
}

/// Whether the requirements newly allow a family, size or other trait that no known type has.
fn allows_unknown_type(before: &[Requirement], after: &[Requirement], fleet: &Fleet) -> bool {
    let known_types: Vec<_> = fleet.types.iter().map(TypeLabels::new).collect();

    // Only a trait that was limited can be newly allowed.
    let limited_keys: BTreeSet<_> = before.iter().map(|requirement| &requirement.key).collect();
    for key in limited_keys {
        if !is_type_label(key) && !key.ends_with("/arch") {
            continue;
        }

        let mut values_to_try = BTreeSet::from([ANY_OTHER_VALUE.to_owned()]);
        for requirement in before.iter().chain(after) {
            if requirement.key == *key {
                values_to_try.extend(requirement.boundary_values());
            }
        }
        for value in values_to_try {
            let is_newly_allowed = allows(after, key, &value) && !allows(before, key, &value);
            if is_newly_allowed && !known_types.iter().any(|labels| labels.has(key, &value)) {
                return true;
            }
        }
    }
    false
}

/// Whether all the requirements on one label allow a value.
fn allows(requirements: &[Requirement], key: &str, value: &str) -> bool {
    requirements
        .iter()
        .filter(|requirement| requirement.key == key)
        .all(|requirement| requirement.admits(Some(value)))
}
