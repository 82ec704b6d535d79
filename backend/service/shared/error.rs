//! What an operation can run into. `http` gives each error a status, and the command line prints
//! it.
//!
//! A feature names its own failures in an enum that implements [`Failure`], with the message beside
//! each variant. The variant's name is the error's code, so renaming one breaks clients.

use crate::domain::access::actor::LacksRole;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::BadCursor;
use crate::service::shared::database_trouble::DatabaseTrouble;
use crate::store;
use crate::store::postgres::errors;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request could not be read, or one of its parameters is wrong.
    #[error("{0}")]
    BadRequest(Invalid),

    /// The content was read, and has these faults.
    #[error("{}", join_faults(.0))]
    Invalid(Vec<Invalid>),

    /// A failure that a feature has named.
    #[error("{message}")]
    Refused {
        kind: ErrorKind,
        code: &'static str,
        message: String,
    },

    /// Postgres cannot do it now, but may be able to later.
    #[error("{trouble}")]
    Database {
        trouble: DatabaseTrouble,
        #[source]
        cause: store::Error,
    },

    /// A fault of nodeledger's own. Its cause goes to the log, and never to a client.
    #[error("nodeledger ran into a fault of its own. Its log has the cause.")]
    Internal(#[from] anyhow::Error),
}

/// The broad kinds of error. Each has an HTTP status of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    BadRequest,
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Conflict,
    TooLarge,
    Throttled,
    Unavailable,
    Internal,
}

/// An enum of the ways in which one feature can fail. `?` turns it into an [`Error`].
pub trait Failure: std::error::Error + Into<&'static str> {
    fn kind(&self) -> ErrorKind;
}

impl Error {
    /// Refuses the parameter `name`. The message goes on from the name, as in "must be a number".
    pub fn bad_parameter(name: &str, message: impl Into<String>) -> Self {
        Self::BadRequest(Invalid::field(name, message))
    }

    /// For a failed write: lets a unique constraint decide that `failure` is what happened.
    pub fn of_constraint(error: store::Error, constraint: &str, failure: impl Failure) -> Self {
        if errors::violates(&error, constraint) {
            Self::from(failure)
        } else {
            error.into()
        }
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::BadRequest(_) => ErrorKind::BadRequest,
            Self::Invalid(_) => ErrorKind::Invalid,
            Self::Refused { kind, .. } => *kind,
            Self::Database { .. } => ErrorKind::Unavailable,
            Self::Internal(_) => ErrorKind::Internal,
        }
    }

    /// The stable name by which a client tells this error from others.
    pub fn code(&self) -> &'static str {
        match self {
            Self::BadRequest(_) => "bad-request",
            Self::Invalid(_) => "invalid-content",
            Self::Refused { code, .. } => code,
            Self::Database { trouble, .. } => trouble.into(),
            Self::Internal(_) => "internal-error",
        }
    }

    pub fn database_trouble(&self) -> Option<DatabaseTrouble> {
        match self {
            Self::Database { trouble, .. } => Some(*trouble),
            _ => None,
        }
    }

    /// The message with its causes, for the log.
    pub fn with_causes(&self) -> String {
        match self {
            Self::Internal(cause) => format!("{cause:#}"),
            Self::Database { trouble, cause } => format!("{trouble} ({cause})"),
            other => other.to_string(),
        }
    }
}

fn join_faults(faults: &[Invalid]) -> String {
    let messages: Vec<String> = faults.iter().map(Invalid::to_string).collect();
    messages.join("; ")
}

impl<F: Failure> From<F> for Error {
    fn from(failure: F) -> Self {
        Self::Refused {
            kind: failure.kind(),
            message: failure.to_string(),
            code: failure.into(),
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
        Self::bad_parameter("cursor", fault.to_string())
    }
}

impl From<LacksRole> for Error {
    fn from(refusal: LacksRole) -> Self {
        Self::Refused {
            kind: ErrorKind::Forbidden,
            code: "role-too-low",
            message: refusal.to_string(),
        }
    }
}

/// Input is checked where it comes in. So whatever Postgres still refuses is nodeledger's fault.
impl From<store::Error> for Error {
    fn from(cause: store::Error) -> Self {
        match DatabaseTrouble::of(&cause) {
            Some(trouble) => Self::Database { trouble, cause },
            None => Self::Internal(cause.into()),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Internal(error.into())
    }
}
