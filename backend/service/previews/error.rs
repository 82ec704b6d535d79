//! The failures of previews, and of applying them.

use strum::{IntoStaticStr, VariantNames};

use crate::domain::templates::view::Withheld;
use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum PreviewError {
    #[error("There is no preview with the id \"{0}\".")]
    PreviewNotFound(String),

    #[error("The demo's clusters are simulated, so nothing can be applied.")]
    ApplyNotInDemo,

    #[error("nodeledger is read-only. Start it with --allow-apply to change clusters.")]
    ApplyNotAllowed,

    #[error("Applying is off for {0}. An admin can switch it on, on the cluster's page.")]
    ApplyOffForCluster(String),

    #[error("Applying needs the editor role.")]
    ApplyNeedsEditor,

    #[error("This release does not know the kind {0}.")]
    KindUnknown(String),

    #[error("nodeledger does not apply {title}. Export it, and run: {command}")]
    KindAppliedByOtherTool {
        title: String,
        command: &'static str,
    },

    #[error("Someone has already tried to apply this preview. Make a new one.")]
    PreviewAlreadyTried,

    #[error("This preview cannot be applied. {} {remedy}", .withheld.label())]
    PreviewNotWhole {
        withheld: Withheld,
        remedy: &'static str,
    },

    #[error("Since this preview, {0}. Make a new one.")]
    PreviewOutdated(String),

    #[error("{0} has changed in the cluster since this preview. Make a new one.")]
    ObjectHasChanged(String),

    #[error("This would take {0}. Commit the YAML to Git, or apply it with force.")]
    ApplyNeedsForce(String),

    /// It holds the reason, as one sentence or more.
    #[error("Nothing was changed. {0}")]
    ApplyNotStarted(String),

    /// It holds what went wrong, and which objects were changed before that.
    #[error("{0}")]
    ApplyFailed(String),
}

impl Failure for PreviewError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::PreviewNotFound(_) => ErrorKind::NotFound,
            Self::ApplyNotInDemo
            | Self::ApplyNotAllowed
            | Self::ApplyOffForCluster(_)
            | Self::ApplyNeedsEditor => ErrorKind::Forbidden,
            Self::KindUnknown(_)
            | Self::KindAppliedByOtherTool { .. }
            | Self::PreviewAlreadyTried
            | Self::PreviewNotWhole { .. }
            | Self::PreviewOutdated(_)
            | Self::ObjectHasChanged(_)
            | Self::ApplyNeedsForce(_)
            | Self::ApplyNotStarted(_)
            | Self::ApplyFailed(_) => ErrorKind::Conflict,
        }
    }
}
