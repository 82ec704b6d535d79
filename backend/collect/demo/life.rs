//! When and why simulated machines come and go.

use std::ops::Range;

use chrono::{Datelike, TimeDelta, Weekday};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

use crate::collect::demo::catalog::Machine;
use crate::collect::demo::fleet::{Cluster, Pool, Rhythm};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::{self, Time};
use crate::domain::history::cause::{EndKind, StartKind};

const HOUR: i64 = 3_600;
const DAY: i64 = 24 * HOUR;
pub const EXPIRE_AFTER: TimeDelta = TimeDelta::days(14);

/// One simulated machine. The causes are what its provisioner does; nodeledger has to find them out like any others.
pub struct Life {
    pub cluster: &'static Cluster,
    pub pool: &'static Pool,
    pub machine: &'static Machine,
    /// Random bits, from which its names and ids are made.
    pub serial: u128,
    pub zone: usize,
    pub spot: bool,
    pub arrival: StartKind,
    /// Why the node that it replaces had to go.
    pub replaces: Option<EndKind>,
    pub ending: EndKind,
    pub requested_at: Time,
    /// `None` for a launch that never gets ready.
    pub boot: Option<TimeDelta>,
    /// When Karpenter chooses it for a disruption, and asks for any replacement.
    pub disrupted_at: Time,
    pub deleted_at: Time,
    pub drain: TimeDelta,
}

/// A place in a pool that one machine after another fills.
pub struct Slot {
    cluster: &'static Cluster,
    pool: &'static Pool,
    rng: StdRng,
    next_at: Time,
    next_boot: TimeDelta,
    last_ending: Option<EndKind>,
    /// When its pool is deleted.
    closes_at: Option<Time>,
}

impl Slot {
    pub fn new(
        cluster: &'static Cluster,
        pool: &'static Pool,
        seed: [u64; 4],
        start: Time,
        closes_at: Option<Time>,
    ) -> Self {
        let rng = StdRng::from_seed(Sha256::digest(seed.map(u64::to_le_bytes).concat()).into());
        let mut slot = Self {
            cluster,
            pool,
            rng,
            next_at: start,
            next_boot: TimeDelta::minutes(1),
            last_ending: None,
            closes_at,
        };
        slot.next_at = match pool.rhythm {
            Rhythm::Fixed | Rhythm::Steady => start - slot.seconds(HOUR..6 * HOUR),
            Rhythm::Burst => start + slot.seconds(2 * HOUR..3 * HOUR),
            Rhythm::Office | Rhythm::Batch => slot.next_start(start - TimeDelta::seconds(1)),
        };
        slot
    }

    /// A launch at `at` that registers and never gets ready.
    pub fn stuck_launch(&mut self, at: Time) -> Option<Life> {
        self.next_at = at;
        let life = self.next_life(at)?;
        Some(Life {
            boot: None,
            ending: EndKind::Unknown,
            deleted_at: at + EXPIRE_AFTER,
            ..life
        })
    }

    /// The next machine, if it is asked for by `until`.
    pub fn next_life(&mut self, until: Time) -> Option<Life> {
        let requested_at = Some(self.next_at).filter(|at| {
            *at <= until
                && self
                    .closes_at
                    .is_none_or(|end| *at < end - TimeDelta::hours(1))
        })?;
        let replaces = self
            .last_ending
            .filter(|ending| self.is_replaced_first(*ending));
        let spot = self.rng.random_bool(self.pool.spot);
        let mut ending = self.ending(spot, replaces.is_none() && self.last_ending.is_some());
        let mut deleted_at = requested_at + self.span(ending);
        if let Some(closes_at) = self.closes_at.filter(|closes_at| *closes_at < deleted_at) {
            (ending, deleted_at) = (EndKind::PoolDeleted, closes_at + TimeDelta::seconds(2));
        }
        let failed = [
            EndKind::NoCapacity,
            EndKind::LaunchFailed,
            EndKind::NeverRegistered,
        ]
        .contains(&ending);
        let mut life = Life {
            cluster: self.cluster,
            pool: self.pool,
            machine: self.pool.machines.choose(&mut self.rng)?,
            serial: self.rng.random(),
            zone: self.rng.random_range(0..3),
            spot,
            arrival: self.arrival(replaces),
            replaces,
            ending,
            requested_at,
            boot: (!failed).then_some(self.next_boot),
            disrupted_at: deleted_at,
            deleted_at,
            drain: if failed {
                TimeDelta::zero()
            } else {
                self.seconds(25..120)
            },
        };
        self.last_ending = Some(ending);
        self.next_boot = self.seconds(38..75)
            * if self.pool.provisioner == Provisioner::Karpenter {
                1
            } else {
                2
            };
        self.next_at = match ending {
            _ if self.is_replaced_first(ending) => {
                deleted_at - self.next_boot - TimeDelta::seconds(2)
            }
            _ if failed || ending == EndKind::SpotInterrupted => deleted_at + self.seconds(5..20),
            _ => self.next_start(deleted_at + life.drain),
        };
        if self.is_replaced_first(ending) {
            life.disrupted_at = self.next_at;
        }
        Some(life)
    }

    fn is_replaced_first(&self, ending: EndKind) -> bool {
        self.pool.rhythm == Rhythm::Steady
            && [EndKind::Drifted, EndKind::Underutilized].contains(&ending)
    }

    fn arrival(&self, replaces: Option<EndKind>) -> StartKind {
        match self.pool.provisioner {
            _ if replaces.is_some() => StartKind::Replacement,
            _ if self.last_ending == Some(EndKind::Rollout) => StartKind::Rollout,
            Provisioner::Karpenter if self.pool.is_static => StartKind::Static,
            Provisioner::Karpenter => StartKind::PendingPods,
            Provisioner::EksManaged | Provisioner::Gke | Provisioner::Aks => StartKind::ScaleUp,
            _ => StartKind::Unknown,
        }
    }

    fn ending(&mut self, spot: bool, may_fail: bool) -> EndKind {
        use EndKind::*;
        let (spot, fail) = (u32::from(spot), u32::from(may_fail));
        let failures = [
            (NoCapacity, 3 * fail * spot),
            (LaunchFailed, fail),
            (NeverRegistered, fail),
        ];
        let weights = match (self.pool.provisioner, self.pool.rhythm) {
            (_, Rhythm::Fixed) => Vec::new(),
            (Provisioner::Karpenter, _) if self.pool.is_static => vec![(Expired, 1)],
            (Provisioner::Karpenter, Rhythm::Steady) => [
                &[
                    (Drifted, 35),
                    (Underutilized, 35),
                    (Expired, 15),
                    (SpotInterrupted, 25 * spot),
                    (Unhealthy, 2),
                    (Maintenance, 2),
                    (Unknown, 1),
                ],
                &failures[..],
            ]
            .concat(),
            (Provisioner::Karpenter, _) => [
                &[
                    (Empty, 70),
                    (Underutilized, 30),
                    (SpotInterrupted, 10 * spot),
                ],
                &failures[..],
            ]
            .concat(),
            (Provisioner::EksManaged, _) => vec![(ScaledDown, 9), (Maintenance, 1)],
            (Provisioner::Gke, _) => vec![(ScaledDown, 9), (SpotInterrupted, spot)],
            (Provisioner::Aks, _) => vec![(ScaledDown, 2), (Rollout, 3)],
            _ => Vec::new(),
        };
        weights
            .choose_weighted(&mut self.rng, |(_, weight)| *weight)
            .map_or(Unknown, |(ending, _)| *ending)
    }

    fn span(&mut self, ending: EndKind) -> TimeDelta {
        match (ending, self.pool.rhythm) {
            (EndKind::NoCapacity, _) => TimeDelta::seconds(4),
            (EndKind::LaunchFailed, _) => TimeDelta::minutes(5),
            (EndKind::NeverRegistered, _) => TimeDelta::minutes(15),
            (EndKind::Expired, _) => EXPIRE_AFTER,
            (_, Rhythm::Fixed) => TimeDelta::days(3_000),
            (_, Rhythm::Steady) => self.seconds(7 * HOUR..13 * DAY),
            (_, Rhythm::Office) => self.seconds(5 * HOUR..12 * HOUR),
            (_, Rhythm::Burst) => self.seconds(17 * HOUR..20 * HOUR),
            (_, Rhythm::Batch) => self.seconds(HOUR / 2..7 * HOUR),
        }
    }

    fn next_start(&mut self, free_at: Time) -> Time {
        match self.pool.rhythm {
            Rhythm::Fixed | Rhythm::Steady => free_at + self.seconds(5..40),
            Rhythm::Burst => free_at + TimeDelta::days(3_000),
            Rhythm::Batch => free_at + self.seconds(600..7 * HOUR),
            Rhythm::Office => {
                let mut day = time::start_of_day(free_at) + TimeDelta::days(1);
                while matches!(day.weekday(), Weekday::Sat | Weekday::Sun)
                    && self.rng.random_bool(0.8)
                {
                    day += TimeDelta::days(1);
                }
                day + self.seconds(5 * HOUR..11 * HOUR)
            }
        }
    }

    fn seconds(&mut self, range: Range<i64>) -> TimeDelta {
        TimeDelta::seconds(self.rng.random_range(range))
    }
}
