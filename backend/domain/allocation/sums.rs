//! Splits the costs of nodes among namespaces and workloads.
//!
//! Each workload pays for its [`Share`] of a node, and the rest of the node is `(unrequested)`. The
//! parts add up to the cost of the nodes to the last decimal.

use std::collections::BTreeMap;
use std::sync::Arc;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;

use crate::domain::allocation::shares::{Capacity, Run, Share, share_seconds};
use crate::domain::base::money::Money;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::answer::{CostSum, Figures};
use crate::domain::costs::lines::SECONDS_PER_HOUR;
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery};

/// The decimals to which a stored average share is rounded.
const SHARE_DECIMALS: u32 = 20;

/// The name under which all workloads that a query's filter drops are summed as one.
const FILTERED_OUT: &str = "";

/// One node's cost lines and pods, in some range.
#[derive(Debug, Default)]
pub struct Load {
    /// `None` for a cluster's fees, and for a machine that never told its size.
    pub capacity: Option<Capacity>,
    pub lines: Vec<Line>,
    pub runs: Vec<Run>,
    /// Average shares, which stand in for the runs that are no longer kept.
    pub summed: Vec<Share>,
    /// The times in which pods may have run unseen.
    pub unwatched: Vec<Range>,
}

/// A cost line. The store reads it from a JSON array, so the order of its fields matters.
#[derive(Debug, Deserialize)]
pub struct Line {
    /// The line's values for those dimensions of `group_by` that belong to nodes.
    pub group: Vec<Option<String>>,
    /// `None` if the line has no price.
    pub currency: Option<String>,
    pub during: Range,
    /// Whether the line is for the machine itself, and not for a disk or fee.
    pub is_compute: bool,
    pub rate: Decimal,
    /// How far a spot rate lies below the on-demand rate.
    pub saving: Decimal,
    /// Whether another price stands in for the true one.
    pub is_guess: bool,
}

impl Load {
    /// Each workload's average share, for each part of a day in which no price changed. These are
    /// stored before the day's runs are deleted.
    pub fn averages(&self, day: Range) -> Vec<(Range, BTreeMap<String, Decimal>)> {
        let shares = self.shares();
        let line_edges = self.lines.iter().flat_map(|line| edges(line.during));

        let mut averages = Vec::new();
        for part in day.cut_at(line_edges.chain(self.gap_edges())) {
            let by_workload = average_shares(&shares, part);
            if !by_workload.is_empty() {
                averages.push((part, by_workload));
            }
        }
        averages
    }

    fn shares(&self) -> Vec<Share> {
        let mut shares = self.capacity.unwrap_or_default().shares(&self.runs);
        shares.extend_from_slice(&self.summed);
        shares
    }

    /// The instants at which the watch of pods broke off or resumed.
    fn gap_edges(&self) -> impl Iterator<Item = Time> {
        self.unwatched.iter().copied().flat_map(edges)
    }

    /// Whether it is known what all pods on the node asked for, throughout a range.
    fn knows_all_shares(&self, range: Range) -> bool {
        let has_gap = self.unwatched.iter().any(|gap| gap.within(range).is_some());
        self.capacity.is_some() && !has_gap
    }
}

fn edges(range: Range) -> [Time; 2] {
    [range.from, range.to]
}

fn average_shares(shares: &[Share], range: Range) -> BTreeMap<String, Decimal> {
    let mut averages = BTreeMap::new();
    for (workload, seconds) in share_seconds(shares, range) {
        let average = seconds / Decimal::from(range.seconds());
        averages.insert(
            workload.to_owned(),
            average.round_dp(SHARE_DECIMALS).normalize(),
        );
    }
    averages
}

/// The answer to a query that has a dimension of pods, which is built up node by node.
pub struct Allocation<'a> {
    query: &'a CostQuery,
    is_by_workload: bool,
    cells: BTreeMap<CellKey, Cell>,
    points: usize,
}

impl<'a> Allocation<'a> {
    pub fn new(query: &'a CostQuery) -> Self {
        let workload = CostDimension::from(Attribute::Workload);
        Self {
            query,
            is_by_workload: query.dimensions().any(|dimension| *dimension == workload),
            cells: BTreeMap::new(),
            points: 0,
        }
    }

    /// How many parts are held, so that the caller can give up on an answer that grows too large.
    pub fn points(&self) -> usize {
        self.points
    }

    /// Splits the cost of one node.
    pub fn add(&mut self, load: &Load) {
        let shares = load.shares();
        for line in &load.lines {
            // Each piece lies in one bucket, and is either all watched or all unwatched.
            let step = self.query.step;
            let buckets = step.into_iter().flat_map(|step| step.buckets(line.during));
            let cuts = buckets.map(|bucket| bucket.from).chain(load.gap_edges());
            for piece in line.during.cut_at(cuts) {
                self.add_piece(load, &shares, line, piece);
            }
        }
    }

    fn add_piece(&mut self, load: &Load, shares: &[Share], line: &Line, piece: Range) {
        let key = CellKey {
            bucket_start: match self.query.step {
                Some(step) => step.floor(piece.from),
                None => self.query.range.from,
            },
            node_group: line.group.clone(),
            currency: line.currency.clone(),
        };
        let cell = self.cells.entry(key).or_default();
        let points_before = cell.points();

        let mut seconds_left = Decimal::from(piece.seconds());
        cell.whole.add(line, seconds_left);
        for (workload, seconds) in share_seconds(shares, piece) {
            let name = if !passes_filter(self.query, Some(workload)) {
                FILTERED_OUT
            } else if self.is_by_workload {
                workload
            } else {
                namespace_of(workload)
            };
            let part = cell.parts.entry(Some(name.to_owned())).or_default();
            part.add(line, seconds);
            seconds_left -= seconds;
        }

        if load.knows_all_shares(piece) {
            cell.was_watched = true;
        } else {
            cell.parts.entry(None).or_default().add(line, seconds_left);
        }
        self.points += cell.points() - points_before;
    }

    /// The parts that the query's filter lets through.
    pub fn sums(self) -> Vec<CostSum> {
        let mut sums = Vec::new();
        for (key, cell) in self.cells {
            for part in cell.into_rounded_parts() {
                let name = part.name.as_deref();
                if !passes_filter(self.query, name) {
                    continue;
                }
                sums.push(CostSum {
                    at: key.bucket_start,
                    group: full_group(self.query, &key.node_group, name),
                    currency: key.currency.clone(),
                    figures: match key.currency {
                        Some(_) => part.sum.priced_figures(),
                        None => part.sum.unpriced_figures(),
                    },
                });
            }
        }
        sums
    }
}

/// What the cost lines of one [`Cell`] have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CellKey {
    bucket_start: Time,
    node_group: Vec<Option<String>>,
    currency: Option<String>,
}

/// What one group of nodes cost in one bucket and currency, and how that is split.
#[derive(Default)]
struct Cell {
    whole: Sum,
    /// The parts, by the name of the namespace or workload. `None` has what is left of the time in
    /// which pods were not watched.
    parts: BTreeMap<Option<String>, Sum>,
    /// Whether pods were watched in any of the time, so that the rest is known to be unrequested.
    was_watched: bool,
}

/// What one namespace or workload pays of a [`Cell`].
struct Part {
    name: Option<String>,
    sum: Sum,
}

impl Cell {
    /// The number of parts, and one more for the rest beside them.
    fn points(&self) -> usize {
        if self.parts.is_empty() {
            0
        } else {
            self.parts.len() + 1
        }
    }

    /// The parts and the rest. The rest is found by subtraction, so it takes what rounding leaves
    /// over, and it is never negative.
    fn into_rounded_parts(self) -> Vec<Part> {
        let mut rest = self.whole.rounded();
        let mut parts = Vec::new();
        for (name, sum) in self.parts {
            let sum = rest.take(sum.rounded());
            parts.push(Part { name, sum });
        }
        parts.push(Part {
            name: self.was_watched.then(|| UNREQUESTED.to_owned()),
            sum: rest,
        });
        parts
    }
}

/// Like [`Figures`], but with fractions of a second, since a workload has a fraction of a node.
#[derive(Clone, Copy, Default)]
struct Sum {
    rate_seconds: Decimal,
    guessed_rate_seconds: Decimal,
    saved_rate_seconds: Decimal,
    node_seconds: Decimal,
    /// The seconds of disks and fees.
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

    /// Rounds to what a reply can show.
    fn rounded(self) -> Self {
        Self {
            rate_seconds: round_as_money(self.rate_seconds),
            guessed_rate_seconds: round_as_money(self.guessed_rate_seconds),
            saved_rate_seconds: round_as_money(self.saved_rate_seconds),
            node_seconds: self.node_seconds.round(),
            extra_seconds: self.extra_seconds.round(),
        }
    }

    /// Takes a part out of this sum, or as much of the part as is left, and returns what was taken.
    fn take(&mut self, part: Self) -> Self {
        // A saving can be negative, so it is taken in full.
        self.saved_rate_seconds -= part.saved_rate_seconds;
        Self {
            rate_seconds: take_up_to(&mut self.rate_seconds, part.rate_seconds),
            guessed_rate_seconds: take_up_to(
                &mut self.guessed_rate_seconds,
                part.guessed_rate_seconds,
            ),
            saved_rate_seconds: part.saved_rate_seconds,
            node_seconds: take_up_to(&mut self.node_seconds, part.node_seconds),
            extra_seconds: take_up_to(&mut self.extra_seconds, part.extra_seconds),
        }
    }

    fn priced_figures(self) -> Figures {
        let has_saving = !self.saved_rate_seconds.is_zero();
        Figures {
            rate_seconds: Some(self.rate_seconds),
            guessed_rate_seconds: self.guessed_rate_seconds,
            saved_rate_seconds: has_saving.then_some(self.saved_rate_seconds),
            node_seconds: self.node_seconds.to_i64().unwrap_or_default(),
            ..Figures::default()
        }
    }

    fn unpriced_figures(self) -> Figures {
        let mut figures = self.priced_figures();
        figures.rate_seconds = None;
        figures.unpriced_seconds = figures.node_seconds;
        figures.unpriced_extra_seconds = self.extra_seconds.to_i64().unwrap_or_default();
        figures
    }
}

fn round_as_money(rate_seconds: Decimal) -> Decimal {
    Money::from_rate_seconds(rate_seconds).decimal() * SECONDS_PER_HOUR
}

fn take_up_to(rest: &mut Decimal, wanted: Decimal) -> Decimal {
    let taken = wanted.max(Decimal::ZERO).min(*rest);
    *rest -= taken;
    taken
}

/// A value for each dimension of `group_by`, from a group of nodes and a workload on them.
fn full_group(
    query: &CostQuery,
    node_group: &[Option<String>],
    workload: Option<&str>,
) -> Arc<[Option<String>]> {
    let mut node_values = node_group.iter().cloned();
    let values = query.group_by.iter().map(|dimension| {
        if dimension.is_of_pods() {
            workload.map(|workload| pod_value(dimension, workload).to_owned())
        } else {
            node_values.next().flatten()
        }
    });
    values.collect()
}

/// Whether the query's filters of namespaces and workloads let a workload through.
fn passes_filter(query: &CostQuery, workload: Option<&str>) -> bool {
    for (dimension, allowed) in &query.filter {
        if !dimension.is_of_pods() {
            continue;
        }
        let value = match workload {
            Some(workload) => pod_value(dimension, workload),
            None => NONE,
        };
        if !allowed.iter().any(|allowed| allowed == value) {
            return false;
        }
    }
    true
}

/// The value that a workload has in a dimension of pods.
fn pod_value<'a>(dimension: &CostDimension, workload: &'a str) -> &'a str {
    match dimension {
        CostDimension::Attribute(Attribute::Namespace) => namespace_of(workload),
        _ => workload,
    }
}

/// The name of a workload begins with its namespace and a slash.
fn namespace_of(workload: &str) -> &str {
    workload.split('/').next().unwrap_or_default()
}
