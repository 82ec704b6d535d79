//! Defines the cost line, and cuts time into lines.
//!
//! A line is a [`BilledPeriod`] while it is worked out, a [`super::ledger::LedgerLine`] when it is
//! stored, and a [`CostLine`] when it is shown.

use chrono::{DateTime, Utc};
use rust_decimal::{Decimal, dec};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::prices::quote::{PriceBasis, Quoted};
use crate::domain::prices::shape::Shape;

/// Turns an amount of money into rate-seconds.
pub(super) const SECONDS_PER_HOUR: Decimal = dec!(3600);

vocabulary! {
    /// What a cost line pays for. `minimum` is the rest of a cloud's shortest billed period. The
    /// set may grow.
    CostKind {
        Compute = "compute", "Compute";
        Disk = "disk", "Disk";
        Fee = "fee", "Fee";
        Minimum = "minimum", "Minimum billing period";
    }
}

/// A span of time in which one thing is billed at one rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BilledPeriod<'a> {
    pub kind: CostKind,
    /// The title of the disk or fee. It is empty for the machine itself.
    pub item: String,
    pub from: Time,
    /// `None` while the period lasts.
    pub to: Option<Time>,
    pub shape: &'a Shape,
    /// The keys of the prices that the rate may depend on.
    pub keys: Vec<String>,
    /// The rate, or the reason why there is none.
    pub quote: Quoted,
    /// How far a spot rate lies below the on-demand rate, if that is known.
    pub saving: Option<Decimal>,
}

impl BilledPeriod<'_> {
    /// Whether the period ends as it begins.
    pub(super) fn is_empty(&self) -> bool {
        self.to.is_some_and(|to| to <= self.from)
    }

    /// The part of the period before an instant. Returns `None` if it does not begin before then.
    pub(super) fn before(&self, instant: Time) -> Option<Self> {
        if self.from >= instant {
            return None;
        }
        let to = self.to.unwrap_or(instant).min(instant);
        Some(Self {
            to: Some(to),
            ..self.clone()
        })
    }

    /// The part of the period from an instant on. Returns `None` if it has ended by then.
    pub(super) fn after(&self, instant: Time) -> Option<Self> {
        if self.to.is_some_and(|to| to <= instant) {
            return None;
        }
        Some(Self {
            from: self.from.max(instant),
            ..self.clone()
        })
    }

    /// The parts of the period between some instants, which are sorted.
    pub(super) fn cut_at(self, instants: &[Time]) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut rest = self;
        for &instant in instants {
            if let Some(before) = rest.before(instant)
                && let Some(after) = rest.after(instant)
            {
                parts.push(before);
                rest = after;
            }
        }
        parts.push(rest);
        parts
    }

    fn is_billed_like(&self, other: &Self) -> bool {
        self.quote == other.quote
            && self.shape == other.shape
            && self.saving == other.saving
            && self.item == other.item
    }
}

/// Cuts the time from `from` to `to` at the `cuts`, and joins neighbours that are billed alike.
///
/// `billed_from` says what is billed from a cut on, if anything is. The period that it returns is
/// given its end here.
pub fn cut_into_periods<'a>(
    from: Time,
    to: Option<Time>,
    mut cuts: Vec<Time>,
    billed_from: impl Fn(Time) -> Option<BilledPeriod<'a>>,
) -> Vec<BilledPeriod<'a>> {
    if to.is_some_and(|to| to < from) {
        return Vec::new();
    }
    cuts.retain(|cut| *cut > from && to.is_none_or(|to| *cut < to));
    cuts.push(from);
    cuts.sort();
    cuts.dedup();

    let mut periods = Vec::new();
    let mut current: Option<BilledPeriod> = None;
    for cut in cuts {
        let next = billed_from(cut);
        if let Some(current) = &current
            && let Some(next) = &next
            && current.is_billed_like(next)
        {
            continue;
        }
        if let Some(mut ended) = current {
            ended.to = Some(cut);
            periods.push(ended);
        }
        current = next;
    }

    if let Some(mut last) = current {
        last.to = to;
        periods.push(last);
    }
    periods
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
    /// Why the line has no price, if it has none.
    pub unpriced_reason: Option<String>,
}
