//! Updates an [`Object`] with each sighting of it.
//!
//! A snapshot shows only the present. So whatever a later snapshot would no longer show, such as a
//! withdrawn condition or a former instance type, is noted here when it changes.

use std::collections::BTreeMap;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::label_history::LabelHistory;
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::{Condition, Machine, Snapshot};
use crate::domain::prices::shape::Shape;
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::object::{Gone, Object, Withdrawn};
use crate::domain::records::{lost_gpus, profiles};

/// How many former labels are kept. A controller may set and remove labels with ever new keys.
const MAX_FORMER_LABELS: usize = 100;

impl Object {
    /// Makes an object from its first sighting.
    pub fn new(cluster: ClusterId, sighting: SightingHeader, snapshot: &Snapshot) -> Self {
        let mut object = Self {
            id: cluster.object(sighting.uid),
            resource: sighting.resource,
            owner: None,
            latest: Snapshot::default(),
            version: 0,
            first_seen_at: sighting.at,
            found_by_list: sighting.listed,
            changed_at: sighting.at,
            taints_since: BTreeMap::new(),
            withdrawn: BTreeMap::new(),
            ready_at: None,
            earlier_shapes: Vec::new(),
            earlier_profiles: Vec::new(),
            label_history: LabelHistory::default(),
            former_labels: BTreeMap::new(),
            gone: None,
            corrections: Vec::new(),
            stopped_since: None,
            past_stops: Vec::new(),
            left_over: None,
            absences: Vec::new(),
        };
        object.absorb(cluster, sighting, snapshot);
        object
    }

    /// Takes in a sighting, and says whether that changed anything. A repeat or a replay does not.
    pub fn absorb(
        &mut self,
        cluster: ClusterId,
        sighting: SightingHeader,
        snapshot: &Snapshot,
    ) -> bool {
        if self.is_newer_than(sighting) {
            return false;
        }

        // Taking a label off does not change the machine, and must not reprice its past.
        let old_shape = shape_of(&self.latest);
        let has_lost_labels = old_shape.knows_more_than(&shape_of(snapshot));
        let mut next = if has_lost_labels {
            snapshot.filled_from(&self.latest)
        } else {
            snapshot.clone()
        };
        lost_gpus::keep(&self.latest, &mut next);
        self.correct_times(&mut next, sighting.at);

        if self.gone.is_some() && !self.is_instance() {
            return self.absorb_left_over(sighting, next);
        }
        let is_repeat = self.latest == next && self.gone.is_some() == sighting.deleted;
        if is_repeat {
            return false;
        }

        if !self.is_unseen() {
            self.note_shape(old_shape, &next, sighting.at);
            self.note_profile(&next, sighting.at);
            self.label_history
                .note(&self.latest.labels, &next.labels, sighting.at);
        }
        self.note_owner(cluster, &next);
        self.note_withdrawn_conditions(&next, sighting.at);
        self.note_taints(&next, sighting);
        self.note_first_readiness(&next, sighting.at);
        self.note_former_labels(&next);
        self.replace_latest(next, sighting);
        true
    }

    /// Notes that a list which was made `at` a time lacked the object. The watch had been sound up
    /// to `watched_until`.
    pub fn miss(&mut self, watched_until: Option<Time>, at: Time) {
        let known_until = watched_until.unwrap_or_default().max(self.changed_at);
        self.gone = Some(Gone {
            at,
            last_seen_at: known_until.min(at),
        });
    }

    /// Notes that an instance no longer runs, at a time that the cloud did not give.
    pub fn stop(&mut self) {
        let stopped = Condition {
            holds: Some(true),
            ..Condition::default()
        };
        let conditions = &mut self.latest.conditions;
        conditions.insert(Machine::STOPPED.to_owned(), stopped);
    }

    /// Whether the object has yet to take in its first sighting.
    fn is_unseen(&self) -> bool {
        self.latest == Snapshot::default()
    }

    fn is_newer_than(&self, sighting: SightingHeader) -> bool {
        // A lower version at a later time is no replay: etcd was restored from a backup.
        let is_replay = sighting.version < self.version && sighting.at <= self.changed_at;
        let is_before_end = self.gone.is_some_and(|gone| sighting.at < gone.at);
        is_replay || is_before_end
    }

    /// Keeps the shape that ends with the `next` snapshot, if one does.
    fn note_shape(&mut self, shape: Shape, next: &Snapshot, seen_at: Time) {
        let next_shape = shape_of(next);
        let is_node = !self.is_claim() && !self.is_instance();
        let is_late = is_node && !profiles::is_starting_up(next, seen_at);
        if shape.gave_way_to(&next_shape) || (is_late && shape.is_completed_by(&next_shape)) {
            self.earlier_shapes.push((shape, seen_at));
        }
    }

    fn note_owner(&mut self, cluster: ClusterId, next: &Snapshot) {
        let owning_claim = next.owner_uid.as_ref().map(|uid| cluster.object(uid));
        let matched_node = next.machine.as_ref().and_then(|machine| machine.node);
        self.owner = owning_claim.or(matched_node).or(self.owner);
    }

    fn note_withdrawn_conditions(&mut self, next: &Snapshot, at: Time) {
        if let Some(error) = self.latest.launch_error()
            && next.launch_error().is_none()
        {
            self.withdraw("Launched", error.clone(), at);
        }
        if let Some(disruption) = self.latest.holding("DisruptionReason")
            && next.holding("DisruptionReason").is_none()
        {
            self.withdraw("DisruptionReason", disruption.clone(), at);
        }
    }

    fn withdraw(&mut self, name: &str, condition: Condition, at: Time) {
        let withdrawn = Withdrawn { condition, at };
        self.withdrawn.insert(name.to_owned(), withdrawn);
    }

    fn note_taints(&mut self, next: &Snapshot, sighting: SightingHeader) {
        // A list does not show when a taint appeared.
        let appeared_at = if sighting.listed {
            None
        } else {
            Some(sighting.at)
        };

        let mut taints_since = BTreeMap::new();
        for taint in &next.taints {
            let known_since = self.taints_since.get(&taint.key).copied();
            taints_since.insert(taint.key.clone(), known_since.unwrap_or(appeared_at));
        }
        self.taints_since = taints_since;
    }

    fn note_first_readiness(&mut self, next: &Snapshot, seen_at: Time) {
        if self.ready_at.is_some() {
            return;
        }
        if let Some(ready) = next.holding("Initialized").or(next.holding("Ready")) {
            self.ready_at = Some(ready.since.unwrap_or(seen_at));
        }
    }

    fn note_former_labels(&mut self, next: &Snapshot) {
        self.former_labels.retain(|key, _| !next.has_label(key));
        for (key, value) in &self.latest.labels {
            if !next.has_label(key) && self.former_labels.len() < MAX_FORMER_LABELS {
                self.former_labels.insert(key.clone(), value.clone());
            }
        }
    }

    fn replace_latest(&mut self, next: Snapshot, sighting: SightingHeader) {
        let unchanged_until = if self.is_unseen() {
            next.created_at
        } else {
            self.changed_at
        };

        self.latest = next;
        self.note_stop_or_start(sighting, unchanged_until);
        self.version = sighting.version;
        self.changed_at = sighting.at;
        self.gone = sighting.deleted.then_some(Gone {
            at: sighting.at,
            last_seen_at: sighting.unseen_since.unwrap_or(sighting.at),
        });
    }
}

fn shape_of(snapshot: &Snapshot) -> Shape {
    Shape::from(classify(snapshot))
}
