//! The loop that keeps the rollups of pods and churn up to date.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::service::shared::error::Result;
use crate::service::shared::retries::log_unless_outage;
use crate::store;
use crate::store::Db;

const IDLE: Duration = Duration::from_secs(1);

pub async fn run(db: Db) {
    loop {
        let started = Instant::now();
        let pause = match do_one_step(&db).await {
            // Answers are right without this work, so it leaves half of the time to other work.
            Ok(true) => started.elapsed(),
            Ok(false) => IDLE,
            Err(error) => {
                log_unless_outage("cannot sum costs by pod", &error);
                IDLE
            }
        };
        sleep(pause).await;
    }
}

/// Returns whether there was any work.
async fn do_one_step(db: &Db) -> Result<bool> {
    let mut tx = db.begin().await?;
    let has_worked = store::allocation::upkeep::advance_one(&mut tx).await?;
    tx.commit().await?;
    Ok(has_worked)
}
