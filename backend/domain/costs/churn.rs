//! Money that paid for coming and going, and not for work.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::money::Money;
use crate::domain::base::node_link::NodeLink;
use crate::domain::base::sight::Sight;
use crate::domain::base::time::{Range, Time, hours};
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::costs::answer::Figures;

const EXAMPLES: usize = 3;

vocabulary! {
    /// `like-for-like` is the time in which a node and its replacement of the same type and capacity type both ran.
    /// No second counts under two kinds. The set may grow.
    ChurnKind {
        Booting = "booting", "Booting";
        Draining = "draining", "Draining";
        NeverJoined = "never-joined", "Never joined";
        NeverUsed = "never-used", "Never ran a workload";
        LikeForLike = "like-for-like", "Like-for-like replacement";
    }
}

/// The nodes of one pool and template revision.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Cohort {
    pub cluster: String,
    pub cluster_id: ClusterId,
    pub pool: Option<String>,
    pub pool_id: Option<PoolId>,
    /// Their class, or else their pool's template.
    pub template: Option<String>,
    pub revision: Option<i32>,
}

/// What churn needs to know of a node.
#[derive(Deserialize)]
pub struct Life {
    pub node: NodeLink,
    pub cohort: Cohort,
    pub never_joined: bool,
    pub never_used: bool,
    /// `None` if it is not known how long it took.
    pub booted_at: Option<Time>,
    pub draining_at: Option<Time>,
    /// When the node ended that it replaced, like for like.
    pub twin_ended_at: Option<Time>,
    /// Whether such a twin replaced it, which then pays for the time that both ran.
    pub has_twin: bool,
    pub lines: Vec<Line>,
}

#[derive(Deserialize)]
pub struct Line {
    pub during: Range,
    pub is_compute: bool,
    pub rate: Option<Decimal>,
    pub currency: Option<String>,
    /// Whether another price stands in for the true one.
    pub is_guess: bool,
}

impl Life {
    fn waste(&self, all: Range) -> Vec<(ChurnKind, Range)> {
        if self.never_joined || self.never_used {
            return vec![(
                if self.never_joined {
                    ChurnKind::NeverJoined
                } else {
                    ChurnKind::NeverUsed
                },
                all,
            )];
        }
        let twinned_until = self.twin_ended_at.unwrap_or(all.from);
        let booted_at = self.booted_at.unwrap_or(all.from).max(twinned_until);
        let draining_at = self
            .draining_at
            .filter(|_| !self.has_twin)
            .unwrap_or(all.to)
            .max(booted_at);
        vec![
            (
                ChurnKind::LikeForLike,
                Range {
                    from: all.from,
                    to: twinned_until,
                },
            ),
            (
                ChurnKind::Booting,
                Range {
                    from: twinned_until,
                    to: booted_at,
                },
            ),
            (
                ChurnKind::Draining,
                Range {
                    from: draining_at,
                    to: all.to,
                },
            ),
        ]
    }
}

/// What one kind of churn cost in one cohort and currency.
#[derive(Debug, Serialize, ToSchema)]
pub struct Churn {
    #[serde(flatten)]
    pub cohort: Cohort,
    pub kind: ChurnKind,
    pub nodes: i64,
    pub node_hours: f64,
    /// With the disks and fees that have a price. Null for nodes without a price.
    pub cost: Option<Money>,
    /// The part of `cost` whose `price_basis` is `estimated` or `assumed`.
    pub guessed_cost: Option<Money>,
    pub currency: Option<String>,
    /// The hours of disks and fees that `cost` leaves out.
    pub unpriced_extra_hours: f64,
    /// The hours of the range in which its cluster was not watched. Nodes that came and went in them are missing.
    pub unwatched_hours: f64,
    /// The nodes that cost the most.
    pub examples: Vec<NodeLink>,
}

impl Line {
    fn figures(&self, seconds: i64) -> Figures {
        let rate_seconds = self.rate.map(|rate| rate * Decimal::from(seconds));
        Figures {
            rate_seconds,
            guessed_rate_seconds: if self.is_guess {
                rate_seconds.unwrap_or_default()
            } else {
                Decimal::ZERO
            },
            node_seconds: if self.is_compute { seconds } else { 0 },
            unpriced_extra_seconds: if self.is_compute || self.rate.is_some() {
                0
            } else {
                seconds
            },
            ..Figures::default()
        }
    }
}

#[derive(Default)]
struct Sum {
    nodes: i64,
    figures: Figures,
    dearest: Vec<(Decimal, NodeLink)>,
}

#[derive(Default)]
pub struct ChurnTally(BTreeMap<(Cohort, ChurnKind, Option<String>), Sum>);

impl ChurnTally {
    pub fn add(&mut self, life: &Life, range: Range) {
        // A disk or fee without a price has no currency, and goes with its machine.
        let of_machine = life
            .lines
            .iter()
            .find(|line| line.is_compute)
            .and_then(|line| line.currency.as_ref());
        let mut own: BTreeMap<_, Figures> = BTreeMap::new();
        for (kind, wasted) in life.waste(range) {
            for line in &life.lines {
                let Some(both) = line.during.within(wasted) else {
                    continue;
                };
                let currency = line
                    .currency
                    .as_ref()
                    .or(of_machine.filter(|_| !line.is_compute));
                own.entry((kind, currency))
                    .or_default()
                    .add(&line.figures(both.seconds()));
            }
        }
        for ((kind, currency), figures) in own {
            let sum = self
                .0
                .entry((life.cohort.clone(), kind, currency.cloned()))
                .or_default();
            sum.nodes += 1;
            sum.figures.add(&figures);
            sum.dearest
                .push((figures.rate_seconds.unwrap_or_default(), life.node.clone()));
            sum.dearest
                .sort_by_key(|(rate_seconds, node)| (-*rate_seconds, node.id));
            sum.dearest.truncate(EXAMPLES);
        }
    }

    /// The dearest first.
    pub fn findings(self, sight: &Sight, range: Range) -> Vec<Churn> {
        let mut findings = Vec::new();
        for (
            (cohort, kind, currency),
            Sum {
                nodes,
                figures,
                dearest,
            },
        ) in self.0
        {
            findings.push(Churn {
                unwatched_hours: sight.unwatched_hours(Some(cohort.cluster_id), range),
                cohort,
                kind,
                nodes,
                node_hours: hours(figures.node_seconds),
                cost: figures.rate_seconds.map(Money::from_rate_seconds),
                guessed_cost: figures
                    .rate_seconds
                    .map(|_| Money::from_rate_seconds(figures.guessed_rate_seconds)),
                currency,
                unpriced_extra_hours: hours(figures.unpriced_extra_seconds),
                examples: dearest.into_iter().map(|(_, node)| node).collect(),
            });
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.cost));
        findings
    }
}
