//! The failures of prices.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum PriceError {
    #[error("There is no price import \"{0}\".")]
    PriceImportNotFound(String),

    #[error("There is no price rule \"{0}\".")]
    PriceRuleNotFound(String),

    #[error("The prices were imported, and have been deleted since.")]
    PricesDeletedMeanwhile,

    #[error(
        "{0} is a feed, whose past prices cannot be fetched again. Override it with custom prices."
    )]
    FeedCannotBeDeleted(String),
}

impl Failure for PriceError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::PriceImportNotFound(_) | Self::PriceRuleNotFound(_) => ErrorKind::NotFound,
            Self::PricesDeletedMeanwhile | Self::FeedCannotBeDeleted(_) => ErrorKind::Conflict,
        }
    }
}
