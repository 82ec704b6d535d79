//! The failures that belong to no single feature.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum CommonError {
    #[error("The demo contacts no cluster or cloud. Run nodeledger without `demo` to connect one.")]
    NotInDemo,

    #[error(
        "Credentials cannot be stored without a key. Set NODELEDGER_SECRET_KEY (32 characters or \
         more) and restart."
    )]
    NoSecretKey,

    #[error(
        "Its stored credentials cannot be decrypted. Restore the NODELEDGER_SECRET_KEY that stored \
         them, or store them again."
    )]
    CredentialsUnreadable,

    #[error(
        "nodeledger works out at most {at_once} heavy answers at once, such as costs by workload, \
         and too many are waiting. Try again shortly."
    )]
    TooManyHeavyReads { at_once: usize },
}

impl Failure for CommonError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NotInDemo | Self::NoSecretKey | Self::CredentialsUnreadable => {
                ErrorKind::Conflict
            }
            Self::TooManyHeavyReads { .. } => ErrorKind::Unavailable,
        }
    }
}
