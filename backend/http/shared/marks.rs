//! The colour and shape of each cause. Shapes carry the meaning for those who cannot tell the
//! colours apart.

use crate::domain::history::cause::{EndKind, StartKind};

/// A class of the stylesheet, and a symbol of the sprite.
pub type Mark = (&'static str, &'static str);

pub trait Marked {
    fn mark(&self) -> Mark;
}

impl Marked for StartKind {
    fn mark(&self) -> Mark {
        match self {
            Self::PendingPods => ("pending", "pending"),
            Self::ScaleUp => ("s3", "pending"),
            Self::Replacement => ("replacement", "replacement"),
            Self::Rollout => ("drifted", "replacement"),
            Self::Static => ("s5", "box"),
            Self::PreExisting => ("s6", "box"),
            Self::Unknown => ("s6", "unknown"),
        }
    }
}

impl Marked for EndKind {
    fn mark(&self) -> Mark {
        match self {
            Self::Empty => ("consolidated", "consolidated"),
            Self::Underutilized => ("s2", "consolidated"),
            Self::ScaledDown => ("s3", "consolidated"),
            Self::PoolDeleted => ("s5", "expired"),
            Self::Drifted => ("drifted", "drifted"),
            Self::Rollout => ("drifted", "replacement"),
            Self::Expired => ("expired", "expired"),
            Self::SpotInterrupted => ("interrupted", "interrupted"),
            Self::Maintenance => ("warn", "drifted"),
            Self::Unhealthy => ("failed", "interrupted"),
            Self::NoCapacity | Self::LaunchFailed | Self::NeverRegistered => ("failed", "failed"),
            Self::Unknown => ("s6", "unknown"),
        }
    }
}
