//! Keeps track of how far a watch has got, both in resource versions and in time.
//!
//! After a break, a watch first delivers its backlog: the changes that happened meanwhile. Those
//! arrive late, so all that is known of their time is that it fell within the break.

use chrono::TimeDelta;

use crate::domain::base::time::Time;

/// A change that arrives at most this late counts as seen when it happened.
const ON_TIME: TimeDelta = TimeDelta::seconds(3);

pub struct Position {
    /// The resource version from which the next watch request starts.
    pub version: String,
    /// The last instant at which every change is known to have arrived.
    pub known_until: Time,
    /// The version that the cluster had reached when the last break ended. Changes up to that one
    /// are the backlog.
    backlog_until: Option<u64>,
}

impl Position {
    pub fn new(version: String, at: Time) -> Self {
        Self {
            version,
            known_until: at,
            backlog_until: None,
        }
    }

    /// Whether changes that arrive `now` may have been waiting for a while.
    pub fn is_behind(&self, now: Time) -> bool {
        now - self.known_until > ON_TIME
    }

    /// Whether the watch is ahead of the cluster's newest version, as after a restore of etcd. It
    /// would then wait in silence.
    pub fn is_beyond(&self, newest_version: &str) -> bool {
        let newest = number(newest_version);
        newest != 0 && newest < number(&self.version)
    }

    /// Notes that a break has ended, and that the cluster has got to this version meanwhile.
    pub fn expect_backlog(&mut self, newest_version: &str) {
        self.backlog_until = Some(number(newest_version));
    }

    /// Moves on to a change or a bookmark that arrived `now`. If it came late, returns the time
    /// after which it happened.
    pub fn advance(&mut self, version: String, now: Time) -> Option<Time> {
        let is_late = self
            .backlog_until
            .is_some_and(|newest| number(&version) <= newest);
        self.version = version;
        if is_late {
            return Some(self.known_until);
        }
        self.catch_up(now);
        None
    }

    /// Notes that every change up to `now` has arrived.
    pub fn catch_up(&mut self, now: Time) {
        self.known_until = now;
        self.backlog_until = None;
    }
}

/// A version that is not a number reads as 0. With such versions, all that follows a break counts
/// as late, until that watch request ends.
fn number(version: &str) -> u64 {
    version.parse().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn what_happened_during_a_break_is_late_and_what_follows_is_not() {
        let mut position = Position::new("7".to_owned(), at("10:00"));
        assert_eq!(position.advance("8".to_owned(), at("10:01")), None);
        assert!(!position.is_behind(at("10:01:03")));
        assert!(position.is_behind(at("10:05")));

        assert!(position.is_beyond("7"));
        assert!(!position.is_beyond("8"));
        assert!(!position.is_beyond("opaque"));
        position.expect_backlog("10");
        assert_eq!(
            position.advance("9".to_owned(), at("10:05")),
            Some(at("10:01"))
        );
        assert_eq!(
            position.advance("10".to_owned(), at("10:05")),
            Some(at("10:01"))
        );
        assert_eq!(position.advance("11".to_owned(), at("10:06")), None);
        assert_eq!(position.known_until, at("10:06"));
    }
}
