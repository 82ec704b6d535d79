//! A run of failed requests: how long to wait before the next, and when to tell the user.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use crate::collect::kubernetes::fault::Fault;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// Faults that pass sooner than this do not make a cluster `degraded`.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Trouble {
    since: Option<Instant>,
    pauses: ExponentialBackoff,
}

/// A fault after which the same request is tried again.
pub struct Setback {
    pub fault: Fault,
    pub pause: Duration,
    pub has_lasted: bool,
}

impl Trouble {
    pub fn new() -> Self {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(SHORTEST_PAUSE)
            .with_max_delay(LONGEST_PAUSE);
        Self {
            since: None,
            pauses: pauses.with_jitter().without_max_times().build(),
        }
    }

    /// Gives the fault back if trying the same request again cannot help.
    pub fn note(&mut self, fault: Fault) -> Result<Setback, Fault> {
        if !fault.may_pass() {
            return Err(fault);
        }
        let since = *self.since.get_or_insert_with(Instant::now);
        Ok(Setback {
            pause: self.next_pause(&fault),
            has_lasted: since.elapsed() > PATIENCE,
            fault,
        })
    }

    /// Longer each time, and never shorter than the server asked for.
    pub fn next_pause(&mut self, fault: &Fault) -> Duration {
        self.pauses
            .next()
            .unwrap_or(LONGEST_PAUSE)
            .max(fault.wait())
    }
}
