//! The failures of bills.

use strum::{IntoStaticStr, VariantNames};

use crate::domain::bills::read::MAX_SCOPES;
use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum BillError {
    #[error("There is no bill \"{0}\".")]
    BillNotFound(String),

    #[error(
        "A bill may have at most 10 GiB, unpacked. Split it, and give the parts one `delivery`."
    )]
    BillTooLarge,

    #[error("A bill may have at most {MAX_SCOPES} sub-accounts times billing periods.")]
    BillHasTooManyScopes,

    #[error("Nothing was imported: the bill was deleted while it was being read.")]
    BillDeletedMeanwhile,

    // The rules of deliveries word these four, since each quotes what it has found.
    #[error("{0}")]
    DeliveryRepeatsCharges(String),

    #[error("{0}")]
    DeliveryHasTooManyParts(String),

    #[error("{0}")]
    DeliveryNamesAccountsOtherwise(String),

    #[error("{0}")]
    DeliveryWouldDropCharges(String),
}

impl Failure for BillError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::BillNotFound(_) => ErrorKind::NotFound,
            Self::BillTooLarge | Self::BillHasTooManyScopes => ErrorKind::TooLarge,
            Self::BillDeletedMeanwhile
            | Self::DeliveryRepeatsCharges(_)
            | Self::DeliveryHasTooManyParts(_)
            | Self::DeliveryNamesAccountsOtherwise(_)
            | Self::DeliveryWouldDropCharges(_) => ErrorKind::Conflict,
        }
    }
}
