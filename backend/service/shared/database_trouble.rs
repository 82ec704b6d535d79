//! The reasons why Postgres cannot do something now, in words that say what to do about each.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::postgres::database::READS;
use crate::store::postgres::errors::{self, Hindrance};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum DatabaseTrouble {
    #[error(
        "The database is not answering. Try again shortly; if it lasts, check that Postgres is \
         running."
    )]
    DatabaseDown,

    #[error(
        "The database's disk is full, so nothing can be stored. Free some space on that disk, or \
         enlarge it."
    )]
    DiskFull,

    #[error(
        "Postgres has run out of connections or memory. Try again shortly; if it lasts, give it \
         more."
    )]
    DatabaseOverloaded,

    #[error(
        "No connection to the database became free in time. nodeledger runs at most {} reads at \
         once, and each waits at most {} seconds for its turn. Try again shortly; if it lasts, \
         check that Postgres is running.",
        READS.connections,
        READS.longest_wait.as_secs()
    )]
    DatabaseBusy,

    #[error(
        "The database took too long, and was stopped. A read may take at most {} seconds. Ask for \
         a shorter range or fewer groups, or try again later.",
        READS.longest_statement.as_secs()
    )]
    DatabaseTimeout,

    #[error("This ran into another change that was made at the same moment. Try again.")]
    WriteCollision,
}

impl DatabaseTrouble {
    /// The trouble behind an error, or `None` if the statement itself is at fault.
    pub fn of(error: &store::Error) -> Option<Self> {
        let trouble = match errors::hindrance(error)? {
            Hindrance::Down => Self::DatabaseDown,
            Hindrance::DiskFull => Self::DiskFull,
            Hindrance::Overloaded => Self::DatabaseOverloaded,
            Hindrance::NoFreeConnection => Self::DatabaseBusy,
            Hindrance::TimedOut => Self::DatabaseTimeout,
            Hindrance::Deadlock => Self::WriteCollision,
        };
        Some(trouble)
    }
}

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
        Some(
            DatabaseTrouble::DatabaseDown
                | DatabaseTrouble::DatabaseBusy
                | DatabaseTrouble::DiskFull
        )
    );
    if !is_outage {
        tracing::error!("{what_failed}: {}", error.with_causes());
    }
}
