//! The answer to a question about cost, put together from its parts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::directory::Place;
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::money::Money;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::{EMPTY, NONE};
use crate::domain::base::time::{Range, Time, hours};
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery};

pub struct CostAnswer {
    pub items: Vec<Cost>,
    pub scope: QueryContext,
}

impl CostAnswer {
    /// Drops the groups that have these keys.
    pub fn leave_out(&mut self, group_by: &[CostDimension], keys: &[String]) {
        if !keys.is_empty() {
            self.items
                .retain(|item| !keys.contains(&item.group_key(group_by)));
        }
    }
}

impl CostQuery {
    /// One item for each bucket, group and currency.
    pub fn items(&self, sums: Vec<CostSum>, scope: &QueryContext) -> Vec<Cost> {
        // Many items have the same group, or the same bucket and cluster.
        let mut groups = HashMap::new();
        let mut unwatched = HashMap::new();
        let mut items = Vec::new();
        for CostSum {
            at: start,
            group,
            currency,
            figures,
        } in self.merged(sums)
        {
            let end = self
                .step
                .map_or(self.range.to, |step| step.next(start).min(self.range.to));
            let (group, place) = groups.entry(group).or_insert_with_key(|group| {
                (
                    Arc::new(self.name_group(group, &scope.directory)),
                    self.place_of(group, &scope.directory),
                )
            });
            let unwatched_hours =
                *unwatched
                    .entry((start, place.cluster_id))
                    .or_insert_with(|| {
                        scope.sight.unwatched_hours(
                            place.cluster_id,
                            Range {
                                from: start,
                                to: end,
                            },
                        )
                    });
            items.push(Cost {
                start,
                end,
                group: Arc::clone(group),
                cluster: place.cluster_id.map(|id| scope.directory.cluster_name(id)),
                cluster_id: place.cluster_id,
                pool_id: place.pool_id,
                cost: figures.rate_seconds.map(Money::from_rate_seconds),
                guessed_cost: figures
                    .rate_seconds
                    .map(|_| Money::from_rate_seconds(figures.guessed_rate_seconds)),
                billed_cost: figures.billed.map(Money::from),
                currency,
                node_hours: hours(figures.node_seconds),
                unpriced_hours: hours(figures.unpriced_seconds),
                unpriced_extra_hours: hours(figures.unpriced_extra_seconds),
                unwatched_hours,
                spot_savings: figures.saved_rate_seconds.map(Money::from_rate_seconds),
            });
        }
        items
    }

    /// One sum for each bucket, group and currency, in that order, at the start of its bucket.
    fn merged(&self, mut sums: Vec<CostSum>) -> Vec<CostSum> {
        for sum in &mut sums {
            sum.at = self.step.map_or(self.range.from, |step| {
                step.floor(sum.at).max(self.range.from)
            });
        }
        // Time without a price has no currency. It goes with the group's first, so that each figure says what it leaves out.
        sums.sort_by(|one, other| {
            (one.at, &one.group, &one.currency).cmp(&(other.at, &other.group, &other.currency))
        });
        sums.dedup_by(|next, kept| {
            let belongs = (next.at, &next.group) == (kept.at, &kept.group)
                && (kept.currency.is_none() || kept.currency == next.currency);
            if belongs {
                kept.figures.add(&next.figures);
                kept.currency = next.currency.take();
            }
            belongs
        });
        sums
    }
}

/// A part of an answer.
pub struct CostSum {
    /// Any time in its bucket.
    pub at: Time,
    /// A value for each dimension of `group_by`, which for a cluster or pool is its id. Many parts share it.
    pub group: Arc<[Option<String>]>,
    pub currency: Option<String>,
    pub figures: Figures,
}

#[derive(Default)]
pub struct Figures {
    pub rate_seconds: Option<Decimal>,
    /// The part of `rate_seconds` for which another price stands in.
    pub guessed_rate_seconds: Decimal,
    pub saved_rate_seconds: Option<Decimal>,
    pub billed: Option<Decimal>,
    pub node_seconds: i64,
    pub unpriced_seconds: i64,
    pub unpriced_extra_seconds: i64,
}

impl Figures {
    pub(super) fn add(&mut self, other: &Self) {
        let sum = |one: Option<Decimal>, other: Option<Decimal>| {
            one.into_iter().chain(other).reduce(Decimal::saturating_add)
        };
        self.rate_seconds = sum(self.rate_seconds, other.rate_seconds);
        self.guessed_rate_seconds = self
            .guessed_rate_seconds
            .saturating_add(other.guessed_rate_seconds);
        self.saved_rate_seconds = sum(self.saved_rate_seconds, other.saved_rate_seconds);
        self.billed = sum(self.billed, other.billed);
        self.node_seconds += other.node_seconds;
        self.unpriced_seconds += other.unpriced_seconds;
        self.unpriced_extra_seconds += other.unpriced_extra_seconds;
    }
}

/// What one group cost in one bucket, in one currency.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Cost {
    pub start: DateTime<Utc>,
    pub end: DateTime<Utc>,
    /// A value for each dimension of `group_by`. It is null for what has none, such as a cluster fee's pool. A namespace
    /// or workload is `(unrequested)` for what no pod asked for, and null where that is not known.
    #[schema(value_type = BTreeMap<String, Option<String>>, example = json!({"pool": "general"}))]
    pub group: Arc<BTreeMap<String, Option<String>>>,
    /// The group's cluster, when grouping by cluster or pool. Two clusters or pools of one name are two groups.
    pub cluster: Option<String>,
    pub cluster_id: Option<ClusterId>,
    /// Set when grouping by pool.
    pub pool_id: Option<PoolId>,
    /// Our estimate. Null if nothing in it has a price.
    pub cost: Option<Money>,
    /// The part of `cost` whose `price_basis` is `estimated` or `assumed`.
    pub guessed_cost: Option<Money>,
    /// The amortised cost of the nodes' instance-hours on imported bills. Null where there is no bill.
    pub billed_cost: Option<Money>,
    pub currency: Option<String>,
    pub node_hours: f64,
    /// The node-hours that `cost` leaves out.
    pub unpriced_hours: f64,
    /// The hours of disks and fees that `cost` leaves out.
    pub unpriced_extra_hours: f64,
    /// The hours of the bucket that were not watched in the group's cluster, or else summed over clusters. What came and
    /// went in them is missing. Groups share these hours, so they must not be added up over groups.
    pub unwatched_hours: f64,
    /// What the spot nodes would have cost more on demand, where both prices are known.
    pub spot_savings: Option<Money>,
}

impl Cost {
    pub fn place(&self) -> Place {
        Place {
            cluster_id: self.cluster_id,
            pool_id: self.pool_id,
        }
    }

    /// The value of a filter that selects its group in one dimension. For a cluster or pool that is its id.
    pub fn key(&self, dimension: &CostDimension) -> String {
        let value = match dimension {
            CostDimension::Attribute(Attribute::Cluster) => {
                self.cluster_id.map(|id| id.to_string())
            }
            CostDimension::Attribute(Attribute::Pool) => self.pool_id.map(|id| id.to_string()),
            _ => self.group.get(&dimension.to_string()).cloned().flatten(),
        };
        match value {
            None => NONE.to_owned(),
            Some(value) if value.is_empty() => EMPTY.to_owned(),
            Some(value) => value,
        }
    }

    /// What tells its group from the others.
    pub fn group_key(&self, group_by: &[CostDimension]) -> String {
        Vec::from_iter(group_by.iter().map(|dimension| self.key(dimension))).join(",")
    }
}
