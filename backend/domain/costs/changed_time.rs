//! Finds the time in which a change of cost lines changes what pods pay.
//!
//! A line is replaced whole. When a node of ten weeks ends, its lines are all new, but its cost
//! differs only from that end on.

use std::collections::{BTreeMap, HashMap};

use rust_decimal::Decimal;
use uuid::Uuid;

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::ledger::LedgerLine;
use crate::domain::costs::line_size::{LineSize, RateParts};
use crate::domain::costs::lines::CostKind;
use crate::domain::costs::plan::Level;

/// Stands for the end of a line that has none.
const NEVER: Time = Time::MAX_UTC;

/// A time that holds every change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangedTime {
    pub from: Time,
    /// `None` if the change has no end.
    pub to: Option<Time>,
}

impl ChangedTime {
    pub fn since(from: Time) -> Self {
        Self { from, to: None }
    }

    /// The shortest time that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            from: self.from.min(other.from),
            to: self.to.zip(other.to).map(|(one, other)| one.max(other)),
        }
    }
}

/// All of a line that bears on what pods pay, apart from its time.
#[derive(PartialEq, Eq, Hash)]
struct Terms {
    node: Option<NodeId>,
    kind: CostKind,
    pool_slice: Uuid,
    rate: Option<Money>,
    saving: Option<Decimal>,
    is_guess: bool,
    size: LineSize,
    rate_parts: RateParts,
}

impl Terms {
    fn of(line: &LedgerLine) -> Self {
        Self {
            node: line.node_id,
            kind: line.kind,
            pool_slice: line.slice_ids[Level::Pool as usize - 1],
            rate: line.rate,
            saving: line.saving.map(Money::decimal),
            is_guess: line.basis.is_some_and(|basis| basis.is_guess()),
            size: line.size,
            rate_parts: line.rate_parts,
        }
    }
}

/// Returns `None` if the added lines charge just what the removed ones did.
pub fn between<'a>(
    removed: impl IntoIterator<Item = &'a LedgerLine>,
    added: &'a [LedgerLine],
) -> Option<ChangedTime> {
    // By how much the number of alike lines changes at each instant.
    let mut steps: HashMap<Terms, BTreeMap<Time, i32>> = HashMap::new();
    let mut count = |line: &LedgerLine, weight: i32| {
        let of_terms = steps.entry(Terms::of(line)).or_default();
        *of_terms.entry(line.starts_at).or_default() += weight;
        *of_terms.entry(line.ends_at.unwrap_or(NEVER)).or_default() -= weight;
    };
    for line in removed {
        count(line, -1);
    }
    for line in added {
        count(line, 1);
    }

    let mut instants = Vec::new();
    for (instant, step) in steps.into_values().flatten() {
        if step != 0 {
            instants.push(instant);
        }
    }
    let from = *instants.iter().min()?;
    let to = *instants.iter().max()?;
    Some(ChangedTime {
        from,
        to: (to != NEVER).then_some(to),
    })
}
