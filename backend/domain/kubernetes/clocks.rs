//! Decides which clock to believe. There are three: this process's, Postgres's, and that of a
//! cluster's API server.
//!
//! The first two are often one machine's, so only the API server's can confirm either of them.
//! A cluster's *mark* is the latest time up to which it is recorded as watched.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::kubernetes::bounds::SKEW;

/// Clocks that are closer than this agree. It is below [`SKEW`], so that a drifting clock is
/// overruled before it has moved a mark into what the other clocks take for the future.
const TOLERANCE: TimeDelta = TimeDelta::seconds(15);

/// Clocks that have disagreed must come this close to agree again, so that a difference near the
/// [`TOLERANCE`] does not come and go.
const RECONCILED: TimeDelta = TimeDelta::seconds(10);

/// Clocks are read in whole seconds and over a network, so two readings of one difference can be
/// this far apart.
pub const JITTER: TimeDelta = TimeDelta::seconds(2);

vocabulary! {
    /// A clock that nodeledger compares with the others.
    Clock {
        Process = "nodeledger", "nodeledger";
        Database = "postgres", "Postgres";
        ApiServer = "api-server", "the API server";
    }
}

/// What the clocks showed at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Readings {
    pub process: Time,
    pub database: Time,
    /// This is `None` if the API server's answer had no date.
    pub api_server: Option<Time>,
}

/// A clock that disagrees with the one by which a cluster's times are recorded. It is stored as
/// JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClockDifference {
    pub clock: Clock,
    /// The clock that is believed.
    pub reference: Clock,
    /// How far the clock is ahead of the reference. Negative if it is behind.
    pub ahead_seconds: i64,
}

/// The outcome of comparing the clocks.
#[derive(Debug)]
pub struct Verdict {
    /// What the believed clock showed.
    pub now: Time,
    /// The clocks that disagree with the believed one.
    pub differences: Vec<ClockDifference>,
}

/// What one clock showed.
#[derive(Clone, Copy)]
struct Reading {
    clock: Clock,
    time: Time,
}

impl Readings {
    /// Picks the clock to believe, and names those that disagree with it. `earlier` is what the
    /// last comparison found.
    pub fn judge(self, mark: Option<Time>, earlier: &[ClockDifference]) -> Verdict {
        let tolerance = if earlier.is_empty() {
            TOLERANCE
        } else {
            RECONCILED
        };
        let believed = match self.confirmed(tolerance) {
            Some(reading) => reading,
            None => self.safest(mark),
        };

        let mut differences = Vec::new();
        for reading in self.all() {
            let ahead = reading.time - believed.time;
            if ahead.abs() > tolerance {
                differences.push(ClockDifference {
                    clock: reading.clock,
                    reference: believed.clock,
                    ahead_seconds: ahead.num_seconds(),
                });
            }
        }
        Verdict {
            now: believed.time,
            differences,
        }
    }

    /// The reading that another clock agrees with. Postgres's clock confirms the process's only if
    /// the API server gave no time.
    fn confirmed(self, tolerance: TimeDelta) -> Option<Reading> {
        let agree = |one: Time, other: Time| (one - other).abs() <= tolerance;
        match self.api_server_reading() {
            Some(api_server) if agree(api_server.time, self.process) => {
                Some(self.process_reading())
            }
            Some(api_server) if agree(api_server.time, self.database) => Some(api_server),
            None if agree(self.database, self.process) => Some(self.process_reading()),
            _ => None,
        }
    }

    /// The reading that does the least harm if no clock is confirmed.
    fn safest(self, mark: Option<Time>) -> Reading {
        // At first contact, all that is known was dated by the API server. By a slower clock it
        // would lie in the future.
        if mark.is_none()
            && let Some(api_server) = self.api_server_reading()
        {
            return api_server;
        }

        // A clock that shows a time before the mark has been set back. Of the others the earliest
        // is safest, since time that was left out can be filled in later.
        let is_set_back = |reading: &Reading| mark.is_some_and(|mark| is_ahead(mark, reading.time));
        let not_set_back = self.all().filter(|reading| !is_set_back(reading));
        if let Some(earliest) = not_set_back.min_by_key(|reading| reading.time) {
            return earliest;
        }

        let latest = self.all().max_by_key(|reading| reading.time);
        latest.unwrap_or(self.process_reading())
    }

    fn all(self) -> impl Iterator<Item = Reading> {
        let database = Reading {
            clock: Clock::Database,
            time: self.database,
        };
        [self.process_reading(), database]
            .into_iter()
            .chain(self.api_server_reading())
    }

    fn process_reading(self) -> Reading {
        Reading {
            clock: Clock::Process,
            time: self.process,
        }
    }

    fn api_server_reading(self) -> Option<Reading> {
        Some(Reading {
            clock: Clock::ApiServer,
            time: self.api_server?,
        })
    }
}

/// Whether a stored time lies in the future by more than the [`SKEW`].
pub fn is_ahead(stored: Time, now: Time) -> bool {
    stored > now + SKEW
}

impl Verdict {
    /// Whether this verdict only repeats the differences that an earlier one found.
    pub fn repeats(&self, earlier: &[ClockDifference]) -> bool {
        if self.differences.len() != earlier.len() {
            return false;
        }
        let mut pairs = self.differences.iter().zip(earlier);
        pairs.all(|(difference, earlier)| difference.repeats(earlier))
    }
}

impl ClockDifference {
    fn repeats(&self, earlier: &Self) -> bool {
        let drift_seconds = (self.ahead_seconds - earlier.ahead_seconds).abs();
        self.clock == earlier.clock && drift_seconds <= JITTER.num_seconds()
    }

    /// Whether times that were taken from this clock count as wrong.
    pub fn exceeds_skew(&self) -> bool {
        self.ahead_seconds.abs() > SKEW.num_seconds()
    }

    /// Whether the API server dates new objects too early.
    pub fn backdates_objects(&self) -> bool {
        self.clock == Clock::ApiServer && self.ahead_seconds < 0
    }

    /// The difference in a sentence for people.
    pub fn sentence(&self) -> String {
        let direction = if self.ahead_seconds > 0 {
            "ahead of"
        } else {
            "behind"
        };
        let amount = duration_in_words(self.ahead_seconds.abs());
        format!(
            "The clock of {} is {amount} {direction} that of {}.",
            self.clock.label(),
            self.reference.label()
        )
    }
}

/// Words a duration, rounded to the largest unit of which it has at least two.
fn duration_in_words(seconds: i64) -> String {
    for (unit, unit_seconds) in [("day", 86_400), ("hour", 3_600), ("minute", 60)] {
        if seconds >= 2 * unit_seconds {
            let rounded = (seconds + unit_seconds / 2) / unit_seconds;
            return count(rounded, unit);
        }
    }
    count(seconds, "second")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    fn judge(process: &str, database: &str, api_server: &str, mark: &str) -> Verdict {
        let readings = Readings {
            process: at(process),
            database: at(database),
            api_server: Some(at(api_server)),
        };
        readings.judge(Some(at(mark)), &[])
    }

    fn sentences(verdict: &Verdict) -> Vec<String> {
        verdict
            .differences
            .iter()
            .map(ClockDifference::sentence)
            .collect()
    }

    #[test]
    fn clocks_that_agree_change_nothing() {
        let verdict = judge("10:00:05", "10:00", "10:00:12", "10:00");
        assert_eq!(verdict.now, at("10:00:05"));
        assert_eq!(verdict.differences, []);
    }

    #[test]
    fn one_wrong_clock_is_outvoted_and_named() {
        let ahead = judge("10:00:45", "10:00", "10:00", "10:00");
        assert_eq!(ahead.now, at("10:00"));
        assert_eq!(
            sentences(&ahead),
            ["The clock of nodeledger is 45 seconds ahead of that of the API server."]
        );

        let behind = judge("10:00", "09:50", "10:00", "10:00");
        assert_eq!(behind.now, at("10:00"));
        assert_eq!(
            sentences(&behind),
            ["The clock of Postgres is 10 minutes behind that of nodeledger."]
        );
    }

    #[test]
    fn whichever_side_jumps_in_either_direction_is_not_followed() {
        for wrong in ["02:00", "20:00"] {
            assert_eq!(
                judge(wrong, wrong, "10:00", "10:00").now,
                at("10:00"),
                "our machine shows {wrong}"
            );
            assert_eq!(
                judge("10:00", "10:00", wrong, "10:00").now,
                at("10:00"),
                "the cluster shows {wrong}"
            );
        }
    }

    #[test]
    fn a_slow_clock_at_first_contact_does_not_make_nodes_older() {
        let readings = Readings {
            process: at("02:00"),
            database: at("02:00"),
            api_server: Some(at("10:00")),
        };
        assert_eq!(readings.judge(None, &[]).now, at("10:00"));
    }

    #[test]
    fn a_difference_near_the_limit_does_not_come_and_go() {
        let first = judge("10:00:16", "10:00", "10:00", "10:00");
        let readings = Readings {
            process: at("10:00:14"),
            database: at("10:00"),
            api_server: Some(at("10:00")),
        };
        assert!(
            readings
                .judge(None, &first.differences)
                .repeats(&first.differences)
        );
    }

    #[test]
    fn a_mark_in_the_future_does_not_overrule_clocks_that_agree() {
        assert_eq!(judge("10:00", "10:00", "10:00", "20:00").now, at("10:00"));
        assert_eq!(judge("20:00", "10:00", "10:00", "20:00").now, at("10:00"));
    }
}
