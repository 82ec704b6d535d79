//! The claims of a batch, in the order in which a pod tries them: the fewest pods first.

use std::collections::BTreeSet;
use std::ops::Bound;

use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::placing::claim::{Choice, Claim};

/// A claim's place in the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    pods: u32,
    /// Karpenter sorts its list anew after each pod. So among claims with equally many pods, a new
    /// claim comes last, and one that has just grown comes first.
    order: i32,
    claim: u32,
}

impl Turn {
    fn position(self) -> usize {
        self.claim as usize
    }
}

/// What a claim says to a pod.
pub enum Answer {
    Yes(Choice),
    /// It may take a later pod of the same shape.
    NotNow,
    Never,
}

/// A claim that takes a pod, by its position among all claims of the batch.
pub struct Taker {
    pub position: usize,
    pub choice: Choice,
}

/// Where the search for one kind of pod goes on.
#[derive(Clone, Default)]
pub struct Bookmark {
    /// Every claim up to this turn has said never, except those in `newcomers`.
    passed: Turn,
    /// The claims that were queued before `passed` after the search had been there.
    newcomers: BTreeSet<Turn>,
}

/// The claims that still have room for some pod of the batch.
pub struct OpenClaims<'a> {
    turns: BTreeSet<Turn>,
    /// The least that any pod of the batch asks of each resource.
    smallest_pod: Size<'a>,
    changes: i32,
}

impl<'a> OpenClaims<'a> {
    pub fn new(smallest_pod: Size<'a>) -> Self {
        Self {
            turns: BTreeSet::new(),
            smallest_pod,
            changes: 0,
        }
    }

    /// Asks the claims in turn, and takes the first that says yes out of the queue.
    pub fn take_first(
        &mut self,
        bookmark: &mut Bookmark,
        mut ask: impl FnMut(usize) -> Answer,
    ) -> Option<Taker> {
        let mut next_newcomer = bookmark.newcomers.first().copied();
        while let Some(turn) = next_newcomer {
            next_newcomer = bookmark.newcomers.range(turn..).nth(1).copied();
            // A pod in another attempt may have joined the claim, which gave it another turn.
            let answer = if self.turns.contains(&turn) {
                ask(turn.position())
            } else {
                Answer::Never
            };
            if !matches!(answer, Answer::NotNow) {
                bookmark.newcomers.remove(&turn);
            }
            if let Answer::Yes(choice) = answer {
                return Some(self.take(turn, choice));
            }
        }

        let mut may_pass = true;
        for &turn in self
            .turns
            .range((Bound::Excluded(bookmark.passed), Bound::Unbounded))
        {
            match ask(turn.position()) {
                Answer::Yes(choice) => return Some(self.take(turn, choice)),
                Answer::NotNow => may_pass = false,
                Answer::Never if may_pass => bookmark.passed = turn,
                Answer::Never => {}
            }
        }
        None
    }

    fn take(&mut self, turn: Turn, choice: Choice) -> Taker {
        self.turns.remove(&turn);
        Taker {
            position: turn.position(),
            choice,
        }
    }

    /// Queues a claim that has just got a pod, unless it is full.
    pub fn insert(&mut self, position: usize, claim: &Claim, bookmarks: &mut [Bookmark]) {
        self.changes += 1;
        let is_new = claim.pods.len() == 1;
        let turn = Turn {
            pods: claim.pods.len() as u32,
            order: if is_new { self.changes } else { -self.changes },
            claim: position as u32,
        };
        if !self.smallest_pod.usual_fit_in(&claim.headroom) {
            return;
        }
        self.turns.insert(turn);
        for bookmark in bookmarks {
            if turn < bookmark.passed {
                bookmark.newcomers.insert(turn);
            }
        }
    }
}
