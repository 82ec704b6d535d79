//! A [`Billing`] says for which time one machine is billed, and as what.
//!
//! It has no prices, so that it stays true when they change. [`super::machine_lines`] applies them.

use serde::{Deserialize, Serialize};

use crate::domain::base::period::Period;
use crate::domain::base::time::Time;
use crate::domain::costs::profile::{self, EarlierProfile};
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::shape::{Shape, Size};

/// When a machine was billed, and as what. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Billing {
    pub from: Time,
    /// `None` while the machine lives.
    pub to: Option<Time>,
    /// Whether `to` is only when the machine was last seen.
    pub went_unseen: bool,
    /// The start and the end of each past stop. Only disks are billed meanwhile.
    pub stops: Vec<(Time, Time)>,
    /// When a stop began that has not ended.
    pub stopped_since: Option<Time>,
    /// When the machine was known not to be in its cluster. Nothing is billed meanwhile.
    pub absences: Vec<Period>,
    /// From when on it is not known whether the machine runs, and so what it costs.
    pub doubted_since: Option<Time>,
    /// Whether another cluster paid for the machine before `from`, and so for its minimum billing
    /// period.
    pub is_continued: bool,
    /// When the cost of a live machine stops unless it is seen again. This is set for an instance
    /// without a Node, whose end the watch of its cluster would not show.
    pub trusted_until: Option<Time>,
    /// What the machine was billed as before, oldest first, each with the time at which that ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    /// What the machine's price depends on now: its type, place, and way of being bought.
    pub shape: Shape,
    /// The pools, places and sizes that the machine had before, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_profiles: Vec<EarlierProfile>,
    /// How large the machine is now.
    pub size: Size,
    pub disks: Vec<Disk>,
    /// Whether the sizes of the disks come from another revision of the machine's template, or from
    /// its file system.
    pub disks_are_guessed: bool,
}

impl Billing {
    /// Every shape that the machine has had, oldest first.
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        let earlier = self.earlier_shapes.iter().map(|(shape, _until)| shape);
        earlier.chain([&self.shape])
    }

    pub(super) fn shape_at(&self, at: Time) -> &Shape {
        for (shape, until) in &self.earlier_shapes {
            if at < *until {
                return shape;
            }
        }
        &self.shape
    }

    /// The shape at an instant, with the facts about it that were only told later.
    pub(super) fn completed_shape_at(&self, at: Time) -> &Shape {
        let ended = self.earlier_shapes.iter().filter(|(_, until)| *until <= at);
        let mut completed = self.shape_at(at);
        for next in self.shapes().skip(ended.count()) {
            if completed.gave_way_to(next) {
                break;
            }
            completed = next;
        }
        completed
    }

    pub(super) fn size_at(&self, at: Time) -> Size {
        let mut size = self.size.clone();
        if let Some(earlier) = profile::earlier_at(&self.earlier_profiles, at) {
            size.cpu_millis = earlier.capacity.cpu_millis;
            size.memory_bytes = earlier.capacity.memory_bytes;
            size.gpus = earlier.gpu_cards;
            if earlier.gpu_cards == Some(0) {
                size.gpu_model = None;
            }
        }
        size
    }

    /// When the machine's cost lines end. Returns `None` while they last.
    pub fn until(&self) -> Option<Time> {
        self.to.or(self.trusted_until)
    }

    /// Whether the lines can be worked out from this instant on, without those before it. That is
    /// not so once the machine has ended, because its minimum billing period depends on its whole
    /// life.
    pub fn can_resume_at(&self, since: Time) -> bool {
        self.until().is_none() && self.from < since
    }
}
