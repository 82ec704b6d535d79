//! The failures of nodes, and of the labels that say how they are bought.

use strum::{IntoStaticStr, VariantNames};

use crate::domain::records::capacity_labels::MOST;
use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum NodeError {
    #[error("There is no node with the id \"{0}\".")]
    NodeNotFound(String),

    #[error("There is no capacity label \"{0}\".")]
    CapacityLabelNotFound(String),

    /// It holds the entry in words, as in "lifecycle=spot means spot".
    #[error("The label {0} already. Delete that entry first.")]
    CapacityLabelExists(String),

    #[error("There may be at most {MOST} such labels. Delete one first.")]
    TooManyCapacityLabels,
}

impl Failure for NodeError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NodeNotFound(_) | Self::CapacityLabelNotFound(_) => ErrorKind::NotFound,
            Self::CapacityLabelExists(_) | Self::TooManyCapacityLabels => ErrorKind::Conflict,
        }
    }
}
