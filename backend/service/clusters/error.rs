//! The failures of clusters.

use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[expect(clippy::enum_variant_names, reason = "the names are public codes")]
pub enum ClusterError {
    #[error("There is no cluster \"{0}\".")]
    ClusterNotFound(String),

    #[error("There is already a cluster named \"{0}\". Choose another name.")]
    ClusterNameTaken(String),

    #[error(
        "This is the same cluster as {0}, which is already connected. Watching it twice would \
         count its nodes twice."
    )]
    ClusterAlreadyConnected(String),

    #[error(
        "This is the same cluster as {0}, which is archived; restore that one. Watching it twice \
         would count its nodes twice."
    )]
    ClusterArchived(String),

    #[error(
        "This cluster now answers at the address of {name}, which seems to have been rebuilt. To \
         carry on with the history of {name}, accept the new UID {uid} on its page. To begin a new \
         history, archive {name} first."
    )]
    ClusterWasRebuilt { name: String, uid: String },

    #[error("A flag names {0}, so its credentials are those of the server.")]
    ClusterNamedByFlag(String),

    #[error("{0}")]
    ClusterUnreachable(String),
}

impl Failure for ClusterError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::ClusterNotFound(_) => ErrorKind::NotFound,
            Self::ClusterNameTaken(_)
            | Self::ClusterAlreadyConnected(_)
            | Self::ClusterArchived(_)
            | Self::ClusterWasRebuilt { .. }
            | Self::ClusterNamedByFlag(_)
            | Self::ClusterUnreachable(_) => ErrorKind::Conflict,
        }
    }
}
