//! Money that paid for coming and going, and not for work.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::answer::hours;
use crate::domain::{
    ids::PoolId,
    money::Money,
    node::NodeLink,
    time::{Range, Time},
    vocabulary,
};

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
    /// Each with whether it is for compute, its rate and its currency.
    pub lines: Vec<(Range, bool, Option<Decimal>, Option<String>)>,
}

impl Life {
    fn waste(&self, all: Range) -> Vec<(ChurnKind, Range)> {
        if self.never_joined || self.never_used {
            return vec![(if self.never_joined { ChurnKind::NeverJoined } else { ChurnKind::NeverUsed }, all)];
        }
        let twinned_until = self.twin_ended_at.unwrap_or(all.from);
        let booted_at = self.booted_at.unwrap_or(all.from).max(twinned_until);
        let draining_at = self.draining_at.filter(|_| !self.has_twin).unwrap_or(all.to).max(booted_at);
        vec![
            (ChurnKind::LikeForLike, Range { from: all.from, to: twinned_until }),
            (ChurnKind::Booting, Range { from: twinned_until, to: booted_at }),
            (ChurnKind::Draining, Range { from: draining_at, to: all.to }),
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
    /// With disks and fees. Null for nodes without a price.
    pub cost: Option<Money>,
    pub currency: Option<String>,
    /// The nodes that cost the most.
    pub examples: Vec<NodeLink>,
}

#[derive(Default)]
struct Sum {
    nodes: i64,
    seconds: i64,
    rate_seconds: Decimal,
    dearest: Vec<(Decimal, NodeLink)>,
}

#[derive(Default)]
pub struct ChurnTally(BTreeMap<(Cohort, ChurnKind, Option<String>), Sum>);

impl ChurnTally {
    pub fn add(&mut self, life: &Life, range: Range) {
        let mut own: BTreeMap<_, (i64, Decimal)> = BTreeMap::new();
        for (kind, wasted) in life.waste(range) {
            for (during, is_compute, rate, currency) in &life.lines {
                if let Some(both) = during.within(wasted).filter(|_| *is_compute || rate.is_some()) {
                    let (seconds, rate_seconds) = own.entry((kind, currency)).or_default();
                    *seconds += if *is_compute { both.seconds() } else { 0 };
                    *rate_seconds += rate.unwrap_or_default() * Decimal::from(both.seconds());
                }
            }
        }
        for ((kind, currency), (seconds, rate_seconds)) in own {
            let sum = self.0.entry((life.cohort.clone(), kind, currency.clone())).or_default();
            (sum.nodes, sum.seconds, sum.rate_seconds) =
                (sum.nodes + 1, sum.seconds + seconds, sum.rate_seconds + rate_seconds);
            sum.dearest.push((rate_seconds, life.node.clone()));
            sum.dearest.sort_by_key(|(rate_seconds, node)| (-*rate_seconds, node.id));
            sum.dearest.truncate(EXAMPLES);
        }
    }

    /// The dearest first.
    pub fn findings(self) -> Vec<Churn> {
        let finding = |((cohort, kind, currency), sum): ((_, _, Option<String>), Sum)| Churn {
            cohort,
            kind,
            nodes: sum.nodes,
            node_hours: hours(sum.seconds),
            cost: currency.as_ref().map(|_| Money::from_rate_seconds(sum.rate_seconds)),
            currency,
            examples: sum.dearest.into_iter().map(|(_, node)| node).collect(),
        };
        let mut findings: Vec<_> = self.0.into_iter().map(finding).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.cost));
        findings
    }
}
