//! The colour and shape of each cause. Shapes carry the meaning for those who cannot tell the
//! colours apart.

use crate::domain::history::cause::{EndKind, StartKind};

/// The small sign that stands for a kind of cause.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The class of the stylesheet that gives its colour.
    pub tone: &'static str,
    /// The name of its symbol in the sprite.
    pub shape: &'static str,
}

impl Mark {
    fn new(tone: &'static str, shape: &'static str) -> Self {
        Self { tone, shape }
    }
}

pub trait Marked {
    fn mark(&self) -> Mark;
}

impl Marked for StartKind {
    fn mark(&self) -> Mark {
        match self {
            Self::PendingPods => Mark::new("pending", "pending"),
            Self::ScaleUp => Mark::new("s3", "pending"),
            Self::Replacement => Mark::new("replacement", "replacement"),
            Self::Rollout => Mark::new("drifted", "replacement"),
            Self::Static => Mark::new("s5", "box"),
            Self::PreExisting => Mark::new("s6", "box"),
            Self::Unknown => Mark::new("s6", "unknown"),
        }
    }
}

impl Marked for EndKind {
    fn mark(&self) -> Mark {
        match self {
            Self::Empty => Mark::new("consolidated", "consolidated"),
            Self::Underutilized => Mark::new("s2", "consolidated"),
            Self::ScaledDown => Mark::new("s3", "consolidated"),
            Self::PoolDeleted => Mark::new("s5", "expired"),
            Self::Drifted => Mark::new("drifted", "drifted"),
            Self::Rollout => Mark::new("drifted", "replacement"),
            Self::Expired => Mark::new("expired", "expired"),
            Self::SpotInterrupted => Mark::new("interrupted", "interrupted"),
            Self::Maintenance => Mark::new("warn", "drifted"),
            Self::Unhealthy => Mark::new("failed", "interrupted"),
            Self::NoCapacity | Self::LaunchFailed | Self::NeverRegistered => {
                Mark::new("failed", "failed")
            }
            Self::Unknown => Mark::new("s6", "unknown"),
        }
    }
}
