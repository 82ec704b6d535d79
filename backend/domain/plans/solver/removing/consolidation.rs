//! Consolidates nodes until nothing more can be. Each round takes the first of three methods that
//! finds something: empty nodes, several nodes at once, and one node.
//!
//! The waits between rounds and `consolidateAfter` only delay the end, so they are left out.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::HashMap;

use crate::domain::base::time::Range;
use crate::domain::plans::solver::model::pool::PoolId;
use crate::domain::plans::solver::model::table::Table;
use crate::domain::plans::solver::placing::batch::{Outcome, Trial, try_batch};
use crate::domain::plans::solver::placing::launch::cheapest_offer;
use crate::domain::plans::solver::placing::node::{Node, NodeId};
use crate::domain::plans::solver::removing::candidates::{Candidates, Rank, Stake};
use crate::domain::plans::solver::removing::pricing::keep_cheaper;
use crate::domain::plans::solver::run::{Hold, Run, Step};
use crate::domain::plans::view::{DisruptionReason, KeptKind};
use crate::domain::scheduling::budgets::windows;
use crate::domain::scheduling::disruption::Reach;

/// Karpenter merges at most this many nodes at once.
const MOST_MERGED: usize = 101;

/// Under the policy `Balanced`, a step's share of its pool's cost must be at least this much of its
/// share of the pool's disruption.
const LEAST_BALANCED_SCORE: f64 = 0.5;

/// A search for nodes to merge is as dear as a hundred tries of single nodes. So after one that
/// failed, it rests for one round for each hundred candidates. In a small cluster it never rests.
const CANDIDATES_PER_RESTING_ROUND: usize = 100;

struct Consolidator<'r, 'a> {
    run: &'r mut Run<'a>,
    candidates: Candidates,
    /// How many of each pool's nodes are not ready. They use up its budgets.
    broken: Table<PoolId, i64>,
    budgets: HashMap<BudgetQuestion, i64>,
}

#[derive(PartialEq, Eq, Hash)]
struct BudgetQuestion {
    pool: PoolId,
    nodes: i64,
    reason: DisruptionReason,
}

/// Nodes that can go, with the places of their pods.
struct Command<'a> {
    removed: Vec<NodeId>,
    outcome: Outcome<'a>,
}

pub fn consolidate(run: &mut Run, pool_names: &[String]) {
    let model = run.cluster.model;
    let pools = pool_names.iter().filter_map(|name| model.pool_named(name));
    let candidates = Candidates::new(run, pools.collect());

    let mut broken = model.pools.map(|_| 0);
    for id in run.cluster.present_nodes() {
        let node = &run.cluster.nodes[id];
        if let Some(pool) = node.pool
            && node.is_broken()
        {
            broken[pool] += 1;
        }
    }
    let mut consolidator = Consolidator {
        run,
        candidates,
        broken,
        budgets: HashMap::default(),
    };
    // A node that could not go is not tried again within a sweep, unless it gets more pods.
    while consolidator.sweep() {
        consolidator.candidates.try_all_again();
    }
    consolidator.note_budgets();
}

impl<'a> Consolidator<'_, 'a> {
    /// Returns whether any node went.
    fn sweep(&mut self) -> bool {
        let steps_before = self.run.steps.len();
        let mut resting_rounds = 0;
        while !self.run.cluster.is_out_of_work() {
            if self.remove_empty_nodes() {
                continue;
            }
            if resting_rounds > 0 {
                resting_rounds -= 1;
            } else if let Some(command) = self.find_merge() {
                self.carry_out(&command);
                continue;
            } else {
                resting_rounds = self.candidates.busy.len() / CANDIDATES_PER_RESTING_ROUND;
            }
            match self.find_single_node() {
                Some(command) => self.carry_out(&command),
                None => return self.run.steps.len() > steps_before,
            }
        }
        false
    }

    fn remove_empty_nodes(&mut self) -> bool {
        if self.candidates.empty.is_empty() {
            return false;
        }
        let allowances = self.allowances(DisruptionReason::Empty);
        let removed = within_budgets(self.candidates.empty.iter(), allowances, usize::MAX);
        if removed.is_empty() {
            return false;
        }
        let pods = self.run.remove(&removed);
        for &id in &removed {
            self.candidates.look_at(id, self.run);
        }
        self.run.steps.push(Step {
            reason: DisruptionReason::Empty,
            removed,
            launched: Vec::new(),
        });
        // A node also counts as empty if its pods cost nothing to evict. They still need a place.
        // A node that is launched for them is not looked at, or it would go again without end.
        self.run.rehouse(pods);
        true
    }

    /// Searches by halves for the longest start of the ranking that can go together.
    fn find_merge(&mut self) -> Option<Command<'a>> {
        let allowances = self.allowances(DisruptionReason::Underutilized);
        let ranked = within_budgets(self.candidates.busy.iter(), allowances, MOST_MERGED);

        let mut found = None;
        let mut fewest = 2;
        let mut most = ranked.len();
        while fewest <= most {
            let count = fewest.midpoint(most);
            match self.command_for(&ranked[..count]) {
                Ok(command) => {
                    found = Some(command);
                    fewest = count + 1;
                }
                Err(_) => most = count - 1,
            }
        }
        found
    }

    fn find_single_node(&mut self) -> Option<Command<'a>> {
        let allowances = self.allowances(DisruptionReason::Underutilized);
        let takes_turns = self.run.cluster.model.release.pools_take_turns;
        loop {
            let mut heads = Vec::new();
            for (pool, untried) in self.candidates.untried.iter() {
                if allowances[pool] > 0 {
                    heads.extend(untried.first());
                }
            }
            heads.sort_unstable();
            if !takes_turns {
                heads.truncate(1);
            }
            if heads.is_empty() || self.run.cluster.is_out_of_work() {
                return None;
            }
            for rank in heads {
                let Rank { node, pool, .. } = rank;
                self.candidates.untried[pool].remove(&rank);
                match self.command_for(&[node]) {
                    Ok(command) => return Some(command),
                    Err(hold) => self.run.kept.insert(node, hold),
                };
            }
        }
    }

    /// Nodes can go if their pods fit on the other nodes, and on at most one cheaper new node.
    fn command_for(&mut self, removed: &[NodeId]) -> Result<Command<'a>, Hold> {
        let cluster = &mut self.run.cluster;
        let model = cluster.model;
        let mut pods = Vec::new();
        for &id in removed {
            pods.extend(cluster.nodes[id].movable_pods(model));
        }
        let trial = Trial {
            leaving: removed,
            avoids_drifted: true,
            most_claims: 1,
            ..Trial::PLAIN
        };
        let mut outcome = try_batch(cluster, pods, trial);
        if outcome.claims.len() > 1 {
            let summary = "Its pods would need more than one new node.";
            return Err(Hold::new(KeptKind::NoRoom, summary));
        }
        if let Some(group) = outcome.unplaced.first() {
            return Err(Hold::no_room(model.workload_of(*group)));
        }

        let nodes: Vec<&Node> = removed.iter().map(|id| &cluster.nodes[*id]).collect();
        let mut new_cost = 0.0;
        if let Some(claim) = outcome.claims.first_mut() {
            keep_cheaper(claim, &nodes, model.scenario.consolidates_spot)?;
            new_cost = cheapest_offer(claim).map_or(f64::INFINITY, |offer| offer.cost);
        }
        if !self.is_worth_its_disruption(removed, new_cost) {
            let summary = "The saving is too small for the disruption, by the policy `Balanced`.";
            return Err(Hold::new(KeptKind::Policy, summary));
        }
        Ok(Command {
            removed: removed.to_vec(),
            outcome,
        })
    }

    /// Each balanced pool among the nodes' pools must agree. They share the saving by their costs.
    fn is_worth_its_disruption(&self, removed: &[NodeId], new_cost: f64) -> bool {
        let cluster = &self.run.cluster;
        let mut old_cost = 0.0;
        let mut stakes: BTreeMap<PoolId, Stake> = BTreeMap::new();
        for &id in removed {
            let node = &cluster.nodes[id];
            old_cost += node.cost();
            if let Some(pool) = node.pool
                && let Some(consolidation) = cluster.model.pools[pool].settings.consolidation
                && consolidation.reach == Reach::Balanced
            {
                let stake = stakes.entry(pool).or_default();
                stake.add(Stake::of(node, cluster.model), 1.0);
            }
        }
        let saved_share = 1.0 - new_cost / old_cost;
        stakes.iter().all(|(pool, stake)| {
            let whole = self.candidates.pool_stakes[*pool];
            let saving = saved_share * stake.cost / whole.cost;
            let disruption = stake.disruption / whole.disruption;
            saving / disruption >= LEAST_BALANCED_SCORE
        })
    }

    fn carry_out(&mut self, command: &Command<'a>) {
        let first_new = self.run.cluster.nodes.len();
        let reason = DisruptionReason::Underutilized;
        self.run.replace(reason, &command.removed, &command.outcome);

        let mut changed = command.removed.clone();
        changed.extend(command.outcome.bindings.iter().map(|binding| binding.node));
        changed.extend(self.run.cluster.nodes.ids().skip(first_new));
        changed.sort_unstable();
        changed.dedup();
        for id in changed {
            self.candidates.look_at(id, self.run);
        }
    }

    /// How many nodes each pool's budgets let go now.
    fn allowances(&mut self, reason: DisruptionReason) -> Table<PoolId, i64> {
        let cluster = &self.run.cluster;
        let now = cluster.model.scenario.now;
        let this_second = Range {
            from: now,
            to: now + TimeDelta::seconds(1),
        };
        let mut allowances = Table::default();
        for (id, pool) in cluster.model.pools.iter() {
            let nodes = cluster.usage[id].nodes;
            let question = BudgetQuestion {
                pool: id,
                nodes,
                reason,
            };
            let budget = self.budgets.entry(question).or_insert_with(|| {
                let found = windows(&pool.settings.budgets, reason.label(), nodes, this_second);
                let limit = found.first().and_then(|window| window.nodes);
                limit.unwrap_or(i64::MAX)
            });
            allowances.push(budget.saturating_sub(self.broken[id]));
        }
        allowances
    }

    fn note_budgets(&mut self) {
        for reason in [DisruptionReason::Empty, DisruptionReason::Underutilized] {
            let allowances = self.allowances(reason);
            let waiting = match reason {
                DisruptionReason::Empty => &self.candidates.empty,
                _ => &self.candidates.busy,
            };
            for rank in waiting {
                if allowances[rank.pool] <= 0 {
                    let pool = self.run.cluster.model.pools[rank.pool].name();
                    let summary = format!(
                        "The disruption budgets of pool {pool} let no {reason} node go now."
                    );
                    let hold = Hold::new(KeptKind::Budget, summary);
                    self.run.kept.insert(rank.node, hold);
                }
            }
        }
    }
}

/// The first nodes of a ranking that their pools' budgets let go together.
fn within_budgets<'r>(
    ranking: impl Iterator<Item = &'r Rank>,
    mut allowances: Table<PoolId, i64>,
    most: usize,
) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    for rank in ranking {
        if nodes.len() == most {
            break;
        }
        if allowances[rank.pool] > 0 {
            allowances[rank.pool] -= 1;
            nodes.push(rank.node);
        }
    }
    nodes
}
