//! What something costs at an instant, and where that figure comes from.

use rust_decimal::Decimal;

use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub rate: Money,
    pub currency: String,
    pub basis: PriceBasis,
    pub source: String,
    pub price_from: Time,
    /// The stored prices that it is made of.
    pub price_ids: Vec<i64>,
    /// The most that it costs in a calendar month.
    pub monthly_cap: Option<Money>,
    /// Whether it is what the user really pays, so that no discount applies.
    pub is_own: bool,
}

/// A quote, or why there is none.
pub type Quoted = Result<Quote, String>;

impl Quote {
    pub(super) fn plus(mut self, other: Self) -> Quoted {
        if self.currency != other.currency {
            return Err(format!(
                "Its parts have prices in {} and in {}",
                self.currency, other.currency
            ));
        }
        if !self.source.contains(&other.source) {
            self.source = format!("{} and {}", self.source, other.source);
        }
        self.rate = Money::rate(self.rate.decimal() + other.rate.decimal())
            .ok_or("Its price is out of range")?;
        self.basis = self.basis.max(other.basis);
        self.price_from = self.price_from.max(other.price_from);
        self.price_ids.extend(other.price_ids);
        self.monthly_cap = None;
        Ok(self)
    }

    pub(super) fn less(self, percent: Decimal) -> Self {
        let reduce = |amount: Money| {
            Money::from(amount.decimal() * (Decimal::ONE_HUNDRED - percent) / Decimal::ONE_HUNDRED)
        };
        Self {
            rate: reduce(self.rate),
            monthly_cap: self.monthly_cap.map(reduce),
            basis: if self.basis.is_guess() {
                self.basis
            } else {
                PriceBasis::Custom
            },
            source: format!("{}, less {}%", self.source, percent.normalize()),
            ..self
        }
    }

    /// The same for something whose size or kind is only a guess.
    pub fn into_estimate(self) -> Self {
        Self {
            basis: PriceBasis::Estimated,
            ..self
        }
    }
}

vocabulary! {
    /// `estimated`: the price is a public estimate, the time lies before the first known price, or a disk's size is guessed.
    /// `assumed`: the capacity type is unknown or reserved, so the on-demand price stands in.
    PriceBasis {
        List = "list", "List price";
        Custom = "custom", "Custom price";
        Estimated = "estimated", "Estimated price";
        Assumed = "assumed", "On-demand price assumed";
    }
}

impl PriceBasis {
    /// Whether another price stands in for the true one.
    pub fn is_guess(self) -> bool {
        matches!(self, Self::Assumed | Self::Estimated)
    }
}
