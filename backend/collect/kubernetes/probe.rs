//! The probe asks a cluster every few seconds whether it is still there, since a quiet watch and a
//! dead one look the same. It tells a cluster that is busy from one that is gone, and renews the
//! session's credentials as they run out.

use std::time::Duration;

use tokio::sync::mpsc::Sender;
use tokio::time::sleep;

use crate::collect::kubernetes::connect::login::{Login, Renewal};
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::link::Link;
use crate::domain::base::text::clean;
use crate::domain::base::time;
use crate::domain::observations::observation::Observation;

/// How often the cluster is asked.
pub const INTERVAL: Duration = Duration::from_secs(3);
/// How soon a probe that was refused outright is tried once more.
const SECOND_TRY: Duration = Duration::from_secs(1);
/// How long a cluster may be slow or failing while no watch hears from it either. In this time, the
/// watch of Nodes hears from a working cluster twice.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Probe<'a> {
    pub link: &'a Link,
    pub login: &'a Login,
    /// The API server's host and port, for the log.
    pub server: &'a str,
}

impl Probe<'_> {
    /// Asks until the cluster is gone, and returns the last fault. While that is in doubt, the
    /// watches go on. Returns `None` if a new session is needed, or nobody listens any more.
    pub async fn run(&self, sink: &Sender<Observation>) -> Option<Fault> {
        let mut failures = Failures::default();
        let mut pause = INTERVAL;
        let mut was_unauthorized = false;
        loop {
            sleep(pause).await;

            if self.login.is_due() || was_unauthorized {
                match self.renew_credentials().await {
                    Ok(Renewal::InPlace) => {}
                    Ok(Renewal::NewCertificate) => return None,
                    Err(fault) if was_unauthorized => return Some(fault),
                    Err(fault) => {
                        let server = self.server;
                        tracing::warn!("{server} is watched with its old credentials. {fault}");
                    }
                }
            }

            let asked_at = time::now();
            let outcome = self.link.check_identity().await;
            was_unauthorized = matches!(outcome, Err(Fault::Unauthorized));
            match outcome {
                Ok(answer) => {
                    failures = Failures::default();
                    pause = INTERVAL;
                    sink.send(answer.clocks).await.ok()?;
                    sink.send(Observation::Alive { at: asked_at }).await.ok()?;
                }
                Err(Fault::Replaced) => return None,
                Err(fault) => {
                    if fault.is_throttled() {
                        self.link.note_sign_of_life();
                    }
                    match failures.judge(&fault, self.link.silence()) {
                        Verdict::AskAgainIn(wait) => pause = wait,
                        Verdict::Gone => return Some(fault),
                    }
                }
            }
        }
    }

    async fn renew_credentials(&self) -> Result<Renewal, Fault> {
        let outcome = self.login.renew().await;
        outcome.map_err(|error| Fault::Credentials(clean(&format!("{error:#}"), 800)))
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    AskAgainIn(Duration),
    Gone,
}

/// The probes that have failed since one last succeeded.
#[derive(Default)]
struct Failures {
    was_refused: bool,
}

impl Failures {
    /// `silence` is the time since anything was heard from the API server.
    fn judge(&mut self, fault: &Fault, silence: Duration) -> Verdict {
        let is_overloaded = matches!(
            fault,
            Fault::Busy { .. } | Fault::TimedOut(_) | Fault::Refused(500.., _)
        );
        if is_overloaded {
            if silence > PATIENCE && !fault.is_throttled() {
                return Verdict::Gone;
            }

            return Verdict::AskAgainIn(fault.requested_wait().max(INTERVAL));
        }

        // One refusal may come from a connection that closed just as it was used, or from a token
        // that has just run out.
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
            Failures::default().judge(&throttled, seconds(3_600)),
            Verdict::AskAgainIn(seconds(8))
        );
    }

    #[test]
    fn a_slow_or_failing_cluster_is_gone_only_when_its_watches_are_silent_too() {
        for fault in [
            Fault::TimedOut(seconds(10)),
            Fault::Refused(502, "Bad Gateway".to_owned()),
        ] {
            let mut failures = Failures::default();
            for _ in 0..10 {
                assert_eq!(
                    failures.judge(&fault, seconds(15)),
                    Verdict::AskAgainIn(INTERVAL)
                );
            }
            assert_eq!(failures.judge(&fault, seconds(31)), Verdict::Gone);
        }
    }

    #[test]
    fn a_cluster_that_refuses_twice_is_gone() {
        for fault in [
            Fault::Broken("Connection refused".to_owned()),
            Fault::Unauthorized,
        ] {
            let mut failures = Failures::default();
            assert_eq!(
                failures.judge(&fault, seconds(3)),
                Verdict::AskAgainIn(SECOND_TRY)
            );
            assert_eq!(failures.judge(&fault, seconds(4)), Verdict::Gone);
        }
    }
}
