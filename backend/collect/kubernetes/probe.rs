//! Telling a cluster that is busy from one that is gone.

use std::time::Duration;

use crate::collect::kubernetes::fault::Fault;

/// How often the cluster is asked whether it is still there. A quiet watch and a dead one look the same.
pub const INTERVAL: Duration = Duration::from_secs(3);
/// How soon a probe that was refused outright is tried once more.
const SECOND_TRY: Duration = Duration::from_secs(1);
/// How long a cluster may be slow or failing while no watch hears from it either. The watch of Nodes would, twice.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    AskAgainIn(Duration),
    Gone,
}

/// The probes that have failed since one last succeeded.
#[derive(Default)]
pub struct Doubt {
    was_refused: bool,
}

impl Doubt {
    /// `silence` is the time since anything was heard from the API server.
    pub fn judge(&mut self, fault: &Fault, silence: Duration) -> Verdict {
        let is_overloaded = matches!(
            fault,
            Fault::Busy { .. } | Fault::TimedOut(_) | Fault::Refused(500.., _)
        );
        if is_overloaded {
            if silence > PATIENCE && !fault.is_throttled() {
                return Verdict::Gone;
            }
            return Verdict::AskAgainIn(fault.wait().max(INTERVAL));
        }
        // Once, it can be a connection that closed as it was used, or a token that has just run out.
        if self.was_refused {
            return Verdict::Gone;
        }
        self.was_refused = true;
        Verdict::AskAgainIn(SECOND_TRY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    #[test]
    fn a_cluster_that_throttles_is_never_gone() {
        let throttled = Fault::Busy {
            code: 429,
            wait: seconds(8),
        };
        assert_eq!(
            Doubt::default().judge(&throttled, seconds(3_600)),
            Verdict::AskAgainIn(seconds(8))
        );
    }

    #[test]
    fn a_slow_or_failing_cluster_is_gone_only_when_its_watches_are_silent_too() {
        for fault in [
            Fault::TimedOut(seconds(10)),
            Fault::Refused(502, "Bad Gateway".to_owned()),
        ] {
            let mut doubt = Doubt::default();
            for _ in 0..10 {
                assert_eq!(
                    doubt.judge(&fault, seconds(15)),
                    Verdict::AskAgainIn(INTERVAL)
                );
            }
            assert_eq!(doubt.judge(&fault, seconds(31)), Verdict::Gone);
        }
    }

    #[test]
    fn a_cluster_that_refuses_twice_is_gone() {
        for fault in [
            Fault::Broken("Connection refused".to_owned()),
            Fault::Unauthorized,
        ] {
            let mut doubt = Doubt::default();
            assert_eq!(
                doubt.judge(&fault, seconds(3)),
                Verdict::AskAgainIn(SECOND_TRY)
            );
            assert_eq!(doubt.judge(&fault, seconds(4)), Verdict::Gone);
        }
    }
}
