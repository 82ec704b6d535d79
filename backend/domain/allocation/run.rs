//! Cuts a pod's life into *runs*. A run ends when the pod is resized or gets other labels, so that
//! the change counts from when it was seen, and leaves the past alone.

use crate::domain::allocation::owner::Owner;
use crate::domain::base::ids::{ObjectId, OwnerId};
use crate::domain::base::time::{Range, Time};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::Resources;

/// Who pays for a pod, and for how much.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    pub workload: String,
    /// `None` if the pod's labels were not recorded.
    pub owner: Option<OwnerId>,
    pub requests: Resources,
    /// Whether the pod claims devices dynamically, and so may hold GPUs that it does not request.
    pub claims_devices: bool,
}

/// A time in which a pod held its node on the same terms.
#[derive(Clone, Debug)]
pub struct Run {
    pub pod: ObjectId,
    pub during: Range,
    pub terms: Terms,
}

/// The run that a pod is in, or ended in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LatestRun {
    pub terms: Terms,
    /// When the run began. It is `None` for the first, which begins when the pod is bound.
    pub since: Option<Time>,
}

impl Terms {
    pub fn of(pod: &Pod, owner: &Owner) -> Self {
        Self {
            workload: owner.workload.clone(),
            owner: Some(owner.id),
            requests: pod.requests,
            claims_devices: pod.claims_devices,
        }
    }
}

impl LatestRun {
    /// Takes in the terms that a pod was seen to have, and returns the run that this has ended.
    /// `bound_at` is when the pod got its node, if it had one before this sighting.
    pub fn see(
        &mut self,
        pod: ObjectId,
        terms: Terms,
        bound_at: Option<Time>,
        seen_at: Time,
    ) -> Option<Run> {
        let is_replay = self.since.is_some_and(|since| seen_at < since);
        if terms == self.terms || is_replay {
            return None;
        }

        let terms_before = std::mem::replace(&mut self.terms, terms);
        let during = Range {
            from: self.since.or(bound_at)?,
            to: seen_at,
        };
        if during.seconds() <= 0 {
            return None;
        }
        self.since = Some(seen_at);
        Some(Run {
            pod,
            during,
            terms: terms_before,
        })
    }
}
