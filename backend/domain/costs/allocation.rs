//! Splitting nodes' costs among namespaces and workloads, so that the parts add up to the last decimal.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;

use crate::domain::base::money::Money;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::answer::{CostSum, Figures};
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery};
use crate::domain::costs::shares::{Capacity, Run, Share, share_seconds};

/// A node's cost lines and pods in some range.
#[derive(Debug, Default)]
pub struct Load {
    /// `None` for a cluster's fees, and for a machine that never told its size.
    pub capacity: Option<Capacity>,
    pub lines: Vec<Line>,
    pub runs: Vec<Run>,
    /// In the place of runs that are no longer kept.
    pub summed: Vec<Share>,
    /// When pods may have run unseen.
    pub unwatched: Vec<Range>,
}

#[derive(Debug, Deserialize)]
pub struct Line {
    /// Its values of the query's other dimensions.
    pub group: Vec<Option<String>>,
    pub currency: Option<String>,
    pub during: Range,
    pub is_compute: bool,
    pub rate: Decimal,
    pub saving: Decimal,
    /// Whether another price stands in for the true one.
    pub is_guess: bool,
}

impl Load {
    fn shares(&self) -> Vec<Share> {
        [
            self.capacity.unwrap_or_default().shares(&self.runs),
            self.summed.clone(),
        ]
        .concat()
    }

    fn turns(&self) -> impl Iterator<Item = Time> {
        self.unwatched.iter().flat_map(|gap| [gap.from, gap.to])
    }

    /// Each workload's average share, for each part of a day in which no price changed.
    pub fn averages(&self, day: Range) -> Vec<(Range, BTreeMap<String, Decimal>)> {
        let (shares, cuts) = (
            self.shares(),
            self.lines
                .iter()
                .flat_map(|line| [line.during.from, line.during.to]),
        );
        let average = |part: Range| {
            let sums = share_seconds(&shares, part).into_iter();
            (
                part,
                sums.map(|(name, sum)| {
                    (
                        name.to_owned(),
                        (sum / Decimal::from(part.seconds()))
                            .round_dp(20)
                            .normalize(),
                    )
                })
                .collect(),
            )
        };
        let parts = day
            .cut_at(cuts.chain(self.turns()))
            .into_iter()
            .map(average);
        parts
            .filter(|(_, shares): &(_, BTreeMap<_, _>)| !shares.is_empty())
            .collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    rate_seconds: Decimal,
    guessed_rate_seconds: Decimal,
    saved_rate_seconds: Decimal,
    node_seconds: Decimal,
    /// Of disks and fees.
    extra_seconds: Decimal,
}

impl Sum {
    fn add(&mut self, line: &Line, seconds: Decimal) {
        self.rate_seconds += line.rate * seconds;
        self.saved_rate_seconds += line.saving * seconds;
        if line.is_guess {
            self.guessed_rate_seconds += line.rate * seconds;
        }
        if line.is_compute {
            self.node_seconds += seconds;
        } else {
            self.extra_seconds += seconds;
        }
    }

    /// To what a reply can show.
    fn rounded(self) -> Self {
        let money =
            |rate_seconds| Money::from_rate_seconds(rate_seconds).decimal() * Decimal::from(3_600);
        Self {
            rate_seconds: money(self.rate_seconds),
            guessed_rate_seconds: money(self.guessed_rate_seconds),
            saved_rate_seconds: money(self.saved_rate_seconds),
            node_seconds: self.node_seconds.round(),
            extra_seconds: self.extra_seconds.round(),
        }
    }

    /// Takes a part out of it, or as much of that as is left. Only a saving can be negative.
    fn take(&mut self, part: Self) -> Self {
        let take = |rest: &mut Decimal, wanted: Decimal| {
            let taken = wanted.max(Decimal::ZERO).min(*rest);
            *rest -= taken;
            taken
        };
        self.saved_rate_seconds -= part.saved_rate_seconds;
        Self {
            rate_seconds: take(&mut self.rate_seconds, part.rate_seconds),
            guessed_rate_seconds: take(&mut self.guessed_rate_seconds, part.guessed_rate_seconds),
            saved_rate_seconds: part.saved_rate_seconds,
            node_seconds: take(&mut self.node_seconds, part.node_seconds),
            extra_seconds: take(&mut self.extra_seconds, part.extra_seconds),
        }
    }

    fn figures(self, is_priced: bool) -> Figures {
        let node_seconds = self.node_seconds.to_i64().unwrap_or_default();
        let extra_seconds = self.extra_seconds.to_i64().unwrap_or_default();
        Figures {
            rate_seconds: is_priced.then_some(self.rate_seconds),
            guessed_rate_seconds: self.guessed_rate_seconds,
            saved_rate_seconds: Some(self.saved_rate_seconds).filter(|saved| !saved.is_zero()),
            billed: None,
            node_seconds,
            unpriced_seconds: if is_priced { 0 } else { node_seconds },
            unpriced_extra_seconds: if is_priced { 0 } else { extra_seconds },
        }
    }
}

/// A bucket, a group of nodes and a currency.
type Place = (Time, Vec<Option<String>>, Option<String>);

/// The cost of one [`Place`].
#[derive(Default)]
struct Cell {
    whole: Sum,
    /// `None` has what is left of the time in which pods were not watched.
    parts: BTreeMap<Option<String>, Sum>,
    was_watched: bool,
}

impl Cell {
    /// The rest is found by subtraction, so it takes what rounding leaves over, and is never negative.
    fn settle(self) -> Vec<(Option<String>, Sum)> {
        let mut rest = self.whole.rounded();
        let mut parts = Vec::new();
        for (name, sum) in self.parts {
            parts.push((name, rest.take(sum.rounded())));
        }
        parts.push((self.was_watched.then(|| UNREQUESTED.to_owned()), rest));
        parts
    }
}

/// The answer to a query that has a dimension of pods, built up node by node.
pub struct Allocation<'a> {
    query: &'a CostQuery,
    cells: BTreeMap<Place, Cell>,
    points: usize,
}

impl<'a> Allocation<'a> {
    pub fn new(query: &'a CostQuery) -> Self {
        Self {
            query,
            cells: BTreeMap::new(),
            points: 0,
        }
    }

    /// How many parts it holds.
    pub fn points(&self) -> usize {
        self.points
    }

    pub fn add(&mut self, load: &Load) {
        let (query, shares) = (self.query, load.shares());
        let is_by_workload = query
            .dimensions()
            .any(|dimension| *dimension == Attribute::Workload.into());
        for line in &load.lines {
            let starts = query
                .step
                .into_iter()
                .flat_map(|step| step.buckets(line.during))
                .map(|bucket| bucket.from);
            for piece in line.during.cut_at(starts.chain(load.turns())) {
                let bucket = query
                    .step
                    .map_or(query.range.from, |step| step.floor(piece.from));
                let cell = self
                    .cells
                    .entry((bucket, line.group.clone(), line.currency.clone()))
                    .or_default();
                let (before, mut left) = (cell.parts.len(), Decimal::from(piece.seconds()));
                cell.whole.add(line, left);
                for (workload, seconds) in share_seconds(&shares, piece) {
                    // Those that the filter drops are held as one.
                    let name = match is_wanted(query, Some(workload)) {
                        true if is_by_workload => workload,
                        true => namespace(workload),
                        false => "",
                    };
                    cell.parts
                        .entry(Some(name.to_owned()))
                        .or_default()
                        .add(line, seconds);
                    left -= seconds;
                }
                if load.capacity.is_some()
                    && load.unwatched.iter().all(|gap| gap.within(piece).is_none())
                {
                    cell.was_watched = true;
                } else {
                    cell.parts.entry(None).or_default().add(line, left);
                }
                self.points +=
                    cell.parts.len() - before + usize::from(before == 0 && !cell.parts.is_empty());
            }
        }
    }

    pub fn sums(self) -> Vec<CostSum> {
        let mut sums = Vec::new();
        for ((at, of_nodes, currency), cell) in self.cells {
            for (name, sum) in cell
                .settle()
                .into_iter()
                .filter(|(name, _)| is_wanted(self.query, name.as_deref()))
            {
                let mut of_nodes = of_nodes.iter().cloned();
                let group =
                    self.query
                        .group_by
                        .iter()
                        .map(|dimension| match dimension.is_of_pods() {
                            true => name
                                .as_deref()
                                .map(|name| value(dimension, name).to_owned()),
                            false => of_nodes.next().flatten(),
                        });
                sums.push(CostSum {
                    at,
                    group: group.collect(),
                    currency: currency.clone(),
                    figures: sum.figures(currency.is_some()),
                });
            }
        }
        sums
    }
}

fn namespace(workload: &str) -> &str {
    workload.split('/').next().unwrap_or_default()
}

fn value<'a>(dimension: &CostDimension, workload: &'a str) -> &'a str {
    if *dimension == Attribute::Namespace.into() {
        namespace(workload)
    } else {
        workload
    }
}

fn is_wanted(query: &CostQuery, workload: Option<&str>) -> bool {
    let mut filters = query
        .filter
        .iter()
        .filter(|(dimension, _)| dimension.is_of_pods());
    filters.all(|(dimension, allowed)| {
        allowed
            .iter()
            .any(|one| one == workload.map_or(NONE, |name| value(dimension, name)))
    })
}
