//! Helps work that tries again when Postgres is in trouble.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};

use crate::service::shared::database_trouble::DatabaseTrouble;
use crate::service::shared::error::{Error, Result};

/// Runs a transaction, and runs it again if Postgres ended it to break a deadlock.
pub async fn retry_deadlocks<T, Attempt>(transaction: impl FnMut() -> Attempt) -> Result<T>
where
    Attempt: Future<Output = Result<T>>,
{
    let pauses = ConstantBuilder::new()
        .with_delay(Duration::from_millis(100))
        .with_jitter();
    transaction
        .retry(pauses)
        .when(|error| error.database_trouble() == Some(DatabaseTrouble::WriteCollision))
        .await
}

/// Logs the fault of a background loop that tries again every second. An outage of Postgres is left
/// out, since the collectors' loop reports that once.
pub fn log_unless_outage(what_failed: &str, error: &Error) {
    let is_outage = matches!(
        error.database_trouble(),
        Some(DatabaseTrouble::DatabaseDown | DatabaseTrouble::DiskFull)
    );
    if !is_outage {
        tracing::error!("{what_failed}: {}", error.with_causes());
    }
}
