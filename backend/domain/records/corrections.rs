//! Replacing the times of a Node or claim that cannot be true, and remembering that this was done.

use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::{self, Bounds};
use crate::domain::kubernetes::clocks;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::object::{Object, TimeCorrection};

const CREATION: &str = "creationTimestamp";
const DELETION: &str = "deletionTimestamp";

/// A controller may write conditions of ever new types.
const MOST_CORRECTIONS: usize = 100;

impl Object {
    /// Holds the times of a look at it, taken `seen_at` a time, within their bounds.
    pub fn hold_times_of(&mut self, snapshot: &mut Snapshot, seen_at: Time) {
        // A cloud's clock is sound, and its times tell the starts of an instance apart.
        if self.is_instance() {
            return;
        }
        let creation = bounds::creation(snapshot.created_at, self.first_seen_at, None);
        snapshot.created_at = self.correct(CREATION, snapshot.created_at, creation);
        let bounds = Bounds {
            created_at: snapshot.created_at,
            seen_at,
        };
        snapshot.deleting_at = snapshot
            .deleting_at
            .map(|stated| self.correct(DELETION, stated, bounds.hold(stated)));
        for (name, condition) in &mut snapshot.conditions {
            condition.since = condition
                .since
                .map(|stated| self.correct(name, stated, bounds.hold(stated)));
        }
    }

    /// Applies today's rules to what is stored, and says whether that changed anything.
    pub fn revise(&mut self) -> bool {
        if self.is_instance() {
            return false;
        }
        let before = self.clone();
        let mut latest = self.latest.clone();
        self.hold_times_of(&mut latest, self.changed_at);
        let bounds = Bounds {
            created_at: latest.created_at,
            seen_at: self.changed_at,
        };
        self.ready_at = self
            .ready_at
            .map(|stated| self.correct(self.readiness(), stated, bounds.hold(stated)));
        for withdrawn in self.withdrawn.values_mut() {
            let bounds = Bounds {
                seen_at: withdrawn.at,
                ..bounds
            };
            withdrawn.condition.since = withdrawn.condition.since.map(|stated| bounds.hold(stated));
        }
        self.latest = latest;
        self.infer_stop();
        *self != before
    }

    /// Notes that an object which was just seen for the first time did not exist yet `at` a time.
    pub fn was_absent(&mut self, at: Time) {
        let stated = self.latest.created_at;
        self.latest.created_at = self.correct(
            CREATION,
            stated,
            bounds::creation(stated, self.first_seen_at, Some(at)),
        );
        self.revise();
    }

    /// A time keeps its first correction, so that it does not move with every later sighting.
    fn correct(&mut self, field: &str, stated: Time, held: Time) -> Time {
        if let Some(known) = self
            .corrections
            .iter()
            .find(|known| known.field == field && known.stated == stated)
        {
            return known.taken;
        }
        if held != stated {
            self.corrections.retain(|known| known.field != field);
            if self.corrections.len() < MOST_CORRECTIONS {
                let kind = self.kind().to_owned();
                self.corrections.push(TimeCorrection {
                    kind,
                    field: field.to_owned(),
                    stated,
                    taken: held,
                });
            }
        }
        held
    }

    /// The condition that says when it became ready.
    fn readiness(&self) -> &'static str {
        if self.is_claim() {
            "Initialized"
        } else {
            "Ready"
        }
    }

    /// Whether its time to ready would rest on a time that was corrected.
    pub fn has_corrected_launch(&self) -> bool {
        self.corrections.iter().any(|correction| {
            correction.field == CREATION
                || correction.field == self.readiness() && Some(correction.taken) == self.ready_at
        })
    }

    /// The time of a condition as the cluster gave it.
    pub fn stated_time(&self, condition: &str) -> Option<Time> {
        let since = self.latest.conditions.get(condition)?.since?;
        let correction = self
            .corrections
            .iter()
            .find(|known| known.field == condition && known.taken == since);
        Some(correction.map_or(since, |correction| correction.stated))
    }

    /// Takes back the times that a clock which was ahead has written. Its cluster was soundly watched up to `known_until`.
    pub fn take_back(&mut self, known_until: Time, now: Time) {
        let is_ahead = |time: Time| clocks::is_ahead(time, now);
        let conditions = self
            .latest
            .conditions
            .values()
            .filter_map(|condition| condition.since);
        let stated = conditions
            .chain(self.latest.deleting_at)
            .chain([self.latest.created_at]);
        let last_known_at = stated
            .filter(|time| *time <= now)
            .fold(known_until, Time::max);

        let mut sightings = vec![&mut self.first_seen_at, &mut self.changed_at];
        sightings.extend(&mut self.ready_at);
        sightings.extend(&mut self.stopped_since);
        sightings.extend(self.taints_since.values_mut().flatten());
        sightings.extend(
            self.withdrawn
                .values_mut()
                .map(|withdrawn| &mut withdrawn.at),
        );
        sightings.extend(self.earlier_shapes.iter_mut().map(|(_, until)| until));
        sightings.extend(
            self.left_over
                .as_mut()
                .map(|left_over| &mut left_over.since),
        );
        for period in self.past_stops.iter_mut().chain(&mut self.absences) {
            sightings.extend([&mut period.from, &mut period.to]);
        }
        if let Some(gone) = &mut self.gone {
            sightings.push(&mut gone.last_seen_at);
            if is_ahead(gone.at) {
                gone.at = now;
            }
        }
        for time in sightings {
            if is_ahead(*time) {
                *time = last_known_at;
            }
        }
        if let Some(machine) = &mut self.latest.machine {
            machine.ran_alone_at = machine.ran_alone_at.map(|at| at.min(now));
        }
        self.corrections
            .retain(|correction| !is_ahead(correction.taken));
    }
}
