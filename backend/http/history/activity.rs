//! The chart of launches above the axis and removals below it.

use std::collections::{BTreeMap, HashMap};

use chrono::{DurationRound, TimeDelta, Timelike};

use crate::domain::base::coverage::Gap;
use crate::domain::base::time::{Range, Time};
use crate::domain::history::view::{Activity, Step};
use crate::http::shared::chart::{Band, BarChart, Point, Series};
use crate::http::shared::link::Link;
use crate::http::shared::marks::{Mark, Marked};
use crate::http::shared::period::Period;
use crate::http::shared::show;

/// A longer range is drawn by its last buckets.
const MOST_COLUMNS: usize = 400;

pub struct ActivityChart {
    pub chart: BarChart,
    pub step: Step,
    /// Whether the range begins before the first column.
    pub is_cut: bool,
    pub launches: Vec<Total>,
    pub removals: Vec<Total>,
}

/// An entry of the legend.
pub struct Total {
    pub label: &'static str,
    pub mark: Mark,
    pub nodes: i64,
    pub link: Link,
}

impl ActivityChart {
    pub fn new(period: &Period, step: Step, activity: &[Activity], gaps: &[Gap]) -> Self {
        let last = (period.range.to - TimeDelta::seconds(1))
            .duration_trunc(step.length())
            .unwrap_or(period.range.from);
        let starts = std::iter::successors(Some(last), |start| {
            (*start > period.range.from).then(|| *start - step.length())
        });
        let mut starts: Vec<Time> = starts.take(MOST_COLUMNS).collect();
        starts.reverse();
        let mut by_cause: BTreeMap<_, HashMap<Time, i64>> = BTreeMap::new();
        for count in activity {
            by_cause
                .entry((count.end_cause, count.start_cause))
                .or_default()
                .insert(count.start, count.nodes);
        }

        let (mut series, mut launches, mut removals) = (Vec::new(), Vec::new(), Vec::new());
        let here = period.here.on("/history");
        for (cause, counts) in by_cause {
            let (label, mark, link, sign, totals) = match cause {
                (Some(end), _) => (
                    end.label(),
                    end.mark(),
                    here.with("end_cause", end).with("during", "end"),
                    -1,
                    &mut removals,
                ),
                (_, Some(start)) => (
                    start.label(),
                    start.mark(),
                    here.with("start_cause", start).with("during", "start"),
                    1,
                    &mut launches,
                ),
                (None, None) => continue,
            };
            let points = starts.iter().map(|start| {
                let nodes = counts.get(start).copied().unwrap_or(0);
                let (from, to) = (
                    (*start).max(period.range.from),
                    (*start + step.length()).min(period.range.to),
                );
                let link = link
                    .with("from", show::stamp(&from))
                    .with("to", show::stamp(&to))
                    .to_string();
                Point {
                    value: (nodes * sign) as f64,
                    text: nodes.to_string(),
                    link,
                }
            });
            let name = format!("{}: {label}", if sign > 0 { "Came" } else { "Went" });
            series.push(Series {
                name,
                tone: mark.0,
                mark: Some(mark.1),
                points: points.collect(),
            });
            totals.push(Total {
                label,
                mark,
                nodes: counts.values().sum(),
                link,
            });
        }

        let drawn = Period {
            range: Range {
                from: starts[0],
                to: last + step.length(),
            },
            here,
        };
        let label = |start: &Time| {
            if step == Step::Day || start.hour() == 0 {
                show::day(start)
            } else {
                start.format("%H:%M").to_string()
            }
        };
        let chart = BarChart {
            title: "Launches and removals".to_owned(),
            height: 240.0,
            columns: starts.iter().map(label).collect(),
            series,
            bands: gaps.iter().map(|gap| band(&drawn, gap)).collect(),
            partial: false,
            least_step: 1.0,
            tick: Box::new(|value| {
                if value == 0.0 {
                    "0".to_owned()
                } else {
                    format!("{value:+}").replace('-', "−")
                }
            }),
        };
        Self {
            chart,
            step,
            is_cut: starts[0] > period.range.from,
            launches,
            removals,
        }
    }
}

pub fn band(period: &Period, gap: &Gap) -> Band {
    let from = period.place(gap.from);
    let to = gap.to.map_or(100.0, |to| period.place(to));
    Band {
        x: from,
        width: (to - from).max(0.1),
    }
}

pub fn sum(totals: &[Total]) -> i64 {
    totals.iter().map(|total| total.nodes).sum()
}
