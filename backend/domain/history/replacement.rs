//! Which node replaced which. Karpenter does not say, so this goes by cause and time.
//!
//! It carries out one command after another: it marks the old claims with `DisruptionReason` (since v1.2), creates the
//! new one at once, and deletes the old ones when that is ready. Where the times fit two answers, there is none.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use crate::domain::base::ids::{NodeId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::history::cause::EndKind;

/// The longest that a deletion may follow its replacement's readiness.
pub const REACH: TimeDelta = TimeDelta::minutes(5);
/// Karpenter looks at a replacement every 10 seconds at most, and deletes the nodes of one command together.
const PROMPTLY: TimeDelta = TimeDelta::seconds(15);
/// The longest that a command takes from marking its claims to creating the new one.
const COMMAND: TimeDelta = TimeDelta::seconds(10);
/// Karpenter's clock gives the times of conditions, and the API server's those of creation and deletion.
const CLOCKS: TimeDelta = TimeDelta::seconds(2);

/// A node whose removal Karpenter began for this reason.
#[derive(Clone, Copy, Debug)]
pub struct Removal {
    pub id: NodeId,
    pub pool: Option<PoolId>,
    pub reason: EndKind,
    /// When its `DisruptionReason` turned true.
    pub marked_at: Option<Time>,
    pub deleted_at: Time,
}

/// A node that Karpenter launched for this reason.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub id: NodeId,
    pub pool: Option<PoolId>,
    pub reason: EndKind,
    pub requested_at: Option<Time>,
    pub ready_at: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub old: &'a Removal,
    pub new: &'a Launch,
    fit: Fit,
}

/// What speaks for a pair. The least is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The new claim was created this long after the old one was marked.
    Command(TimeDelta),
    /// The old claim was deleted this long after the new one became ready.
    Deletion(TimeDelta),
}

/// The pairs that each removal could be in.
type Options<'a> = HashMap<NodeId, Vec<Pair<'a>>>;

pub fn pair<'a>(removals: &'a [Removal], launches: &'a [Launch]) -> Vec<Pair<'a>> {
    let mut pairs = closest(removals, launches);
    put_in_order(&mut pairs);
    let is_certain = |pair: &Pair| {
        !pairs
            .iter()
            .any(|other| pair.is_interchangeable_with(other))
    };
    pairs.iter().copied().filter(is_certain).collect()
}

/// Gives each removal a launch, the best fits first.
fn closest<'a>(removals: &'a [Removal], launches: &'a [Launch]) -> Vec<Pair<'a>> {
    let options: Options = removals
        .iter()
        .map(|old| (old.id, options_of(old, launches)))
        .collect();
    let mut best: Vec<_> = options.values().filter_map(|pairs| pairs.first()).collect();
    best.sort_by_key(|pair| pair.rank());

    let mut by_launch = HashMap::new();
    let mut left_over = Vec::new();
    for pair in best {
        if !place(pair.old.id, &options, &mut by_launch, &mut HashSet::new()) {
            left_over.push(pair.old.id);
        }
    }
    let mut pairs: Vec<Pair> = by_launch.values().copied().collect();
    // A launch serves several removals only if they were consolidated into it.
    let can_share = |pair: &&Pair| {
        by_launch
            .get(&pair.new.id)
            .is_some_and(|first| pair.is_merged_with(first))
    };
    for old in left_over {
        pairs.extend(options[&old].iter().find(can_share));
    }
    pairs
}

/// The best first.
fn options_of<'a>(old: &'a Removal, launches: &'a [Launch]) -> Vec<Pair<'a>> {
    let mut pairs: Vec<_> = launches
        .iter()
        .filter_map(|new| Pair::of(old, new))
        .collect();
    if pairs.iter().any(Pair::is_by_command) {
        pairs.retain(Pair::is_by_command);
    }
    pairs.sort_by_key(Pair::rank);
    pairs
}

/// Gives a removal a launch that is free, or one whose holder can move on to another. Says whether there was one.
fn place<'a>(
    old: NodeId,
    options: &Options<'a>,
    by_launch: &mut HashMap<NodeId, Pair<'a>>,
    tried: &mut HashSet<NodeId>,
) -> bool {
    if let Some(pair) = options[&old]
        .iter()
        .find(|pair| !by_launch.contains_key(&pair.new.id))
    {
        by_launch.insert(pair.new.id, *pair);
        return true;
    }
    for pair in options[&old].iter().filter(|pair| pair.is_by_command()) {
        let holder = by_launch[&pair.new.id].old.id;
        if tried.insert(pair.new.id) && place(holder, options, by_launch, tried) {
            by_launch.insert(pair.new.id, *pair);
            return true;
        }
    }
    false
}

/// Of two commands, the one that marked first also created first. Times in whole seconds can make the best fits cross.
fn put_in_order(pairs: &mut [Pair]) {
    pairs.sort_by_key(|pair| (pair.old.marked_at, pair.old.id));
    for first in 0..pairs.len() {
        for second in first + 1..pairs.len() {
            let early = pairs[first];
            let late = pairs[second];
            let cross = early.old.marked_at < late.old.marked_at
                && early.new.requested_at > late.new.requested_at;
            if cross
                && early.is_by_command()
                && let Some([early, late]) = early.exchanged_with(&late)
            {
                pairs[first] = early;
                pairs[second] = late;
            }
        }
    }
}

impl<'a> Pair<'a> {
    fn of(old: &'a Removal, new: &'a Launch) -> Option<Self> {
        let delay = old.deleted_at - new.ready_at;
        if old.reason != new.reason || old.id == new.id || !(-CLOCKS..=REACH).contains(&delay) {
            return None;
        }
        let lead = old
            .marked_at
            .zip(new.requested_at)
            .map(|(marked_at, requested_at)| requested_at - marked_at);
        let fit = match lead {
            Some(lead) if (TimeDelta::zero()..=COMMAND).contains(&lead) => Fit::Command(lead),
            // The mark speaks against it, so only a prompt deletion counts, as when the clocks differ.
            Some(_) if delay > PROMPTLY => return None,
            _ => Fit::Deletion(delay.abs()),
        };
        Some(Self { old, new, fit })
    }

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

    fn is_merged_with(&self, other: &Self) -> bool {
        let one_command = match self.fit {
            Fit::Command(_) => other.is_by_command(),
            Fit::Deletion(delay) => self.old.marked_at.is_none() && delay <= PROMPTLY,
        };
        self.old.reason == EndKind::Underutilized && one_command
    }

    /// The two with each other's new nodes, if the same kind of evidence speaks for all four pairs.
    fn exchanged_with(&self, other: &Self) -> Option<[Self; 2]> {
        let exchanged = [
            Self::of(self.old, other.new)?,
            Self::of(other.old, self.new)?,
        ];
        let is_alike = |pair: &Self| pair.is_by_command() == self.is_by_command();
        (is_alike(other) && exchanged.iter().all(is_alike)).then_some(exchanged)
    }

    fn is_interchangeable_with(&self, other: &Self) -> bool {
        let order_is_known = self.is_by_command()
            && self.old.marked_at != other.old.marked_at
            && self.new.requested_at != other.new.requested_at;
        if self.new.id == other.new.id || order_is_known {
            return false;
        }
        let pool_changes =
            |pairs: [Self; 2]| pairs.iter().filter(|pair| pair.changes_pool()).count();
        self.exchanged_with(other)
            .is_some_and(|exchanged| pool_changes(exchanged) <= pool_changes([*self, *other]))
    }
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

    /// For each command, the command whose launch is taken to replace its node.
    fn paired(reason: EndKind, commands: &[Command]) -> Vec<Option<u128>> {
        let time = |seconds| at("10:00") + TimeDelta::seconds(seconds);
        let mut removals = Vec::new();
        let mut launches = Vec::new();
        for (number, command) in (0..).zip(commands) {
            let pool = Some(PoolId(Uuid::from_u128(command.pool)));
            // The ids of the old nodes run against those of the new, so that their order cannot help.
            let id = NodeId(Uuid::from_u128(100 - number));
            let marked_at = command.marked.map(time);
            removals.push(Removal {
                id,
                pool,
                reason,
                marked_at,
                deleted_at: time(command.deleted),
            });
            if let Some(requested) = command.requested {
                let id = NodeId(Uuid::from_u128(number));
                launches.push(Launch {
                    id,
                    pool,
                    reason,
                    requested_at: Some(time(requested)),
                    ready_at: time(command.ready),
                });
            }
        }
        let pairs = pair(&removals, &launches);
        let replacement = |old: &Removal| {
            Some(
                pairs
                    .iter()
                    .find(|pair| pair.old.id == old.id)?
                    .new
                    .id
                    .0
                    .as_u128(),
            )
        };
        removals.iter().map(replacement).collect()
    }

    #[test]
    fn commands_a_second_apart_keep_their_own_launches() {
        let both = [Some(0), Some(1)];
        let overtaken = [
            Command {
                ready: 64,
                deleted: 70,
                ..command(0, 0)
            },
            command(1, 1),
        ];
        assert_eq!(paired(EndKind::Drifted, &overtaken), both);
        let across_seconds = [command(0, 1), command(1, 2), command(2, 3)];
        assert_eq!(
            paired(EndKind::Drifted, &across_seconds),
            [Some(0), Some(1), Some(2)]
        );
        let first_is_done_early = [
            command(0, 1),
            Command {
                ready: 70,
                deleted: 71,
                ..command(1, 2)
            },
        ];
        assert_eq!(paired(EndKind::Drifted, &first_is_done_early), both);
        let unrecorded = [
            Command {
                requested: None,
                ..command(0, 0)
            },
            command(1, 1),
        ];
        assert_eq!(paired(EndKind::Drifted, &unrecorded), [None, Some(1)]);
    }

    #[test]
    fn commands_of_one_second_are_told_apart_by_pool_or_deletion_or_not_at_all() {
        let first = command(0, 0);
        let both = [Some(0), Some(1)];
        assert_eq!(
            paired(EndKind::Drifted, &[first, Command { pool: 1, ..first }]),
            both
        );
        assert_eq!(
            paired(
                EndKind::Drifted,
                &[
                    first,
                    Command {
                        ready: 90,
                        deleted: 91,
                        ..first
                    }
                ]
            ),
            both
        );
        assert_eq!(paired(EndKind::Drifted, &[first, first]), [None, None]);
    }

    #[test]
    fn merged_nodes_share_a_launch_and_one_that_was_only_deleted_has_none() {
        let merged = Command {
            requested: None,
            ..command(0, 0)
        };
        let only_deleted = Command {
            marked: Some(66),
            deleted: 66,
            ..merged
        };
        assert_eq!(
            paired(
                EndKind::Underutilized,
                &[command(0, 1), merged, only_deleted]
            ),
            [Some(0), Some(0), None]
        );
    }

    #[test]
    fn without_marks_only_deletions_that_are_well_apart_are_paired() {
        let first = Command {
            marked: None,
            ..command(0, 0)
        };
        assert_eq!(
            paired(
                EndKind::Drifted,
                &[
                    first,
                    Command {
                        ready: 90,
                        deleted: 91,
                        ..first
                    }
                ]
            ),
            [Some(0), Some(1)]
        );
        assert_eq!(
            paired(
                EndKind::Drifted,
                &[
                    first,
                    Command {
                        ready: 61,
                        deleted: 66,
                        ..first
                    }
                ]
            ),
            [None, None]
        );
    }
}
