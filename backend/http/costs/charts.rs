//! A breakdown of costs as charts. Currencies are never added, so each has its own.

use std::cmp::Reverse;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::money::Amount;
use crate::domain::base::time::Range;
use crate::domain::costs::query::CostStep;
use crate::http::costs::breakdown::{Breakdown, Group};
use crate::http::shared::chart::{self, Band, BarChart, Point, Series};
use crate::http::shared::link::Link;
use crate::http::shared::show;

const TONES: [&str; 6] = ["s1", "s2", "s3", "s4", "s5", "s6"];

/// What one colour of a chart stands for.
#[derive(Clone, Copy)]
pub enum Stack<'a> {
    One(&'a Group),
    /// Every group but these, which have colours of their own.
    AllBut(&'a [&'a Group]),
}

/// Leaves the groups out of a view of costs.
pub fn without(mut link: Link, groups: &[&Group]) -> Link {
    for group in groups {
        link = link.and("except", &group.id);
    }
    link
}

impl Breakdown {
    /// `link` leads from a bar to what is behind it.
    pub fn charts(&self, link: impl Fn(Stack, Range) -> Link) -> Vec<BarChart> {
        self.total
            .cost
            .0
            .iter()
            .map(|Amount { currency, .. }| self.chart(currency, &link))
            .collect()
    }

    fn chart(&self, currency: &str, link: &impl Fn(Stack, Range) -> Link) -> BarChart {
        let cost = |group: &Group| group.total.cost.get(currency).unwrap_or_default().decimal();
        let mut priced: Vec<_> = self
            .groups
            .iter()
            .filter(|group| !cost(group).is_zero())
            .collect();
        priced.sort_by_key(|group| Reverse(cost(group)));
        let room = if priced.len() > TONES.len() {
            TONES.len() - 1
        } else {
            priced.len()
        };
        let (named, others) = priced.split_at(room);

        let points = |groups: &[&Group], stack: Stack| {
            let mut points = Vec::new();
            for (index, bucket) in self.buckets.iter().enumerate() {
                let of_groups = groups
                    .iter()
                    .filter_map(|group| group.amounts.get(currency));
                let amount: Decimal = of_groups.map(|amounts| amounts[index]).sum();
                points.push(Point {
                    value: amount.to_f64().unwrap_or_default(),
                    text: show::money(&amount.into(), currency),
                    link: link(stack, bucket.range).to_string(),
                });
            }
            points
        };
        let mut series = Vec::new();
        for (group, tone) in named.iter().copied().zip(TONES) {
            series.push(Series {
                name: group.name.clone(),
                tone,
                mark: None,
                points: points(&[group], Stack::One(group)),
            });
        }
        if !others.is_empty() {
            let name = format!("{} others", others.len());
            series.push(Series {
                name,
                tone: TONES[room],
                mark: None,
                points: points(others, Stack::AllBut(named)),
            });
        }

        let format = match self.step {
            CostStep::Hour => "%-d %b %H:%M",
            CostStep::Day => "%-d %b",
            CostStep::Month => "%b %Y",
        };
        let sign = if currency == "USD" { "$" } else { "" };
        BarChart {
            title: format!(
                "{} cost by {}, in {currency}",
                self.step.label(),
                self.dimension.label().to_lowercase()
            ),
            height: 264.0,
            columns: self
                .buckets
                .iter()
                .map(|bucket| bucket.range.from.format(format).to_string())
                .collect(),
            series,
            bands: self.blind_bands(),
            least_step: 0.0,
            partial: self
                .buckets
                .last()
                .is_some_and(|last| last.range.to < self.step.next(last.range.from)),
            tick: Box::new(move |value| format!("{sign}{}", chart::short(value))),
        }
    }

    /// Over the columns in which nothing was watched, so that they do not read as cheap.
    fn blind_bands(&self) -> Vec<Band> {
        let column = 100.0 / self.buckets.len() as f64;
        let mut bands = Vec::new();
        let mut x = 0.0;
        for run in self
            .buckets
            .chunk_by(|one, next| one.is_blind == next.is_blind)
        {
            let width = column * run.len() as f64;
            if run[0].is_blind {
                bands.push(Band { x, width });
            }
            x += width;
        }
        bands
    }
}
