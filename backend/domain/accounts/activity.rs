//! What groups did, and how far back to ask for it.

use chrono::TimeDelta;

use crate::domain::accounts::inventory::{Feature, Inventory};
use crate::domain::base::time::Time;

/// Each look repeats this much of the last one, for records that appear late and groups whose first Node is joining.
const OVERLAP: TimeDelta = TimeDelta::minutes(30);

impl Inventory {
    /// From when the next look needs activities, or `None` if this one may have missed some.
    pub fn activity_mark(&self, listed_at: Time) -> Option<Time> {
        if self.lacks(Feature::Activities) {
            return None;
        }
        let recent = listed_at - OVERLAP;
        Some(self.open_launch_at.map_or(recent, |open| open.min(recent)))
    }
}
