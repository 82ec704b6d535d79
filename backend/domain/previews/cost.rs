//! Sums up the hourly cost of the affected pools before a change and after it, from the swaps that
//! the plan gives.

use std::collections::{BTreeMap, HashSet};

use rust_decimal::Decimal;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::plans::view::{Launch, Plan};
use crate::domain::plans::wording::monthly_change;
use crate::domain::previews::effect::{CostEffect, Fate, Swap};
use crate::domain::previews::swaps::price_in;
use crate::domain::previews::view::CostRange;
use crate::domain::templates::fleet_node::FleetNode;

/// The least and the most that something may cost, per hour.
#[derive(Clone, Copy)]
pub struct PriceRange {
    pub least: Money,
    pub most: Money,
}

impl PriceRange {
    pub fn exactly(price: Decimal) -> Self {
        Self {
            least: price.into(),
            most: price.into(),
        }
    }

    fn after(swap: &Swap) -> Option<Self> {
        let highest_prices = swap.afterwards().iter().map(|set| set.most_per_hour);
        Some(Self {
            least: swap.per_hour_afterwards()?,
            most: Money::sum_if_known(highest_prices)?,
        })
    }
}

/// What would happen to the affected pools under today's templates too.
pub struct Anyway {
    removed_nodes: i64,
    change_per_hour: Option<Money>,
}

impl Anyway {
    /// `plan` is the one without the change, and `launches` are those of it that count.
    pub fn of(
        nodes: &[&FleetNode],
        plan: &Plan,
        launches: &[&Launch],
        currency: Option<&str>,
    ) -> Self {
        let removed: HashSet<&String> = plan.removed.iter().collect();
        let mut changes: Vec<_> = launches.iter().map(|new| new.price_per_hour).collect();
        let mut removed_nodes = 0;
        for node in nodes {
            if !node.is_leaving && removed.contains(&node.name) {
                removed_nodes += 1;
                let price = price_in(currency, node);
                changes.push(price.map(|price| Money::from(-price.decimal())));
            }
        }
        Self {
            removed_nodes,
            change_per_hour: Money::sum_if_known(changes),
        }
    }
}

/// `doubt` is why the plan's launches mean nothing, if they do not.
pub fn effect(
    swaps: &[Swap],
    anyway: &Anyway,
    currency: Option<&str>,
    doubt: Option<&str>,
) -> CostEffect {
    let mut cost = CostEffect {
        currency: currency.map(str::to_owned),
        ..CostEffect::default()
    };
    let mut prices_today = Vec::new();
    for set in swaps.iter().filter_map(|swap| swap.today.as_ref()) {
        match set.per_hour {
            Some(price) => prices_today.push(Some(price)),
            None => cost.unpriced_nodes += set.nodes,
        }
    }
    let has_only_unpriced = prices_today.is_empty() && cost.unpriced_nodes > 0;
    if currency.is_some() && !has_only_unpriced {
        cost.today_per_hour = Money::sum_if_known(prices_today);
    }

    if let Some(doubt) = doubt {
        cost.unknown_because = Some(format!("The cost afterwards is unknown. {doubt}"));
        return cost;
    }
    let whole_change = Money::sum_if_known(swaps.iter().map(Swap::change_per_hour));
    let (Some(currency), Some(whole_change), Some(change_anyway)) =
        (currency, whole_change, anyway.change_per_hour)
    else {
        let why = "The change in cost is unknown, because the price of a node is missing.";
        cost.unknown_because = Some(why.to_owned());
        return cost;
    };

    let change = Money::from(whole_change.decimal() - change_anyway.decimal());
    cost.summary = Some(monthly_change(change, cost.today_per_hour, currency));
    cost.change_per_hour = Some(change);
    cost.afterwards_per_hour = Money::sum_if_known([cost.today_per_hour, Some(whole_change)]);
    cost.anyway_per_hour = Some(change_anyway);
    cost.anyway_removed_nodes = anyway.removed_nodes;
    cost
}

/// The nodes that one row sums up. Rows are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    /// The nodes that go, under the name of their capacity type.
    Replaced(&'static str),
    Added,
    Unchanged,
    All,
}

impl Group {
    fn of(swap: &Swap) -> Self {
        let capacity_type = swap.today.as_ref().and_then(|set| set.capacity_type);
        match swap.fate {
            Fate::Goes | Fate::Unknown => {
                Self::Replaced(capacity_type.map_or("replaced", CapacityType::as_str))
            }
            Fate::Added => Self::Added,
            Fate::Stays | Fate::CannotMove => Self::Unchanged,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Replaced(name) => name,
            Self::Added => "added",
            Self::Unchanged => "unchanged",
            Self::All => CostRange::ALL,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    group: Group,
    /// This is `None` for the nodes that have no price.
    currency: Option<String>,
}

/// One row for each group of nodes, with the sums last. Nodes with no price have rows of their own.
pub fn rows(swaps: &[Swap], currency: Option<&str>) -> Vec<CostRange> {
    let mut rows = BTreeMap::new();
    for swap in swaps {
        let nodes = swap.today.as_ref().map_or(0, |set| set.nodes);
        let before = swap.per_hour_today();
        for group in [Group::of(swap), Group::All] {
            let key = RowKey {
                group,
                currency: before.and(currency).map(str::to_owned),
            };
            let row = rows
                .entry(key)
                .or_insert_with_key(|key| CostRange::empty(group.name(), key.currency.clone()));
            row.add(nodes, before, PriceRange::after(swap));
        }
    }
    rows.into_values().collect()
}

impl CostRange {
    /// A row with no nodes yet. Without a currency, its amounts are unknown from the start.
    pub(super) fn empty(group: &str, currency: Option<String>) -> Self {
        let zero = currency.is_some().then(Money::default);
        Self {
            group: group.to_owned(),
            nodes: 0,
            currency,
            before: zero,
            least_after: zero,
            most_after: zero,
        }
    }

    /// Adds some nodes, with what they cost together. One unknown amount makes its sum unknown.
    pub(super) fn add(&mut self, nodes: i64, before: Option<Money>, after: Option<PriceRange>) {
        self.nodes = self.nodes.saturating_add(nodes);
        self.before = Money::sum_if_known([self.before, before]);
        self.least_after = Money::sum_if_known([self.least_after, after.map(|after| after.least)]);
        self.most_after = Money::sum_if_known([self.most_after, after.map(|after| after.most)]);
    }
}
