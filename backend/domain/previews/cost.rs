//! Estimates the hourly cost of the affected pools, before a change and after it.
//!
//! The cost afterwards is a range, since Karpenter chooses the machines. It assumes that each node
//! which is replaced is followed by one of its size.

use std::collections::{BTreeMap, HashMap};

use rust_decimal::Decimal;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::{Amount, Money};
use crate::domain::previews::offer::{Offer, PriceRange};
use crate::domain::previews::pools::AffectedPool;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::view::{CostRange, reason};
use crate::domain::scheduling::requirement::Requirement;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;

/// The nodes that one row sums up. Rows are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    /// The nodes that go, under the name of their capacity type.
    Replaced(&'static str),
    Unchanged,
    All,
}

impl Group {
    fn replaced(node: &FleetNode) -> Self {
        Self::Replaced(
            node.shape
                .capacity_type
                .map_or("replaced", CapacityType::as_str),
        )
    }

    fn name(self) -> &'static str {
        match self {
            Self::Replaced(name) => name,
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

/// One row for each group of nodes and each currency, with the sums last.
pub fn estimate(pools: &[AffectedPool], removals: &[Removal], fleet: &Fleet) -> Vec<CostRange> {
    let reasons: HashMap<_, _> = removals
        .iter()
        .map(|removal| (removal.node.id, removal.drift.reason.as_str()))
        .collect();

    let mut rows = BTreeMap::new();
    for pool in pools {
        let mut forecast = PoolForecast::new(pool, fleet);
        for &node in &pool.nodes {
            let reason = reasons.get(&node.id).copied();
            let price = node.price.as_ref();
            let before = price.map(|price| price.amount);
            let after = price.and_then(|price| forecast.price_after(node, price, reason));

            let node_group = if reason.is_some() {
                Group::replaced(node)
            } else {
                Group::Unchanged
            };
            for group in [node_group, Group::All] {
                let key = RowKey {
                    group,
                    currency: price.map(|price| price.currency.clone()),
                };
                let row = rows
                    .entry(key)
                    .or_insert_with_key(|key| CostRange::empty(group.name(), key.currency.clone()));
                row.add(1, before, after);
            }
        }
    }
    rows.into_values().collect()
}

/// Tells what will be paid in place of each node of one pool.
struct PoolForecast<'a> {
    is_deleted: bool,
    /// What the pool may launch, if the change alters its requirements.
    new_offer: Option<Offer<'a>>,
    /// Pricing a successor goes through every instance type, so like nodes share the result.
    successor_prices: HashMap<MachineKey<'a>, Option<PriceRange>>,
}

#[derive(PartialEq, Eq, Hash)]
struct MachineKey<'a> {
    instance_type: Option<&'a str>,
    capacity_type: Option<CapacityType>,
    zone: Option<&'a str>,
}

impl<'a> PoolForecast<'a> {
    fn new(pool: &AffectedPool, fleet: &'a Fleet) -> Self {
        let mut new_offer = None;
        if let Some(after) = pool.after
            && pool.before.map(Requirement::of_pool) != Some(Requirement::of_pool(after))
        {
            new_offer = Some(Offer::of_pool(after, fleet));
        }
        Self {
            is_deleted: pool.is_deleted,
            new_offer,
            successor_prices: HashMap::new(),
        }
    }

    /// `reason` is why the node goes, or `None` if it stays. The result is `None` if the price
    /// afterwards is not known.
    fn price_after(
        &mut self,
        node: &'a FleetNode,
        price: &Amount,
        reason: Option<&str>,
    ) -> Option<PriceRange> {
        let price_now = price.amount.decimal();
        if self.is_deleted {
            return Some(PriceRange::exactly(Decimal::ZERO));
        }
        match reason {
            None => Some(PriceRange::exactly(price_now)),
            Some(reason::FEWER_REPLICAS) => Some(PriceRange::exactly(Decimal::ZERO)),
            Some(reason::EMPTY) => Some(PriceRange {
                least: Decimal::ZERO,
                most: price_now,
            }),
            // What consolidation leaves depends on where the pods fit.
            Some(reason::UNDERUTILIZED) => None,
            Some(_) => self.successor_price(node, price),
        }
    }

    fn successor_price(&mut self, node: &'a FleetNode, price: &Amount) -> Option<PriceRange> {
        let Some(offer) = &self.new_offer else {
            return Some(PriceRange::exactly(price.amount.decimal()));
        };
        let key = MachineKey {
            instance_type: node.instance_type.as_deref(),
            capacity_type: node.shape.capacity_type,
            zone: node.zone.as_deref(),
        };
        *self
            .successor_prices
            .entry(key)
            .or_insert_with(|| offer.successor_price(node, &price.currency))
    }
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
        self.before = sum_if_known(self.before, before.map(Money::decimal));
        self.least_after = sum_if_known(self.least_after, after.map(|after| after.least));
        self.most_after = sum_if_known(self.most_after, after.map(|after| after.most));
    }
}

fn sum_if_known(sum: Option<Money>, amount: Option<Decimal>) -> Option<Money> {
    Some(Money::from(sum?.decimal() + amount?))
}
