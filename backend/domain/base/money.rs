//! Exact amounts. Rates are multiplied by whole seconds and summed; the division by 3,600 comes last.

use std::fmt;

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The decimals that a rate or an amount may have.
pub const DECIMALS: u32 = 10;
/// A month, in an estimate.
pub const HOURS_PER_MONTH: Decimal = rust_decimal::dec!(730);
/// Rates stay below this, so that no sum of them overflows.
pub const MAX_RATE: i64 = 1_000_000_000;

/// A decimal number with up to ten decimals, as a string.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[schema(value_type = String, example = "0.096")]
#[serde(from = "Decimal")]
pub struct Money(Decimal);

impl Money {
    pub fn decimal(self) -> Decimal {
        self.0
    }

    /// `None` if it is out of range.
    pub fn rate(rate: Decimal) -> Option<Self> {
        Some(Self::from(rate)).filter(|rate| (Decimal::ZERO..MAX_RATE.into()).contains(&rate.0))
    }

    /// What `rate_seconds`, a sum of hourly rates times seconds, comes to.
    pub fn from_rate_seconds(rate_seconds: Decimal) -> Self {
        (rate_seconds / Decimal::from(3600)).into()
    }
}

impl From<Decimal> for Money {
    fn from(value: Decimal) -> Self {
        Self(
            value
                .round_dp_with_strategy(DECIMALS, RoundingStrategy::MidpointAwayFromZero)
                .normalize(),
        )
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Money in one currency.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Amount {
    pub amount: Money,
    /// An ISO 4217 code.
    pub currency: String,
}

/// A sum with one entry for each currency, since currencies are never added together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Amounts(pub Vec<Amount>);

impl Amounts {
    pub fn add(&mut self, amount: Money, currency: &str) {
        match self
            .0
            .binary_search_by(|entry| entry.currency.as_str().cmp(currency))
        {
            Ok(found) => self.0[found].amount = (self.0[found].amount.0 + amount.0).into(),
            Err(place) => self.0.insert(
                place,
                Amount {
                    amount,
                    currency: currency.to_owned(),
                },
            ),
        }
    }

    pub fn get(&self, currency: &str) -> Option<Money> {
        self.0
            .iter()
            .find(|entry| entry.currency == currency)
            .map(|entry| entry.amount)
    }

    pub fn add_all(&mut self, other: &Self) {
        for entry in &other.0 {
            self.add(entry.amount, &entry.currency);
        }
    }
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn a_whole_day_is_exact() {
        assert_eq!(
            Money::from_rate_seconds(dec!(0.3264) * dec!(86400)).to_string(),
            "7.8336"
        );
    }

    #[test]
    fn currencies_stay_apart() {
        let mut sum = Amounts::default();
        for (amount, currency) in [(dec!(0.1), "USD"), (dec!(4), "CNY"), (dec!(0.2), "USD")] {
            sum.add(amount.into(), currency);
        }
        assert_eq!(
            serde_json::to_string(&sum).unwrap(),
            r#"[{"amount":"4","currency":"CNY"},{"amount":"0.3","currency":"USD"}]"#
        );
    }
}
