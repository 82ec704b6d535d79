//! Writes instants and lengths of time. Instants are in the reader's time zone.

use std::borrow::Borrow;

use chrono::{DateTime, Datelike, TimeDelta};
use chrono_tz::Tz;
use rust_decimal::Decimal;

use crate::domain::base::figures::{decimals_for, grouped};
use crate::domain::base::time::{self, Time};
use crate::http::shared::display::Display;

/// An instant as the reader's clock shows it.
pub fn local(time: &Time) -> DateTime<Tz> {
    time.with_timezone(&Display::current().zone)
}

/// The name of the reader's time zone, such as `UTC` or `America/New York`.
pub fn zone() -> String {
    Display::current().zone.name().replace('_', " ")
}

/// `24 Sep 13:42`, with the year if that is not this one.
pub fn minute(time: &Time) -> String {
    let time = local(time);
    let pattern = if time.year() == local(&time::now()).year() {
        "%-d %b %H:%M"
    } else {
        "%-d %b %Y %H:%M"
    };
    time.format(pattern).to_string()
}

/// `24 Sep 13:42:07`, with the year if that is not this one.
pub fn second(time: &Time) -> String {
    format!("{}:{}", minute(time), local(time).format("%S"))
}

/// `24 Sep`, without the year. Days are in UTC for every reader, because costs are summed by them.
pub fn day(time: &Time) -> String {
    time.format("%-d %b").to_string()
}

/// A time for a URL or a `datetime` attribute.
pub fn stamp(time: &Time) -> String {
    time.format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A length of time in the one or two units that suit it, such as `3 h 05 min`.
pub fn duration(seconds: impl Borrow<i64>) -> String {
    let seconds = (*seconds.borrow()).max(0);
    let length = TimeDelta::seconds(seconds);
    let minutes = length.num_minutes();
    let hours = length.num_hours();
    let days = length.num_days();

    if minutes < 3 {
        format!("{seconds} s")
    } else if hours < 1 {
        format!("{minutes} min")
    } else if days < 2 {
        format!("{hours} h {:02} min", minutes % 60)
    } else {
        format!("{days} d {} h", hours % 24)
    }
}

pub fn between(from: &Time, to: &Time) -> String {
    duration((*to - from).num_seconds())
}

/// A number of hours, with a decimal only if there are few. A short time never reads as none.
pub fn rounded(hours: impl Borrow<f64>) -> String {
    let hours = *hours.borrow();
    if hours > 0.0 && hours < 0.05 {
        return "<\u{a0}0.1".to_owned();
    }
    let decimals = if hours < 100.0 { 1 } else { 0 };
    grouped(&format!("{hours:.decimals$}"))
}

/// A sum of hours with its unit, which for a short time is a smaller one.
pub fn span(hours: impl Borrow<f64>) -> String {
    let hours = *hours.borrow();
    if hours < 1.0 {
        let seconds = (hours * 3_600.0).round() as i64;
        return duration(seconds);
    }
    format!("{} h", rounded(hours))
}

/// The hours on a receipt. A short life gets the decimals with which the line can be checked.
pub fn hours(seconds: impl Borrow<i64>) -> String {
    let hours = Decimal::from(*seconds.borrow()) / Decimal::from(3600);
    let decimals = decimals_for(hours, 4).max(2);
    let rounded = hours.round_dp(decimals);
    grouped(&format!("{:.*}", decimals as usize, rounded))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_life_does_not_read_as_nothing() {
        assert_eq!(hours(12), "0.003333");
        assert_eq!(hours(1_800), "0.50");
        assert_eq!(hours(4_444), "1.234");
        assert_eq!(hours(36_000_000), "10,000.00");
        assert_eq!(span(1.0 / 60.0), "60 s");
    }
}
