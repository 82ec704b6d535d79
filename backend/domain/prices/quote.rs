//! A [`Quote`] says what something costs at an instant, and where that figure comes from.

use rust_decimal::Decimal;

use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::prices::per_resource::PerResource;

/// The reason why there is no quote, when the rate would be too large to sum.
pub(super) const OUT_OF_RANGE: &str = "Its price is out of range";

/// The hourly cost of a machine, a disk or a fee.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    /// The cost of one hour.
    pub rate: Money,
    /// How much of `rate` the prices themselves give to cores, memory and GPUs. A price for the
    /// whole machine gives nothing to any.
    pub parts: PerResource<Decimal>,
    pub currency: String,
    pub basis: PriceBasis,
    /// Names the feeds, imports or rules that the rate comes from, for people.
    pub source: String,
    /// When the newest of the quote's prices started.
    pub price_from: Time,
    /// The stored prices that the quote is made of.
    pub price_ids: Vec<i64>,
    /// The most that is charged in a calendar month.
    pub monthly_cap: Option<Money>,
    /// Whether the user gave this rate as what they really pay, so that no discount applies.
    pub is_own: bool,
}

/// A quote, or the reason why there is none.
pub type Quoted = Result<Quote, String>;

impl Quote {
    /// Adds the quote of another part. The sum is only as certain as its least certain part.
    pub(super) fn plus(mut self, other: Self) -> Quoted {
        if self.currency != other.currency {
            return Err(format!(
                "Its parts have prices in {} and in {}",
                self.currency, other.currency
            ));
        }

        let sum = self.rate.decimal() + other.rate.decimal();
        self.rate = Money::rate(sum).ok_or(OUT_OF_RANGE)?;
        self.parts = self.parts.plus(other.parts);
        self.basis = self.basis.max(other.basis);
        self.price_from = self.price_from.max(other.price_from);
        self.price_ids.extend(other.price_ids);
        // One part's cap says nothing about the sum.
        self.monthly_cap = None;
        if !self.source.contains(&other.source) {
            self.source = format!("{} and {}", self.source, other.source);
        }
        Ok(self)
    }

    /// Takes a discount off. That makes the price a custom one, but a guess stays a guess.
    pub(super) fn discounted(mut self, percent: Decimal) -> Self {
        self.rate = take_off(self.rate, percent);
        self.monthly_cap = self.monthly_cap.map(|cap| take_off(cap, percent));
        self.source = format!("{}, less {}%", self.source, percent.normalize());
        if !self.basis.is_guess() {
            self.basis = PriceBasis::Custom;
        }
        self
    }

    /// Marks the quote as an estimate, for something whose size or kind is only a guess.
    pub fn into_estimate(self) -> Self {
        Self {
            basis: PriceBasis::Estimated,
            ..self
        }
    }
}

fn take_off(amount: Money, percent: Decimal) -> Money {
    let remaining_percent = Decimal::ONE_HUNDRED - percent;
    Money::from(amount.decimal() * remaining_percent / Decimal::ONE_HUNDRED)
}

// The order matters: a sum has the last basis that any of its parts has.
vocabulary! {
    /// What a cost rests on. `estimated`: the price is a public estimate, the time lies before the
    /// first known price, or a disk's size is guessed. `assumed`: the capacity type is unknown or
    /// reserved, so the on-demand price stands in.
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
