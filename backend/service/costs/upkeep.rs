//! The loop that keeps cost lines, rollups and matched bills up to date.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::service::shared::error::Result;
use crate::service::shared::retries::log_unless_outage;
use crate::store;
use crate::store::Db;
use crate::store::costs::{queue, rollups};

const IDLE: Duration = Duration::from_secs(1);
/// How long a change of prices waits for its nodes to be repriced. The loop does what is left.
const REPRICING_WAIT: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct LedgerUpkeep {
    db: Db,
    /// Lets only one waiter help with repricing, so that many feeds cannot take all connections.
    helping: Arc<Semaphore>,
}

impl LedgerUpkeep {
    pub fn new(db: Db) -> Self {
        Self {
            db,
            helping: Arc::new(Semaphore::new(1)),
        }
    }

    pub async fn run(self) {
        loop {
            match self.do_one_step().await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => log_unless_outage("cannot bring costs up to date", &error),
            }
            sleep(IDLE).await;
        }
    }

    /// Waits a few seconds for a change of prices to reach the costs, and helps meanwhile.
    ///
    /// The change itself is stored by now, so a fault here is left to the loop.
    pub async fn await_repricing(&self) {
        let deadline = Instant::now() + REPRICING_WAIT;
        while Instant::now() < deadline && self.has_backlog().await.unwrap_or(false) {
            let has_helped = match self.helping.try_acquire() {
                Ok(_turn) => self.do_one_step().await.unwrap_or(false),
                Err(_) => false,
            };
            if !has_helped {
                sleep(BETWEEN_LOOKS).await;
            }
        }
    }

    async fn has_backlog(&self) -> Result<bool> {
        let mut conn = self.db.acquire().await?;
        Ok(queue::backlog(&mut conn).await? > 0)
    }

    /// Does the most urgent piece of work. Returns whether there was any.
    async fn do_one_step(&self) -> Result<bool> {
        let mut conn = self.db.acquire().await?;
        if queue::queue_one(&mut conn).await? || queue::reprice_some(&mut conn).await? {
            return Ok(true);
        }

        let mut tx = store::begin(&mut conn).await?;
        let has_advanced = rollups::advance_one(&mut tx).await?;
        tx.commit().await?;
        if has_advanced {
            return Ok(true);
        }

        // This has a transaction of its own, since it is slow and must not keep a ledger locked.
        let mut tx = store::begin(&mut conn).await?;
        let has_matched = store::bills::matching::reconcile_one(&mut tx).await?;
        tx.commit().await?;
        Ok(has_matched)
    }
}
