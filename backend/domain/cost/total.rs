//! Costs added up.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use super::answer::Cost;
use crate::domain::money::Amounts;

/// Costs added up, for each currency, with what they guess and leave out.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct CostTotal {
    pub cost: Amounts,
    /// The part of `cost` whose `price_basis` is `estimated` or `assumed`.
    pub guessed_cost: Amounts,
    pub billed_cost: Amounts,
    pub spot_savings: Amounts,
    pub node_hours: f64,
    /// The node-hours that have no price.
    pub unpriced_hours: f64,
    /// The hours of disks and fees that have no price.
    pub unpriced_extra_hours: f64,
    /// The hours that were not watched, summed over clusters. The time before first contact is among them.
    pub unwatched_hours: f64,
}

impl CostTotal {
    /// Unwatched time is not taken from the items: they share it, and a bucket of which nothing is known has none.
    pub fn of<'a>(items: impl IntoIterator<Item = &'a Cost>, unwatched_hours: f64) -> Self {
        let mut total = Self { unwatched_hours, ..Self::default() };
        for item in items {
            total.add(item);
        }
        total
    }

    fn add(&mut self, item: &Cost) {
        self.node_hours += item.node_hours;
        self.unpriced_hours += item.unpriced_hours;
        self.unpriced_extra_hours += item.unpriced_extra_hours;
        let Some(currency) = &item.currency else { return };
        let guessed_cost = item.guessed_cost.filter(|guessed| !guessed.decimal().is_zero());
        for (sum, amount) in [
            (&mut self.cost, item.cost),
            (&mut self.guessed_cost, guessed_cost),
            (&mut self.billed_cost, item.billed_cost),
            (&mut self.spot_savings, item.spot_savings),
        ] {
            if let Some(amount) = amount {
                sum.add(amount, currency);
            }
        }
    }

    /// Whether it leaves something out, and so is a lower bound.
    pub fn is_partial(&self) -> bool {
        self.unpriced_hours + self.unpriced_extra_hours + self.unwatched_hours > 0.0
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
        let total = CostTotal::of(items.iter().filter(|item| billed.contains(&(item.start, &item.group))), 0.0);
        (days > 0).then_some(Self { days, total })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rust_decimal::{Decimal, dec};

    use super::*;
    use crate::domain::{money::Money, time};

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
            unwatched_hours: 0.0,
            spot_savings: None,
            cluster: None,
            cluster_id: None,
            pool_id: None,
            guessed_cost: None,
        };
        let compared = BillComparison::of(&[item("aws", Some(dec!(4))), item("gcp", None)]).unwrap();
        assert_eq!((compared.days, compared.total.cost.0[0].amount), (1, dec!(5).into()));
    }
}
