//! Cost lines: a node's life, cut wherever its shape or a price changes.

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::prices::quote::{PriceBasis, Quoted};
use crate::domain::prices::shape::Shape;

vocabulary! {
    /// What a cost line pays for. `minimum` is the rest of a cloud's shortest billed period. The set may grow.
    CostKind {
        Compute = "compute", "Compute";
        Disk = "disk", "Disk";
        Fee = "fee", "Fee";
        Minimum = "minimum", "Minimum billing period";
    }
}

/// A stretch of time in which one thing is billed at one rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BilledPeriod<'a> {
    pub kind: CostKind,
    /// Which disk or fee. Empty for the machine itself.
    pub item: String,
    pub from: Time,
    /// `None` while it lasts.
    pub to: Option<Time>,
    pub shape: &'a Shape,
    /// Of the prices that it may depend on.
    pub keys: Vec<String>,
    pub quote: Quoted,
    /// For spot, how far its rate lies below the on-demand rate, if that is known.
    pub saving: Option<Decimal>,
}

/// Cuts the time from `from` to `to`, and joins neighbours that are billed alike. `billed_at` says what is billed from a
/// cut on, if anything.
pub fn stretches<'a>(
    from: Time,
    to: Option<Time>,
    mut cuts: Vec<Time>,
    billed_at: impl Fn(Time) -> Option<BilledPeriod<'a>>,
) -> Vec<BilledPeriod<'a>> {
    if to.is_some_and(|to| to < from) {
        return Vec::new();
    }
    cuts.retain(|cut| *cut > from && to.is_none_or(|to| *cut < to));
    cuts.push(from);
    cuts.sort();
    cuts.dedup();
    let mut stretches = Vec::new();
    let mut open: Option<BilledPeriod> = None;
    for cut in cuts {
        let next = billed_at(cut);
        if open
            .as_ref()
            .zip(next.as_ref())
            .is_some_and(|(open, next)| open.is_billed_like(next))
        {
            continue;
        }
        stretches.extend(open.map(|ended| BilledPeriod {
            to: Some(cut),
            ..ended
        }));
        open = next;
    }
    stretches.extend(open.map(|last| BilledPeriod { to, ..last }));
    stretches
}

impl BilledPeriod<'_> {
    fn is_billed_like(&self, other: &Self) -> bool {
        self.quote == other.quote
            && self.shape == other.shape
            && self.saving == other.saving
            && self.item == other.item
    }
}

/// One line of a node's receipt: `amount` is `rate_per_hour` × `seconds` / 3,600.
#[derive(Debug, Serialize, ToSchema)]
pub struct CostLine {
    pub kind: CostKind,
    /// Which disk or fee.
    pub item: Option<String>,
    pub from: DateTime<Utc>,
    /// For a live node, the last instant at which it was known to exist.
    pub to: DateTime<Utc>,
    pub seconds: i64,
    pub rate_per_hour: Option<Money>,
    pub amount: Option<Money>,
    pub currency: Option<String>,
    pub price_basis: Option<PriceBasis>,
    /// The import or feed that the price came from.
    pub source: Option<String>,
    /// When that price took effect.
    pub price_from: Option<DateTime<Utc>>,
    pub unpriced_reason: Option<String>,
}
