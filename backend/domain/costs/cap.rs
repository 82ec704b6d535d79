//! Monthly caps, as DigitalOcean has them.

use chrono::{Months, TimeDelta};
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, dec};

use crate::domain::base::money::Money;
use crate::domain::base::time::{self, Time};
use crate::domain::costs::lines::BilledPeriod;
use crate::domain::prices::quote::Quote;

/// Makes the rest of each calendar month free once its cap is reached. A live node is followed two months ahead.
pub(super) fn capped(stretches: Vec<BilledPeriod>, now: Time) -> Vec<BilledPeriod> {
    let horizon = time::start_of_month(now) + Months::new(3);
    let mut lines = Vec::new();
    let mut month = Time::default();
    let mut spent = Decimal::ZERO;
    for mut rest in stretches {
        while let Ok(
            quote @ Quote {
                monthly_cap: Some(cap),
                ..
            },
        ) = &rest.quote.clone()
            && rest.from < horizon
            && !quote.rate.decimal().is_zero()
        {
            if month != time::start_of_month(rest.from) {
                month = time::start_of_month(rest.from);
                spent = Decimal::ZERO;
            }
            let next_month = month + Months::new(1);
            let until = rest.to.map_or(next_month, |to| to.min(next_month));
            let affordable = ((cap.decimal() * dec!(3600) - spent) / quote.rate.decimal())
                .floor()
                .to_i64()
                .unwrap_or(i64::MAX);
            let paid = affordable.clamp(0, (until - rest.from).num_seconds());
            spent += quote.rate.decimal() * Decimal::from(paid);
            let capped_at = rest.from + TimeDelta::seconds(paid);
            if capped_at < until {
                let free = Quote {
                    rate: Money::default(),
                    source: format!("{}, past its monthly cap of {cap}", quote.source),
                    ..quote.clone()
                };
                lines.extend((paid > 0).then(|| BilledPeriod {
                    to: Some(capped_at),
                    ..rest.clone()
                }));
                lines.push(BilledPeriod {
                    from: capped_at,
                    to: Some(until),
                    quote: Ok(free),
                    ..rest.clone()
                });
            } else {
                lines.push(BilledPeriod {
                    to: Some(until),
                    ..rest.clone()
                });
            }
            rest.from = until;
            if rest.to == Some(until) {
                break;
            }
        }
        if rest.to != Some(rest.from) || lines.is_empty() {
            lines.push(rest);
        }
    }
    lines
}
