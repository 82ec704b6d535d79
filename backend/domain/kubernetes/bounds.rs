//! The rule for every time that a cluster reports: it must lie between the object's creation and
//! our sighting of the object.
//!
//! The API server checks none of these times, and each comes from the clock of whichever machine
//! wrote it.

use chrono::TimeDelta;

use crate::domain::base::time::Time;

/// How far two clocks may differ before the time of one is taken to be wrong.
pub const SKEW: TimeDelta = TimeDelta::minutes(1);

/// The start of 2014, the year of Kubernetes's first release. A clock that was never set shows an
/// earlier time, such as 1970 or 2000.
const FIRST_CLUSTER: Time = Time::from_timestamp(1_388_534_400, 0).expect("it is a time");

/// The time in which something can have happened to an object.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub created_at: Time,
    pub seen_at: Time,
}

impl Bounds {
    /// Whether a stated time lies within these bounds, give or take the [`SKEW`].
    pub fn allow(self, stated: Time) -> bool {
        self.created_at - SKEW <= stated && stated <= self.seen_at + SKEW
    }

    /// The stated time if it can be true, and else the bound that it oversteps.
    pub fn hold(self, stated: Time) -> Time {
        if self.allow(stated) {
            stated
        } else if stated < self.created_at {
            self.created_at
        } else {
            self.seen_at
        }
    }
}

/// When an object was created: as stated if that can be true, and else when it was first seen.
///
/// `absent_at` is a time at which the object is known not to have existed yet.
pub fn creation(stated: Time, first_seen_at: Time, absent_at: Option<Time>) -> Time {
    let possible = Bounds {
        created_at: absent_at.unwrap_or(FIRST_CLUSTER),
        seen_at: first_seen_at,
    };
    if possible.allow(stated) {
        stated
    } else {
        first_seen_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn a_time_stands_within_the_skew_and_is_held_at_the_bound_beyond_it() {
        let bounds = Bounds {
            created_at: at("10:00"),
            seen_at: at("11:00"),
        };
        for stated in ["09:59", "10:30", "11:01"] {
            assert_eq!(bounds.hold(at(stated)), at(stated));
        }
        assert_eq!(bounds.hold(at("09:58:59")), at("10:00"));
        assert_eq!(bounds.hold(at("11:01:01")), at("11:00"));
    }

    #[test]
    fn an_impossible_creation_becomes_the_first_sighting() {
        assert_eq!(creation(at("01:00"), at("10:00"), None), at("01:00"));
        assert_eq!(creation(at("11:00"), at("10:00"), None), at("10:00"));
        assert_eq!(creation(Time::UNIX_EPOCH, at("10:00"), None), at("10:00"));
        assert_eq!(
            creation(at("01:00"), at("10:00"), Some(at("09:00"))),
            at("10:00")
        );
    }
}
