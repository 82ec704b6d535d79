//! Works out the pace and the cost of a change to a file that another tool applies.
//!
//! Karpenter's budgets play no part here: the tool sets the pace. And the cost needs no guess at
//! successors, since a Typhoon file says itself how many machines of which type it makes.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use crate::domain::base::money::{HOURS_PER_MONTH, Money};
use crate::domain::previews::cost::PriceRange;
use crate::domain::previews::removal::{PacedBy, Removal};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{CostRange, MachineChange, Machines, PoolImpact, reason};
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::scheduling::budgets::{self, Budget};
use crate::domain::templates::drift::Pace;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kinds::typhoon;
use crate::domain::templates::machines::MachineGroup;

/// A group with this many machines or more gets no cost, so that the sums cannot overflow.
const TOO_MANY_MACHINES: i64 = 1 << 30;

/// What happens in each pool whose nodes another tool than Karpenter replaces.
pub fn pool_impacts(removals: &[Removal], fleet: &Fleet) -> Vec<PoolImpact> {
    let mut pace_by_pool = BTreeMap::new();
    for removal in removals {
        if let PacedBy::Tool(pace) = removal.paced_by {
            pace_by_pool.insert(removal.node.pool.as_deref(), pace);
        }
    }
    pace_by_pool
        .into_iter()
        .map(|(pool, pace)| pool_impact(pool, pace, removals, fleet))
        .collect()
}

fn pool_impact(pool: Option<&str>, pace: Pace, removals: &[Removal], fleet: &Fleet) -> PoolImpact {
    let nodes = fleet
        .nodes
        .iter()
        .filter(|node| node.pool.as_deref() == pool)
        .count() as i64;
    let replaced = removals
        .iter()
        .filter(|removal| removal.node.pool.as_deref() == pool)
        .count() as i64;

    // A tool's pace works like a budget that always applies.
    let budget = Budget::always(pace.nodes);
    let windows = budgets::windows(&[budget], reason::DRIFTED, nodes, fleet.horizon());
    let allowed_now = windows.first().and_then(|window| window.nodes);

    PoolImpact {
        name: pool.unwrap_or("No pool").to_owned(),
        nodes,
        replaced,
        max_parallel: allowed_now.unwrap_or(replaced).min(replaced),
        budgets: vec![format!("of {}", pace.words)],
        starts_at: Some(fleet.now),
        estimated_seconds: None,
        windows,
        types_before: None,
        types_after: None,
    }
}

/// What makes a group of machines the same group before and after a change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    module: String,
    is_controller: bool,
}

/// Each group of machines in the files, before the change and after it.
pub fn compare_groups(steps: &[Step], fleet: &Fleet) -> Vec<MachineChange> {
    let book = PriceBook::new(&fleet.prices, &fleet.rules, &fleet.types);
    let mut changes = BTreeMap::new();
    for step in steps {
        if let Some(before) = step.manifest_before() {
            for group in typhoon::groups(before) {
                change_of(&mut changes, &group).before = Some(priced(&group, &book, fleet));
            }
        }
        if let Some(after) = &step.after {
            for group in typhoon::groups(after) {
                change_of(&mut changes, &group).after = Some(priced(&group, &book, fleet));
            }
        }
    }
    changes.into_values().collect()
}

/// Finds or adds a group's entry, and gives it the group's name.
fn change_of<'a>(
    changes: &'a mut BTreeMap<GroupKey, MachineChange>,
    group: &MachineGroup,
) -> &'a mut MachineChange {
    let key = GroupKey {
        module: group.module.clone(),
        is_controller: group.is_controller,
    };
    let change = changes.entry(key).or_default();
    change.group = group.name();
    change
}

fn priced(group: &MachineGroup, book: &PriceBook, fleet: &Fleet) -> Machines {
    let (mut shape, size) = group.shape();
    // AWS's modules take their region from Terraform's provider, so only the nodes can tell it.
    if shape.region.is_none() {
        let mut in_same_cloud = fleet
            .nodes
            .iter()
            .filter(|node| node.shape.cloud == shape.cloud);
        shape.region = in_same_cloud.find_map(|node| node.shape.region.clone());
    }

    let quoted = match fleet.cluster {
        Some(cluster) if shape.instance_type.is_some() => {
            let machine = MachineToPrice {
                cluster,
                shape: &shape,
                size: &size,
            };
            book.compute(machine, fleet.now)
        }
        _ => Err("Its type is an expression, or it has none".to_owned()),
    };

    let mut machines = Machines {
        count: group.count,
        instance_type: shape.instance_type,
        capacity_type: shape.capacity_type,
        per_node_hour: None,
        per_node_month: None,
        currency: None,
        unpriced_reason: None,
    };
    match quoted {
        Ok(quote) => {
            machines.per_node_hour = Some(quote.rate);
            machines.per_node_month = Some(Money::from(quote.rate.decimal() * HOURS_PER_MONTH));
            machines.currency = Some(quote.currency);
        }
        Err(reason) => machines.unpriced_reason = Some(reason),
    }
    machines
}

/// The hourly cost of all groups, with one row for each currency.
pub fn total_cost(changes: &[MachineChange]) -> Vec<CostRange> {
    let mut rows = BTreeMap::new();
    for change in changes {
        let before = change.before.as_ref();
        let after = change.after.as_ref();
        let currency = before
            .into_iter()
            .chain(after)
            .find_map(|side| side.currency.clone());

        let nodes = after.and_then(|machines| machines.count).unwrap_or(0);
        let cost_before = hourly_cost(before).map(Money::from);
        let cost_after = hourly_cost(after).map(PriceRange::exactly);

        let row = rows
            .entry(currency.clone())
            .or_insert_with(|| CostRange::empty(CostRange::ALL, currency));
        row.add(nodes, cost_before, cost_after);
    }
    rows.into_values().collect()
}

/// A group that does not exist costs nothing. One without a price or a count gives `None`.
fn hourly_cost(machines: Option<&Machines>) -> Option<Decimal> {
    let Some(machines) = machines else {
        return Some(Decimal::ZERO);
    };
    let count = machines.count.filter(|count| *count < TOO_MANY_MACHINES)?;
    machines.per_node_hour?.decimal().checked_mul(count.into())
}
