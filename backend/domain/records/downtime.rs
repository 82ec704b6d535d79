//! Finds the times within a machine's life in which it did not run, or may not have.
//!
//! There are three kinds. In a *stop* the machine was powered off. In an *absence* the cluster had
//! none of its objects. It is in *doubt* once its kubelet has long been silent and nothing else
//! shows that it runs.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::certainty::Certainty;
use crate::domain::base::period::Period;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::{Machine, Snapshot};
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::object::Object;

/// Every cloud's controller sets this on a Node that is not ready, and whose instance is off.
const SHUTDOWN_TAINT: &str = "node.cloudprovider.kubernetes.io/shutdown";

/// A kubelet that has been silent for this long is not merely restarting or cut off.
pub const LONGEST_SILENCE: TimeDelta = TimeDelta::hours(1);

/// A time in which a machine was powered off. Only its disks are billed. Stored as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stop {
    pub from: DateTime<Utc>,
    /// Null if it has not started again.
    pub to: Option<DateTime<Utc>>,
    /// `observed` if a cloud account said so, and `inferred` from the Node's shutdown taint.
    pub certainty: Certainty,
}

impl Object {
    /// Begins or ends a stop, by the sighting that has just become the latest. Neither can have
    /// happened before `unchanged_until`.
    pub(super) fn note_stop_or_start(&mut self, sighting: SightingHeader, unchanged_until: Time) {
        // A list does not show when a taint came or went, so the change of readiness stands in.
        let best_guess = if sighting.listed && !self.was_ready_time_ahead() {
            self.ready_changed_at().unwrap_or(sighting.at)
        } else {
            sighting.at
        };
        let changed_at = best_guess.max(unchanged_until).min(sighting.at);

        if is_shut_down(&self.latest) {
            self.stopped_since.get_or_insert(changed_at);
        } else if let Some(from) = self.stopped_since.take() {
            let is_ready = self.latest.holding("Ready").is_some();
            let to = if is_ready { changed_at } else { sighting.at };
            self.past_stops.push(Period { from, to });
        }
    }

    /// Begins the stop of a Node that was stored by a release which did not note stops.
    pub(super) fn infer_stop(&mut self) {
        if self.stopped_since.is_some() || !is_shut_down(&self.latest) {
            return;
        }
        let later_sign = self.tainted_at(SHUTDOWN_TAINT).max(self.ready_changed_at());
        self.stopped_since = Some(later_sign.unwrap_or(self.changed_at));
    }

    fn ready_changed_at(&self) -> Option<Time> {
        self.latest.conditions.get("Ready")?.since
    }

    /// Whether the time of the `Ready` condition lay in the future, and had to be corrected.
    fn was_ready_time_ahead(&self) -> bool {
        self.stated_time("Ready") > self.ready_changed_at()
    }

    /// When the cloud says that an instance stopped.
    pub(super) fn stated_stop(&self) -> Option<Time> {
        let stated = self.latest.holding(Machine::STOPPED)?.since?;
        // A cloud may still give the time of a stop before the last start.
        let is_after_start = stated >= self.latest.created_at;
        (is_after_start && self.bounds().allow(stated)).then_some(stated)
    }

    /// The last instant at which an instance is known to have run. Returns `None` while it runs.
    ///
    /// Where the cloud gives no time, its `node` may know of a later one than the lists do.
    pub fn ran_until(&self, node: Option<&Object>) -> Option<Time> {
        if let Some(stated) = self.stated_stop() {
            return Some(stated);
        }

        let gone = self.gone?;
        let mut ran_until = gone.last_seen_at;
        if let Some(node) = node {
            for ran_at in node.signs_of_life() {
                if ran_at <= gone.at {
                    ran_until = ran_until.max(ran_at);
                }
            }
        }
        Some(ran_until)
    }

    /// Instants at which a Node's machine ran, or had only just stopped.
    fn signs_of_life(&self) -> impl Iterator<Item = Time> {
        self.past_stops
            .iter()
            .map(|stop| stop.from)
            .chain(self.stopped_since)
            .chain(self.ready_changed_at())
    }

    /// When a Node's kubelet stopped reporting, if it has.
    pub(super) fn silent_since(&self) -> Option<Time> {
        let ready = self.latest.conditions.get("Ready")?;
        let is_reporting = ready.holds.is_some();
        if is_reporting {
            return None;
        }
        // A Node that is created from a backup brings a silence that is older than itself.
        ready.since.min(self.stated_time("Ready"))
    }
}

fn is_shut_down(node: &Snapshot) -> bool {
    let is_powered_off = node.taint(SHUTDOWN_TAINT).is_some() && node.holding("Ready").is_none();
    if !is_powered_off {
        return false;
    }
    let cloud = classify(node).cloud;
    cloud.is_none_or(|cloud| !cloud.facts().bills_stopped_machines)
}

/// All stops of a machine, oldest first. `instances` has one object for each start, oldest first.
pub fn stops(node: Option<&Object>, instances: &[&Object]) -> Vec<Stop> {
    let mut stops = stops_by_cloud(node, instances);
    for stop in node.map(stops_by_taint).unwrap_or_default() {
        // On Azure the taint also marks a machine that is only powered off, and is still billed.
        let is_billed = instances
            .iter()
            .any(|instance| was_seen_to_run(instance, stop));
        if !is_billed {
            stops.push(stop);
        }
    }

    stops.retain(|stop| stop.to.is_none_or(|to| stop.from < to));
    stops.sort_by_key(|stop| stop.from);
    merge_overlapping(stops)
}

/// When a parked instance stopped. An instance is *parked* if its Node is kept for its next start,
/// and its record then goes on.
pub fn parked_since(node: Option<&Object>, instance: Option<&Object>) -> Option<Time> {
    let node = node?;
    let instance = instance?;

    let is_node_kept = node.gone.is_none() && node.stopped_since.is_some();
    let is_stopped = instance.latest.holding(Machine::STOPPED).is_some();
    if is_node_kept && is_stopped {
        instance.ran_until(Some(node))
    } else {
        None
    }
}

fn stops_by_cloud(node: Option<&Object>, instances: &[&Object]) -> Vec<Stop> {
    let mut stops = Vec::new();
    for [earlier, next] in instances.array_windows() {
        let stopped_at = earlier.ran_until(node).unwrap_or(earlier.changed_at);
        stops.push(Stop {
            from: stopped_at.max(earlier.latest.created_at),
            to: Some(next.latest.created_at),
            certainty: Certainty::Observed,
        });
    }
    if let Some(from) = parked_since(node, instances.last().copied()) {
        stops.push(Stop {
            from,
            to: None,
            certainty: Certainty::Observed,
        });
    }
    stops
}

fn stops_by_taint(node: &Object) -> Vec<Stop> {
    let mut stops = Vec::new();
    for past in &node.past_stops {
        stops.push(Stop {
            from: past.from,
            to: Some(past.to),
            certainty: Certainty::Inferred,
        });
    }
    if let Some(from) = node.stopped_since {
        stops.push(Stop {
            from,
            to: None,
            certainty: Certainty::Inferred,
        });
    }
    stops
}

fn was_seen_to_run(instance: &Object, during: Stop) -> bool {
    let overlap_from = instance.first_seen_at.max(during.from);
    let ran_until = instance.ran_until(None).unwrap_or(Time::MAX_UTC);
    let stopped_until = during.to.unwrap_or(Time::MAX_UTC);
    overlap_from < ran_until.min(stopped_until)
}

/// Makes one stop of those that overlap, as when both the cloud and the taint tell of it.
fn merge_overlapping(oldest_first: Vec<Stop>) -> Vec<Stop> {
    let mut merged: Vec<Stop> = Vec::new();
    for stop in oldest_first {
        if let Some(last) = merged.last_mut()
            && last.to.is_none_or(|to| stop.from < to)
        {
            last.to = match (last.to, stop.to) {
                (Some(one), Some(other)) => Some(one.max(other)),
                _ => None,
            };
            if stop.certainty == Certainty::Observed {
                last.certainty = Certainty::Observed;
            }
        } else {
            merged.push(stop);
        }
    }
    merged
}

/// The times in which the cluster had none of a machine's objects, before a restored etcd brought
/// one back.
pub fn absences(objects: &[&Object]) -> Vec<Period> {
    if objects.iter().all(|object| object.absences.is_empty()) {
        return Vec::new();
    }

    let mut all_presences = Vec::new();
    for object in objects {
        all_presences.extend(presences(object));
    }
    all_presences.sort_by_key(|presence| presence.from);

    let mut absences = Vec::new();
    let mut present_until = None;
    for presence in all_presences {
        if let Some(left_at) = present_until
            && left_at < presence.from
        {
            absences.push(Period {
                from: left_at,
                to: presence.from,
            });
        }
        present_until = present_until.max(Some(presence.to));
    }
    absences
}

/// The times in which the cluster had an object.
fn presences(object: &Object) -> Vec<Period> {
    let mut presences = Vec::new();
    let mut from = object.latest.created_at;
    for absence in &object.absences {
        presences.push(Period {
            from,
            to: absence.from,
        });
        from = absence.to;
    }
    presences.push(Period {
        from,
        to: object.gone.map_or(Time::MAX_UTC, |gone| gone.last_seen_at),
    });
    presences
}

/// From when on nothing shows that a machine runs: its kubelet has long been silent, and no cloud
/// account lists it.
///
/// It may hang and still be billed, or be gone from a cluster in which nothing deletes Nodes.
pub fn doubted_since(node: Option<&Object>, instance: Option<&Object>) -> Option<Time> {
    let dead_since = node?.silent_since()? + LONGEST_SILENCE;
    let Some(instance) = instance else {
        return Some(dead_since);
    };
    let listed_until = instance.ran_until(None)?;
    Some(listed_until.max(dead_since))
}
