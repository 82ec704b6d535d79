//! Costs added up.

use std::collections::BTreeSet;

use chrono::{Months, TimeDelta};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use super::answer::Cost;
use crate::domain::{
    money::{Amounts, Money},
    time::{self, Time},
};

const WEEK: TimeDelta = TimeDelta::days(7);

/// Costs added up, for each currency.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct CostTotal {
    pub cost: Amounts,
    pub billed_cost: Amounts,
    pub spot_savings: Amounts,
    pub node_hours: f64,
    pub unpriced_hours: f64,
    pub unpriced_extra_hours: f64,
}

impl CostTotal {
    pub fn is_partial(&self) -> bool {
        self.unpriced_hours + self.unpriced_extra_hours > 0.0
    }
}

impl<'a> FromIterator<&'a Cost> for CostTotal {
    fn from_iter<Items: IntoIterator<Item = &'a Cost>>(items: Items) -> Self {
        let mut total = Self::default();
        for item in items {
            for (sum, amount) in [
                (&mut total.cost, item.cost),
                (&mut total.billed_cost, item.billed_cost),
                (&mut total.spot_savings, item.spot_savings),
            ] {
                amount
                    .zip(item.currency.as_deref())
                    .into_iter()
                    .for_each(|(amount, currency)| sum.add(amount, currency));
            }
            total.node_hours += item.node_hours;
            total.unpriced_hours += item.unpriced_hours;
            total.unpriced_extra_hours += item.unpriced_extra_hours;
        }
        total
    }
}

/// What is being spent now.
#[derive(Debug, Default)]
pub struct RunRate {
    pub per_hour: Amounts,
    /// Nodes, disks and fees that have no price.
    pub unpriced: i64,
}

/// Where the month stands.
#[derive(Debug, Serialize, ToSchema)]
pub struct CostSummary {
    /// Per hour now, with disks and fees, of the clusters that can be seen.
    pub run_rate: Amounts,
    /// Nodes, disks and fees that `run_rate` leaves out for having no price.
    pub unpriced_now: i64,
    pub month_to_date: CostTotal,
    /// The month to date, and the rest of it at the average of the last 7 days; with less history, at the run rate.
    pub month_end: Amounts,
}

impl CostSummary {
    /// The first day that it needs.
    pub fn since(now: Time) -> Time {
        time::start_of_month(now).min(time::start_of_day(now) - WEEK - TimeDelta::days(1))
    }

    /// From daily items, oldest first.
    pub fn of(days: &[Cost], rate: RunRate, now: Time) -> Self {
        let RunRate { per_hour: run_rate, unpriced: unpriced_now } = rate;
        let (month, today) = (time::start_of_month(now), time::start_of_day(now));
        let month_to_date: CostTotal = days.iter().filter(|day| day.start >= month).collect();

        let week: CostTotal = days.iter().filter(|day| (today - WEEK..today).contains(&day.start)).collect();
        let has_week = days.first().is_some_and(|first| first.start < today - WEEK) && !week.cost.0.is_empty();
        let (rates, hours) = if has_week { (&week.cost, WEEK.num_hours()) } else { (&run_rate, 1) };
        let (mut month_end, left) = (month_to_date.cost.clone(), (month + Months::new(1) - now).num_seconds());
        for rate in &rates.0 {
            month_end.add(
                Money::from_rate_seconds(rate.amount.decimal() * Decimal::from(left) / Decimal::from(hours)),
                &rate.currency,
            );
        }
        Self { run_rate, unpriced_now, month_to_date, month_end }
    }
}

/// Billed against estimated, on the days that have both.
pub struct BillComparison {
    pub days: usize,
    pub total: CostTotal,
}

impl BillComparison {
    /// From daily items. A group counts only on the days on which it was billed.
    pub fn of(items: &[Cost]) -> Option<Self> {
        let billed = BTreeSet::from_iter(
            items.iter().filter(|item| item.billed_cost.is_some()).map(|item| (item.start, &item.group)),
        );
        let days = BTreeSet::from_iter(billed.iter().map(|(day, _)| day)).len();
        let total = items.iter().filter(|item| billed.contains(&(item.start, &item.group))).collect();
        (days > 0).then_some(Self { days, total })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rust_decimal::dec;

    use super::*;

    #[test]
    fn a_bill_is_held_against_its_own_cloud_alone() {
        let item = |cloud: &str, billed: Option<Decimal>| Cost {
            start: time::at("00:00"),
            end: time::at("12:00"),
            group: Arc::new([("cloud".to_owned(), Some(cloud.to_owned()))].into()),
            cost: Some(dec!(5).into()),
            billed_cost: billed.map(Money::from),
            currency: Some("USD".to_owned()),
            node_hours: 1.0,
            unpriced_hours: 0.0,
            unpriced_extra_hours: 0.0,
            spot_savings: None,
        };
        let compared = BillComparison::of(&[item("aws", Some(dec!(4))), item("gcp", None)]).unwrap();
        assert_eq!((compared.days, compared.total.cost.0[0].amount), (1, dec!(5).into()));
    }
}
