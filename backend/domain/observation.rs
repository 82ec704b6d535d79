//! What collectors report. Real clusters and the demo both reach the store through these.

use super::{
    advisor::Install,
    classify::Provisioner,
    cluster::{Resource, WatchState},
    history::{Event, autoscaler::Backoff},
    node::Snapshot,
    pod::Pod,
    template::live::LiveObject,
    time::Time,
};

#[derive(Clone, Debug)]
pub enum Observation {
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
    /// The cluster answered, so every sound watch was complete up to `at`.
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
    Object(Box<Sighting>),
}

/// An object as it was at one moment.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub resource: Resource,
    pub uid: String,
    /// Its `resourceVersion`, or 0 if that is not a number.
    pub version: u64,
    pub at: Time,
    /// Whether a list found it, as opposed to a watch seeing it change.
    pub listed: bool,
    /// Whether this was its last state.
    pub deleted: bool,
    pub content: Content,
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

#[derive(Clone, Debug, Hash)]
pub struct PoolDeclaration {
    pub provisioner: Provisioner,
    pub name: String,
    /// Set for a pool of fixed size.
    pub replicas: Option<i64>,
    pub deleting_at: Option<Time>,
}
