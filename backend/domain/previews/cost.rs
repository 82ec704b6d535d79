//! Which instance types a pool allows, and what replacing its nodes does to the cost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::{Amount, Money};
use crate::domain::previews::pools::AffectedPool;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::view::{CostRange, Fit, reason};
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::scheduling::requirement::{self, Requirement};
use crate::domain::templates::drift::Edit;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;

const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";

/// The labels that a node of this type would have. One that maps to `None` it would lack; others are not known.
fn labels(facts: &InstanceType) -> BTreeMap<String, Option<String>> {
    let mut labels: BTreeMap<_, _> = requirement::labels_of_type(&facts.name)
        .into_iter()
        .map(|(key, value)| (key, Some(value)))
        .collect();
    let sizes = [
        (
            "cpu",
            facts.vcpus.map(|vcpus| Some(vcpus.normalize().to_string())),
        ),
        ("memory", facts.memory_mib.map(|mib| Some(mib.to_string()))),
        (
            "gpu-count",
            facts.gpus.map(|gpus| (gpus > 0).then(|| gpus.to_string())),
        ),
    ];
    for (name, value) in sizes
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
    {
        labels.extend(
            [
                "karpenter.k8s.aws/instance-",
                "eks.amazonaws.com/instance-",
                "karpenter.azure.com/sku-",
            ]
            .map(|prefix| (format!("{prefix}{name}"), value.clone())),
        );
    }
    labels.extend(
        [
            "node.kubernetes.io/instance-type",
            "karpenter.azure.com/sku-name",
        ]
        .map(|key| (key.to_owned(), Some(facts.name.clone()))),
    );
    labels.extend(
        facts
            .arch
            .clone()
            .map(|arch| ("kubernetes.io/arch".to_owned(), Some(arch))),
    );
    labels
}

/// What a pool may launch, among the known types.
struct Offer<'a> {
    types: Vec<&'a InstanceType>,
    capacity_types: Vec<CapacityType>,
    unchecked: Vec<String>,
    book: PriceBook<'a>,
    fleet: &'a Fleet,
}

impl<'a> Offer<'a> {
    fn of(pool: &Value, fleet: &'a Fleet) -> Self {
        let requirements = Requirement::of_pool(pool);
        let labelled: Vec<_> = fleet
            .types
            .iter()
            .map(|facts| (facts, labels(facts)))
            .collect();
        let fits = |labels: &BTreeMap<String, Option<String>>| {
            requirements.iter().all(|requirement| {
                labels
                    .get(&requirement.key)
                    .is_none_or(|value| requirement.admits(value.as_deref()))
            })
        };
        let is_unseen = |key: &String| {
            (key.contains("/instance-") || key.contains("/sku-"))
                && labelled.iter().all(|(_, labels)| !labels.contains_key(key))
        };
        let is_allowed = |bought: &CapacityType| {
            requirements.iter().all(|requirement| {
                requirement.key != CAPACITY_TYPE || requirement.admits(Some(bought.as_str()))
            })
        };
        Self {
            types: labelled
                .iter()
                .filter(|(_, labels)| fits(labels))
                .map(|(facts, _)| *facts)
                .collect(),
            capacity_types: [CapacityType::Spot, CapacityType::OnDemand]
                .into_iter()
                .filter(is_allowed)
                .collect(),
            unchecked: requirements
                .iter()
                .map(|requirement| requirement.key.clone())
                .filter(is_unseen)
                .collect(),
            book: PriceBook::new(&fleet.prices, &fleet.rules, &fleet.types),
            fleet,
        }
    }

    /// The price of another machine in the place of `like`.
    fn price(&self, like: &Shape, facts: &InstanceType, bought: CapacityType) -> Option<Amount> {
        let shape = Shape {
            instance_type: Some(facts.name.clone()),
            capacity_type: Some(bought),
            capacity_block: false,
            ..like.clone()
        };
        let quote = self
            .book
            .compute(
                MachineToPrice {
                    cluster: self.fleet.cluster?,
                    shape: &shape,
                    size: &Size::of(facts),
                },
                self.fleet.now,
            )
            .ok()?;
        Some(Amount {
            amount: quote.rate,
            currency: quote.currency,
        })
    }

    /// The least and most that a node's successor would cost: its own type if that still fits, else the smallest that are as large.
    fn successor(&self, node: &FleetNode, currency: &str) -> Option<(Decimal, Decimal)> {
        let own = self
            .fleet
            .types
            .iter()
            .find(|facts| node.shape.type_key() == Some(type_key(&facts.name)))?;
        let bought = node
            .shape
            .capacity_type
            .filter(|bought| self.capacity_types.contains(bought))
            .or(self.capacity_types.first().copied())?;
        let size = |facts: &InstanceType| (facts.gpus.unwrap_or(0), facts.vcpus, facts.memory_mib);
        let is_enough = |facts: &&&InstanceType| {
            facts.gpus.unwrap_or(0) >= own.gpus.unwrap_or(0)
                && facts.vcpus >= own.vcpus
                && facts.memory_mib >= own.memory_mib
        };
        let keeps_type = self.types.contains(&own);
        let priced = self
            .types
            .iter()
            .filter(is_enough)
            .filter(|facts| !keeps_type || **facts == own)
            .filter_map(|facts| {
                let price = self
                    .price(&node.shape, facts, bought)
                    .filter(|price| price.currency == currency)?;
                Some((size(facts), price.amount.decimal()))
            });
        let priced: Vec<_> = priced.collect();
        let smallest = priced.iter().map(|(size, _)| size).min()?;
        let most = priced
            .iter()
            .filter(|(size, _)| size == smallest)
            .map(|(_, price)| *price)
            .max()?;
        Some((priced.iter().map(|(_, price)| *price).min()?, most))
    }
}

/// What an edit of a pool's requirements newly allows.
#[derive(Default)]
pub struct Widening {
    allows_spot: bool,
    /// Whether it allows a machine whose price is not known, and which may therefore be cheaper than any node.
    allows_unpriced: bool,
    /// Among the machines that have a known price.
    cheapest: Option<Amount>,
}

impl Widening {
    pub fn of(edit: &Edit, nodes: &[&FleetNode], fleet: &Fleet) -> Self {
        if Requirement::of_pool(edit.before) == Requirement::of_pool(edit.after) {
            return Self::default();
        }
        let before = Offer::of(edit.before, fleet);
        let after = Offer::of(edit.after, fleet);
        let like = nodes.iter().find(|node| node.shape.region.is_some());
        let mut prices = Vec::new();
        let mut allows_unpriced = allows_unknown_type(edit, fleet);
        for &bought in &after.capacity_types {
            let is_new_way = !before.capacity_types.contains(&bought);
            for facts in &after.types {
                let is_new_type = !before.types.contains(facts);
                if !is_new_way && !is_new_type {
                    continue;
                }
                match like.and_then(|node| after.price(&node.shape, facts, bought)) {
                    Some(price) => prices.push(price),
                    None => allows_unpriced |= is_new_type,
                }
            }
        }
        let has_spot = |offer: &Offer| offer.capacity_types.contains(&CapacityType::Spot);
        Self {
            allows_spot: has_spot(&after) && !has_spot(&before),
            allows_unpriced,
            cheapest: prices.into_iter().min_by_key(|price| price.amount),
        }
    }

    /// Whether some machine that was not allowed may cost less than this node.
    pub fn undercuts(&self, node: &FleetNode) -> bool {
        if self.allows_unpriced {
            return true;
        }
        if self.allows_spot && node.shape.capacity_type != Some(CapacityType::Spot) {
            return true;
        }
        let Some(cheapest) = &self.cheapest else {
            return false;
        };
        // A node whose price cannot be compared may be the dearer one.
        node.price
            .as_ref()
            .is_none_or(|own| own.currency != cheapest.currency || cheapest.amount < own.amount)
    }
}

/// Whether the requirements newly allow a family, size or other trait of machines that no known type has.
fn allows_unknown_type(edit: &Edit, fleet: &Fleet) -> bool {
    const UNLISTED: &str = "any value that no requirement lists";
    let before = Requirement::of_pool(edit.before);
    let after = Requirement::of_pool(edit.after);
    let known_types: Vec<_> = fleet.types.iter().map(labels).collect();
    // Only a trait that was limited can be newly allowed.
    let keys: BTreeSet<_> = before.iter().map(|requirement| &requirement.key).collect();
    for key in keys {
        let describes_type =
            key.contains("/instance-") || key.contains("/sku-") || key.ends_with("/arch");
        if !describes_type {
            continue;
        }
        let old: Vec<_> = before
            .iter()
            .filter(|requirement| requirement.key == *key)
            .collect();
        let new: Vec<_> = after
            .iter()
            .filter(|requirement| requirement.key == *key)
            .collect();
        let mut values: BTreeSet<_> = old
            .iter()
            .chain(&new)
            .flat_map(|requirement| requirement.boundary_values())
            .collect();
        values.insert(UNLISTED.to_owned());
        for value in values {
            let was_allowed = old
                .iter()
                .all(|requirement| requirement.admits(Some(&value)));
            let is_allowed = new
                .iter()
                .all(|requirement| requirement.admits(Some(&value)));
            let has_value = |labels: &BTreeMap<String, Option<String>>| {
                labels
                    .get(key)
                    .is_some_and(|known| known.as_ref() == Some(&value))
            };
            if is_allowed && !was_allowed && !known_types.iter().any(has_value) {
                return true;
            }
        }
    }
    false
}

pub fn fit(manifest: &Value, pool: &AffectedPool, fleet: &Fleet) -> Fit {
    let offer = Offer::of(manifest, fleet);
    let like = pool
        .nodes
        .iter()
        .copied()
        .chain(&fleet.nodes)
        .find(|node| node.shape.region.is_some());
    let pairs = offer.types.iter().flat_map(|facts| {
        offer
            .capacity_types
            .iter()
            .map(move |bought| (*facts, *bought))
    });
    let mut prices: Vec<_> = pairs
        .filter_map(|(facts, bought)| offer.price(&like?.shape, facts, bought))
        .collect();
    let currency = prices.first().map(|price| price.currency.clone());
    prices.retain(|price| Some(&price.currency) == currency.as_ref());
    Fit {
        instance_types: offer.types.iter().map(|facts| facts.name.clone()).collect(),
        known_types: fleet.types.len() as i64,
        unchecked: offer.unchecked,
        least_per_hour: prices.iter().map(|price| price.amount).min(),
        most_per_hour: prices.iter().map(|price| price.amount).max(),
        currency,
    }
}

/// One row for each group of the pools' nodes and currency, and then the sums.
pub fn estimate(pools: &[AffectedPool], removals: &[Removal], fleet: &Fleet) -> Vec<CostRange> {
    let reasons: HashMap<_, _> = removals
        .iter()
        .map(|removal| (removal.node.id, &*removal.drift.reason))
        .collect();
    let mut rows = BTreeMap::new();
    for pool in pools {
        let offer = pool.after.map(|after| Offer::of(after, fleet));
        let has_other_types =
            pool.before.map(Requirement::of_pool) != pool.after.map(Requirement::of_pool);
        let mut successors = HashMap::new();
        for node in &pool.nodes {
            let reason = reasons.get(&node.id).copied();
            let price = node.price.as_ref();
            let after = price.and_then(|price| {
                let now = price.amount.decimal();
                match (reason, &offer) {
                    _ if pool.is_deleted => Some((Decimal::ZERO, Decimal::ZERO)),
                    (Some(reason::FEWER_REPLICAS), _) => Some((Decimal::ZERO, Decimal::ZERO)),
                    (Some(reason::EMPTY), _) => Some((Decimal::ZERO, now)),
                    // What consolidation leaves depends on where the pods fit.
                    (Some(reason::UNDERUTILIZED), _) => None,
                    (Some(_), Some(offer)) if has_other_types => *successors
                        .entry((&node.instance_type, node.shape.capacity_type, &node.zone))
                        .or_insert_with(|| offer.successor(node, &price.currency)),
                    _ => Some((now, now)),
                }
            });
            let group = if reason.is_some() {
                (
                    0,
                    node.shape
                        .capacity_type
                        .map_or("replaced", CapacityType::as_str),
                )
            } else {
                (1, "unchanged")
            };
            for (rank, group) in [group, (2, CostRange::ALL)] {
                let currency = price.map(|price| price.currency.clone());
                rows.entry((rank, group, currency.clone()))
                    .or_insert_with(|| CostRange::empty(group, currency))
                    .add(1, price.map(|price| price.amount), after);
            }
        }
    }
    rows.into_values().collect()
}

impl CostRange {
    pub fn empty(group: &str, currency: Option<String>) -> Self {
        let zero = currency.as_ref().map(|_| Default::default());
        Self {
            group: group.to_owned(),
            nodes: 0,
            currency,
            before: zero,
            least_after: zero,
            most_after: zero,
        }
    }

    /// One unknown makes its sum unknown.
    pub fn add(&mut self, nodes: i64, before: Option<Money>, after: Option<(Decimal, Decimal)>) {
        let (least, most) = after.unzip();
        self.nodes = self.nodes.saturating_add(nodes);
        for (sum, more) in [
            (&mut self.before, before.map(Money::decimal)),
            (&mut self.least_after, least),
            (&mut self.most_after, most),
        ] {
            *sum = sum
                .zip(more)
                .map(|(sum, more)| (sum.decimal() + more).into());
        }
    }
}
