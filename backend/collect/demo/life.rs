//! When simulated machines come and go.

use chrono::{Datelike, TimeDelta, Weekday};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use sha2::{Digest, Sha256};

use super::{
    catalog::Machine,
    fleet::{Cluster, Pool, Rhythm},
};
use crate::domain::time::{self, Time};

const HOUR: i64 = 3_600;
const DAY: i64 = 24 * HOUR;

/// One simulated machine.
pub struct Life {
    pub cluster: &'static Cluster,
    pub pool: &'static Pool,
    pub machine: &'static Machine,
    /// Random bits, from which its names and ids are made.
    pub serial: u128,
    pub zone: usize,
    pub spot: bool,
    pub requested_at: Time,
    pub boot: TimeDelta,
    pub gone_at: Time,
}

/// A place in a pool that one machine after another fills.
pub struct Slot {
    cluster: &'static Cluster,
    pool: &'static Pool,
    rng: StdRng,
    next_at: Time,
}

impl Slot {
    pub fn new(cluster: &'static Cluster, pool: &'static Pool, seed: [u64; 4], start: Time) -> Self {
        let rng = StdRng::from_seed(Sha256::digest(seed.map(u64::to_le_bytes).concat()).into());
        let mut slot = Self { cluster, pool, rng, next_at: start };
        slot.next_at = match pool.rhythm {
            Rhythm::Fixed | Rhythm::Steady => start - slot.seconds(60..6 * HOUR),
            Rhythm::Office | Rhythm::Batch => slot.next_start(start - TimeDelta::seconds(1)).max(start),
        };
        slot
    }

    /// The next machine, if it is asked for by `until`.
    pub fn next_life(&mut self, until: Time) -> Option<Life> {
        let requested_at = Some(self.next_at).filter(|at| *at <= until)?;
        let span = self.seconds(match self.pool.rhythm {
            Rhythm::Fixed => 3_000 * DAY..3_001 * DAY,
            Rhythm::Steady => 7 * HOUR..14 * DAY,
            Rhythm::Office => 5 * HOUR..13 * HOUR,
            Rhythm::Batch => HOUR / 2..7 * HOUR,
        });
        let machine = self.pool.machines.choose(&mut self.rng)?;
        let life = Life {
            cluster: self.cluster,
            pool: self.pool,
            machine,
            serial: self.rng.random(),
            zone: self.rng.random_range(0..3),
            spot: self.rng.random_bool(self.pool.spot),
            requested_at,
            boot: self.seconds(38..75) * (1 + machine.gpus),
            gone_at: requested_at + span,
        };
        self.next_at = self.next_start(life.gone_at);
        Some(life)
    }

    fn next_start(&mut self, free_at: Time) -> Time {
        match self.pool.rhythm {
            Rhythm::Fixed | Rhythm::Steady => free_at + self.seconds(5..40),
            Rhythm::Batch => free_at + self.seconds(600..7 * HOUR),
            Rhythm::Office => {
                let mut day = time::start_of_day(free_at) + TimeDelta::days(1);
                while matches!(day.weekday(), Weekday::Sat | Weekday::Sun) && self.rng.random_bool(0.8) {
                    day += TimeDelta::days(1);
                }
                day + self.seconds(5 * HOUR..11 * HOUR)
            }
        }
    }

    fn seconds(&mut self, range: std::ops::Range<i64>) -> TimeDelta {
        TimeDelta::seconds(self.rng.random_range(range))
    }
}
