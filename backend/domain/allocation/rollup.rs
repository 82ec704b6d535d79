//! Sums [`Piece`]s ahead into the rows of the table `pod_rollups`, and reads those rows back.
//!
//! A row holds all payers of one namespace in one day or hour, as a binary body. A month of a large
//! fleet has some 100,000 sums, which Postgres would take several times as long to add up as rows.

use std::collections::HashMap;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::domain::allocation::owner::namespace_of;
use crate::domain::allocation::piece::{Payer, Piece};
use crate::domain::allocation::tally::Tally;
use crate::domain::allocation::work::Work;
use crate::domain::base::ids::SliceId;
use crate::domain::base::time::{Range, Time};
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::costs::query::CostStep;

/// The version of the bodies of pod and churn rollups, and of the rules that fill them. Raising it
/// has all of them made anew.
pub const FORMAT: i32 = 1;

vocabulary! {
    /// How finely a rollup tells its payers apart.
    Detail {
        Namespace = "namespace", "By namespace";
        Workload = "workload", "By workload";
        /// Only days are summed by owner.
        Owner = "owner", "By owner";
        /// An hour's pieces, each with its own time. They answer for any part of the hour.
        Pieces = "pieces", "Piece by piece";
    }
}

impl Detail {
    /// A payer, without what this detail does not tell apart.
    fn coarsen(self, payer: Payer<&str>) -> Payer<&str> {
        let Payer::Pods { name, .. } = payer else {
            return payer;
        };
        match self {
            Self::Namespace => Payer::Pods {
                name: namespace_of(name),
                owner: None,
            },
            Self::Workload => Payer::Pods { name, owner: None },
            Self::Owner | Self::Pieces => payer,
        }
    }

    /// The namespace of the row that holds a payer. It is empty where that is no one namespace.
    fn row_of(self, payer: Payer<&str>) -> &str {
        match payer {
            Payer::Pods { name, .. } if self != Self::Namespace => namespace_of(name),
            _ => "",
        }
    }
}

/// A row of the table.
pub struct Rollup {
    pub detail: Detail,
    pub is_daily: bool,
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

#[derive(PartialEq, Eq, Hash)]
struct Charged {
    slice: SliceId,
    payer: Payer<String>,
}

/// The rollups of one piece of [`Work`], which are built up node by node.
pub struct Builder {
    work: Work,
    /// The sums of each day, by its start.
    days: HashMap<Time, HashMap<Charged, Tally>>,
    /// The rates in the hours that are written. Pieces of one payer and time are added up.
    pieces: HashMap<Range, HashMap<Charged, Tally>>,
}

impl Builder {
    pub fn new(work: Work) -> Self {
        Self {
            work,
            days: HashMap::new(),
            pieces: HashMap::new(),
        }
    }

    pub fn add(&mut self, piece: Piece) {
        let charged = || Charged {
            slice: piece.slice,
            payer: piece.payer.with_name(str::to_owned),
        };
        if let Some(in_days) = piece.during.within(self.work.days) {
            for day in CostStep::Day.buckets(in_days) {
                let of_day = self.days.entry(CostStep::Day.floor(day.from)).or_default();
                let sum = of_day.entry(charged()).or_default();
                sum.add(&piece.rate.times(day.seconds()));
            }
        }
        if let Some(in_hours) = piece.during.within(self.work.hours) {
            let of_time = self.pieces.entry(in_hours).or_default();
            of_time.entry(charged()).or_default().add(&piece.rate);
        }
    }

    pub fn finish(&self) -> postcard::Result<Vec<Rollup>> {
        let mut rollups = Vec::new();
        for (&day, sums) in &self.days {
            for detail in [Detail::Namespace, Detail::Workload, Detail::Owner] {
                let mut bucket = Bucket::new(detail, true, day);
                for (charged, sum) in sums {
                    bucket.add(charged, None, sum);
                }
                rollups.extend(bucket.into_rollups()?);
            }
        }
        for hour in CostStep::Hour.buckets(self.work.hours) {
            rollups.extend(self.rollups_of_hour(hour)?);
        }
        Ok(rollups)
    }

    /// An hour that is not over has only its pieces.
    fn rollups_of_hour(&self, hour: Range) -> postcard::Result<Vec<Rollup>> {
        let mut pieces = Bucket::new(Detail::Pieces, false, hour.from);
        let mut summed = Vec::new();
        if hour.to == CostStep::Hour.next(hour.from) {
            summed.push(Bucket::new(Detail::Namespace, false, hour.from));
            summed.push(Bucket::new(Detail::Workload, false, hour.from));
        }

        for (during, rates) in &self.pieces {
            let Some(during) = during.within(hour) else {
                continue;
            };
            let seconds = Seconds {
                from: (during.from - hour.from).num_seconds(),
                to: (during.to - hour.from).num_seconds(),
            };
            for (charged, rate) in rates {
                pieces.add(charged, Some(seconds), rate);
                for bucket in &mut summed {
                    bucket.add(charged, None, &rate.times(during.seconds()));
                }
            }
        }

        let mut rollups = pieces.into_rollups()?;
        for bucket in summed {
            rollups.extend(bucket.into_rollups()?);
        }
        Ok(rollups)
    }
}

/// The entries of one day or hour, in one detail.
struct Bucket<'a> {
    detail: Detail,
    is_daily: bool,
    start: Time,
    tallies: HashMap<EntryKey<'a>, Tally>,
}

#[derive(PartialEq, Eq, Hash)]
struct EntryKey<'a> {
    slice: SliceId,
    payer: Payer<&'a str>,
    within_hour: Option<Seconds>,
}

impl<'a> Bucket<'a> {
    fn new(detail: Detail, is_daily: bool, start: Time) -> Self {
        Self {
            detail,
            is_daily,
            start,
            tallies: HashMap::new(),
        }
    }

    fn add(&mut self, charged: &'a Charged, within_hour: Option<Seconds>, tally: &Tally) {
        let key = EntryKey {
            slice: charged.slice,
            payer: self.detail.coarsen(charged.payer.with_name(|name| name)),
            within_hour,
        };
        self.tallies.entry(key).or_default().add(tally);
    }

    fn into_rollups(self) -> postcard::Result<Vec<Rollup>> {
        let mut by_namespace: HashMap<&str, HashMap<SliceId, Vec<Entry>>> = HashMap::new();
        for (key, tally) in self.tallies {
            let by_slice = by_namespace
                .entry(self.detail.row_of(key.payer))
                .or_default();
            by_slice.entry(key.slice).or_default().push(Entry {
                payer: key.payer,
                within_hour: key.within_hour,
                tally,
            });
        }

        let mut rollups = Vec::new();
        for (namespace, by_slice) in by_namespace {
            let mut body = Vec::new();
            for (slice, entries) in by_slice {
                body.push(OfSlice { slice, entries });
            }
            rollups.push(Rollup {
                detail: self.detail,
                is_daily: self.is_daily,
                bucket: self.start,
                namespace: namespace.to_owned(),
                body: postcard::to_stdvec(&body)?,
            });
        }
        Ok(rollups)
    }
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
