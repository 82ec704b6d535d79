//! The claims of a batch, in the order in which a pod tries them: the fewest pods first.

use std::collections::BTreeSet;

use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::placing::claim::Claim;

/// A claim's place in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    pods: u32,
    /// Karpenter sorts its list anew after each pod. So among claims with equally many pods, a new
    /// claim comes last, and one that has just grown comes first.
    order: i32,
    claim: u32,
}

impl Turn {
    pub const FIRST: Self = Self {
        pods: 0,
        order: 0,
        claim: 0,
    };

    /// The claim's position among all claims of the batch.
    pub fn claim(self) -> usize {
        self.claim as usize
    }

    /// The least turn that comes after this one.
    pub fn next(self) -> Self {
        Self {
            claim: self.claim + 1,
            ..self
        }
    }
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

    pub fn from(&self, start: Turn) -> impl Iterator<Item = Turn> {
        self.turns.range(start..).copied()
    }

    pub fn remove(&mut self, turn: Turn) {
        self.turns.remove(&turn);
    }

    /// Queues a claim that has just got a pod, unless it is full.
    pub fn insert(&mut self, position: usize, claim: &Claim) -> Turn {
        self.changes += 1;
        let is_new = claim.pods.len() == 1;
        let turn = Turn {
            pods: claim.pods.len() as u32,
            order: if is_new { self.changes } else { -self.changes },
            claim: position as u32,
        };
        if self.smallest_pod.usual_fit_in(&claim.headroom) {
            self.turns.insert(turn);
        }
        turn
    }
}
