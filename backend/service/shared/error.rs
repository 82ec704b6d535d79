//! What an operation can run into. `http` gives each a status; the command line prints it.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::BadCursor;
use crate::store;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request could not be read, or a parameter is wrong.
    #[error("{0}")]
    BadRequest(Invalid),
    /// The content was read, and is wrong.
    #[error("{}", .0.iter().map(Invalid::to_string).collect::<Vec<_>>().join("; "))]
    Invalid(Vec<Invalid>),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("Too many attempts to sign in. Wait a minute, then try again.")]
    Throttled,
    #[error(
        "The database is not answering. Try again shortly; if it lasts, check that Postgres is running."
    )]
    Unavailable(#[source] store::Error),
    /// A fault of ours. The cause goes to the log, never to a client.
    #[error("nodeledger ran into a fault of its own. Its log has the cause.")]
    Internal(#[from] anyhow::Error),
}

impl Error {
    pub fn missing(kind: &str, name: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("There is no {kind} \"{name}\"."))
    }

    /// For `map_err`: lets a unique constraint decide that a name is taken.
    pub fn if_taken(constraint: &str, kind: &str, name: &str) -> impl FnOnce(store::Error) -> Self {
        move |error| match store::postgres::errors::violates(&error, constraint) {
            true => Self::Conflict(format!(
                "There is already a {kind} named \"{name}\". Choose another name."
            )),
            false => error.into(),
        }
    }

    /// For the log: the message with its causes.
    pub fn with_causes(self) -> String {
        match self {
            Self::Internal(cause) => format!("{cause:#}"),
            Self::Unavailable(cause) => format!("the database is not answering: {cause}"),
            other => other.to_string(),
        }
    }
}

impl From<Invalid> for Error {
    fn from(fault: Invalid) -> Self {
        Self::Invalid(vec![fault])
    }
}

impl From<Vec<Invalid>> for Error {
    fn from(faults: Vec<Invalid>) -> Self {
        Self::Invalid(faults)
    }
}

impl From<BadCursor> for Error {
    fn from(fault: BadCursor) -> Self {
        Self::BadRequest(Invalid::field("cursor", fault.to_string()))
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        if store::postgres::errors::is_unavailable(&error) {
            Self::Unavailable(error)
        } else if store::postgres::errors::is_bad_value(&error) {
            tracing::debug!(%error, "the database refused a value");
            Self::BadRequest(Invalid::new(
                "A value has a NUL character, or is out of range.",
            ))
        } else {
            Self::Internal(error.into())
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Internal(error.into())
    }
}
