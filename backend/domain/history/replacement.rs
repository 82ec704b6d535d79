//! Finds which node replaced which. Karpenter does not say, so this goes by cause and time.
//!
//! Karpenter carries out one *command* after another. It marks the old claims with the condition
//! `DisruptionReason` (since v1.2), creates the new claim at once, and deletes the old ones when
//! that is ready. Where the times fit two answers, no answer is given.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use crate::domain::base::ids::{NodeId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::history::cause::EndKind;

/// The longest that a deletion may follow its replacement's readiness.
pub const REACH: TimeDelta = TimeDelta::minutes(5);
/// The usual limit of that delay. Karpenter looks at a replacement at least every 10 seconds, and
/// deletes the nodes of one command together.
const PROMPT_DELETION: TimeDelta = TimeDelta::seconds(15);
/// The longest that a command takes from marking its claims to creating the new one.
const LONGEST_COMMAND: TimeDelta = TimeDelta::seconds(10);
/// Karpenter's clock gives the times of conditions, and the API server's gives those of creation
/// and deletion. They may differ by this much.
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(2);

/// A node that Karpenter removed in a disruption.
#[derive(Clone, Copy, Debug)]
pub struct Removal {
    pub id: NodeId,
    pub pool: Option<PoolId>,
    pub reason: EndKind,
    /// When the claim's `DisruptionReason` turned true.
    pub marked_at: Option<Time>,
    pub deleted_at: Time,
}

/// A node that Karpenter launched as a replacement.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub id: NodeId,
    pub pool: Option<PoolId>,
    /// Why the node that it replaces had to go.
    pub reason: EndKind,
    pub requested_at: Option<Time>,
    pub ready_at: Time,
}

/// A node, and the node that replaced it.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub old: &'a Removal,
    pub new: &'a Launch,
    fit: Fit,
}

/// What speaks for a pair. The least value is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The new claim was created this long after the old one was marked.
    Command(TimeDelta),
    /// The old claim was deleted this long after the new one became ready.
    Deletion(TimeDelta),
}

/// Pairs removals with the launches that replaced them, and leaves out what is ambiguous.
pub fn pair<'a>(removals: &'a [Removal], launches: &'a [Launch]) -> Vec<Pair<'a>> {
    let mut pairs = best_fits(removals, launches);
    uncross(&mut pairs);

    let mut certain = Vec::new();
    for pair in &pairs {
        let is_ambiguous = pairs
            .iter()
            .any(|other| pair.is_interchangeable_with(other));
        if !is_ambiguous {
            certain.push(*pair);
        }
    }
    certain
}

/// The pairs that each removal could be in, the best first, by the id of the removed node.
type Candidates<'a> = HashMap<NodeId, Vec<Pair<'a>>>;

/// The pair that each launch has been given, by the id of the launched node.
type Assignments<'a> = HashMap<NodeId, Pair<'a>>;

/// Gives each removal a launch, starting with the removal that has the best fit.
fn best_fits<'a>(removals: &'a [Removal], launches: &'a [Launch]) -> Vec<Pair<'a>> {
    let mut candidates = Candidates::new();
    for old in removals {
        candidates.insert(old.id, candidates_for(old, launches));
    }
    let mut first_choices: Vec<_> = candidates
        .values()
        .filter_map(|pairs| pairs.first())
        .collect();
    first_choices.sort_by_key(|pair| pair.rank());

    let mut assignments = Assignments::new();
    let mut unassigned = Vec::new();
    for choice in first_choices {
        let old = choice.old.id;
        if !assign(old, &candidates, &mut assignments, &mut HashSet::new()) {
            unassigned.push(old);
        }
    }

    // A launch serves several removals only if they were consolidated into it.
    let mut pairs: Vec<Pair> = assignments.values().copied().collect();
    for old in unassigned {
        let shared = candidates[&old].iter().find(|pair| {
            let assigned = assignments.get(&pair.new.id);
            assigned.is_some_and(|assigned| pair.is_consolidated_with(assigned))
        });
        pairs.extend(shared);
    }
    pairs
}

fn candidates_for<'a>(old: &'a Removal, launches: &'a [Launch]) -> Vec<Pair<'a>> {
    let mut pairs: Vec<_> = launches
        .iter()
        .filter_map(|new| Pair::fitting(old, new))
        .collect();
    if pairs.iter().any(Pair::is_by_command) {
        pairs.retain(Pair::is_by_command);
    }
    pairs.sort_by_key(Pair::rank);
    pairs
}

/// Gives a removal a launch that is free, or one whose removal can move on to another launch, and
/// says whether there was one. This is the search for an augmenting path in a bipartite matching.
fn assign<'a>(
    old: NodeId,
    candidates: &Candidates<'a>,
    assignments: &mut Assignments<'a>,
    tried_launches: &mut HashSet<NodeId>,
) -> bool {
    for pair in &candidates[&old] {
        let is_taken = assignments.contains_key(&pair.new.id);
        if !is_taken {
            assignments.insert(pair.new.id, *pair);
            return true;
        }
    }

    for pair in &candidates[&old] {
        if !pair.is_by_command() || !tried_launches.insert(pair.new.id) {
            continue;
        }
        let displaced = assignments[&pair.new.id].old.id;
        if assign(displaced, candidates, assignments, tried_launches) {
            assignments.insert(pair.new.id, *pair);
            return true;
        }
    }
    false
}

/// Swaps launches so that of two commands, the one that marked first also created first. Times in
/// whole seconds can make the best fits cross.
fn uncross(pairs: &mut [Pair]) {
    pairs.sort_by_key(|pair| (pair.old.marked_at, pair.old.id));
    for first in 0..pairs.len() {
        for second in first + 1..pairs.len() {
            let early = pairs[first];
            let late = pairs[second];
            let are_crossed = early.old.marked_at < late.old.marked_at
                && early.new.requested_at > late.new.requested_at;

            if are_crossed
                && early.is_by_command()
                && let Some(swap) = early.swap_launches(&late)
            {
                pairs[first] = swap.this;
                pairs[second] = swap.other;
            }
        }
    }
}

/// What two pairs become when each gets the other's launch.
struct Swap<'a> {
    this: Pair<'a>,
    other: Pair<'a>,
}

impl<'a> Pair<'a> {
    /// Returns `None` unless the reasons and the times allow that `new` replaced `old`.
    fn fitting(old: &'a Removal, new: &'a Launch) -> Option<Self> {
        let delay = old.deleted_at - new.ready_at;
        let is_in_reach = (-CLOCK_SKEW..=REACH).contains(&delay);
        if old.reason != new.reason || old.id == new.id || !is_in_reach {
            return None;
        }

        if let Some(marked_at) = old.marked_at
            && let Some(requested_at) = new.requested_at
        {
            let lead = requested_at - marked_at;
            if (TimeDelta::zero()..=LONGEST_COMMAND).contains(&lead) {
                let fit = Fit::Command(lead);
                return Some(Self { old, new, fit });
            }
            // The mark speaks against the pair, so only a prompt deletion counts, as when the
            // clocks differ.
            if delay > PROMPT_DELETION {
                return None;
            }
        }
        let fit = Fit::Deletion(delay.abs());
        Some(Self { old, new, fit })
    }

    /// Sorts the best pair first. All after the fit and the pool only breaks ties.
    fn rank(&self) -> impl Ord + use<> {
        (
            self.fit,
            self.changes_pool(),
            self.old.deleted_at,
            self.new.ready_at,
            self.old.id,
            self.new.id,
        )
    }

    fn is_by_command(&self) -> bool {
        matches!(self.fit, Fit::Command(_))
    }

    fn changes_pool(&self) -> bool {
        self.old.pool != self.new.pool
    }

    /// Whether one command consolidated the old nodes of both pairs into their common launch.
    fn is_consolidated_with(&self, other: &Self) -> bool {
        let is_one_command = match self.fit {
            Fit::Command(_) => other.is_by_command(),
            Fit::Deletion(delay) => self.old.marked_at.is_none() && delay <= PROMPT_DELETION,
        };
        self.old.reason == EndKind::Underutilized && is_one_command
    }

    /// Returns `None` unless the same kind of fit speaks for all four pairs.
    fn swap_launches(&self, other: &Self) -> Option<Swap<'a>> {
        let swap = Swap {
            this: Self::fitting(self.old, other.new)?,
            other: Self::fitting(other.old, self.new)?,
        };
        let are_alike = [other, &swap.this, &swap.other]
            .iter()
            .all(|pair| pair.is_by_command() == self.is_by_command());
        are_alike.then_some(swap)
    }

    /// Whether the evidence would fit as well if the two pairs had each other's launches.
    fn is_interchangeable_with(&self, other: &Self) -> bool {
        let is_order_known = self.is_by_command()
            && self.old.marked_at != other.old.marked_at
            && self.new.requested_at != other.new.requested_at;
        if self.new.id == other.new.id || is_order_known {
            return false;
        }

        let Some(swap) = self.swap_launches(other) else {
            return false;
        };
        count_pool_changes(&swap.this, &swap.other) <= count_pool_changes(self, other)
    }
}

fn count_pool_changes(one: &Pair, other: &Pair) -> u8 {
    u8::from(one.changes_pool()) + u8::from(other.changes_pool())
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::time::at;

    /// One command's times, in seconds.
    #[derive(Clone, Copy)]
    struct Command {
        pool: u128,
        marked: Option<i64>,
        /// `None` if no launch is recorded.
        requested: Option<i64>,
        ready: i64,
        deleted: i64,
    }

    fn command(marked: i64, requested: i64) -> Command {
        Command {
            pool: 0,
            marked: Some(marked),
            requested: Some(requested),
            ready: 60,
            deleted: 65,
        }
    }

    impl Command {
        fn finished(self, ready: i64, deleted: i64) -> Self {
            Self {
                ready,
                deleted,
                ..self
            }
        }

        fn without_launch(self) -> Self {
            Self {
                requested: None,
                ..self
            }
        }
    }

    fn time(seconds: i64) -> Time {
        at("10:00") + TimeDelta::seconds(seconds)
    }

    /// For each command, the number of the command whose launch is taken to replace its node.
    fn paired(reason: EndKind, commands: &[Command]) -> Vec<Option<u128>> {
        let mut removals = Vec::new();
        let mut launches = Vec::new();
        for (number, command) in (0..).zip(commands) {
            let pool = Some(PoolId(Uuid::from_u128(command.pool)));
            removals.push(Removal {
                // These ids run against those of the launches, so that their order cannot help.
                id: NodeId(Uuid::from_u128(100 - number)),
                pool,
                reason,
                marked_at: command.marked.map(time),
                deleted_at: time(command.deleted),
            });
            if let Some(requested) = command.requested {
                launches.push(Launch {
                    id: NodeId(Uuid::from_u128(number)),
                    pool,
                    reason,
                    requested_at: Some(time(requested)),
                    ready_at: time(command.ready),
                });
            }
        }

        let pairs = pair(&removals, &launches);
        let mut numbers = Vec::new();
        for old in &removals {
            let found = pairs.iter().find(|pair| pair.old.id == old.id);
            numbers.push(found.map(|pair| pair.new.id.0.as_u128()));
        }
        numbers
    }

    #[test]
    fn commands_a_second_apart_keep_their_own_launches() {
        let overtaken = [command(0, 0).finished(64, 70), command(1, 1)];
        assert_eq!(paired(EndKind::Drifted, &overtaken), [Some(0), Some(1)]);

        let across_seconds = [command(0, 1), command(1, 2), command(2, 3)];
        assert_eq!(
            paired(EndKind::Drifted, &across_seconds),
            [Some(0), Some(1), Some(2)]
        );

        let first_is_done_early = [command(0, 1), command(1, 2).finished(70, 71)];
        assert_eq!(
            paired(EndKind::Drifted, &first_is_done_early),
            [Some(0), Some(1)]
        );

        let unrecorded = [command(0, 0).without_launch(), command(1, 1)];
        assert_eq!(paired(EndKind::Drifted, &unrecorded), [None, Some(1)]);
    }

    #[test]
    fn commands_of_one_second_are_told_apart_by_pool_or_deletion_or_not_at_all() {
        let first = command(0, 0);

        let two_pools = [first, Command { pool: 1, ..first }];
        assert_eq!(paired(EndKind::Drifted, &two_pools), [Some(0), Some(1)]);

        let one_is_slow = [first, first.finished(90, 91)];
        assert_eq!(paired(EndKind::Drifted, &one_is_slow), [Some(0), Some(1)]);

        assert_eq!(paired(EndKind::Drifted, &[first, first]), [None, None]);
    }

    #[test]
    fn merged_nodes_share_a_launch_and_one_that_was_only_deleted_has_none() {
        let merged = command(0, 0).without_launch();
        let only_deleted = Command {
            marked: Some(66),
            deleted: 66,
            ..merged
        };
        let commands = [command(0, 1), merged, only_deleted];
        assert_eq!(
            paired(EndKind::Underutilized, &commands),
            [Some(0), Some(0), None]
        );
    }

    #[test]
    fn without_marks_only_deletions_that_are_well_apart_are_paired() {
        let first = Command {
            marked: None,
            ..command(0, 0)
        };

        let well_apart = [first, first.finished(90, 91)];
        assert_eq!(paired(EndKind::Drifted, &well_apart), [Some(0), Some(1)]);

        let close = [first, first.finished(61, 66)];
        assert_eq!(paired(EndKind::Drifted, &close), [None, None]);
    }
}
