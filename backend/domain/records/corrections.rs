//! Replaces the times of a Node or claim that cannot be true, and remembers that this was done.
//!
//! Any clock in a cluster can be wrong, and so can ours. A time that a cluster states must lie
//! between the object's creation and our sighting of it.

use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::{self, Bounds};
use crate::domain::kubernetes::clocks;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::object::{Object, TimeCorrection};

const CREATION: &str = "creationTimestamp";
const DELETION: &str = "deletionTimestamp";

/// How many corrections an object keeps. A controller may write conditions of ever new types.
const MAX_CORRECTIONS: usize = 100;

impl Object {
    /// Moves the times in a snapshot of this object to within their bounds.
    pub(super) fn correct_times(&mut self, snapshot: &mut Snapshot, seen_at: Time) {
        // A cloud's clock is sound, and its times tell the starts of an instance apart.
        if self.is_instance() {
            return;
        }

        let possible_creation = bounds::creation(snapshot.created_at, self.first_seen_at, None);
        snapshot.created_at = self.correct(CREATION, snapshot.created_at, possible_creation);

        let bounds = Bounds {
            created_at: snapshot.created_at,
            seen_at,
        };
        if let Some(stated) = snapshot.deleting_at {
            snapshot.deleting_at = Some(self.correct(DELETION, stated, bounds.hold(stated)));
        }
        for (name, condition) in &mut snapshot.conditions {
            if let Some(stated) = condition.since {
                condition.since = Some(self.correct(name, stated, bounds.hold(stated)));
            }
        }
    }

    /// Applies today's rules to a stored object, and says whether that changed anything.
    pub fn revise(&mut self) -> bool {
        if self.is_instance() {
            return false;
        }
        let before = self.clone();

        let mut latest = self.latest.clone();
        self.correct_times(&mut latest, self.changed_at);
        self.latest = latest;

        let bounds = self.bounds();
        if let Some(stated) = self.ready_at {
            let condition = self.readiness_condition();
            self.ready_at = Some(self.correct(condition, stated, bounds.hold(stated)));
        }
        for withdrawn in self.withdrawn.values_mut() {
            let bounds = Bounds {
                seen_at: withdrawn.at,
                ..bounds
            };
            withdrawn.condition.since = withdrawn.condition.since.map(|stated| bounds.hold(stated));
        }
        self.infer_stop();

        *self != before
    }

    /// Notes that an object which was just seen for the first time did not exist yet `at` a time.
    pub fn was_absent(&mut self, at: Time) {
        let stated = self.latest.created_at;
        let possible = bounds::creation(stated, self.first_seen_at, Some(at));
        self.latest.created_at = self.correct(CREATION, stated, possible);
        self.revise();
    }

    /// Returns the time to use for a field, and notes a correction if that is not the stated one.
    ///
    /// A time keeps its first correction, so that it does not move with every later sighting.
    fn correct(&mut self, field: &str, stated: Time, possible: Time) -> Time {
        for known in &self.corrections {
            if known.field == field && known.stated == stated {
                return known.taken;
            }
        }
        if possible == stated {
            return stated;
        }

        self.corrections.retain(|known| known.field != field);
        if self.corrections.len() < MAX_CORRECTIONS {
            self.corrections.push(TimeCorrection {
                kind: self.kind().to_owned(),
                field: field.to_owned(),
                stated,
                taken: possible,
            });
        }
        possible
    }

    /// The name of the condition that says when the object became ready.
    fn readiness_condition(&self) -> &'static str {
        if self.is_claim() {
            "Initialized"
        } else {
            "Ready"
        }
    }

    /// Whether the time from creation to readiness would rest on a time that was corrected.
    pub(super) fn has_corrected_launch(&self) -> bool {
        self.corrections.iter().any(|correction| {
            let is_first_readiness = correction.field == self.readiness_condition()
                && Some(correction.taken) == self.ready_at;
            correction.field == CREATION || is_first_readiness
        })
    }

    /// Replaces the times in the future that our own clock wrote while it was ahead.
    ///
    /// The object's cluster was soundly watched up to `known_until`.
    pub fn take_back(&mut self, known_until: Time, now: Time) {
        let last_known_at = match self.last_stated_time(now) {
            Some(stated) => stated.max(known_until),
            None => known_until,
        };
        for time in self.sighting_times() {
            if clocks::is_ahead(*time, now) {
                *time = last_known_at;
            }
        }

        if let Some(gone) = &mut self.gone
            && clocks::is_ahead(gone.at, now)
        {
            gone.at = now;
        }
        if let Some(machine) = &mut self.latest.machine {
            machine.ran_alone_at = machine.ran_alone_at.map(|at| at.min(now));
        }
        self.corrections
            .retain(|correction| !clocks::is_ahead(correction.taken, now));
    }

    /// The latest time up to `now` that the cluster has written into the object.
    fn last_stated_time(&self, now: Time) -> Option<Time> {
        let mut times = vec![self.latest.created_at];
        times.extend(self.latest.deleting_at);
        for condition in self.latest.conditions.values() {
            times.extend(condition.since);
        }
        times.into_iter().filter(|time| *time <= now).max()
    }

    /// The times in the object's life that may come from our own clock.
    fn sighting_times(&mut self) -> Vec<&mut Time> {
        let mut times = vec![&mut self.first_seen_at, &mut self.changed_at];
        times.extend(&mut self.ready_at);
        times.extend(&mut self.stopped_since);
        times.extend(self.taints_since.values_mut().flatten());
        for withdrawn in self.withdrawn.values_mut() {
            times.push(&mut withdrawn.at);
        }
        for (_shape, until) in &mut self.earlier_shapes {
            times.push(until);
        }
        for earlier in &mut self.earlier_profiles {
            times.push(&mut earlier.until);
        }
        for change in &mut self.label_history.0 {
            times.push(&mut change.at);
        }
        for period in self.past_stops.iter_mut().chain(&mut self.absences) {
            times.push(&mut period.from);
            times.push(&mut period.to);
        }
        if let Some(left_over) = &mut self.left_over {
            times.push(&mut left_over.since);
        }
        if let Some(gone) = &mut self.gone {
            times.push(&mut gone.last_seen_at);
        }
        times
    }
}
