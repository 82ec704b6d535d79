//! The loop that decides which cluster pays for a machine that is a node of several.

use std::time::Duration;

use tokio::time::sleep;

use crate::service::shared::retries::log_unless_outage;
use crate::store;
use crate::store::Db;

const IDLE: Duration = Duration::from_secs(1);

pub async fn run(db: Db) {
    loop {
        match store::ingest::sharing::settle_some(&db).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => log_unless_outage(
                "cannot settle which cluster pays for a machine",
                &error.into(),
            ),
        }
        sleep(IDLE).await;
    }
}
