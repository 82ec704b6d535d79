//! When a pod held its node, from what it states and what was seen of it.

use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::{self, Bounds, SKEW};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::sighting::SightingHeader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PodTimes {
    pub created_at: Time,
    pub scheduled_at: Option<Time>,
    pub ended_at: Option<Time>,
    /// Whether a time that the pod stated could not be true, and was replaced.
    pub is_corrected: bool,
}

/// What was known before a sighting.
#[derive(Clone, Copy, Default)]
pub struct Prior {
    /// The pod's times so far.
    pub times: Option<PodTimes>,
    /// The last instant at which all of the cluster's pods were known.
    pub watched_until: Option<Time>,
    /// Whether the API server's clock is behind, so that it dates new pods too early.
    pub is_backdated: bool,
}

impl PodTimes {
    pub fn of(pod: &Pod, sighting: SightingHeader, prior: Prior) -> Self {
        let absent_at = prior.watched_until.filter(|_| prior.is_backdated);
        let created_at = match prior.times {
            Some(times) => times.created_at,
            None => bounds::creation(pod.created_at, sighting.at, absent_at),
        };
        let bounds = Bounds {
            created_at,
            seen_at: sighting.at,
        };
        let known_start = prior.times.and_then(|times| times.scheduled_at);
        let scheduled_at = known_start.or(pod.scheduled_at.map(|stated| bounds.hold(stated)));

        // Only a pod that was seen on its node is known to have held it for a while.
        let started_at = scheduled_at.unwrap_or(created_at);
        let ran_until =
            known_start.map(|_| last_known_before(sighting, prior.watched_until).max(started_at));
        let finished_at = pod.finished_at.map(|stated| match ran_until {
            Some(ran_until) if stated < ran_until - SKEW || !bounds.allow(stated) => ran_until,
            _ => bounds.hold(stated),
        });
        let deleted_at = sighting
            .deleted
            .then_some(sighting.unseen_since.unwrap_or(sighting.at));
        let ended_at = finished_at
            .or(deleted_at)
            .map(|end| end.min(sighting.at).max(started_at));

        let was_corrected = prior.times.is_some_and(|times| times.is_corrected);
        let has_wrong_start = known_start.is_none() && scheduled_at != pod.scheduled_at;
        let is_corrected = was_corrected
            || created_at != pod.created_at
            || has_wrong_start
            || finished_at != pod.finished_at;
        Self {
            created_at,
            scheduled_at,
            ended_at,
            is_corrected,
        }
    }

    /// The times of a pod that runs again after its end, because etcd was restored. The time between is not its own.
    pub fn of_return(pod: &Pod, sighting: SightingHeader) -> Self {
        let times = Self::of(pod, sighting, Prior::default());
        Self {
            scheduled_at: times.scheduled_at.map(|_| sighting.at),
            ..times
        }
    }
}

/// The last instant at which the change that a sighting shows is known not to have happened yet.
fn last_known_before(sighting: SightingHeader, watched_until: Option<Time>) -> Time {
    let before_list = watched_until.filter(|_| sighting.listed);
    sighting
        .unseen_since
        .or(before_list)
        .unwrap_or(sighting.at)
        .min(sighting.at)
}
