//! What collectors report. Real clusters and the demo both reach the store through these.

use chrono::TimeDelta;

use crate::domain::advisories::facts::Install;
use crate::domain::base::text::clean;
use crate::domain::base::time::{Range, Time};
use crate::domain::history::autoscaler::Backoff;
use crate::domain::history::event::Event;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::templates::live::LiveObject;

#[derive(Clone, Debug)]
pub enum Observation {
    /// What our clock and the API server's showed at one moment. It comes before all else of a session.
    ClocksRead {
        process: Time,
        api_server: Option<Time>,
    },
    /// Contact was made, and these resources are about to be listed.
    Connected {
        version: Option<String>,
        resources: Vec<Resource>,
        at: Time,
    },
    /// Contact was lost or refused.
    Unreachable {
        problem: String,
        at: Time,
    },
    /// The cluster answered, so every watch that is not known to be broken counts as complete up to `at`.
    Alive {
        at: Time,
    },
    /// A resource is not being watched.
    Interrupted {
        resource: Resource,
        state: WatchState,
        detail: Option<String>,
    },
    /// A list ended without error and its watch has begun: whatever is not in `present` is gone.
    Listed {
        resource: Resource,
        present: Vec<String>,
        at: Time,
    },
    /// News of a watch between two lists.
    Progress {
        resource: Resource,
        progress: Progress,
    },
    Object(Box<Sighting>),
}

impl Observation {
    /// Moves the times that were taken from this process's clock.
    pub fn shift(&mut self, by: TimeDelta) {
        match self {
            Self::ClocksRead { .. } | Self::Interrupted { .. } => {}
            Self::Connected { at, .. }
            | Self::Unreachable { at, .. }
            | Self::Alive { at }
            | Self::Listed { at, .. } => {
                *at += by;
            }
            Self::Progress { progress, .. } => match progress {
                Progress::Listing { at, .. }
                | Progress::Complete { at }
                | Progress::Paused { since: at } => *at += by,
                Progress::Missed(range) => {
                    *range = Range {
                        from: range.from + by,
                        to: range.to + by,
                    }
                }
            },
            Self::Object(sighting) => {
                sighting.at += by;
                sighting.unseen_since = sighting.unseen_since.map(|since| since + by);
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// A list began `at` a time, and shows the cluster at this `resourceVersion`, or 0 if that is not a number.
    Listing { version: u64, at: Time },
    /// The watch broke at some time after its last sign of life, and is being resumed.
    Paused { since: Time },
    /// Something ended in this time, while the watch was broken.
    Missed(Range),
    /// Every change up to `at` has been reported.
    Complete { at: Time },
}

/// An object as it was at one moment.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub resource: Resource,
    pub uid: String,
    /// Its `resourceVersion`, or 0 if that is not a number.
    pub version: u64,
    pub at: Time,
    /// Whether it was found afterwards, by a list or a watch that was catching up, and not seen to change.
    pub listed: bool,
    /// Whether this was its last state.
    pub deleted: bool,
    /// Set if it comes late: the change happened between this time and `at`.
    pub unseen_since: Option<Time>,
    pub content: Content,
}

impl Sighting {
    pub fn header(&self) -> SightingHeader<'_> {
        SightingHeader {
            resource: self.resource,
            uid: &self.uid,
            version: self.version,
            at: self.at,
            listed: self.listed,
            deleted: self.deleted,
            unseen_since: self.unseen_since,
        }
    }

    /// Whether it ends a machine or a pod at a time that neither the watch nor the object can tell.
    pub fn is_end_of_unknown_time(&self) -> bool {
        let needs_our_clock = match &self.content {
            Content::Node(_) => true,
            Content::Pod(pod) => pod.finished_at.is_none(),
            _ => false,
        };
        self.deleted && self.unseen_since.is_some() && needs_our_clock
    }
}

/// The little that nodeledger keeps of an object.
#[derive(Clone, Debug, Hash)]
pub enum Content {
    Node(Box<Snapshot>),
    Template(Box<LiveObject>),
    Event(Box<Event>),
    Pod(Box<Pod>),
    Install(Install),
    /// From cluster-autoscaler's status.
    Backoffs(Vec<Backoff>),
}

impl Content {
    /// What a user knows its object by. It can be stored and logged even if the rest cannot.
    pub fn name(&self) -> String {
        let name = match self {
            Self::Node(snapshot) => snapshot.name.clone(),
            Self::Template(live) => live.name().to_owned(),
            Self::Event(event) => format!("{} on {}", event.reason, event.subject.path()),
            Self::Pod(pod) => format!("{}/{}", pod.namespace, pod.name),
            Self::Install(install) => format!("{}/{}", install.namespace, install.name),
            Self::Backoffs(_) => "cluster-autoscaler-status".to_owned(),
        };
        clean(&name, 400)
    }
}

/// A sighting in a list that was made `at` a time.
pub fn listed(resource: Resource, uid: String, content: Content, at: Time) -> Sighting {
    let version = at.timestamp().unsigned_abs();
    Sighting {
        resource,
        uid,
        version,
        at,
        listed: true,
        deleted: false,
        unseen_since: None,
        content,
    }
}
