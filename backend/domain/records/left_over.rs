//! Handles Nodes and claims that come back after their deletion, as when etcd is restored.
//!
//! The machine is most likely gone, so the object is only *left over* and its end stands. If the
//! machine does still run, its kubelet keeps the Node ready, and the object is revived.

use chrono::TimeDelta;

use crate::domain::base::period::Period;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::object::{LeftOver, Object};

/// How long a left-over object must stay ready to be revived. Within this time the control plane
/// marks a Node without a kubelet as not ready, and Karpenter deletes a claim without an instance.
const PROBATION: TimeDelta = TimeDelta::minutes(10);

impl Object {
    /// Takes in a sighting from after the object's end, and says whether that changed anything.
    pub(super) fn absorb_left_over(
        &mut self,
        sighting: SightingHeader,
        snapshot: Snapshot,
    ) -> bool {
        if sighting.deleted {
            let was_left_over = self.left_over.is_some();
            self.left_over = None;
            return was_left_over;
        }

        let since = match &self.left_over {
            Some(known) if is_ready(&known.snapshot) == is_ready(&snapshot) => known.since,
            _ => sighting.at,
        };
        let left_over = Some(LeftOver {
            since,
            snapshot: Box::new(snapshot),
        });
        let has_changed = self.left_over != left_over;
        self.left_over = left_over;
        has_changed
    }

    /// Revives the object if it has stayed ready since it came back, and says whether it did.
    ///
    /// Every change to the object up to `watched_until` has been seen.
    pub fn revive(&mut self, watched_until: Time) -> bool {
        let alive = self
            .left_over
            .take_if(|left_over| has_proved_alive(left_over, watched_until));
        let Some(left_over) = alive else {
            return false;
        };

        if let Some(gone) = self.gone.take() {
            self.absences.push(Period {
                from: gone.last_seen_at,
                to: left_over.since,
            });
        }
        if let Some(stopped_since) = self.stopped_since.take() {
            self.past_stops.push(Period {
                from: stopped_since,
                to: left_over.since,
            });
        }
        self.latest = *left_over.snapshot;
        self.changed_at = watched_until;
        true
    }
}

fn has_proved_alive(left_over: &LeftOver, watched_until: Time) -> bool {
    is_ready(&left_over.snapshot) && watched_until - left_over.since >= PROBATION
}

fn is_ready(snapshot: &Snapshot) -> bool {
    snapshot.holding("Ready").is_some() && snapshot.deleting_at.is_none()
}
