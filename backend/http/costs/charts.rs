//! Draws a breakdown of costs as bar charts. Currencies are never added together, so each has a
//! chart of its own.

use std::cmp::Reverse;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::time::Range;
use crate::domain::costs::query::CostStep;
use crate::http::costs::breakdown::{Breakdown, Group};
use crate::http::shared::chart::{self, Band, BarChart, Point, Series};
use crate::http::shared::link::Link;
use crate::http::shared::show;

/// The classes of the stylesheet that colour the series.
const TONES: [&str; 6] = ["s1", "s2", "s3", "s4", "s5", "s6"];

/// What one colour of a chart stands for.
#[derive(Clone, Copy)]
pub enum Stack<'a> {
    One(&'a Group),
    /// Every group but these, which have colours of their own.
    AllBut(&'a [&'a Group]),
}

/// Makes a link to a view of costs leave these groups out.
pub fn without(mut link: Link, groups: &[&Group]) -> Link {
    for group in groups {
        link = link.and("except", &group.id);
    }
    link
}

/// Gives the address behind a bar, from what the bar stands for and from its bucket.
type LinkOfBar<'a> = &'a dyn Fn(Stack, Range) -> Link;

impl Breakdown {
    /// One chart for each currency. `link` leads from a bar to what is behind it.
    pub fn charts(&self, link: impl Fn(Stack, Range) -> Link) -> Vec<BarChart> {
        let mut charts = Vec::new();
        for total in &self.total.cost.0 {
            charts.push(self.chart(&total.currency, &link));
        }
        charts
    }

    fn chart(&self, currency: &str, link: LinkOfBar) -> BarChart {
        let step = self.step.label();
        let dimension = self.dimension.noun();
        let sign = if currency == "USD" { "$" } else { "" };
        BarChart {
            title: format!("{step} cost by {dimension}, in {currency}"),
            height: 264.0,
            columns: self.column_labels(),
            series: self.series(currency, link),
            bands: self.blind_bands(),
            least_step: 0.0,
            partial: self.ends_within_bucket(),
            tick: Box::new(move |value| format!("{sign}{}", chart::short(value))),
        }
    }

    /// A series for each group. If there are more groups than colours, the cheapest share the last.
    fn series(&self, currency: &str, link: LinkOfBar) -> Vec<Series> {
        let groups = self.dearest_first(currency);
        let named_count = if groups.len() > TONES.len() {
            TONES.len() - 1
        } else {
            groups.len()
        };
        let (named, others) = groups.split_at(named_count);

        let mut series = Vec::new();
        for (&group, tone) in named.iter().zip(TONES) {
            series.push(Series {
                name: group.name.clone(),
                tone,
                mark: None,
                points: self.points(&[group], currency, Stack::One(group), link),
            });
        }
        if !others.is_empty() {
            let shown_apart = others.iter().filter(|group| !group.is_the_others());
            let count = shown_apart.count() as i64 + self.other_groups;
            series.push(Series {
                name: format!("{} others", show::number(count)),
                tone: TONES[named_count],
                mark: None,
                points: self.points(others, currency, Stack::AllBut(named), link),
            });
        }
        series
    }

    /// The groups that cost something in this currency.
    fn dearest_first(&self, currency: &str) -> Vec<&Group> {
        let cost = |group: &Group| group.total.cost.get(currency).unwrap_or_default().decimal();
        let mut groups: Vec<&Group> = self.groups.iter().collect();
        groups.retain(|group| !cost(group).is_zero());
        groups.sort_by_key(|group| (group.is_the_others(), Reverse(cost(group))));
        groups
    }

    /// For each bucket, what these groups cost together.
    fn points(
        &self,
        groups: &[&Group],
        currency: &str,
        stack: Stack,
        link: LinkOfBar,
    ) -> Vec<Point> {
        let mut points = Vec::new();
        for (index, bucket) in self.buckets.iter().enumerate() {
            let mut sum = Decimal::ZERO;
            for group in groups {
                if let Some(amounts) = group.amounts.get(currency) {
                    sum += amounts[index];
                }
            }
            points.push(Point {
                value: sum.to_f64().unwrap_or_default(),
                text: show::money(&sum.into(), currency),
                link: link(stack, bucket.range).to_string(),
            });
        }
        points
    }

    fn column_labels(&self) -> Vec<String> {
        let format = match self.step {
            CostStep::Hour => "%-d %b %H:%M",
            CostStep::Day => "%-d %b",
            CostStep::Month => "%b %Y",
        };
        self.buckets
            .iter()
            .map(|bucket| bucket.range.from.format(format).to_string())
            .collect()
    }

    /// Whether the last bucket ends before its hour, day or month does.
    fn ends_within_bucket(&self) -> bool {
        let Some(last) = self.buckets.last() else {
            return false;
        };
        last.range.to < self.step.next(last.range.from)
    }

    /// Hatching over the columns in which nothing was watched, so that they do not read as cheap.
    fn blind_bands(&self) -> Vec<Band> {
        let column_width = 100.0 / self.buckets.len() as f64;
        let runs = self
            .buckets
            .chunk_by(|one, next| one.is_blind == next.is_blind);
        let mut bands = Vec::new();
        let mut x = 0.0;
        for run in runs {
            let width = column_width * run.len() as f64;
            if run[0].is_blind {
                bands.push(Band { x, width });
            }
            x += width;
        }
        bands
    }
}
