//! How far a watch has got, in versions and in time.

use chrono::TimeDelta;

use crate::domain::base::time::Time;

/// A change that arrives at most this late counts as seen when it happened.
const ON_TIME: TimeDelta = TimeDelta::seconds(3);

pub struct Position {
    /// Where the next watch starts.
    pub version: String,
    /// The last instant at which every change is known to have arrived.
    pub known_until: Time,
    /// After a break, the version that the cluster had reached by its end. Changes up to that one come late.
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

    /// Whether the cluster is now at an older version, as after a restore of etcd. A watch would then wait in silence.
    pub fn is_beyond(&self, newest_version: &str) -> bool {
        (1..number(&self.version)).contains(&number(newest_version))
    }

    pub fn expect_backlog(&mut self, newest_version: &str) {
        self.backlog_until = Some(number(newest_version));
    }

    /// Moves on to a change or bookmark that arrived `now`. If it came late, returns the time after which it happened.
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

/// Where versions are no numbers, all that follows a break counts as late, until that watch runs out.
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

        assert!(
            position.is_beyond("7") && !position.is_beyond("8") && !position.is_beyond("opaque")
        );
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
