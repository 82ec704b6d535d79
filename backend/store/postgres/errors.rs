//! Tells Postgres's errors apart by their SQLSTATE codes.

use sqlx::Error;

/// A reason why Postgres cannot do something now, although it may be able to later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindrance {
    /// Postgres is down, is starting, or cannot be reached.
    Down,
    /// Postgres has run out of disk space.
    DiskFull,
    /// Postgres has run out of connections or memory.
    Overloaded,
    /// No connection of the pool became free in time.
    NoFreeConnection,
    /// A statement ran into its time limit.
    TimedOut,
    /// Two transactions waited for each other, and Postgres ended this one.
    Deadlock,
}

/// What hindered a statement, or `None` if the statement itself is at fault.
pub fn hindrance(error: &Error) -> Option<Hindrance> {
    match error {
        Error::Io(_) | Error::Tls(_) | Error::Protocol(_) | Error::PoolClosed => {
            Some(Hindrance::Down)
        }
        Error::PoolTimedOut => Some(Hindrance::NoFreeConnection),
        Error::Database(error) => hindrance_of_code(&error.code()?),
        _ => None,
    }
}

fn hindrance_of_code(code: &str) -> Option<Hindrance> {
    match code {
        "53100" => Some(Hindrance::DiskFull),
        "57014" => Some(Hindrance::TimedOut),
        "40P01" => Some(Hindrance::Deadlock),
        // Postgres ended a transaction that stood idle, or has become a standby in a failover.
        "25P03" | "25006" => Some(Hindrance::Down),
        // The class of insufficient resources.
        _ if code.starts_with("53") => Some(Hindrance::Overloaded),
        // The classes of connection exceptions, and of shutdowns.
        _ if code.starts_with("08") || code.starts_with("57P") => Some(Hindrance::Down),
        _ => None,
    }
}

/// Whether Postgres refused a value, so that trying again with the same value cannot help.
pub fn is_bad_value(error: &Error) -> bool {
    let Some(code) = error.as_database_error().and_then(|error| error.code()) else {
        return false;
    };
    // The classes of data exceptions, and of exceeded program limits.
    code.starts_with("22") || code.starts_with("54")
}

/// Whether a write broke the constraint of this name.
pub fn violates(error: &Error, constraint: &str) -> bool {
    let violated = error
        .as_database_error()
        .and_then(|error| error.constraint());
    violated == Some(constraint)
}
