//! Sums [`Piece`]s into the rollups of hours and days, and those of days into weeks.

use foldhash::HashMap;

use crate::domain::allocation::owner::namespace_of;
use crate::domain::allocation::period::Period;
use crate::domain::allocation::piece::{Payer, Piece};
use crate::domain::allocation::plan::last_second_before;
use crate::domain::allocation::rollup::{self, Detail, Entry, OfSlice, Rollup, Seconds};
use crate::domain::allocation::tally::Tally;
use crate::domain::allocation::work::Work;
use crate::domain::base::ids::SliceId;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::query::CostStep;

/// For the slice of each pool, that of its cluster in the same currency.
pub type ClusterSlices = HashMap<SliceId, SliceId>;

#[derive(PartialEq, Eq, Hash)]
struct Charged {
    slice: SliceId,
    payer: Payer<String>,
}

impl Charged {
    /// The entry that this is summed into, without what the detail does not tell apart.
    fn key(&self, detail: Detail, slices: &ClusterSlices) -> EntryKey<'_> {
        let mut payer = self.payer.with_name(|name| name);
        if let Payer::Pods { name, owner } = &mut payer {
            if detail == Detail::Namespace {
                *name = namespace_of(name);
            }
            if matches!(detail, Detail::Namespace | Detail::Workload) {
                *owner = None;
            }
        }
        let slice = match slices.get(&self.slice) {
            Some(of_cluster) if detail == Detail::Workload => *of_cluster,
            _ => self.slice,
        };
        EntryKey {
            slice,
            payer,
            within_hour: None,
        }
    }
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
            days: HashMap::default(),
            pieces: HashMap::default(),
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

    pub fn finish(&self, slices: &ClusterSlices) -> postcard::Result<Vec<Rollup>> {
        let mut rollups = Vec::new();
        for (&day, sums) in &self.days {
            for detail in Detail::OF_DAYS {
                let mut bucket = Bucket::new(detail, Period::Day, day);
                for (charged, sum) in sums {
                    bucket.add(charged.key(detail, slices), sum);
                }
                rollups.extend(bucket.into_rollups()?);
            }
        }
        for hour in CostStep::Hour.buckets(self.work.hours) {
            rollups.extend(self.rollups_of_hour(hour, slices)?);
        }
        rollups.extend(self.last_pieces(slices)?);
        Ok(rollups)
    }

    fn last_pieces(&self, slices: &ClusterSlices) -> postcard::Result<Vec<Rollup>> {
        let last_second = last_second_before(self.work.hours.to);
        let hour = CostStep::Hour.floor(last_second.from);
        let mut bucket = Bucket::new(Detail::LastPieces, Period::Hour, hour);
        for (during, rates) in &self.pieces {
            if during.to < last_second.to {
                continue;
            }
            for (charged, rate) in rates {
                let key = EntryKey {
                    within_hour: Some(Seconds::of(last_second, hour)),
                    ..charged.key(Detail::LastPieces, slices)
                };
                bucket.add(key, rate);
            }
        }
        bucket.into_rollups()
    }

    /// An hour that is not over is summed as far as it goes.
    fn rollups_of_hour(
        &self,
        hour: Range,
        slices: &ClusterSlices,
    ) -> postcard::Result<Vec<Rollup>> {
        let mut pieces = Bucket::new(Detail::Pieces, Period::Hour, hour.from);
        let mut summed = [Detail::Namespace, Detail::Workload]
            .map(|detail| Bucket::new(detail, Period::Hour, hour.from));

        for (during, rates) in &self.pieces {
            let Some(during) = during.within(hour) else {
                continue;
            };
            for (charged, rate) in rates {
                let of_piece = EntryKey {
                    within_hour: Some(Seconds::of(during, hour.from)),
                    ..charged.key(Detail::Pieces, slices)
                };
                pieces.add(of_piece, rate);

                let sum = rate.times(during.seconds());
                for bucket in &mut summed {
                    bucket.add(charged.key(bucket.detail, slices), &sum);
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

/// The rollups of a week in one detail, from the bodies of its days.
pub fn sum_week(detail: Detail, start: Time, days: &[Vec<u8>]) -> postcard::Result<Vec<Rollup>> {
    let mut week = Bucket::new(detail, Period::Week, start);
    for body in days {
        for OfSlice { slice, entries } in rollup::read_body(body)? {
            for entry in entries {
                let key = EntryKey {
                    slice,
                    payer: entry.payer,
                    within_hour: None,
                };
                week.add(key, &entry.tally);
            }
        }
    }
    week.into_rollups()
}

/// The entries of one week, day or hour, in one detail.
struct Bucket<'a> {
    detail: Detail,
    period: Period,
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
    fn new(detail: Detail, period: Period, start: Time) -> Self {
        Self {
            detail,
            period,
            start,
            tallies: HashMap::default(),
        }
    }

    fn add(&mut self, key: EntryKey<'a>, tally: &Tally) {
        self.tallies.entry(key).or_default().add(tally);
    }

    fn into_rollups(self) -> postcard::Result<Vec<Rollup>> {
        let mut by_namespace: HashMap<&str, HashMap<SliceId, Vec<Entry>>> = HashMap::default();
        for (key, tally) in self.tallies {
            // One row has all of a rollup by namespace, and one has what no pod pays.
            let namespace = match key.payer {
                Payer::Pods { name, .. } if self.detail != Detail::Namespace => namespace_of(name),
                _ => "",
            };
            let by_slice = by_namespace.entry(namespace).or_default();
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
                period: self.period,
                bucket: self.start,
                namespace: namespace.to_owned(),
                body: postcard::to_stdvec(&body)?,
            });
        }
        Ok(rollups)
    }
}
