//! Costs added up.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::money::Amounts;
use crate::domain::base::time::Range;
use crate::domain::costs::answer::{Cost, CostAnswer};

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
        let mut total = Self {
            unwatched_hours,
            ..Self::default()
        };
        for item in items {
            total.add(item);
        }
        total
    }

    fn add(&mut self, item: &Cost) {
        self.node_hours += item.node_hours;
        self.unpriced_hours += item.unpriced_hours;
        self.unpriced_extra_hours += item.unpriced_extra_hours;
        let Some(currency) = &item.currency else {
            return;
        };
        let guessed_cost = item
            .guessed_cost
            .filter(|guessed| !guessed.decimal().is_zero());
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

impl CostAnswer {
    /// Of the items that start in `range`.
    pub fn total(&self, range: Range) -> CostTotal {
        let items = self
            .items
            .iter()
            .filter(|item| (range.from..range.to).contains(&item.start));
        CostTotal::of(items, self.scope.sight.unwatched_hours(None, range))
    }
}
