//! The failures of pools.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum PoolError {
    #[error("There is no pool \"{0}\".")]
    PoolNotFound(String),

    #[error("Several pools are named \"{0}\". Use the id of one.")]
    PoolNameAmbiguous(String),
}

impl Failure for PoolError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::PoolNotFound(_) => ErrorKind::NotFound,
            Self::PoolNameAmbiguous(_) => ErrorKind::Conflict,
        }
    }
}
