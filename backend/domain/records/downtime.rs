//! The times within a machine's life in which it did not run, or may not have.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::certainty::Certainty;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::period::Period;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::Bounds;
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::{Machine, Snapshot};
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::object::Object;

/// Every cloud's controller sets it on a Node that is not ready, and whose instance is powered off.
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

fn is_shut_down(node: &Snapshot) -> bool {
    let is_powered_off = node.taint(SHUTDOWN_TAINT).is_some() && node.holding("Ready").is_none();
    // DigitalOcean bills a Droplet until it is destroyed.
    is_powered_off && classify(node).cloud != Some(Cloud::DigitalOcean)
}

impl Object {
    /// Starts or ends a stop, by the sighting that has just become its latest. It was last seen to change `before`.
    pub fn follow_power(&mut self, sighting: SightingHeader, before: Option<Time>) {
        // A list does not show when a taint came or went. The kubelet's last change of state is the nearest time.
        let is_stated = sighting.listed && !self.has_wrong_time("Ready");
        let stated = if is_stated {
            self.ready_changed_at()
        } else {
            None
        };
        let changed_at = stated
            .unwrap_or(sighting.at)
            .max(before.unwrap_or(self.latest.created_at))
            .min(sighting.at);
        match (self.stopped_since, is_shut_down(&self.latest)) {
            (None, true) => self.stopped_since = Some(changed_at),
            (Some(from), false) => {
                let to = if self.latest.holding("Ready").is_some() {
                    changed_at
                } else {
                    sighting.at
                };
                self.past_stops.push(Period { from, to });
                self.stopped_since = None;
            }
            _ => {}
        }
    }

    /// For an object that was stored before stops were followed.
    pub fn infer_stop(&mut self) {
        if self.stopped_since.is_none() && is_shut_down(&self.latest) {
            let not_ready_since = self.ready_changed_at();
            self.stopped_since = self
                .tainted_at(SHUTDOWN_TAINT)
                .max(not_ready_since)
                .or(Some(self.changed_at));
        }
    }

    fn ready_changed_at(&self) -> Option<Time> {
        self.latest.conditions.get("Ready")?.since
    }

    fn has_wrong_time(&self, condition: &str) -> bool {
        self.stated_time(condition)
            > self
                .latest
                .conditions
                .get(condition)
                .and_then(|condition| condition.since)
    }

    /// When the cloud says that an instance stopped. It may still give the time of a stop before the last start.
    pub fn stated_stop(&self) -> Option<Time> {
        let stated = self.latest.holding(Machine::STOPPED)?.since?;
        let bounds = Bounds {
            created_at: self.latest.created_at,
            seen_at: self.changed_at,
        };
        (stated >= bounds.created_at && bounds.allow(stated)).then_some(stated)
    }

    /// The last instant at which an instance is known to have run. `None` while it does.
    ///
    /// Where the cloud gives no time, its `node` may know of a later one than the lists do.
    pub fn ran_until(&self, node: Option<&Object>) -> Option<Time> {
        if let Some(stated) = self.stated_stop() {
            return Some(stated);
        }
        let gone = self.gone?;
        let signs_of_life = node.into_iter().flat_map(Object::signs_of_life);
        Some(
            signs_of_life
                .filter(|at| *at <= gone.at)
                .fold(gone.last_seen_at, Time::max),
        )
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
    pub fn silent_since(&self) -> Option<Time> {
        let ready = self
            .latest
            .conditions
            .get("Ready")
            .filter(|ready| ready.holds.is_none())?;
        // A Node that is created from a backup brings a silence that is older than itself.
        ready.since.min(self.stated_time("Ready"))
    }
}

/// Oldest first. `instances` has one object for each start, oldest first.
pub fn stops(node: Option<&Object>, instances: &[&Object]) -> Vec<Stop> {
    let mut stops = Vec::new();
    for (earlier, next) in instances.iter().zip(instances.iter().skip(1)) {
        let from = earlier
            .ran_until(node)
            .unwrap_or(earlier.changed_at)
            .max(earlier.latest.created_at);
        stops.push(Stop {
            from,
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
    for stop in node.map(stops_by_taint).unwrap_or_default() {
        // On Azure the taint also marks a machine that is only powered off, and is still billed.
        if !instances
            .iter()
            .any(|instance| was_seen_to_run(instance, stop))
        {
            stops.push(stop);
        }
    }
    stops.retain(|stop| stop.to.is_none_or(|to| stop.from < to));
    stops.sort_by_key(|stop| stop.from);
    merged(stops)
}

/// When an instance stopped whose Node is kept for its next start. Its record then goes on.
pub fn parked_since(node: Option<&Object>, instance: Option<&Object>) -> Option<Time> {
    let is_kept = node.is_some_and(|node| node.gone.is_none() && node.stopped_since.is_some());
    let instance = instance
        .filter(|instance| is_kept && instance.latest.holding(Machine::STOPPED).is_some())?;
    instance.ran_until(node)
}

fn stops_by_taint(node: &Object) -> Vec<Stop> {
    let inferred = |from, to| Stop {
        from,
        to,
        certainty: Certainty::Inferred,
    };
    let past = node
        .past_stops
        .iter()
        .map(|stop| inferred(stop.from, Some(stop.to)));
    past.chain(node.stopped_since.map(|from| inferred(from, None)))
        .collect()
}

fn was_seen_to_run(instance: &Object, during: Stop) -> bool {
    let from = instance.first_seen_at.max(during.from);
    let to = instance.ran_until(None).into_iter().chain(during.to).min();
    to.is_none_or(|to| from < to)
}

/// Makes one stop of those that overlap, as when both the cloud and the taint tell of it.
fn merged(sorted: Vec<Stop>) -> Vec<Stop> {
    let mut stops: Vec<Stop> = Vec::new();
    for stop in sorted {
        match stops.last_mut() {
            Some(last) if last.to.is_none_or(|to| stop.from < to) => {
                last.to = last.to.zip(stop.to).map(|(one, other)| one.max(other));
                if stop.certainty == Certainty::Observed {
                    last.certainty = Certainty::Observed;
                }
            }
            _ => stops.push(stop),
        }
    }
    stops
}

/// The times in which the cluster had none of a machine's objects, before a restored etcd brought one back.
pub fn absences(objects: &[&Object]) -> Vec<Period> {
    if objects.iter().all(|object| object.absences.is_empty()) {
        return Vec::new();
    }
    let mut presences: Vec<_> = objects
        .iter()
        .flat_map(|object| presences(object))
        .collect();
    presences.sort_by_key(|presence| presence.from);
    let mut absences = Vec::new();
    let mut present_until = None;
    for presence in presences {
        if let Some(from) = present_until.filter(|until| *until < presence.from) {
            absences.push(Period {
                from,
                to: presence.from,
            });
        }
        present_until = present_until.max(Some(presence.to));
    }
    absences
}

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

/// From when nothing shows that a machine runs: its kubelet has long been silent, and no cloud account lists it.
///
/// It may hang and still be billed, or be gone from a cluster in which nothing deletes Nodes.
pub fn doubted_since(node: Option<&Object>, instance: Option<&Object>) -> Option<Time> {
    let dead_since = node?.silent_since()? + LONGEST_SILENCE;
    match instance {
        Some(instance) => Some(instance.ran_until(None)?.max(dead_since)),
        None => Some(dead_since),
    }
}
