//! Applies monthly caps to a machine's cost lines.
//!
//! DigitalOcean bills by the hour until a Droplet has reached its monthly price. The rest of that
//! calendar month is free.

use chrono::{Months, TimeDelta};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::money::Money;
use crate::domain::base::time::{self, Time};
use crate::domain::costs::lines::{BilledPeriod, SECONDS_PER_HOUR};
use crate::domain::prices::per_resource::PerResource;
use crate::domain::prices::quote::Quote;

/// The lines of a live machine are capped for this many months, counting the present one.
const MONTHS_CAPPED_AHEAD: Months = Months::new(3);

/// Cuts each line that has a cap at the turns of the month, and where the cap is reached.
///
/// The lines are those of one machine, oldest first. An empty line without a cap is kept only if it
/// comes first.
pub fn apply_monthly_caps(lines: Vec<BilledPeriod>, now: Time) -> Vec<BilledPeriod> {
    let horizon = time::start_of_month(now) + MONTHS_CAPPED_AHEAD;
    let mut meter = MonthMeter::default();
    let mut capped = Vec::new();

    for mut rest in lines {
        while let Ok(quote) = &rest.quote
            && let Some(cap) = quote.monthly_cap
            && !quote.rate.decimal().is_zero()
            && rest.from < horizon
        {
            let next_month = time::start_of_month(rest.from) + Months::new(1);
            let until = rest.to.unwrap_or(next_month).min(next_month);
            let paid_until = meter.pay(quote.rate, cap, rest.from, until);

            let this_month = BilledPeriod {
                to: Some(until),
                ..rest.clone()
            };
            if paid_until < until {
                capped.extend(this_month.before(paid_until));
                capped.push(BilledPeriod {
                    from: paid_until,
                    quote: Ok(free_quote(quote, cap)),
                    ..this_month
                });
            } else {
                capped.push(this_month);
            }

            rest.from = until;
            if rest.is_empty() {
                break;
            }
        }

        if !rest.is_empty() || capped.is_empty() {
            capped.push(rest);
        }
    }
    capped
}

/// Counts what a machine has cost in one calendar month.
#[derive(Default)]
struct MonthMeter {
    month: Time,
    spent_rate_seconds: Decimal,
}

impl MonthMeter {
    /// Pays for as much of a span within one month as the cap allows, and returns where that ends.
    fn pay(&mut self, rate: Money, cap: Money, from: Time, to: Time) -> Time {
        let month = time::start_of_month(from);
        if month != self.month {
            self.month = month;
            self.spent_rate_seconds = Decimal::ZERO;
        }

        let left_rate_seconds = cap.decimal() * SECONDS_PER_HOUR - self.spent_rate_seconds;
        let seconds_to_cap = (left_rate_seconds / rate.decimal()).floor();
        let seconds_to_cap = seconds_to_cap.to_i64().unwrap_or(i64::MAX);
        let paid_seconds = seconds_to_cap.clamp(0, (to - from).num_seconds());

        self.spent_rate_seconds += rate.decimal() * Decimal::from(paid_seconds);
        from + TimeDelta::seconds(paid_seconds)
    }
}

fn free_quote(quote: &Quote, cap: Money) -> Quote {
    Quote {
        rate: Money::default(),
        parts: PerResource::default(),
        source: format!("{}, past its monthly cap of {cap}", quote.source),
        ..quote.clone()
    }
}
