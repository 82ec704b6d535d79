//! A [`Piece`] charges one [`Payer`] at one rate throughout some time.

use serde::{Deserialize, Serialize};

use crate::domain::allocation::tally::Tally;
use crate::domain::base::ids::{OwnerId, SliceId};
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::unallocated::Unallocated;

/// Whose a piece is. `Name` is a borrowed or an owned text.
///
/// Rollups store it, so a change of its variants needs a new [`FORMAT`](super::rollup::FORMAT).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Payer<Name> {
    /// The whole cost, of which all the others pay parts. What they leave is unrequested. It is
    /// present only while that rest is known.
    Whole,
    Unallocated(Unallocated),
    Pods {
        /// Their workload, or in a rollup by namespace their namespace.
        name: Name,
        /// `None` if their labels were not recorded, or in a rollup that is not by owner.
        owner: Option<OwnerId>,
    },
}

impl<Name: AsRef<str>> Payer<Name> {
    /// The same payer, with its name turned into another kind of text.
    pub fn with_name<'a, Other>(&'a self, convert: impl FnOnce(&'a str) -> Other) -> Payer<Other> {
        match self {
            Self::Whole => Payer::Whole,
            Self::Unallocated(reason) => Payer::Unallocated(*reason),
            Self::Pods { name, owner } => Payer::Pods {
                name: convert(name.as_ref()),
                owner: *owner,
            },
        }
    }
}

/// A part of a cost line.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// The slice of the cost line.
    pub slice: SliceId,
    pub payer: Payer<&'a str>,
    pub during: Range,
    pub rate: Tally,
}

impl Piece<'_> {
    /// The part of the piece that lies in a range.
    pub fn within(self, range: Range) -> Option<Self> {
        let during = self.during.within(range)?;
        Some(Self { during, ..self })
    }

    /// What the piece would charge in a later range if nothing changed from `instant` on. Returns
    /// `None` unless it held up to that instant.
    pub fn carried_on(self, instant: Time, during: Range) -> Option<Self> {
        let held_up_to_it = self.during.from < instant && instant <= self.during.to;
        held_up_to_it.then_some(Self { during, ..self })
    }

    /// The piece that undoes this one.
    pub fn negated(self) -> Self {
        Self {
            rate: self.rate.times(-1),
            ..self
        }
    }
}
