//! Compares what an applied preview predicted with the launches and the cost that followed.
//!
//! The comparison runs from the apply until the nodes that were to go have gone, or until the next
//! change to the pools.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::PreviewId;
use crate::domain::base::money::{Amount, HOURS_PER_MONTH, Money};
use crate::domain::base::text::count;
use crate::domain::base::time::{Range, Time};
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::previews::accuracy_view::{
    Accuracy, ComparisonState, LaunchComparison, PoolRecord, TrackRecord,
};
use crate::domain::previews::prediction::Prediction;

/// How long launches are counted for a change that makes no node go.
const TIME_TO_LAUNCH: TimeDelta = TimeDelta::minutes(15);
/// After this, what a pool launches says more about its demand than about a stalled rollout.
const LONGEST_ROLLOUT: TimeDelta = TimeDelta::days(30);

/// A preview that was applied.
pub struct Apply {
    pub preview_id: PreviewId,
    pub applied_at: Time,
    pub prediction: Prediction,
    /// When one of the pools, or a class of theirs, next changed.
    pub next_change_at: Option<Time>,
}

/// A node of the apply's pools that was to go, or that has started or ended since.
pub struct SeenNode {
    pub pool: String,
    /// A claim that never got a machine has none.
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub was_to_go: bool,
    pub started_at: Time,
    pub start_kind: StartKind,
    pub ended_at: Option<Time>,
    pub end_kind: Option<EndKind>,
    /// The hourly price of its machine at the apply, or at its launch if that came later.
    pub price: Option<Amount>,
}

impl SeenNode {
    fn is_gone_at(&self, time: Time) -> bool {
        self.ended_at.is_some_and(|ended_at| ended_at <= time)
    }
}

impl Apply {
    /// The latest time that the comparison can reach.
    pub fn horizon(&self, now: Time) -> Time {
        let next_change_at = self.next_change_at.unwrap_or(now);
        now.min(next_change_at)
            .min(self.applied_at + LONGEST_ROLLOUT)
    }

    /// `gaps` are the times in which the cluster's nodes were not watched.
    pub fn compare(&self, nodes: &[SeenNode], gaps: &[Range], now: Time) -> Accuracy {
        let horizon = self.horizon(now);
        let completed_at = self.completed_at(nodes).filter(|time| *time <= horizon);
        let until = completed_at.unwrap_or(horizon);
        let state = if completed_at.is_some() {
            ComparisonState::Complete
        } else if self.next_change_at == Some(horizon) {
            ComparisonState::Superseded
        } else if horizon < now {
            ComparisonState::Abandoned
        } else {
            ComparisonState::InProgress
        };

        let moves = Moves::between(self.applied_at, until, nodes);
        let launches = self.compare_launches(&moves.launched);
        let currency = self.prediction.currency.clone();
        let overlaps = |gap: &Range| gap.from < until && self.applied_at < gap.to;
        let mut accuracy = Accuracy {
            preview_id: self.preview_id,
            applied_at: self.applied_at,
            state,
            until,
            remaining_nodes: moves.remaining_nodes,
            predicted_launches: launches.iter().map(|row| row.predicted).sum(),
            actual_launches: launches.iter().map(|row| row.actual).sum(),
            matched_launches: launches.iter().map(LaunchComparison::matched).sum(),
            launches,
            predicted_change_per_month: self.prediction.change_per_hour.map(by_month),
            actual_change_per_month: moves.change_per_hour(currency.as_deref()).map(by_month),
            currency,
            had_gap: gaps.iter().any(overlaps),
            demand_changed: moves.launches_for_pods > self.prediction.launches_for_waiting_pods
                || moves.removals_for_lack_of_pods > self.prediction.removed_anyway,
            caveats: Vec::new(),
        };
        accuracy.caveats = caveats(&accuracy);
        accuracy
    }

    /// When the last of the nodes that were to go went, or `None` if one is still there.
    fn completed_at(&self, nodes: &[SeenNode]) -> Option<Time> {
        if self.prediction.going.is_empty() {
            return Some(self.applied_at + TIME_TO_LAUNCH);
        }
        let mut last_end = self.applied_at;
        for node in nodes.iter().filter(|node| node.was_to_go) {
            last_end = last_end.max(node.ended_at?);
        }
        Some(last_end)
    }

    fn compare_launches(&self, launched: &[&SeenNode]) -> Vec<LaunchComparison> {
        let mut rows = LaunchRows::default();
        for set in &self.prediction.launches {
            rows.of(&set.pool, &set.instance_type, set.capacity_type)
                .predicted += set.nodes;
        }
        for node in launched {
            rows.of(&node.pool, &node.instance_type, node.capacity_type)
                .actual += 1;
        }
        rows.0.into_values().collect()
    }
}

#[derive(Default)]
struct LaunchRows(BTreeMap<LaunchKey, LaunchComparison>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LaunchKey {
    pool: String,
    instance_type: Option<String>,
    capacity_type: Option<CapacityType>,
}

impl LaunchRows {
    fn of(
        &mut self,
        pool: &str,
        instance_type: &Option<String>,
        capacity_type: Option<CapacityType>,
    ) -> &mut LaunchComparison {
        let key = LaunchKey {
            pool: pool.to_owned(),
            instance_type: instance_type.clone(),
            capacity_type,
        };
        self.0
            .entry(key)
            .or_insert_with_key(|key| LaunchComparison {
                pool: key.pool.clone(),
                instance_type: key.instance_type.clone(),
                capacity_type,
                predicted: 0,
                actual: 0,
            })
    }
}

/// How the pools differ between two times.
#[derive(Default)]
struct Moves<'a> {
    launched: Vec<&'a SeenNode>,
    gone: Vec<&'a SeenNode>,
    remaining_nodes: i64,
    launches_for_pods: i64,
    removals_for_lack_of_pods: i64,
}

impl<'a> Moves<'a> {
    fn between(from: Time, until: Time, nodes: &'a [SeenNode]) -> Self {
        let mut moves = Self::default();
        for node in nodes {
            let is_new = !node.was_to_go && node.started_at >= from;
            if is_new && (node.started_at > until || node.instance_type.is_none()) {
                continue;
            }
            if is_new && node.start_kind == StartKind::PendingPods {
                moves.launches_for_pods += 1;
            }

            match (is_new, node.is_gone_at(until)) {
                (true, false) => moves.launched.push(node),
                // A plan, too, lists only the launches that are there at its end.
                (true, true) => {}
                (false, false) => moves.remaining_nodes += i64::from(node.was_to_go),
                (false, true) => {
                    moves.gone.push(node);
                    let was_idle =
                        matches!(node.end_kind, Some(EndKind::Empty | EndKind::Underutilized));
                    moves.removals_for_lack_of_pods += i64::from(was_idle && !node.was_to_go);
                }
            }
        }
        moves
    }

    fn change_per_hour(&self, currency: Option<&str>) -> Option<Money> {
        let currency = currency?;
        let price_of = |node: &&SeenNode| {
            let price = node.price.as_ref()?;
            (price.currency == currency).then_some(price.amount)
        };
        let added = Money::sum_if_known(self.launched.iter().map(price_of))?;
        let saved = Money::sum_if_known(self.gone.iter().map(price_of))?;
        Some(Money::from(added.decimal() - saved.decimal()))
    }
}

fn by_month(per_hour: Money) -> Money {
    Money::from(per_hour.decimal() * HOURS_PER_MONTH)
}

fn caveats(accuracy: &Accuracy) -> Vec<String> {
    let mut sentences = Vec::new();
    if accuracy.state != ComparisonState::Complete {
        let state = accuracy.state.label();
        sentences.push(match accuracy.remaining_nodes {
            0 => format!("{state}."),
            nodes => format!("{state}, with {} left.", count(nodes, "old node")),
        });
    }
    if accuracy.had_gap {
        let sentence = "The cluster was not watched all the time, so launches may be missing.";
        sentences.push(sentence.to_owned());
    }
    if accuracy.demand_changed {
        let sentence = "Demand changed meanwhile: other nodes were launched for new pods, or were \
                        removed for lack of pods. The figures include them.";
        sentences.push(sentence.to_owned());
    }
    sentences
}

impl TrackRecord {
    pub fn of(applies: Vec<Accuracy>) -> Self {
        let mut pools: BTreeMap<&String, PoolRecord> = BTreeMap::new();
        for row in applies.iter().flat_map(|apply| &apply.launches) {
            if row.actual == 0 {
                continue;
            }
            let record = pools.entry(&row.pool).or_insert_with(|| PoolRecord {
                pool: row.pool.clone(),
                actual_launches: 0,
                matched_launches: 0,
            });
            record.actual_launches += row.actual;
            record.matched_launches += row.matched();
        }
        Self {
            pools: pools.into_values().collect(),
            applies,
        }
    }
}
