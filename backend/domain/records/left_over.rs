//! Nodes and claims that come back after their end, which only a restored etcd brings about.
//!
//! The machine is most likely gone, so the end stands. If the machine does still run, its kubelet keeps the Node ready.

use chrono::TimeDelta;

use crate::domain::base::period::Period;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::object::{LeftOver, Object};

/// Within this time the control plane marks a Node without a kubelet as not ready, and Karpenter deletes a claim
/// without an instance.
const PROBATION: TimeDelta = TimeDelta::minutes(10);

fn is_ready(snapshot: &Snapshot) -> bool {
    snapshot.holding("Ready").is_some() && snapshot.deleting_at.is_none()
}

impl Object {
    /// Takes in a sighting from after its end, and says whether that changed anything.
    pub fn see_again(&mut self, sighting: SightingHeader, snapshot: Snapshot) -> bool {
        let unchanged = self
            .left_over
            .as_ref()
            .filter(|known| is_ready(&known.snapshot) == is_ready(&snapshot));
        let since = unchanged.map_or(sighting.at, |known| known.since);
        let left_over = (!sighting.deleted).then(|| LeftOver {
            since,
            snapshot: Box::new(snapshot),
        });
        let is_news = self.left_over != left_over;
        self.left_over = left_over;
        is_news
    }

    /// Lets it live again if it has stayed ready since it came back, and says whether it did.
    /// Every change to it up to `watched_until` has been seen.
    pub fn revive(&mut self, watched_until: Time) -> bool {
        let has_proved_alive = |left_over: &mut LeftOver| {
            is_ready(&left_over.snapshot) && watched_until - left_over.since >= PROBATION
        };
        let Some(left_over) = self.left_over.take_if(has_proved_alive) else {
            return false;
        };
        if let Some(gone) = self.gone.take() {
            self.absences.push(Period {
                from: gone.last_seen_at,
                to: left_over.since,
            });
        }
        if let Some(from) = self.stopped_since.take() {
            self.past_stops.push(Period {
                from,
                to: left_over.since,
            });
        }
        self.latest = *left_over.snapshot;
        self.changed_at = watched_until;
        true
    }
}
