//! The reasons why Postgres cannot do something now, in words that say what to do about each.

use strum::{IntoStaticStr, VariantNames};

use crate::store;
use crate::store::postgres::database::{IMPORTS, READS, WRITES};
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
         once, {} writes, {} imports and one scrape of its metrics. Try again shortly.",
        READS.connections,
        WRITES.connections,
        IMPORTS.connections
    )]
    DatabaseBusy,

    #[error(
        "The query took too long, and was cancelled. A read may take at most {} seconds, and a \
         write {} minutes. Ask for less at once, such as a shorter range, or try again later.",
        READS.longest_statement.as_secs(),
        WRITES.longest_statement.as_secs() / 60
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
