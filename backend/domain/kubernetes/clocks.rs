//! Which clock to believe. There are three: this process's, Postgres's and a cluster's API server's.
//!
//! The first two are often one machine's, so only the API server's can confirm either of them.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::kubernetes::bounds::SKEW;

/// Clocks that are closer than this agree. It is below [`SKEW`], so that a clock which drifts is overruled before it
/// has moved a mark out of the others' reach.
const TOLERANCE: TimeDelta = TimeDelta::seconds(15);

/// Clocks that have disagreed must come this close, so that a difference near the limit does not come and go.
const RECONCILED: TimeDelta = TimeDelta::seconds(10);

/// Clocks are read in whole seconds and over a network, so two readings of one difference can be this far apart.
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
    /// `None` if its answer had no date.
    pub api_server: Option<Time>,
}

/// A clock that disagrees with the one by which a cluster's times are recorded. Stored as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClockDifference {
    pub clock: Clock,
    /// The clock that is believed.
    pub reference: Clock,
    /// Negative if it is behind.
    pub ahead_seconds: i64,
}

#[derive(Debug)]
pub struct Verdict {
    /// What the believed clock showed.
    pub now: Time,
    /// Empty if all agree.
    pub differences: Vec<ClockDifference>,
}

impl Readings {
    /// `mark` is the latest time up to which the cluster is recorded as watched, and `earlier` what the last
    /// comparison found.
    pub fn judge(self, mark: Option<Time>, earlier: &[ClockDifference]) -> Verdict {
        let tolerance = if earlier.is_empty() {
            TOLERANCE
        } else {
            RECONCILED
        };
        let (reference, now) = self.believed(mark, tolerance);
        let mut differences = Vec::new();
        for (clock, shown) in self.all() {
            if (shown - now).abs() > tolerance {
                differences.push(ClockDifference {
                    clock,
                    reference,
                    ahead_seconds: (shown - now).num_seconds(),
                });
            }
        }
        Verdict { now, differences }
    }

    fn believed(self, mark: Option<Time>, tolerance: TimeDelta) -> (Clock, Time) {
        let agree = |one: Time, other: Time| (one - other).abs() <= tolerance;
        let own = (Clock::Process, self.process);
        match self.api_server {
            Some(api_server) if agree(api_server, self.process) => return own,
            Some(api_server) if agree(api_server, self.database) => {
                return (Clock::ApiServer, api_server);
            }
            // At first contact all that is known was dated by the API server, and would lie in the future of a slow clock.
            Some(api_server) if mark.is_none() => return (Clock::ApiServer, api_server),
            None if agree(self.database, self.process) => return own,
            _ => {}
        }
        // No clock is confirmed. One that shows a time before the mark has been set back. Of the others the earliest
        // is safest, since time that was left out can be filled in later.
        let not_set_back = self
            .all()
            .filter(|(_, shown)| mark.is_none_or(|mark| !is_ahead(mark, *shown)));
        let earliest = not_set_back.min_by_key(|(_, shown)| *shown);
        earliest
            .or_else(|| self.all().max_by_key(|(_, shown)| *shown))
            .unwrap_or(own)
    }

    fn all(self) -> impl Iterator<Item = (Clock, Time)> {
        let ours = [
            (Clock::Process, self.process),
            (Clock::Database, self.database),
        ];
        ours.into_iter()
            .chain(self.api_server.map(|shown| (Clock::ApiServer, shown)))
    }
}

/// Whether a stored time lies in the future.
pub fn is_ahead(stored: Time, now: Time) -> bool {
    stored > now + SKEW
}

impl Verdict {
    /// Whether it only repeats what an earlier reading found.
    pub fn repeats(&self, earlier: &[ClockDifference]) -> bool {
        let is_same = |(one, other): (&ClockDifference, &ClockDifference)| {
            one.clock == other.clock
                && (one.ahead_seconds - other.ahead_seconds).abs() <= JITTER.num_seconds()
        };
        self.differences.len() == earlier.len() && self.differences.iter().zip(earlier).all(is_same)
    }
}

impl ClockDifference {
    /// Whether times that were taken from this clock count as wrong.
    pub fn exceeds_skew(&self) -> bool {
        self.ahead_seconds.abs() > SKEW.num_seconds()
    }

    /// Whether the API server dates new objects too early.
    pub fn backdates_objects(&self) -> bool {
        self.clock == Clock::ApiServer && self.ahead_seconds < 0
    }

    pub fn sentence(&self) -> String {
        let direction = if self.ahead_seconds > 0 {
            "ahead of"
        } else {
            "behind"
        };
        let amount = rounded(self.ahead_seconds.abs());
        format!(
            "The clock of {} is {amount} {direction} that of {}.",
            self.clock.label(),
            self.reference.label()
        )
    }
}

/// In the largest unit of which there are at least two.
fn rounded(seconds: i64) -> String {
    for (unit, length) in [("day", 86_400), ("hour", 3_600), ("minute", 60)] {
        if seconds >= 2 * length {
            return count((seconds + length / 2) / length, unit);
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
