//! The messages that a collector sends while it watches a cluster.
//!
//! They tell of contact made and lost, of lists and watches, and of each object that was seen. Real
//! clusters and the demo both reach the store through them alone.

use chrono::TimeDelta;

use crate::domain::advisories::facts::Install;
use crate::domain::base::text::clean;
use crate::domain::base::time::{Range, Time};
use crate::domain::history::autoscaler::Backoff;
use crate::domain::history::event::Event;
use crate::domain::kubernetes::cluster_objects::ClusterObject;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::templates::live::LiveObject;

/// One message of a collector. They are stored in the order in which they were sent.
#[derive(Clone, Debug)]
pub enum Observation {
    /// What this process's clock and the API server's showed at one moment. It is the first message
    /// after each connection.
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
    Unreachable { problem: String, at: Time },
    /// The cluster answered, so every watch that is not known to be broken counts as complete up to
    /// `at`.
    Alive { at: Time },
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
    /// An object was added, changed or deleted, or was found in a list.
    Object(Box<Sighting>),
}

impl Observation {
    /// Moves the times that were taken from this process's clock, to correct for that clock's
    /// error.
    pub fn shift(&mut self, by: TimeDelta) {
        match self {
            Self::ClocksRead { .. } | Self::Interrupted { .. } => {}
            Self::Connected { at, .. }
            | Self::Unreachable { at, .. }
            | Self::Alive { at }
            | Self::Listed { at, .. } => *at += by,
            Self::Progress { progress, .. } => progress.shift(by),
            Self::Object(sighting) => {
                sighting.at += by;
                if let Some(since) = &mut sighting.unseen_since {
                    *since += by;
                }
            }
        }
    }
}

/// How far the watch of one resource has got.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// A list began `at` a time, and shows the cluster at this `resourceVersion`, or 0 if that is
    /// not a number.
    Listing { version: u64, at: Time },
    /// The watch broke at some time after its last sign of life, and is being resumed.
    Paused { since: Time },
    /// Something ended in this time, while the watch was broken.
    Missed(Range),
    /// Every change up to `at` has been reported.
    Complete { at: Time },
}

impl Progress {
    fn shift(&mut self, by: TimeDelta) {
        match self {
            Self::Listing { at, .. } | Self::Complete { at } => *at += by,
            Self::Paused { since } => *since += by,
            Self::Missed(range) => {
                range.from += by;
                range.to += by;
            }
        }
    }
}

/// One object, as it was seen at one moment.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub resource: Resource,
    pub uid: String,
    /// Its `resourceVersion`, or 0 if that is not a number.
    pub version: u64,
    pub at: Time,
    /// Whether this state was found afterwards, by a list or by a watch that was catching up.
    /// Otherwise the change was seen as it happened.
    pub listed: bool,
    /// Whether this was its last state.
    pub deleted: bool,
    /// This is set if the sighting comes late: the change happened between this time and `at`.
    pub unseen_since: Option<Time>,
    pub content: Content,
}

impl Sighting {
    /// The sighting of something that a cloud account listed `at` a time. A cloud gives no
    /// `resourceVersion`, so that time stands in for one.
    pub fn in_cloud_list(resource: Resource, uid: String, content: Content, at: Time) -> Self {
        Self {
            resource,
            uid,
            version: at.timestamp().unsigned_abs(),
            at,
            listed: true,
            deleted: false,
            unseen_since: None,
            content,
        }
    }

    /// All of the sighting but its content.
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
    /// A Node, a Karpenter claim or a cloud's instance.
    Node(Box<Snapshot>),
    /// An object that says how nodes are launched, such as a NodePool.
    Template(Box<LiveObject>),
    Event(Box<Event>),
    Pod(Box<Pod>),
    /// Another object that bears on pods, such as a DaemonSet.
    Other(Box<ClusterObject>),
    /// An installation of a component that advisories know, such as Karpenter.
    Install(Install),
    /// The node groups that cluster-autoscaler's status says it is backing off from.
    Backoffs(Vec<Backoff>),
}

impl From<ClusterObject> for Content {
    fn from(object: ClusterObject) -> Self {
        Self::Other(Box::new(object))
    }
}

impl Content {
    /// The name by which a user knows the object. It can be stored and logged even if the rest
    /// cannot.
    pub fn name(&self) -> String {
        let name = match self {
            Self::Node(snapshot) => snapshot.name.clone(),
            Self::Template(live) => live.name().to_owned(),
            Self::Event(event) => format!("{} on {}", event.reason, event.subject.path()),
            Self::Pod(pod) => format!("{}/{}", pod.namespace, pod.name),
            Self::Other(object) => object.path(),
            Self::Install(install) => format!("{}/{}", install.namespace, install.name),
            Self::Backoffs(_) => "cluster-autoscaler-status".to_owned(),
        };
        clean(&name, 400)
    }
}
