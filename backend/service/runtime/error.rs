//! The failures of the runtime.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum RuntimeError {
    #[error("There is no task \"{0}\". It may have been done meanwhile.")]
    TaskNotFound(String),

    #[error("The task has not failed, and will run by itself.")]
    TaskNotFailed,

    #[error("The background work of nodeledger has stalled. Restart it.")]
    RuntimeStalled,
}

impl Failure for RuntimeError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::TaskNotFound(_) => ErrorKind::NotFound,
            Self::TaskNotFailed => ErrorKind::Conflict,
            Self::RuntimeStalled => ErrorKind::Unavailable,
        }
    }
}
