//! Disruption budgets: how many of a pool's nodes may go at once, and when.

use std::collections::BTreeSet;
use std::fmt;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::domain::base::time::{Range, Time, parse_go_duration};
use crate::domain::manifests::field::Field;
use crate::domain::scheduling::schedule::Schedule;

/// What the CRD lets into a cluster, which is more than Karpenter can read.
pub const SCHEDULE_PATTERN: &str =
    r"^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|(.+\s){4}.+$";

/// A longer duration is cut to this, so that adding it to a time cannot overflow.
const LONGEST_DURATION: TimeDelta = TimeDelta::days(3_650);

pub struct Budget {
    nodes: String,
    /// `None` is every reason, and an empty list is none.
    reasons: Option<Vec<String>>,
    /// `None` for a budget that always applies.
    timing: Option<Timing>,
}

/// A budget applies for its duration after each firing of its schedule.
struct Timing {
    text: String,
    /// `None` if Karpenter cannot read it.
    schedule: Option<Schedule>,
    duration: TimeDelta,
}

/// A time in which the budgets allow one number of nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Window {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    /// Null if no budget applies.
    pub nodes: Option<i64>,
}

/// What one budget allows, and when.
struct Limit {
    nodes: i64,
    /// In order, and apart from each other.
    spans: Vec<Range>,
}

pub fn is_readable(schedule: &str) -> bool {
    Schedule::parse(schedule).is_some()
}

impl Budget {
    pub fn of_pool(pool: &Value) -> Vec<Self> {
        // The alpha releases have no budgets, and replace one node after another.
        let default = json!([{"nodes": if pool["kind"] == "Provisioner" { "1" } else { "10%" }}]);
        let written = pool.pointer("/spec/disruption/budgets").unwrap_or(&default);
        Field::root(written).items().iter().map(Self::of).collect()
    }

    fn of(budget: &Field) -> Self {
        let reasons = budget.get("reasons");
        let duration = parse_go_duration(&budget.get("duration").shown()).unwrap_or_default();
        Self {
            nodes: budget.get("nodes").text().unwrap_or("10%").to_owned(),
            reasons: reasons
                .exists()
                .then(|| reasons.items().iter().map(Field::shown).collect()),
            timing: budget.get("schedule").text().map(|text| Timing {
                text: text.to_owned(),
                schedule: Schedule::parse(text),
                duration: duration.min(LONGEST_DURATION),
            }),
        }
    }

    /// `None` if it does not bear on this reason.
    fn limit(&self, reason: &str, total: i64, range: Range) -> Option<Limit> {
        let is_for_reason = self
            .reasons
            .as_ref()
            .is_none_or(|reasons| reasons.iter().any(|own| own == reason));
        let spans = match &self.timing {
            // One schedule that cannot be read stops every disruption of the pool, whatever its reason.
            Some(Timing { schedule: None, .. }) => {
                return Some(Limit {
                    nodes: 0,
                    spans: vec![range],
                });
            }
            _ if !is_for_reason => return None,
            Some(Timing {
                schedule: Some(schedule),
                duration,
                ..
            }) => active_spans(schedule, *duration, range),
            None => vec![range],
        };
        Some(Limit {
            nodes: self.nodes_of(total),
            spans,
        })
    }

    /// A percentage is rounded up.
    fn nodes_of(&self, total: i64) -> i64 {
        let nodes = match self.nodes.strip_suffix('%') {
            Some(percent) => percent
                .parse()
                .map(|percent: u8| (total * i64::from(percent) + 99) / 100),
            None => self.nodes.parse(),
        };
        nodes.unwrap_or(0)
    }
}

/// The parts of a range in which a schedule has fired within the last `duration`.
fn active_spans(schedule: &Schedule, duration: TimeDelta, range: Range) -> Vec<Range> {
    let calendar = match schedule {
        Schedule::Calendar(calendar) => calendar,
        Schedule::Every(interval) if *interval <= duration => return vec![range],
        Schedule::Every(_) => return Vec::new(),
    };
    // For a schedule that never fires, Karpenter gets the year 1 as the next firing, and takes that as "has fired".
    let Some(first) = calendar.next_after(range.from - duration) else {
        return vec![range];
    };
    let firings = std::iter::successors(Some(first), |last| calendar.next_after(*last));
    let mut spans: Vec<Range> = Vec::new();
    for firing in firings.take_while(|firing| *firing < range.to) {
        let Some(span) = range.within(Range {
            from: firing,
            to: firing + duration,
        }) else {
            continue;
        };
        match spans.last_mut() {
            Some(last) if span.from <= last.to => last.to = span.to,
            _ => spans.push(span),
        }
        if span.to == range.to {
            break;
        }
    }
    spans
}

impl Limit {
    fn applies_at(&self, time: Time) -> bool {
        let ended = self.spans.partition_point(|span| span.to <= time);
        self.spans.get(ended).is_some_and(|span| span.from <= time)
    }
}

/// What a pool of `total` nodes may lose at once for a reason, throughout a range.
pub fn windows(budgets: &[Budget], reason: &str, total: i64, range: Range) -> Vec<Window> {
    let limits: Vec<_> = budgets
        .iter()
        .filter_map(|budget| budget.limit(reason, total, range))
        .collect();
    let mut turns = BTreeSet::from([range.from]);
    for span in limits.iter().flat_map(|limit| &limit.spans) {
        turns.extend([span.from, span.to]);
    }
    let mut windows: Vec<Window> = Vec::new();
    for &from in turns.range(..range.to) {
        let nodes = limits
            .iter()
            .filter(|limit| limit.applies_at(from))
            .map(|limit| limit.nodes)
            .min();
        match windows.last_mut() {
            Some(last) if last.nodes == nodes => continue,
            Some(last) => last.to = from,
            None => {}
        }
        windows.push(Window {
            from,
            to: range.to,
            nodes,
        });
    }
    windows
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.nodes)?;
        match self.reasons.as_deref() {
            Some([]) => f.write_str(" for no reason")?,
            Some(reasons) => write!(f, " when {}", reasons.join(" or "))?,
            None => {}
        }
        let Some(Timing {
            text,
            schedule,
            duration,
        }) = &self.timing
        else {
            return Ok(());
        };
        write!(
            f,
            " for {} h {} min from {text}",
            duration.num_hours(),
            duration.num_minutes() % 60
        )?;
        if schedule.is_none() {
            f.write_str(", which Karpenter cannot read")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    /// For drift in a pool of 10 nodes, from noon on Sunday, 1 March 2026.
    fn windows_of(budgets: Value, days: i64) -> Vec<Window> {
        let budgets = Budget::of_pool(&json!({"spec": {"disruption": {"budgets": budgets}}}));
        windows(
            &budgets,
            "Drifted",
            10,
            Range {
                from: at("12:00"),
                to: at("12:00") + TimeDelta::days(days),
            },
        )
    }

    fn allowed_throughout(budgets: Value) -> Vec<Option<i64>> {
        windows_of(budgets, 8)
            .iter()
            .map(|window| window.nodes)
            .collect()
    }

    #[test]
    fn a_schedule_that_cannot_be_read_stops_every_disruption() {
        let weekend = json!({"nodes": "5", "reasons": ["Empty"], "schedule": "0 0 * * sat-sun", "duration": "24h"});
        assert_eq!(
            allowed_throughout(json!([{"nodes": "100%"}, weekend])),
            [Some(0)]
        );
    }

    #[test]
    fn a_schedule_that_never_fires_always_applies() {
        let never = json!({"nodes": "1", "schedule": "0 0 30 2 *", "duration": "1h"});
        assert_eq!(
            allowed_throughout(json!([{"nodes": "100%"}, never])),
            [Some(1)]
        );
    }

    #[test]
    fn an_interval_applies_always_or_never() {
        let every = |text: &str| {
            allowed_throughout(json!([{"nodes": "1", "schedule": text, "duration": "2h"}]))
        };
        assert_eq!(every("@every 1.5h"), [Some(1)]);
        assert_eq!(every("@every 3h"), [None]);
    }

    #[test]
    fn an_empty_list_of_budgets_or_reasons_limits_nothing() {
        assert_eq!(allowed_throughout(json!([])), [None]);
        assert_eq!(
            allowed_throughout(json!([{"nodes": "0", "reasons": []}])),
            [None]
        );
    }

    #[test]
    fn a_frequent_schedule_is_followed_to_the_end() {
        let windows = windows_of(
            json!([{"nodes": "0", "schedule": "@hourly", "duration": "15m"}]),
            90,
        );
        assert_eq!(windows.len(), 90 * 24 * 2);
        assert_eq!(
            windows[0],
            Window {
                from: at("12:00"),
                to: at("12:15"),
                nodes: Some(0)
            }
        );
        let overlapping = json!([{"nodes": "0", "schedule": "* * * * *", "duration": "90000h"}]);
        assert_eq!(allowed_throughout(overlapping), [Some(0)]);
    }
}
