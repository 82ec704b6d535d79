//! Instants and ranges. Everything is UTC, in whole seconds.

use chrono::{
    DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, Utc,
};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Deserializer, de};

pub type Time = DateTime<Utc>;

pub fn now() -> Time {
    Utc::now().trunc_subsecs(0)
}

pub fn start_of_day(time: Time) -> Time {
    time.date_naive().and_time(NaiveTime::MIN).and_utc()
}

pub fn start_of_month(time: Time) -> Time {
    start_of_day(time) - TimeDelta::days(time.day0().into())
}

/// The instants from `from` up to, but without, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Range {
    pub from: Time,
    pub to: Time,
}

impl Range {
    pub fn seconds(self) -> i64 {
        (self.to - self.from).num_seconds()
    }

    /// `None` if they have no time in common.
    pub fn within(self, other: Self) -> Option<Self> {
        Some(Self {
            from: self.from.max(other.from),
            to: self.to.min(other.to),
        })
        .filter(|both| both.from < both.to)
    }

    /// Its parts between the instants that lie in it.
    pub fn cut_at(self, instants: impl IntoIterator<Item = Time>) -> Vec<Self> {
        let inside = instants
            .into_iter()
            .filter(|at| (self.from..self.to).contains(at));
        let cuts = std::collections::BTreeSet::from_iter(inside.chain([self.from, self.to]));
        cuts.iter()
            .zip(cuts.iter().skip(1))
            .map(|(from, to)| Self {
                from: *from,
                to: *to,
            })
            .collect()
    }
}

/// Reads a time in a query: RFC 3339, a date, epoch milliseconds, `now` or `now-7d`.
pub fn parse_query(text: &str, now: Time) -> Result<Time, String> {
    let text = text.trim();
    let time = match text.strip_prefix("now") {
        Some("") => Some(now),
        Some(offset) => parse_offset(offset).and_then(|offset| now.checked_add_signed(offset)),
        None => match text.parse() {
            // Epoch seconds, or a date without hyphens, would be read as 1970.
            Ok(1..100_000_000_000) => None,
            Ok(millis) => Time::from_timestamp_millis(millis),
            // An unescaped `+` in a URL arrives as a space.
            Err(_) => parse_calendar(text).or_else(|| parse_calendar(&text.replace(' ', "+"))),
        },
    };
    time.and_then(plausible).ok_or_else(|| {
        format!("{text:?} is not a time; write 2026-03-01, 2026-03-01T10:00:00Z, epoch milliseconds or now-7d")
    })
}

/// What a file's dates tell of the order in one such as `3/4/2026`.
#[derive(Clone, Copy, Default)]
pub struct DateOrder {
    /// Some date can only have its month first.
    month_first: bool,
    /// Some date can only have its day first.
    day_first: bool,
}

impl DateOrder {
    pub fn learn_from(&mut self, cell: &str) {
        let month_first = parse_local(cell, MONTH_FIRST).is_some();
        let day_first = parse_local(cell, DAY_FIRST).is_some();
        self.month_first |= month_first && !day_first;
        self.day_first |= day_first && !month_first;
    }
}

const MONTH_FIRST: &str = "%m/%d/%Y";
const DAY_FIRST: &str = "%d/%m/%Y";

/// Reads a date or time, however a spreadsheet has written it, unless it could be two days.
pub fn parse_cell(text: &str) -> Result<Time, String> {
    parse_cell_in(text, DateOrder::default())
}

/// The same in a file whose other dates may show which of the two days is meant.
pub fn parse_cell_in(text: &str, order: DateOrder) -> Result<Time, String> {
    let certain = parse_calendar(text)
        .and_then(plausible)
        .or_else(|| parse_spelled(text))
        .or_else(|| parse_local(text, "%Y/%m/%d"))
        .or_else(|| parse_local(text, "%d.%m.%Y"));
    if let Some(time) = certain {
        return Ok(time);
    }
    match (parse_local(text, MONTH_FIRST), parse_local(text, DAY_FIRST)) {
        (Some(month_first), Some(_)) if order.month_first && !order.day_first => Ok(month_first),
        (Some(_), Some(day_first)) if order.day_first && !order.month_first => Ok(day_first),
        (Some(one), Some(other)) if one != other => Err(format!(
            "{text:?} could be {} or {}; write it in that form",
            one.date_naive(),
            other.date_naive()
        )),
        (Some(time), _) | (_, Some(time)) => Ok(time),
        (None, None) => Err(format!(
            "{text:?} is not a date; write 2026-03-01 or 2026-03-01T10:00:00Z"
        )),
    }
}

/// Reads a date in this format, and the time of day after it, if there is one.
fn parse_local(text: &str, date_format: &str) -> Option<Time> {
    let (date, clock) = text.split_once(' ').unwrap_or((text, ""));
    let day = NaiveDate::parse_from_str(date, date_format).ok()?;
    parse_calendar(format!("{day} {clock}").trim()).and_then(plausible)
}

/// Reads a date that has its month's name.
fn parse_spelled(text: &str) -> Option<Time> {
    let formats = ["%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y"];
    let day = formats
        .iter()
        .find_map(|format| NaiveDate::parse_from_str(text, format).ok())?;
    plausible(day.and_time(NaiveTime::MIN).and_utc())
}

/// Drops fractions of a second, and refuses years that no cluster has seen and SQL or JSON may not hold.
pub fn plausible(time: Time) -> Option<Time> {
    (1970..=9000)
        .contains(&time.year())
        .then(|| time.trunc_subsecs(0))
}

/// Reads ISO 8601, and what databases make of it. A time without an offset is in UTC.
fn parse_calendar(text: &str) -> Option<Time> {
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
    let text = text
        .trim_end_matches('Z')
        .trim_end_matches(" UTC")
        .replacen('T', " ", 1)
        .replacen(',', ".", 1);
    for format in FORMATS {
        if let Ok(time) = NaiveDateTime::parse_from_str(&text, format) {
            return Some(time.and_utc());
        }
        // It takes `+01`, `+0100` and `+01:00`, with or without a space before.
        if let Ok(time) = DateTime::parse_from_str(&text, &format!("{format} %#z")) {
            return Some(time.to_utc());
        }
    }
    let day = NaiveDate::parse_from_str(&text, "%Y-%m-%d").ok()?;
    Some(day.and_time(NaiveTime::MIN).and_utc())
}

fn parse_offset(text: &str) -> Option<TimeDelta> {
    let units = [
        ('s', 1),
        ('m', 60),
        ('h', 3_600),
        ('d', 86_400),
        ('w', 7 * 86_400),
        ('y', 365 * 86_400),
    ];
    let (count, unit) = units
        .iter()
        .find_map(|&(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))?;
    let count: i64 = count
        .starts_with(['-', '+', ' '])
        .then(|| count.trim().parse().ok())??;
    TimeDelta::try_seconds(count.checked_mul(unit)?)
}

/// Reads a duration as Go does, such as `720h`, `1h30m0s`, `1.5h` or `100ms`, unless it is negative.
pub fn parse_go_duration(text: &str) -> Option<TimeDelta> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix('+').unwrap_or(text);
    if rest == "0" {
        return Some(TimeDelta::zero());
    }
    let mut total = Decimal::ZERO;
    loop {
        let (number, after_number) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after_unit) =
            after_number.split_at(after_number.find(is_numeric).unwrap_or(after_number.len()));
        let nanoseconds: i64 = match unit {
            "h" => 3_600_000_000_000,
            "m" => 60_000_000_000,
            "s" => 1_000_000_000,
            "ms" => 1_000_000,
            "us" | "µs" | "μs" => 1_000,
            "ns" => 1,
            _ => return None,
        };
        total = total.checked_add(
            number
                .parse::<Decimal>()
                .ok()?
                .checked_mul(nanoseconds.into())?,
        )?;
        rest = after_unit;
        if rest.is_empty() {
            return Some(TimeDelta::nanoseconds(total.try_into().ok()?));
        }
    }
}

/// For `deserialize_with`: an optional time in any form of [`parse_query`].
pub fn from_query<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Time>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.map(|text| parse_query(&text, now()).map_err(de::Error::custom))
        .transpose()
}

/// An instant for tests, from `HH:MM` or `HH:MM:SS` on 1 March 2026.
#[cfg(test)]
pub fn at(clock: &str) -> Time {
    parse_calendar(&format!("2026-03-01 {clock}")).expect("a time of day")
}

pub fn hours(seconds: i64) -> f64 {
    (Decimal::from(seconds) / Decimal::from(3_600))
        .round_dp(10)
        .to_f64()
        .unwrap_or_default()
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
            let _ = (parse_query(&text, at("12:00")), parse_cell(&text), parse_go_duration(&text));
        }
    }
}
