//! Telling Postgres's errors apart.

use sqlx::Error;

fn has_class(error: &Error, classes: &[&str]) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_some_and(|code| classes.iter().any(|class| code.starts_with(class)))
}

/// Whether the database is down, starting or out of connections.
pub fn is_unavailable(error: &Error) -> bool {
    matches!(
        error,
        Error::Io(_) | Error::Tls(_) | Error::PoolTimedOut | Error::PoolClosed | Error::Protocol(_)
    ) || has_class(error, &["08", "53", "57P"])
}

/// Whether Postgres refused a value, so that trying again cannot help.
pub fn is_bad_value(error: &Error) -> bool {
    has_class(error, &["22", "54"])
}

pub fn violates(error: &Error, constraint: &str) -> bool {
    error
        .as_database_error()
        .and_then(|error| error.constraint())
        == Some(constraint)
}
