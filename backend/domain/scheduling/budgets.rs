//! Karpenter's disruption budgets, which limit how many of a pool's nodes may be removed at once.
//!
//! A budget can be limited to some reasons for removal, such as `Drifted`, and to the hours after a
//! cron schedule fires. Where several budgets apply, the lowest counts. [`windows`] works out that
//! lowest number for each part of a range of time.

use std::collections::BTreeSet;
use std::fmt;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::base::time::{Range, Time, parse_go_duration};
use crate::domain::manifests::field::Field;
use crate::domain::scheduling::schedule::Schedule;

/// The schedules that the CRD lets into a cluster, which are more than Karpenter can read.
pub const SCHEDULE_PATTERN: &str =
    r"^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|(.+\s){4}.+$";

/// A longer duration is cut to this, so that adding it to a time cannot overflow.
const LONGEST_DURATION: TimeDelta = TimeDelta::days(3_650);

/// What applies to a pool that has no list of budgets, and to a budget that names no number.
const DEFAULT_NODES: &str = "10%";

/// One entry of a pool's `spec.disruption.budgets`.
pub struct Budget {
    /// A number of nodes, or a percentage of the pool such as `10%`.
    nodes: String,
    /// The reasons for removal that it limits. `None` is every reason, and an empty list is none.
    reasons: Option<Vec<String>>,
    /// This is `None` for a budget that always applies.
    timing: Option<Timing>,
}

/// When a budget applies: for its duration, after each firing of its schedule.
struct Timing {
    /// The schedule as it is written.
    text: String,
    /// This is `None` if Karpenter cannot read the schedule.
    schedule: Option<Schedule>,
    duration: TimeDelta,
}

/// A span of time throughout which the budgets allow the same number of nodes to be removed at
/// once.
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
    /// The times in which the budget applies. They are in order, and do not touch.
    spans: Vec<Range>,
}

/// Whether Karpenter can read a budget's schedule.
pub fn is_readable(schedule: &str) -> bool {
    Schedule::parse(schedule).is_some()
}

impl Budget {
    /// A budget of so many nodes, such as `1` or `10%`, for every reason and at all times.
    pub fn always(nodes: &str) -> Self {
        Self {
            nodes: nodes.to_owned(),
            reasons: None,
            timing: None,
        }
    }

    /// The budgets that a pool lists, or else the one that Karpenter assumes.
    pub fn of_pool(pool: &Value) -> Vec<Self> {
        if let Some(written) = pool.pointer("/spec/disruption/budgets") {
            return Field::root(written)
                .items()
                .iter()
                .map(Self::read)
                .collect();
        }
        // The alpha releases have no budgets, and replace one node after another.
        let nodes = if pool["kind"] == "Provisioner" {
            "1"
        } else {
            DEFAULT_NODES
        };
        vec![Self::always(nodes)]
    }

    fn read(budget: &Field) -> Self {
        let nodes = budget.get("nodes").text().unwrap_or(DEFAULT_NODES);
        let listed = budget.get("reasons");
        let reasons = if listed.exists() {
            Some(listed.items().iter().map(Field::shown).collect())
        } else {
            None
        };
        Self {
            nodes: nodes.to_owned(),
            reasons,
            timing: Timing::read(budget),
        }
    }

    /// What the budget allows within a range, or `None` if it does not bear on this reason.
    fn limit(&self, reason: &str, pool_size: i64, range: Range) -> Option<Limit> {
        let spans = match &self.timing {
            // One schedule that cannot be read stops every disruption of the pool, for any reason.
            Some(Timing { schedule: None, .. }) => {
                return Some(Limit {
                    nodes: 0,
                    spans: vec![range],
                });
            }
            _ if !self.is_for(reason) => return None,
            Some(Timing {
                schedule: Some(schedule),
                duration,
                ..
            }) => active_spans(schedule, *duration, range),
            None => vec![range],
        };
        Some(Limit {
            nodes: self.allowed_nodes(pool_size),
            spans,
        })
    }

    fn is_for(&self, reason: &str) -> bool {
        match &self.reasons {
            Some(reasons) => reasons.iter().any(|listed| listed == reason),
            None => true,
        }
    }

    /// A percentage is rounded up, and a number that cannot be read allows no node.
    fn allowed_nodes(&self, pool_size: i64) -> i64 {
        let Some(percent) = self.nodes.strip_suffix('%') else {
            return self.nodes.parse().unwrap_or(0);
        };
        let percent: u8 = percent.parse().unwrap_or(0);
        (pool_size * i64::from(percent) + 99) / 100
    }
}

impl Timing {
    /// Returns `None` for a budget without a schedule.
    fn read(budget: &Field) -> Option<Self> {
        let text = budget.get("schedule").text()?;
        let duration = parse_go_duration(&budget.get("duration").shown()).unwrap_or_default();
        Some(Self {
            text: text.to_owned(),
            schedule: Schedule::parse(text),
            duration: duration.min(LONGEST_DURATION),
        })
    }
}

/// The parts of a range in which a schedule has fired within the last `duration`.
fn active_spans(schedule: &Schedule, duration: TimeDelta, range: Range) -> Vec<Range> {
    let calendar = match schedule {
        Schedule::Calendar(calendar) => calendar,
        Schedule::Every(interval) if *interval <= duration => return vec![range],
        Schedule::Every(_) => return Vec::new(),
    };
    // For a schedule that never fires, Karpenter gets the year 1 as the next firing, and takes that
    // to mean that it has fired.
    let Some(first) = calendar.next_after(range.from - duration) else {
        return vec![range];
    };

    let firings = std::iter::successors(Some(first), |previous| calendar.next_after(*previous));
    let mut spans: Vec<Range> = Vec::new();
    for firing in firings.take_while(|firing| *firing < range.to) {
        let active = Range {
            from: firing,
            to: firing + duration,
        };
        let Some(span) = range.within(active) else {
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
        let first_not_ended = self.spans.partition_point(|span| span.to <= time);
        self.spans
            .get(first_not_ended)
            .is_some_and(|span| span.from <= time)
    }
}

/// How many nodes a pool may lose at once for one reason. The windows are in order, and cover the
/// whole range.
pub fn windows(budgets: &[Budget], reason: &str, pool_size: i64, range: Range) -> Vec<Window> {
    let limits: Vec<_> = budgets
        .iter()
        .filter_map(|budget| budget.limit(reason, pool_size, range))
        .collect();

    // The lowest limit can only change where a budget starts or stops to apply.
    let mut boundaries = BTreeSet::from([range.from]);
    for span in limits.iter().flat_map(|limit| &limit.spans) {
        boundaries.extend([span.from, span.to]);
    }

    let mut windows: Vec<Window> = Vec::new();
    for &from in boundaries.range(..range.to) {
        let applying = limits.iter().filter(|limit| limit.applies_at(from));
        let nodes = applying.map(|limit| limit.nodes).min();
        if let Some(previous) = windows.last_mut() {
            if previous.nodes == nodes {
                continue;
            }
            previous.to = from;
        }
        windows.push(Window {
            from,
            to: range.to,
            nodes,
        });
    }
    windows
}

/// Describes a budget like `0 when Drifted for 8 h 0 min from 0 9 * * *`.
impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.nodes)?;
        match self.reasons.as_deref() {
            Some([]) => f.write_str(" for no reason")?,
            Some(reasons) => write!(f, " when {}", reasons.join(" or "))?,
            None => {}
        }

        if let Some(timing) = &self.timing {
            let hours = timing.duration.num_hours();
            let minutes = timing.duration.num_minutes() % 60;
            write!(f, " for {hours} h {minutes} min from {}", timing.text)?;
            if timing.schedule.is_none() {
                f.write_str(", which Karpenter cannot read")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::base::time::at;

    /// The windows for drift in a pool of 10 nodes, from noon on Sunday, 1 March 2026.
    fn windows_of(budgets: Value, days: i64) -> Vec<Window> {
        let pool = json!({"spec": {"disruption": {"budgets": budgets}}});
        let range = Range {
            from: at("12:00"),
            to: at("12:00") + TimeDelta::days(days),
        };
        windows(&Budget::of_pool(&pool), "Drifted", 10, range)
    }

    fn allowed_throughout(budgets: Value) -> Vec<Option<i64>> {
        windows_of(budgets, 8)
            .iter()
            .map(|window| window.nodes)
            .collect()
    }

    #[test]
    fn a_schedule_that_cannot_be_read_stops_every_disruption() {
        let weekend = json!({
            "nodes": "5",
            "reasons": ["Empty"],
            "schedule": "0 0 * * sat-sun",
            "duration": "24h",
        });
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
