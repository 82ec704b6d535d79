//! Disruption budgets: how many of a pool's nodes may go at once, and when.

use std::{collections::BTreeSet, fmt};

use chrono::{DateTime, TimeDelta, Utc};
use croner::Cron;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::domain::{
    template::field::Field,
    time::{Range, Time, parse_go_duration},
};

/// A schedule that fires more often than this in a range is followed only so far.
const MOST_FIRINGS: usize = 200;

pub struct Budget {
    nodes: String,
    /// Empty is all.
    reasons: Vec<String>,
    schedule: Option<Schedule>,
}

struct Schedule {
    text: String,
    /// `None` if it cannot be read.
    cron: Option<Cron>,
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

pub(super) fn cron(text: &str) -> Option<Cron> {
    (text.starts_with('@') || text.split_whitespace().count() == 5)
        .then(|| text.replace("@midnight", "@daily").parse().ok())?
}

impl Budget {
    pub fn of_pool(pool: &Value) -> Vec<Self> {
        // The alpha releases have no budgets, and replace one node after another.
        let default = json!([{"nodes": if pool["kind"] == "Provisioner" { "1" } else { "10%" }}]);
        let budget = |budget: &Field| Self {
            nodes: budget.get("nodes").text().unwrap_or("10%").to_owned(),
            reasons: budget.get("reasons").items().iter().map(Field::shown).collect(),
            schedule: budget.get("schedule").text().map(|text| Schedule {
                text: text.to_owned(),
                cron: cron(text),
                duration: parse_go_duration(&budget.get("duration").shown())
                    .unwrap_or_default()
                    .min(TimeDelta::days(3_650)),
            }),
        };
        Field::root(pool.pointer("/spec/disruption/budgets").unwrap_or(&default)).items().iter().map(budget).collect()
    }

    /// `None` while it does not apply.
    fn allows(&self, reason: &str, total: i64, at: Time) -> Option<i64> {
        if let Some(schedule) = &self.schedule {
            let Some(cron) = &schedule.cron else { return Some(0) };
            cron.find_next_occurrence(&(at - schedule.duration), false).ok().filter(|firing| *firing <= at)?;
        }
        let nodes = match self.nodes.strip_suffix('%') {
            Some(percent) => percent.parse().map(|percent: u8| (total * i64::from(percent) + 99) / 100),
            None => self.nodes.parse(),
        };
        (self.reasons.is_empty() || self.reasons.iter().any(|own| own == reason)).then(|| nodes.unwrap_or(0))
    }

    /// The instants in a range at which it starts or stops to apply.
    fn turns(&self, range: Range) -> Vec<Time> {
        let Some(Schedule { cron: Some(cron), duration, .. }) = &self.schedule else { return Vec::new() };
        let firings = |from: Time, to: Time| {
            let all = std::iter::successors(Some(from), |last| cron.find_next_occurrence(last, false).ok());
            all.skip(1).take_while(move |firing| *firing < to).take(MOST_FIRINGS)
        };
        firings(range.from, range.to)
            .chain(firings(range.from - *duration, range.to - *duration).map(|firing| firing + *duration))
            .collect()
    }
}

/// What a pool of `total` nodes may lose at once for a reason, throughout a range.
pub fn windows(budgets: &[Budget], reason: &str, total: i64, range: Range) -> Vec<Window> {
    let turns: BTreeSet<_> = budgets.iter().flat_map(|budget| budget.turns(range)).chain([range.from]).collect();
    let mut windows: Vec<Window> = Vec::new();
    for from in turns {
        let nodes = budgets.iter().filter_map(|budget| budget.allows(reason, total, from)).min();
        match windows.last_mut() {
            Some(last) if last.nodes == nodes => continue,
            Some(last) => last.to = from,
            None => {}
        }
        windows.push(Window { from, to: range.to, nodes });
    }
    windows
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.nodes)?;
        if !self.reasons.is_empty() {
            write!(f, " when {}", self.reasons.join(" or "))?;
        }
        self.schedule.iter().try_for_each(|schedule| {
            write!(
                f,
                " for {} h {} min from {}",
                schedule.duration.num_hours(),
                schedule.duration.num_minutes() % 60,
                schedule.text
            )
        })
    }
}
