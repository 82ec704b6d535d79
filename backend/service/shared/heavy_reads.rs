//! Lets only a few heavy reads run at once.
//!
//! A heavy read goes through many rows, as cost by workload does. If hundreds ran together, they
//! would all time out, and light reads would find no connection. So a few run, a few more wait, and
//! the others are refused at once.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::service::shared::common_error::CommonError;
use crate::service::shared::error::Result;

const MOST_RUNNING: usize = 3;
/// Enough for all panels of a dashboard.
const MOST_WAITING: usize = 24;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The queue of one process's heavy reads. Its clones share that queue.
#[derive(Clone)]
pub struct HeavyReads {
    running: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
}

impl HeavyReads {
    pub fn new() -> Self {
        Self {
            running: Arc::new(Semaphore::new(MOST_RUNNING)),
            waiting: Arc::new(Semaphore::new(MOST_WAITING)),
        }
    }

    /// Waits for a turn, which lasts until the permit is dropped. Take it before the connection.
    pub async fn turn(&self) -> Result<OwnedSemaphorePermit> {
        let refusal = CommonError::TooManyHeavyReads {
            at_once: MOST_RUNNING,
        };
        let Ok(_place_in_queue) = self.waiting.try_acquire() else {
            return Err(refusal.into());
        };
        match timeout(LONGEST_WAIT, self.running.clone().acquire_owned()).await {
            Ok(Ok(turn)) => Ok(turn),
            _ => Err(refusal.into()),
        }
    }
}
