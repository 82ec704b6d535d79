//! Exact amounts of money.
//!
//! A cost is kept as hourly rates times whole seconds. Those are summed, and the division by 3,600
//! comes last, so that rounding happens only once.

use std::fmt;

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How many decimals a rate or an amount may have.
pub const DECIMALS: u32 = 10;
/// The length of a month in estimates and monthly prices, as the clouds count it.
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

    /// Rounds an hourly rate. Returns `None` if it is negative, or not below [`MAX_RATE`].
    pub fn rate(rate: Decimal) -> Option<Self> {
        let rate = Self::from(rate);
        let allowed = Decimal::ZERO..Decimal::from(MAX_RATE);
        allowed.contains(&rate.decimal()).then_some(rate)
    }

    /// The sum of some amounts in one currency, or `None` if one of them is not known.
    pub fn sum_if_known(amounts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let mut sum = Decimal::ZERO;
        for amount in amounts {
            sum += amount?.decimal();
        }
        Some(sum.into())
    }

    /// The cost that a sum of hourly rates times seconds comes to.
    pub fn from_rate_seconds(rate_seconds: Decimal) -> Self {
        (rate_seconds / Decimal::from(3600)).into()
    }
}

impl From<Decimal> for Money {
    fn from(value: Decimal) -> Self {
        let rounded =
            value.round_dp_with_strategy(DECIMALS, RoundingStrategy::MidpointAwayFromZero);
        Self(rounded.normalize())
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
    /// Whether there is no sum in any currency.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds to the entry of this currency. The entries stay sorted by currency.
    pub fn add(&mut self, amount: Money, currency: &str) {
        let entries = &mut self.0;
        match entries.binary_search_by(|entry| entry.currency.as_str().cmp(currency)) {
            Ok(index) => {
                let entry = &mut entries[index];
                entry.amount = Money::from(entry.amount.decimal() + amount.decimal());
            }
            Err(index) => {
                let currency = currency.to_owned();
                entries.insert(index, Amount { amount, currency });
            }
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
