//! The failures of cloud accounts.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum AccountError {
    #[error("There is no cloud account \"{0}\".")]
    AccountNotFound(String),

    #[error("There is already a cloud account named \"{0}\". Choose another name.")]
    AccountNameTaken(String),

    #[error("A cluster is connected through {0}. Archive it first.")]
    AccountInUse(String),

    #[error("{account} is no AWS account with the region {region}.")]
    AccountLacksRegion { account: String, region: String },

    /// A cloud's refusal is no fault of nodeledger's, and whoever asked must see it.
    #[error("The cloud could not be read: {0:#}")]
    CloudUnreadable(anyhow::Error),
}

impl Failure for AccountError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::AccountNotFound(_) => ErrorKind::NotFound,
            Self::AccountNameTaken(_)
            | Self::AccountInUse(_)
            | Self::AccountLacksRegion { .. }
            | Self::CloudUnreadable(_) => ErrorKind::Conflict,
        }
    }
}
