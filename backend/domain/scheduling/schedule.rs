//! Reads the cron schedule of a disruption budget, and finds when it fires. All times are UTC.
//!
//! The rules are those of the Go library robfig/cron v3, since Karpenter uses it. Other dialects of
//! cron take more: 7 for Sunday, ranges that wrap, `L` and `#`. With any of those, Karpenter allows
//! no disruption at all, so no general cron library can stand in.

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate, TimeDelta, Timelike};

use crate::domain::base::time::{Time, parse_go_duration};

/// robfig/cron gives up on finding the next firing after this many years.
const YEARS_SEARCHED: i32 = 5;

const MINUTES_PER_DAY: u32 = 24 * 60;

const MONTHS: &[&str] = &[
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// A schedule that Karpenter can read.
#[derive(Debug)]
pub enum Schedule {
    Calendar(Calendar),
    /// An interval, such as `@every 2h`. It counts from whenever Karpenter asks for the next
    /// firing.
    Every(TimeDelta),
}

/// A schedule of five fields, such as `0 9 * * mon-fri`.
#[derive(Debug)]
pub struct Calendar {
    minutes: Choice,
    hours: Choice,
    days: Choice,
    months: Choice,
    weekdays: Choice,
}

/// The values that one of the five fields chooses.
#[derive(Debug, Default)]
struct Choice {
    /// Bit `n` is set if the value `n` is chosen.
    values: u64,
    /// Whether it has a `*` or `?` that skips no value.
    is_wildcard: bool,
}

impl Schedule {
    /// Returns `None` if Karpenter cannot read the text.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(interval) = text.strip_prefix("@every ") {
            return parse_go_duration(interval).map(Self::Every);
        }
        let fields = match text {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            fields => fields,
        };
        let fields: Vec<_> = fields.split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return None;
        };
        Some(Self::Calendar(Calendar {
            minutes: Choice::parse(minutes, 0..=59, &[])?,
            hours: Choice::parse(hours, 0..=23, &[])?,
            days: Choice::parse(days, 1..=31, &[])?,
            months: Choice::parse(months, 1..=12, MONTHS)?,
            weekdays: Choice::parse(weekdays, 0..=6, WEEKDAYS)?,
        }))
    }
}

impl Calendar {
    /// The first firing that is later than `time`, or `None` if there is none, as for 30 February.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        let first_day = time.date_naive();
        let last_year = time.year() + YEARS_SEARCHED;

        for day in first_day
            .iter_days()
            .take_while(|day| day.year() <= last_year)
        {
            if !self.fires_on(day) {
                continue;
            }
            let first_minute = if day == first_day {
                time.hour() * 60 + time.minute() + 1
            } else {
                0
            };
            for minute_of_day in first_minute..MINUTES_PER_DAY {
                let hour = minute_of_day / 60;
                let minute = minute_of_day % 60;
                if self.hours.has(hour) && self.minutes.has(minute) {
                    return Some(day.and_hms_opt(hour, minute, 0)?.and_utc());
                }
            }
        }
        None
    }

    fn fires_on(&self, day: NaiveDate) -> bool {
        let by_date = self.days.has(day.day());
        let by_weekday = self.weekdays.has(day.weekday().num_days_from_sunday());
        // Where both fields are restricted, either one is enough.
        let needs_both = self.days.is_wildcard || self.weekdays.is_wildcard;
        let by_day = if needs_both {
            by_date && by_weekday
        } else {
            by_date || by_weekday
        };
        by_day && self.months.has(day.month())
    }
}

impl Choice {
    /// Reads one field, which is a list of terms with commas between them. `names` stand for the
    /// allowed values, in order.
    fn parse(field: &str, allowed: RangeInclusive<u32>, names: &[&str]) -> Option<Self> {
        let mut choice = Self::default();
        for text in field.split(',').filter(|text| !text.is_empty()) {
            let term = Term::parse(text, &allowed, names)?;
            for value in (term.first..=term.last).step_by(term.step) {
                choice.values |= 1 << value;
            }
            choice.is_wildcard |= term.is_wildcard && term.step == 1;
        }
        Some(choice)
    }

    fn has(&self, value: u32) -> bool {
        self.values & (1 << value) != 0
    }
}

/// One item of a field's list, such as `5`, `mon-fri` or `*/15`.
struct Term {
    first: u32,
    last: u32,
    step: usize,
    /// Whether it starts with `*` or `?`.
    is_wildcard: bool,
}

impl Term {
    fn parse(text: &str, allowed: &RangeInclusive<u32>, names: &[&str]) -> Option<Self> {
        let lowest = *allowed.start();
        let highest = *allowed.end();
        let (span, step) = text.split_once('/').unwrap_or((text, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));

        let mut term = Self {
            first: lowest,
            last: highest,
            step: step.parse().ok()?,
            is_wildcard: first == "*" || first == "?",
        };
        if !term.is_wildcard {
            term.first = parse_value(first, lowest, names)?;
            // `5/15` runs from 5 to the highest value.
            let is_open_ended = text.contains('/') && !span.contains('-');
            if !is_open_ended {
                term.last = parse_value(last, lowest, names)?;
            }
        }

        let is_in_order = lowest <= term.first && term.first <= term.last && term.last <= highest;
        (is_in_order && term.step > 0).then_some(term)
    }
}

/// Reads a number, or one of the names, of which the first stands for `lowest`.
fn parse_value(word: &str, lowest: u32, names: &[&str]) -> Option<u32> {
    match names
        .iter()
        .position(|name| word.eq_ignore_ascii_case(name))
    {
        Some(position) => Some(lowest + position as u32),
        None => word.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::*;
    use crate::domain::base::time::at;

    /// The next two firings after noon on Sunday, 1 March 2026.
    fn firings(text: &str) -> String {
        let Some(Schedule::Calendar(calendar)) = Schedule::parse(text) else {
            panic!("{text} was refused")
        };
        let all = std::iter::successors(calendar.next_after(at("12:00")), |last| {
            calendar.next_after(*last)
        });
        all.take(2)
            .map(|firing| firing.format("%y-%m-%d %R").to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn what_only_other_dialects_take_is_refused() {
        let weekdays = [
            "sat-sun", "6-7", "7", "fri-mon", "1#1", "5L", "monday", "1-2-3", "*/0", "1/2/3", "-1",
            "/2",
        ];
        for weekday in weekdays {
            assert!(
                Schedule::parse(&format!("0 0 * * {weekday}")).is_none(),
                "{weekday}"
            );
        }
        for text in [
            "0 0 L * *",
            "0 0 15W * *",
            "0 0 0 * *",
            "0 22-6 * * *",
            "60 * * * *",
            "0 0 * nov-feb *",
            "0 0 * *",
            "0 0 0 * * *",
            "TZ=Europe/Berlin 0 9 * * *",
            "CRON_TZ=UTC 0 9 * * *",
            "@reboot",
            "@Daily",
            "@daily now",
            "@every day",
            "",
        ] {
            assert!(Schedule::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn every_form_fires_when_it_should() {
        for (text, expected) in [
            ("0 12 * * *", "26-03-02 12:00, 26-03-03 12:00"),
            (" 0\t9 ? * MON-fri ", "26-03-02 09:00, 26-03-03 09:00"),
            ("0 0 * * sat,,sun", "26-03-07 00:00, 26-03-08 00:00"),
            ("*/25 * * * *", "26-03-01 12:25, 26-03-01 12:50"),
            ("50/20 * * * *", "26-03-01 12:50, 26-03-01 13:50"),
            ("10-30/15 * * * *", "26-03-01 12:10, 26-03-01 12:25"),
            ("*/90 * * * *", "26-03-01 13:00, 26-03-01 14:00"),
            ("0 0 1 jun/3 *", "26-06-01 00:00, 26-09-01 00:00"),
            ("0 0 * * tue/3", "26-03-03 00:00, 26-03-06 00:00"),
            // With both days restricted, either is enough. A wildcard with a step is a restriction.
            ("0 0 4 * mon", "26-03-02 00:00, 26-03-04 00:00"),
            ("0 0 */2 * mon", "26-03-02 00:00, 26-03-03 00:00"),
            ("0 0 */1 * mon", "26-03-02 00:00, 26-03-09 00:00"),
            ("0 0 29 2 *", "28-02-29 00:00, 32-02-29 00:00"),
            ("0 0 30 2 *", ""),
            ("@hourly", "26-03-01 13:00, 26-03-01 14:00"),
            ("@midnight", "26-03-02 00:00, 26-03-03 00:00"),
            ("@weekly", "26-03-08 00:00, 26-03-15 00:00"),
            ("@monthly", "26-04-01 00:00, 26-05-01 00:00"),
            ("@annually", "27-01-01 00:00, 28-01-01 00:00"),
        ] {
            assert_eq!(firings(text), expected, "{text}");
        }
    }

    proptest! {
        #[test]
        fn no_text_panics(text in "([-0-9*?/,+é]{1,6} ){5}") {
            if let Some(Schedule::Calendar(calendar)) = Schedule::parse(&text) {
                calendar.next_after(at("12:00"));
            }
        }
    }
}
