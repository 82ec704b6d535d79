//! Works out when a pod held its node, from the times that it states and from when it was seen.
//!
//! A stated time is replaced if it cannot be true, by the rule in [`bounds`].

use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::{self, Bounds, SKEW};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::sighting::SightingHeader;

/// The times of a pod's life, as they are recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PodTimes {
    pub created_at: Time,
    pub scheduled_at: Option<Time>,
    /// When the pod finished, or else when it was deleted.
    pub ended_at: Option<Time>,
    /// Whether a time that the pod stated could not be true, and was replaced.
    pub is_corrected: bool,
}

/// What was known before a sighting of a pod.
#[derive(Clone, Copy, Default)]
pub struct Prior {
    /// The pod's times so far, or `None` at its first sighting.
    pub times: Option<PodTimes>,
    /// The last instant at which all of the cluster's pods were known.
    pub watched_until: Option<Time>,
    /// Whether the API server's clock is behind, so that it dates new pods too early.
    pub is_backdated: bool,
}

impl PodTimes {
    /// The pod's times after a sighting. A creation or scheduling time that is known stays.
    pub fn of(pod: &Pod, sighting: SightingHeader, prior: Prior) -> Self {
        let created_at = creation_time(pod, sighting, prior);
        let bounds = Bounds {
            created_at,
            seen_at: sighting.at,
        };

        let known_scheduled_at = prior.times.and_then(|times| times.scheduled_at);
        let stated_scheduled_at = pod.scheduled_at.map(|stated| bounds.hold(stated));
        let scheduled_at = known_scheduled_at.or(stated_scheduled_at);
        let started_at = scheduled_at.unwrap_or(created_at);

        // Only a pod that was seen on its node before is known to have held it for a while.
        let ran_until = if known_scheduled_at.is_some() {
            Some(last_known_before(sighting, prior.watched_until).max(started_at))
        } else {
            None
        };
        let finished_at = pod
            .finished_at
            .map(|stated| finish_time(stated, bounds, ran_until));
        let ended_at = finished_at
            .or(deletion_time(sighting))
            .map(|end| end.min(sighting.at).max(started_at));

        let was_corrected = prior.times.is_some_and(|times| times.is_corrected);
        let has_wrong_start = known_scheduled_at.is_none() && scheduled_at != pod.scheduled_at;
        // A kubelet reports an exit a little after it happens, which is no fault of the time.
        let has_wrong_finish = match (finished_at, pod.finished_at) {
            (Some(taken), Some(stated)) => taken < stated || taken > stated + SKEW,
            _ => false,
        };
        let is_corrected =
            was_corrected || created_at != pod.created_at || has_wrong_start || has_wrong_finish;
        Self {
            created_at,
            scheduled_at,
            ended_at,
            is_corrected,
        }
    }

    /// The times of a pod that runs again after its end, because etcd was restored. It holds its
    /// node only from this sighting on, and not for the time in which it was gone.
    pub fn of_return(pod: &Pod, sighting: SightingHeader) -> Self {
        let mut times = Self::of(pod, sighting, Prior::default());
        if times.scheduled_at.is_some() {
            times.scheduled_at = Some(sighting.at);
        }
        times
    }
}

fn creation_time(pod: &Pod, sighting: SightingHeader, prior: Prior) -> Time {
    if let Some(times) = prior.times {
        return times.created_at;
    }
    // A slow clock can date a new pod to a time at which the pod is known not to have existed.
    let absent_at = if prior.is_backdated {
        prior.watched_until
    } else {
        None
    };
    bounds::creation(pod.created_at, sighting.at, absent_at)
}

/// When a pod finished. `ran_until` is the last instant at which it is known to have held its node.
///
/// It never ends before that: the scheduler reserves its requests until its status says that it has
/// finished, and that status may have lost its times.
fn finish_time(stated: Time, bounds: Bounds, ran_until: Option<Time>) -> Time {
    let Some(ran_until) = ran_until else {
        return bounds.hold(stated);
    };
    if bounds.allow(stated) {
        stated.max(ran_until)
    } else {
        ran_until
    }
}

/// When a pod was deleted, if the sighting says that it was. A late sighting gives the earliest
/// time that is possible.
fn deletion_time(sighting: SightingHeader) -> Option<Time> {
    if !sighting.deleted {
        return None;
    }
    Some(sighting.unseen_since.unwrap_or(sighting.at))
}

/// The last instant at which the change that a sighting shows is known not to have happened yet.
fn last_known_before(sighting: SightingHeader, watched_until: Option<Time>) -> Time {
    let last_known = match sighting.unseen_since {
        Some(unseen_since) => unseen_since,
        None if sighting.listed => watched_until.unwrap_or(sighting.at),
        None => sighting.at,
    };
    last_known.min(sighting.at)
}
