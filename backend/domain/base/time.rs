//! Instants, ranges and durations, and how they are read from queries, files and manifests.
//!
//! Every instant is in UTC, and in whole seconds.

use chrono::{
    DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, Utc,
};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Deserializer, de};

/// An instant.
pub type Time = DateTime<Utc>;

/// The present, in whole seconds.
pub fn now() -> Time {
    Utc::now().trunc_subsecs(0)
}

/// The instant at which a day begins.
pub fn midnight(day: NaiveDate) -> Time {
    day.and_time(NaiveTime::MIN).and_utc()
}

pub fn start_of_day(time: Time) -> Time {
    midnight(time.date_naive())
}

pub fn start_of_month(time: Time) -> Time {
    start_of_day(time) - TimeDelta::days(time.day0().into())
}

/// Converts seconds to hours, rounded to ten decimals.
pub fn hours(seconds: i64) -> f64 {
    let hours = Decimal::from(seconds) / Decimal::from(3_600);
    hours.round_dp(10).to_f64().unwrap_or_default()
}

/// Drops the fractions of a second from a time that came from outside. Returns `None` for a year
/// that no cluster has seen, and that SQL or JSON may not be able to hold.
pub fn plausible(time: Time) -> Option<Time> {
    if !(1970..=9000).contains(&time.year()) {
        return None;
    }
    Some(time.trunc_subsecs(0))
}

/// The instants from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Range {
    pub from: Time,
    pub to: Time,
}

impl Range {
    pub fn seconds(self) -> i64 {
        (self.to - self.from).num_seconds()
    }

    /// The part of this range that lies within the other, or `None` if they do not overlap.
    pub fn within(self, other: Self) -> Option<Self> {
        let from = self.from.max(other.from);
        let to = self.to.min(other.to);
        (from < to).then_some(Self { from, to })
    }

    /// Sorts ranges, drops the empty ones, and joins those that overlap or touch.
    pub fn merged(mut ranges: Vec<Self>) -> Vec<Self> {
        ranges.retain(|range| range.from < range.to);
        ranges.sort();

        let mut merged: Vec<Self> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.from <= last.to => last.to = last.to.max(range.to),
                _ => merged.push(range),
            }
        }
        merged
    }

    /// The parts of this range that lie in none of the holes, oldest first.
    pub fn without(self, holes: &[Self]) -> Vec<Self> {
        let holes = holes.iter().filter_map(|hole| hole.within(self));
        let mut parts = Vec::new();
        let mut from = self.from;
        for hole in Self::merged(holes.collect()) {
            parts.push(Self {
                from,
                to: hole.from,
            });
            from = hole.to;
        }
        parts.push(Self { from, to: self.to });
        parts.retain(|part| part.from < part.to);
        parts
    }

    /// Cuts this range into consecutive parts, at those of the instants that lie in it.
    pub fn cut_at(self, instants: impl IntoIterator<Item = Time>) -> Vec<Self> {
        let mut cuts = vec![self.from, self.to];
        for instant in instants {
            if self.from < instant && instant < self.to {
                cuts.push(instant);
            }
        }
        cuts.sort();
        cuts.dedup();

        cuts.array_windows()
            .map(|&[from, to]| Self { from, to })
            .collect()
    }
}

/// Reads a duration as Go writes it, such as `720h`, `1h30m0s`, `1.5h` or `100ms`. Returns `None`
/// for a negative one, and for one that Go could not hold.
pub fn parse_go_duration(text: &str) -> Option<TimeDelta> {
    // kube-core reads an empty text as zero and ignores the end of `1h0`, but Go refuses both.
    let ends_in_unit = text.ends_with(char::is_alphabetic);
    if !ends_in_unit && !matches!(text, "0" | "+0") {
        return None;
    }

    let duration: kube_core::Duration = text.parse().ok()?;
    if duration.is_negative() {
        return None;
    }
    let nanoseconds = std::time::Duration::from(duration).as_nanos();
    Some(TimeDelta::nanoseconds(nanoseconds.try_into().ok()?))
}

/// For `deserialize_with`: reads an optional time in any form that [`parse_query`] takes.
pub fn from_query<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Time>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else {
        return Ok(None);
    };
    let time = parse_query(&text, now()).map_err(de::Error::custom)?;
    Ok(Some(time))
}

/// Reads a time in a query: RFC 3339, a date, epoch milliseconds, `now` or `now-7d`.
pub fn parse_query(text: &str, now: Time) -> Result<Time, String> {
    let text = text.trim();
    let time = if let Some(offset) = text.strip_prefix("now") {
        parse_offset(offset).and_then(|offset| now.checked_add_signed(offset))
    } else if let Ok(millis) = text.parse() {
        from_epoch_millis(millis)
    } else {
        // An unescaped `+` in a URL arrives as a space.
        parse_iso(text).or_else(|| parse_iso(&text.replace(' ', "+")))
    };

    time.and_then(plausible).ok_or_else(|| {
        format!(
            "{text:?} is not a time; write 2026-03-01, 2026-03-01T10:00:00Z, \
             epoch milliseconds or now-7d"
        )
    })
}

/// Reads what follows `now`, which is nothing or an offset such as `-7d`.
fn parse_offset(text: &str) -> Option<TimeDelta> {
    if text.is_empty() {
        return Some(TimeDelta::zero());
    }
    // The space is a `+` that was not escaped in its URL.
    if !text.starts_with(['-', '+', ' ']) {
        return None;
    }

    let unit = text.chars().next_back()?;
    let unit_length = match unit {
        's' => TimeDelta::seconds(1),
        'm' => TimeDelta::minutes(1),
        'h' => TimeDelta::hours(1),
        'd' => TimeDelta::days(1),
        'w' => TimeDelta::weeks(1),
        'y' => TimeDelta::days(365),
        _ => return None,
    };
    let count: i64 = text.strip_suffix(unit)?.trim().parse().ok()?;
    TimeDelta::try_seconds(count.checked_mul(unit_length.num_seconds())?)
}

fn from_epoch_millis(millis: i64) -> Option<Time> {
    // So small a number is epoch seconds or a date without hyphens, and would be misread as a time
    // in the early 1970s.
    if (1..100_000_000_000).contains(&millis) {
        return None;
    }
    Time::from_timestamp_millis(millis)
}

const MONTH_FIRST: &str = "%m/%d/%Y";
const DAY_FIRST: &str = "%d/%m/%Y";

/// What the dates in a file show about the order of day and month in one such as `3/4/2026`.
#[derive(Clone, Copy, Default)]
pub struct DateOrder {
    /// Some date can only have its month first.
    month_first: bool,
    /// Some date can only have its day first.
    day_first: bool,
}

impl DateOrder {
    /// Takes note of a cell, if it is a date that can be read in only one order.
    pub fn learn_from(&mut self, cell: &str) {
        match (parse_local(cell, MONTH_FIRST), parse_local(cell, DAY_FIRST)) {
            (Some(_), None) => self.month_first = true,
            (None, Some(_)) => self.day_first = true,
            _ => {}
        }
    }
}

/// Reads a date or time as a spreadsheet or a cloud has written it, unless it could be two days.
pub fn parse_cell(text: &str) -> Result<Time, String> {
    parse_cell_in(text, DateOrder::default())
}

/// Like [`parse_cell`], in a file whose other dates may show which of two days is meant.
pub fn parse_cell_in(text: &str, order: DateOrder) -> Result<Time, String> {
    if let Some(time) = parse_unambiguous(text) {
        return Ok(time);
    }

    match (parse_local(text, MONTH_FIRST), parse_local(text, DAY_FIRST)) {
        (Some(time), None) | (None, Some(time)) => Ok(time),
        (Some(month_first), Some(day_first)) if month_first == day_first => Ok(month_first),
        (Some(month_first), Some(_)) if order.month_first && !order.day_first => Ok(month_first),
        (Some(_), Some(day_first)) if order.day_first && !order.month_first => Ok(day_first),
        (Some(month_first), Some(day_first)) => Err(format!(
            "{text:?} could be {} or {}; write it in that form",
            month_first.date_naive(),
            day_first.date_naive()
        )),
        (None, None) => Err(format!(
            "{text:?} is not a date; write 2026-03-01 or 2026-03-01T10:00:00Z"
        )),
    }
}

/// Reads the forms in which day and month cannot be confused.
fn parse_unambiguous(text: &str) -> Option<Time> {
    parse_iso(text)
        .and_then(plausible)
        .or_else(|| parse_with_month_name(text))
        .or_else(|| parse_local(text, "%Y/%m/%d"))
        .or_else(|| parse_local(text, "%d.%m.%Y"))
}

/// Reads a date in a country's format, and the time of day after it if there is one.
fn parse_local(text: &str, date_format: &str) -> Option<Time> {
    let (date, clock) = text.split_once(' ').unwrap_or((text, ""));
    let day = NaiveDate::parse_from_str(date, date_format).ok()?;
    let with_iso_date = format!("{day} {clock}");
    plausible(parse_iso(with_iso_date.trim())?)
}

fn parse_with_month_name(text: &str) -> Option<Time> {
    const FORMATS: [&str; 4] = ["%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y"];

    let day = FORMATS
        .iter()
        .find_map(|format| NaiveDate::parse_from_str(text, format).ok())?;
    plausible(midnight(day))
}

/// Reads ISO 8601, and what databases make of it. A time without an offset is in UTC.
fn parse_iso(text: &str) -> Option<Time> {
    const FORMATS: [&str; 5] = [
        "%Y-%m-%d %H:%M:%S%.f",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%d %I:%M:%S %p",
        "%Y-%m-%d %I:%M %p",
        "%Y%m%d %H%M%S%.f",
    ];

    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.to_utc());
    }

    // The formats have no name of a zone, a space before the time, and a point before fractions.
    let text = text
        .trim_end_matches('Z')
        .trim_end_matches(" UTC")
        .replacen('T', " ", 1)
        .replacen(',', ".", 1);
    for format in FORMATS {
        if let Ok(time) = NaiveDateTime::parse_from_str(&text, format) {
            return Some(time.and_utc());
        }
        // `%#z` takes `+01`, `+0100` and `+01:00`. The space before it may be absent.
        if let Ok(time) = DateTime::parse_from_str(&text, &format!("{format} %#z")) {
            return Some(time.to_utc());
        }
    }

    let day = NaiveDate::parse_from_str(&text, "%Y-%m-%d").ok()?;
    Some(midnight(day))
}

/// An instant for tests, from `HH:MM` or `HH:MM:SS` on 1 March 2026.
#[cfg(test)]
pub fn at(clock: &str) -> Time {
    parse_iso(&format!("2026-03-01 {clock}")).expect("a time of day")
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::*;

    #[test]
    fn queries_take_every_documented_form() {
        for text in [
            "2026-03-01T10:00:00Z",
            "2026-03-01T11:00:00 01:00",
            "2026-03-01T10:00",
            "1772359200999",
            "now-2h",
        ] {
            assert_eq!(parse_query(text, at("12:00")), Ok(at("10:00")), "{text}");
        }
        assert_eq!(parse_query("2026-03-01", at("12:00")), Ok(at("00:00")));
        for text in [
            "",
            "yesterday",
            "now7d",
            "now-99999999999y",
            "2026-02-30",
            "-1000",
            "1772359200",
        ] {
            assert!(parse_query(text, at("12:00")).is_err(), "{text}");
        }
    }

    #[test]
    fn cells_refuse_a_date_that_could_be_two_days() {
        for text in [
            "2026/03/01",
            "01.03.2026",
            "1 Mar 2026",
            "2026-03-01 00:00:00",
        ] {
            assert_eq!(parse_cell(text), Ok(at("00:00")), "{text}");
        }
        assert_eq!(parse_cell("3/13/2026"), parse_cell("13/3/2026"));
        assert!(
            parse_cell("03/01/2026")
                .unwrap_err()
                .contains("2026-03-01 or 2026-01-03")
        );
        assert!(parse_cell("01.03.26").is_err());
    }

    #[test]
    fn cells_take_every_form_of_offset() {
        for text in [
            "2026-03-01 10:00:00+00",
            "2026-03-01T11:00:00+01",
            "2026-03-01T15:30:00.000+0530",
            "2026-03-01 02:00:00.000 -0800",
            "2026-03-01 02:00:00 -08:00",
            "2026-03-01T11:00+01:00",
            "2026-03-01T10:00Z",
            "2026-03-01T10:00:00,000Z",
            "2026-03-01 10:00:00 +0000 UTC",
            "20260301T110000+0100",
            "20260301T100000Z",
        ] {
            assert_eq!(parse_cell(text), Ok(at("10:00")), "{text}");
        }
        assert!(
            parse_cell("2026-03-01 10:00:00 CST").is_err(),
            "three zones have that name"
        );
    }

    #[test]
    fn durations_are_read_as_go_reads_them() {
        for text in ["1h30m0s", "90m", "1.5h", "+5400000ms"] {
            assert_eq!(
                parse_go_duration(text),
                Some(TimeDelta::minutes(90)),
                "{text}"
            );
        }
        for text in [
            "",
            "Never",
            "5",
            "h",
            "1d",
            "1h30",
            "1h0",
            "1.2.3s",
            "-1h",
            "9999999999h",
        ] {
            assert_eq!(parse_go_duration(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn no_text_panics(text in "(now)?[-+0-9TZ:./ a-zé]{0,30}") {
            let _ = parse_query(&text, at("12:00"));
            let _ = parse_cell(&text);
            let _ = parse_go_duration(&text);
        }
    }
}
