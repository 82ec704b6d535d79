//! The rows of the table `pod_rollups`, in which what pods pay is summed ahead.
//!
//! A row holds all payers of one namespace in one period, as a binary body. A month of a large
//! fleet has some 100,000 daily sums. As rows, they would take Postgres several times as long.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::domain::allocation::period::Period;
use crate::domain::allocation::piece::Payer;
use crate::domain::allocation::tally::Tally;
use crate::domain::base::ids::SliceId;
use crate::domain::base::time::{Range, Time};
use crate::domain::base::vocabulary::vocabulary;

/// The version of the bodies of pod and churn rollups, and of the rules that fill them. Raising it
/// has all of them made anew.
pub const FORMAT: i32 = 1;

vocabulary! {
    /// How finely a rollup tells its payers apart.
    Detail {
        Namespace = "namespace", "By namespace";
        /// This one alone sums the pools of a cluster together.
        Workload = "workload", "By workload";
        /// Only days and weeks are summed by owner.
        Owner = "owner", "By owner";
        /// An hour's pieces, each with its own time. They answer for any part of the hour.
        Pieces = "pieces", "Piece by piece";
        /// The pieces in the last second that was summed. They are carried on to the present.
        LastPieces = "last-pieces", "The last pieces";
    }
}

impl Detail {
    /// The details in which days and weeks are summed.
    pub const OF_DAYS: [Self; 3] = [Self::Namespace, Self::Workload, Self::Owner];
}

/// A row of the table.
pub struct Rollup {
    pub detail: Detail,
    pub period: Period,
    pub bucket: Time,
    pub namespace: String,
    pub body: Vec<u8>,
}

/// The part of a body that is about one slice.
#[derive(Serialize, Deserialize)]
pub struct OfSlice<'a> {
    pub slice: SliceId,
    #[serde(borrow)]
    pub entries: Vec<Entry<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry<'a> {
    #[serde(borrow)]
    pub payer: Payer<&'a str>,
    /// Set for a piece, whose `tally` is its rate. Otherwise `tally` is the bucket's sum.
    pub within_hour: Option<Seconds>,
    pub tally: Tally,
}

/// A part of an hour, counted from its start.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seconds {
    from: i64,
    to: i64,
}

impl Seconds {
    pub fn of(during: Range, hour: Time) -> Self {
        Self {
            from: (during.from - hour).num_seconds(),
            to: (during.to - hour).num_seconds(),
        }
    }

    pub fn in_hour(self, hour: Time) -> Range {
        Range {
            from: hour + TimeDelta::seconds(self.from),
            to: hour + TimeDelta::seconds(self.to),
        }
    }
}

pub fn read_body(body: &[u8]) -> postcard::Result<Vec<OfSlice<'_>>> {
    postcard::from_bytes(body)
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::ids::OwnerId;
    use crate::domain::costs::churn::ChurnTally;
    use crate::domain::prices::per_resource::PerResource;

    /// A body does not name its fields, so stored ones would be misread after any change.
    #[test]
    fn bodies_are_laid_out_as_in_this_format() {
        let per_resource = |cpu, memory, gpus| PerResource { cpu, memory, gpus };
        let entry = Entry {
            payer: Payer::Pods {
                name: "a",
                owner: Some(OwnerId(Uuid::nil())),
            },
            within_hour: Some(Seconds { from: 1, to: 2 }),
            tally: Tally {
                presence: 1,
                cost: 2,
                guessed_cost: 3,
                saving: 4,
                resource_costs: per_resource(5, 6, 7),
                nodes: 8,
                unsized_nodes: 9,
                extras: 10,
                held: per_resource(11, 12, 13),
            },
        };
        let mut expected = vec![2, 1, b'a', 1, 16];
        expected.extend([0; 16]);
        expected.extend([1, 2, 4, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26]);
        assert_eq!(postcard::to_stdvec(&entry).unwrap(), expected);

        let churn = postcard::to_stdvec(&ChurnTally::example()).unwrap();
        let checksum = Uuid::new_v5(&Uuid::nil(), &churn).to_string();
        assert_eq!(checksum, "324c5153-cff6-5bba-afdd-ec7c079d2b3c");
        assert_eq!(FORMAT, 1, "raise the format with the expected bodies");
    }
}
