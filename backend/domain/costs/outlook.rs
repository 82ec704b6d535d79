//! What a cluster's live nodes and its fees cost now, and will cost in the rest of the month.

use rust_decimal::Decimal;

use crate::domain::base::money::{Amounts, Money};
use crate::domain::costs::total::CostTotal;

/// Money, and the part of it for which another price stands in.
#[derive(Clone, Debug, Default)]
pub struct Spend {
    pub cost: Amounts,
    pub guessed: Amounts,
}

impl Spend {
    pub fn of(total: &CostTotal) -> Self {
        Self {
            cost: total.cost.clone(),
            guessed: total.guessed_cost.clone(),
        }
    }

    pub fn add(&mut self, cost: Money, guessed: Money, currency: &str) {
        self.cost.add(cost, currency);
        if !guessed.decimal().is_zero() {
            self.guessed.add(guessed, currency);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        self.cost.add_all(&other.cost);
        self.guessed.add_all(&other.guessed);
    }

    /// With each amount changed by a function of itself and its currency.
    pub fn map(&self, change: impl Fn(Decimal, &str) -> Decimal) -> Self {
        let mut changed = Self::default();
        for part in &self.cost.0 {
            let currency = part.currency.as_str();
            let guessed = self.guessed.get(currency).unwrap_or_default();
            let new = |amount: Money| Money::from(change(amount.decimal(), currency));
            changed.add(new(part.amount), new(guessed), currency);
        }
        changed
    }
}

/// What the last week's hours of the machines that are in use now did cost, and would cost at the coming prices.
#[derive(Debug, Default)]
pub struct PriceTrend {
    pub paid: Amounts,
    pub repriced: Amounts,
}

impl PriceTrend {
    pub fn add(&mut self, paid: Money, repriced: Money, currency: &str) {
        self.paid.add(paid, currency);
        self.repriced.add(repriced, currency);
    }

    fn factor(&self, currency: &str) -> Option<Decimal> {
        ratio(&self.repriced, &self.paid, currency)
    }
}

#[derive(Debug, Default)]
pub struct Outlook {
    pub per_hour: Spend,
    /// If every live node stays. It has the prices and discounts that start before the month ends.
    pub rest_of_month: Spend,
    pub unpriced_nodes: i64,
    /// Disks and fees.
    pub unpriced_extras: i64,
    /// The nodes that will still have no price when the month ends.
    pub nodes_left_unpriced: i64,
    pub trend: PriceTrend,
    /// Of the whole cluster, whatever the filters. It stands in where they leave no live node.
    pub cluster_trend: PriceTrend,
}

impl Outlook {
    /// How many times dearer the rest of the month is than the last week, hour for hour.
    pub fn price_factor(&self, currency: &str) -> Decimal {
        self.trend
            .factor(currency)
            .or_else(|| self.cluster_trend.factor(currency))
            .unwrap_or(Decimal::ONE)
    }

    /// Turns the outlook of nodes into that of some of their pods. What those cost in the last hour stands in for a rate.
    pub fn narrow_to_pods(&mut self, last_hour: &CostTotal, hours_left: Decimal) {
        let per_hour = Spend::of(last_hour);
        let hours_at_present_prices = |currency: &str| {
            ratio(&self.rest_of_month.cost, &self.per_hour.cost, currency).unwrap_or(hours_left)
        };
        self.rest_of_month =
            per_hour.map(|rate, currency| rate.saturating_mul(hours_at_present_prices(currency)));
        self.per_hour = per_hour;
        self.unpriced_nodes = last_hour.unpriced_hours.ceil() as i64;
        self.unpriced_extras = last_hour.unpriced_extra_hours.ceil() as i64;
    }
}

fn ratio(one: &Amounts, other: &Amounts, currency: &str) -> Option<Decimal> {
    one.get(currency)?
        .decimal()
        .checked_div(other.get(currency)?.decimal())
}
