//! The answer to a question about cost, put together from its parts.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde::Serialize;
use utoipa::ToSchema;

use super::query::CostQuery;
use crate::domain::{money::Money, time::Time};

impl CostQuery {
    /// One item for each bucket, group and currency, in that order.
    pub fn items(&self, mut sums: Vec<CostSum>) -> Vec<Cost> {
        for sum in &mut sums {
            sum.at = self.step.map_or(self.range.from, |step| step.floor(sum.at).max(self.range.from));
        }
        // Time without a price has no currency. It goes with the group's first, so that each figure says what it leaves out.
        sums.sort_by(|one, other| (one.at, &one.group, &one.currency).cmp(&(other.at, &other.group, &other.currency)));
        sums.dedup_by(|next, kept| {
            let belongs = (next.at, &next.group) == (kept.at, &kept.group)
                && (kept.currency.is_none() || kept.currency == next.currency);
            if belongs {
                kept.figures.add(&next.figures);
                kept.currency = next.currency.take();
            }
            belongs
        });
        let mut groups = HashMap::new();
        let item = |CostSum { at, group, currency, figures }| {
            let group = groups.entry(group).or_insert_with_key(|values| {
                Arc::new(self.group_by.iter().map(ToString::to_string).zip(values.iter().cloned()).collect())
            });
            Cost {
                start: at,
                end: self.step.map_or(self.range.to, |step| step.next(at).min(self.range.to)),
                group: Arc::clone(group),
                cost: figures.rate_seconds.map(Money::from_rate_seconds),
                billed_cost: figures.billed.map(Money::from),
                currency,
                node_hours: hours(figures.node_seconds),
                unpriced_hours: hours(figures.unpriced_seconds),
                unpriced_extra_hours: hours(figures.unpriced_extra_seconds),
                spot_savings: figures.saved_rate_seconds.map(Money::from_rate_seconds),
            }
        };
        sums.into_iter().map(item).collect()
    }
}

pub fn hours(seconds: i64) -> f64 {
    (Decimal::from(seconds) / Decimal::from(3_600)).round_dp(10).to_f64().unwrap_or_default()
}

/// A part of an answer.
pub struct CostSum {
    /// Any time in its bucket.
    pub at: Time,
    /// A value for each dimension of `group_by`. Many parts share it.
    pub group: Arc<[Option<String>]>,
    pub currency: Option<String>,
    pub figures: Figures,
}

#[derive(Default)]
pub struct Figures {
    pub rate_seconds: Option<Decimal>,
    pub saved_rate_seconds: Option<Decimal>,
    pub billed: Option<Decimal>,
    pub node_seconds: i64,
    pub unpriced_seconds: i64,
    pub unpriced_extra_seconds: i64,
}

impl Figures {
    pub(super) fn add(&mut self, other: &Self) {
        let sum =
            |one: Option<Decimal>, other: Option<Decimal>| one.into_iter().chain(other).reduce(Decimal::saturating_add);
        self.rate_seconds = sum(self.rate_seconds, other.rate_seconds);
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
    /// Our estimate. Null if nothing in it has a price.
    pub cost: Option<Money>,
    /// The amortised cost of the nodes' instance-hours on imported bills. Null where there is no bill.
    pub billed_cost: Option<Money>,
    pub currency: Option<String>,
    pub node_hours: f64,
    /// The node-hours that `cost` leaves out.
    pub unpriced_hours: f64,
    /// The hours of disks and fees that `cost` leaves out.
    pub unpriced_extra_hours: f64,
    /// What the spot nodes would have cost more on demand, where both prices are known.
    pub spot_savings: Option<Money>,
}
