//! Plans the retries of a request that keeps failing: how long to wait before each, and when to
//! tell the user.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use crate::collect::kubernetes::fault::Fault;

const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(8);
/// Faults that pass sooner than this do not make a cluster `degraded`.
const PATIENCE: Duration = Duration::from_secs(15);

/// One run of failures. A success ends it: make a new one then.
pub struct Retries {
    failing_since: Option<Instant>,
    pauses: ExponentialBackoff,
}

/// The plan for trying a request once more.
pub struct Retry {
    /// Why the last attempt failed.
    pub fault: Fault,
    pub pause: Duration,
    /// Whether the request has been failing for so long that the user should be told.
    pub has_lasted: bool,
}

impl Retries {
    pub fn new() -> Self {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(MIN_PAUSE)
            .with_max_delay(MAX_PAUSE)
            .with_jitter()
            .without_max_times()
            .build();
        Self {
            failing_since: None,
            pauses,
        }
    }

    /// Plans the next retry, or gives the fault back if trying the same request again cannot help.
    pub fn plan(&mut self, fault: Fault) -> Result<Retry, Fault> {
        if !fault.is_transient() {
            return Err(fault);
        }
        let failing_since = *self.failing_since.get_or_insert_with(Instant::now);
        Ok(Retry {
            pause: self.next_pause(&fault),
            has_lasted: failing_since.elapsed() > PATIENCE,
            fault,
        })
    }

    /// The pauses grow up to a limit, and none is shorter than the server asked for.
    pub fn next_pause(&mut self, fault: &Fault) -> Duration {
        let pause = self.pauses.next().unwrap_or(MAX_PAUSE);
        pause.max(fault.requested_wait())
    }
}
