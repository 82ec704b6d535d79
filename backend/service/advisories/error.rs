//! The failures of advisories.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum AdvisoryError {
    #[error("There is no advisory \"{0}\".")]
    AdvisoryNotFound(String),
}

impl Failure for AdvisoryError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::AdvisoryNotFound(_) => ErrorKind::NotFound,
        }
    }
}
