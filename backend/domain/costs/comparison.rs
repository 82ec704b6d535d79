//! Why one period cost more or less than another.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::directory::{Directory, Place};
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::money::Money;
use crate::domain::base::time::hours;
use crate::domain::costs::answer::{Cost, CostSum, Figures};
use crate::domain::costs::query::{Attribute, CostQuery};

/// What the sums that [`by_pool`] takes are grouped by.
pub const DIMENSIONS: [Attribute; 4] = [
    Attribute::Cluster,
    Attribute::Pool,
    Attribute::InstanceType,
    Attribute::CapacityType,
];

/// A period against a baseline.
#[derive(Debug, Serialize, ToSchema)]
pub struct CostComparison {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    pub baseline_from: DateTime<Utc>,
    pub baseline_to: DateTime<Utc>,
    /// The sum of the pools, for each currency.
    pub totals: Vec<CostChange>,
    /// The node-hours without a price, which all figures leave out.
    pub unpriced_hours: f64,
    pub baseline_unpriced_hours: f64,
    /// The hours of disks and fees without a price, which they leave out too.
    pub unpriced_extra_hours: f64,
    pub baseline_unpriced_extra_hours: f64,
    /// The hours, summed over clusters, that were not watched. Nodes that came and went in them are missing.
    pub unwatched_hours: f64,
    pub baseline_unwatched_hours: f64,
    /// The greatest change first.
    pub pools: Vec<PoolChange>,
    /// The 20 that changed the most.
    pub workloads: Vec<WorkloadChange>,
    /// How many more there are. `/costs?group_by=workload` has them all.
    pub workloads_left_out: usize,
}

/// `from_node_hours`, `from_price` and `from_mix` add up to `change`.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct CostChange {
    pub currency: String,
    pub baseline_cost: Money,
    pub cost: Money,
    /// The parts of the two costs whose `price_basis` is `estimated` or `assumed`.
    pub baseline_guessed_cost: Money,
    pub guessed_cost: Money,
    pub change: Money,
    /// From running more or fewer hours, at the baseline's average rate.
    pub from_node_hours: Money,
    /// From the same type and capacity type costing more or less an hour, and from cluster fees.
    pub from_price: Money,
    /// From a shift between instance types, or between spot and on-demand.
    pub from_mix: Money,
}

/// The change in one pool.
#[derive(Debug, Serialize, ToSchema)]
pub struct PoolChange {
    pub cluster: String,
    pub cluster_id: ClusterId,
    pub pool: Option<String>,
    pub pool_id: Option<PoolId>,
    #[serde(flatten)]
    pub change: CostChange,
    pub baseline_node_hours: f64,
    pub node_hours: f64,
    /// All the pool's launches, whatever the filters.
    pub baseline_launches: i64,
    pub launches: i64,
}

/// The change in what one workload was charged.
#[derive(Debug, Serialize, ToSchema)]
pub struct WorkloadChange {
    /// As in a cost's group.
    pub workload: Option<String>,
    pub currency: String,
    pub baseline_cost: Money,
    pub cost: Money,
    pub change: Money,
}

/// Launches by cluster and pool.
pub type Launches = BTreeMap<Place, i64>;

/// What is read of the baseline, and of the period.
pub struct Side {
    /// By [`DIMENSIONS`].
    pub sums: Vec<CostSum>,
    /// By workload alone.
    pub workloads: Vec<Cost>,
    pub launches: Launches,
}

impl Side {
    pub fn unpriced_hours(&self) -> f64 {
        hours(
            self.sums
                .iter()
                .map(|sum| sum.figures.unpriced_seconds)
                .sum(),
        )
    }

    pub fn unpriced_extra_hours(&self) -> f64 {
        hours(
            self.sums
                .iter()
                .map(|sum| sum.figures.unpriced_extra_seconds)
                .sum(),
        )
    }
}

/// Rate-seconds and node-seconds, in the baseline and in the period.
type Offering = [(Decimal, Decimal); 2];

impl CostChange {
    fn of(currency: String, offerings: &[Offering]) -> Self {
        let total = |side: usize| {
            offerings
                .iter()
                .fold((Decimal::ZERO, Decimal::ZERO), |sum, one| {
                    (sum.0 + one[side].0, sum.1 + one[side].1)
                })
        };
        let ((before, seconds_before), (after, seconds_after)) = (total(0), total(1));
        let price = offerings
            .iter()
            .map(|[(before, seconds_before), (after, seconds_after)]| {
                match before.checked_div(*seconds_before) {
                    Some(rate) => after - rate * seconds_after,
                    None if seconds_after.is_zero() => after - before,
                    None => Decimal::ZERO,
                }
            });
        let [baseline_cost, cost, from_price] =
            [before, after, price.sum()].map(Money::from_rate_seconds);
        let change = cost.decimal() - baseline_cost.decimal();
        let rest = change - from_price.decimal();
        let of_nodes: Decimal = offerings
            .iter()
            .filter(|[(_, seconds), _]| !seconds.is_zero())
            .map(|[(cost, _), _]| cost)
            .sum();
        let from_node_hours = match of_nodes
            .checked_div(seconds_before)
            .filter(|_| offerings.len() > 1)
        {
            Some(rate) => Money::from_rate_seconds(rate * (seconds_after - seconds_before)),
            None => rest.into(),
        };
        let from_mix = (rest - from_node_hours.decimal()).into();
        Self {
            currency,
            baseline_cost,
            cost,
            change: change.into(),
            from_node_hours,
            from_price,
            from_mix,
            ..Self::default()
        }
    }

    fn plus(&self, other: &Self) -> Self {
        let sum =
            |field: fn(&Self) -> Money| (field(self).decimal() + field(other).decimal()).into();
        Self {
            currency: other.currency.clone(),
            baseline_cost: sum(|one| one.baseline_cost),
            cost: sum(|one| one.cost),
            baseline_guessed_cost: sum(|one| one.baseline_guessed_cost),
            guessed_cost: sum(|one| one.guessed_cost),
            change: sum(|one| one.change),
            from_node_hours: sum(|one| one.from_node_hours),
            from_price: sum(|one| one.from_price),
            from_mix: sum(|one| one.from_mix),
        }
    }
}

/// The figures of one instance type and capacity type.
#[derive(Default)]
struct Both {
    baseline: Figures,
    period: Figures,
}

impl Both {
    fn offering(&self) -> Offering {
        let priced = |figures: &Figures| {
            (
                figures.rate_seconds.unwrap_or_default(),
                figures.node_seconds.into(),
            )
        };
        [priced(&self.baseline), priced(&self.period)]
    }
}

/// `query` is grouped by [`DIMENSIONS`], as the sides' sums are.
pub fn by_pool(
    query: &CostQuery,
    baseline: &Side,
    period: &Side,
    directory: &Directory,
) -> Vec<PoolChange> {
    let mut pools: BTreeMap<_, BTreeMap<_, Both>> = BTreeMap::new();
    for (side, is_baseline) in [(baseline, true), (period, false)] {
        for sum in side
            .sums
            .iter()
            .filter(|sum| sum.figures.rate_seconds.is_some())
        {
            let ([_cluster, _pool, offering @ ..], Some(currency)) =
                (&sum.group[..], &sum.currency)
            else {
                continue;
            };
            let place = query.place_of(&sum.group, directory);
            let both = pools
                .entry((place, currency))
                .or_default()
                .entry(offering)
                .or_default();
            let figures = if is_baseline {
                &mut both.baseline
            } else {
                &mut both.period
            };
            figures.add(&sum.figures);
        }
    }
    let mut changes = Vec::new();
    for ((place, currency), offerings) in pools {
        let Some(cluster_id) = place.cluster_id else {
            continue;
        };
        let mut all = Both::default();
        for both in offerings.values() {
            all.baseline.add(&both.baseline);
            all.period.add(&both.period);
        }
        let change = CostChange {
            baseline_guessed_cost: Money::from_rate_seconds(all.baseline.guessed_rate_seconds),
            guessed_cost: Money::from_rate_seconds(all.period.guessed_rate_seconds),
            ..CostChange::of(
                currency.clone(),
                &Vec::from_iter(offerings.values().map(Both::offering)),
            )
        };
        changes.push(PoolChange {
            cluster: directory.cluster_name(cluster_id),
            cluster_id,
            pool: place.pool_id.map(|id| directory.pool_name(id)),
            pool_id: place.pool_id,
            change,
            baseline_node_hours: hours(all.baseline.node_seconds),
            node_hours: hours(all.period.node_seconds),
            baseline_launches: baseline.launches.get(&place).copied().unwrap_or(0),
            launches: period.launches.get(&place).copied().unwrap_or(0),
        });
    }
    changes.sort_by_key(|pool| -pool.change.change.decimal().abs());
    changes
}

pub fn totals(pools: &[PoolChange]) -> Vec<CostChange> {
    let mut totals: BTreeMap<_, CostChange> = BTreeMap::new();
    for PoolChange { change, .. } in pools {
        let total = totals.entry(&change.currency).or_default();
        *total = total.plus(change);
    }
    totals.into_values().collect()
}

/// The greatest change comes first.
pub fn by_workload(baseline: &Side, period: &Side) -> Vec<WorkloadChange> {
    let costs_before = workload_costs(baseline);
    let costs_after = workload_costs(period);
    let keys: BTreeSet<_> = costs_before.keys().chain(costs_after.keys()).collect();

    let mut changes = Vec::new();
    for key in keys {
        let baseline_cost = costs_before.get(key).copied().unwrap_or_default();
        let cost = costs_after.get(key).copied().unwrap_or_default();
        changes.push(WorkloadChange {
            workload: key.workload.clone(),
            currency: key.currency.clone(),
            baseline_cost,
            cost,
            change: (cost.decimal() - baseline_cost.decimal()).into(),
        });
    }
    changes.sort_by_key(|one| -one.change.decimal().abs());
    changes
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WorkloadKey {
    workload: Option<String>,
    currency: String,
}

fn workload_costs(side: &Side) -> BTreeMap<WorkloadKey, Money> {
    let mut costs = BTreeMap::new();
    for item in &side.workloads {
        let Some(cost) = item.cost else { continue };
        let Some(currency) = item.currency.clone() else {
            continue;
        };
        let workload = item.group.values().next().cloned().flatten();
        costs.insert(WorkloadKey { workload, currency }, cost);
    }
    costs
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    /// Of offerings that are each hours and a rate, before and after.
    fn parts(offerings: &[[(i64, Decimal); 2]]) -> [String; 4] {
        let side = |(hours, rate): (i64, Decimal)| {
            (
                rate * Decimal::from(hours * 3_600),
                Decimal::from(hours * 3_600),
            )
        };
        let change = CostChange::of(
            String::new(),
            &Vec::from_iter(offerings.iter().map(|both| both.map(side))),
        );
        [
            change.change,
            change.from_node_hours,
            change.from_price,
            change.from_mix,
        ]
        .map(|part| part.to_string())
    }

    #[test]
    fn each_cause_of_a_change_gets_its_own_part() {
        let (none, spot, full) = ((0, dec!(0)), dec!(0.04), dec!(0.1));
        assert_eq!(parts(&[[(10, full), (30, full)]]), ["2", "2", "0", "0"]);
        assert_eq!(
            parts(&[[(10, full), (10, dec!(0.12))]]),
            ["0.2", "0", "0.2", "0"]
        );
        assert_eq!(
            parts(&[[(10, spot), none], [none, (10, full)]]),
            ["0.6", "0", "0", "0.6"]
        );
        assert_eq!(
            parts(&[[none, (10, spot)], [none, (10, full)]]),
            ["1.4", "1.4", "0", "0"]
        );
        assert_eq!(
            parts(&[[(10, spot), (10, dec!(0.05))], [(10, full), (30, full)]]),
            ["2.1", "1.4", "0.1", "0.6"]
        );
    }
}
