//! Dates a node's pool, place and size, so that a change today leaves its past costs alone.
//!
//! An [`Object`] notes each [`Profile`] that it leaves behind, as far as it tells that by itself.
//! [`supply`] then completes those with what the machine's other objects say.

use chrono::TimeDelta;

use crate::domain::base::time::Time;
use crate::domain::costs::profile::{EarlierProfile, Profile};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// How long after a Node's creation its controllers may still be telling what it is. The slowest
/// is one that installs a GPU's driver.
const START_UP: TimeDelta = TimeDelta::minutes(20);

/// Whether what a Node tells for the first time at this instant was true all along.
pub(super) fn is_starting_up(node: &Snapshot, at: Time) -> bool {
    at < node.created_at + START_UP
}

impl Profile {
    fn of_snapshot(snapshot: &Snapshot) -> Self {
        Self::new(classify(snapshot), snapshot.capacity)
    }

    pub fn of_record(record: &NodeRecord) -> Self {
        Self::new(record.class.clone(), record.snapshot.capacity)
    }

    /// Takes from another profile of the same machine whatever this one does not know.
    fn fill_from(&mut self, other: &Self) {
        if self.pool.is_none() {
            self.provisioner = other.provisioner.or(self.provisioner);
            self.pool.clone_from(&other.pool);
        }
        self.zone = self.zone.take().or_else(|| other.zone.clone());
        self.os = self.os.take().or_else(|| other.os.clone());
        self.arch = self.arch.take().or_else(|| other.arch.clone());
        self.fill_size_from(other);
    }

    fn fill_size_from(&mut self, other: &Self) {
        if self.capacity.cpu_millis.is_none() {
            self.capacity = other.capacity;
            self.gpu_cards = other.gpu_cards;
        }
    }

    /// Takes the GPUs of a later profile if that only tells more of the same ones: their devices
    /// have appeared, or the labels that say how many cards those are.
    fn learn_gpus_from(&mut self, later: &Self) {
        let devices = self.capacity.gpus.unwrap_or(0);
        if devices > 0 && self.capacity.gpus != later.capacity.gpus {
            return;
        }
        self.gpu_cards = later.gpu_cards;
        self.capacity.gpus = later.capacity.gpus;
        self.capacity.gpu_slices = later.capacity.gpu_slices;
        self.capacity.gpu_parts = later.capacity.gpu_parts;
    }
}

impl Object {
    /// Keeps the profile that ends with the `next` snapshot, if one does. What a Node tells for the
    /// first time while it starts up was true all along, and ends none.
    pub(super) fn note_profile(&mut self, next: &Snapshot, seen_at: Time) {
        let next_profile = Profile::of_snapshot(next);
        let profile = Profile::of_snapshot(&self.latest);
        if profile == next_profile {
            return;
        }
        self.earlier_profiles.push(EarlierProfile {
            profile,
            until: seen_at,
        });

        for earlier in &mut self.earlier_profiles {
            earlier.profile.fill_size_from(&next_profile);
            if is_starting_up(next, seen_at) {
                earlier.profile.fill_from(&next_profile);
                earlier.profile.learn_gpus_from(&next_profile);
            }
        }
        drop_repeats(&mut self.earlier_profiles, &next_profile);
    }
}

/// Drops the last of the earlier profiles as long as it is no different from the present one.
fn drop_repeats(earlier: &mut Vec<EarlierProfile>, present: &Profile) {
    while earlier.last().is_some_and(|last| last.profile == *present) {
        earlier.pop();
    }
}

/// Gives a record's billing the profiles that the machine has had before its present one.
///
/// `machine` has the objects that the record was made from, with its Nodes oldest first.
pub fn supply(record: &mut NodeRecord, machine: &[&Object]) {
    let Some(newest) = record.node.as_ref().or(record.claim.as_ref()) else {
        return;
    };
    let mut earlier = profiles_in_turn(machine, newest);
    if earlier.is_empty() {
        return;
    }

    let present = Profile::of_record(record);
    let told_by_newest = Profile::of_snapshot(&newest.latest);
    let claim = record.claim.as_ref();
    let told_by_claim = claim.map(|claim| Profile::of_snapshot(&claim.latest));
    for EarlierProfile { profile, .. } in &mut earlier {
        keep_corrections(profile, &told_by_newest, &present);
        if let Some(told_by_claim) = &told_by_claim {
            profile.fill_from(told_by_claim);
        }
        profile.fill_size_from(&present);
    }
    drop_repeats(&mut earlier, &present);

    if let Some(billing) = &mut record.billing {
        billing.earlier_profiles = earlier;
    }
}

/// The profiles that the machine's objects have had before the present one of the `newest`. A
/// machine that has registered more than once goes by each Node until the next was made.
fn profiles_in_turn(machine: &[&Object], newest: &Object) -> Vec<EarlierProfile> {
    let mut nodes: Vec<&Object> = Vec::new();
    for object in machine {
        let is_node = !object.is_claim() && !object.is_instance();
        if is_node && object.latest.created_at < newest.latest.created_at {
            nodes.push(object);
        }
    }
    nodes.push(newest);

    let mut profiles = Vec::new();
    for [node, successor] in nodes.array_windows() {
        let until = successor.latest.created_at;
        let in_its_turn = node.earlier_profiles.iter();
        profiles.extend(in_its_turn.filter(|earlier| earlier.until < until).cloned());
        profiles.push(EarlierProfile {
            profile: Profile::of_snapshot(&node.latest),
            until,
        });
    }
    profiles.extend(newest.earlier_profiles.iter().cloned());
    profiles
}

/// A record may know better than its Node, from a template, an instance type or a cloud account.
/// That holds as well for the earlier times in which the Node `told` the same as it does now.
fn keep_corrections(earlier: &mut Profile, told: &Profile, corrected: &Profile) {
    fn correct<T: Clone + PartialEq>(earlier: &mut T, told: &T, corrected: &T) {
        if earlier == told {
            earlier.clone_from(corrected);
        }
    }
    correct(
        &mut earlier.provisioner,
        &told.provisioner,
        &corrected.provisioner,
    );
    correct(&mut earlier.pool, &told.pool, &corrected.pool);
    correct(&mut earlier.zone, &told.zone, &corrected.zone);
    correct(&mut earlier.os, &told.os, &corrected.os);
    correct(&mut earlier.arch, &told.arch, &corrected.arch);
    correct(
        &mut earlier.gpu_cards,
        &told.gpu_cards,
        &corrected.gpu_cards,
    );
}
