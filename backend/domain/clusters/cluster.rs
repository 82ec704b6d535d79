//! A cluster as the API and the pages show it, and the rules that give it its status.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::kubernetes::clocks::ClockDifference;
use crate::domain::kubernetes::pod::Usage;
use crate::domain::kubernetes::resource::{Resource, Watch, WatchState};
use crate::domain::nodes::view::Node;
use crate::domain::pools::pool::Tally;

/// A collector reports every few seconds. After this long a silence, none is at work.
const LONGEST_SILENCE: TimeDelta = TimeDelta::seconds(45);

/// The problem of a cluster that no collector is at work on.
pub const SILENCE: &str = "No nodeledger process has reported on it lately. \
                           The log of nodeledger may say why.";

/// What is stored of a cluster counts as its present state for this long.
const LONGEST_LAG: TimeDelta = TimeDelta::minutes(2);

vocabulary! {
    /// Where a cluster's credentials come from.
    Source {
        Context = "context", "Kubeconfig context";
        InCluster = "in-cluster", "In-cluster service account";
        Stored = "stored", "Stored kubeconfig";
        Eks = "eks", "EKS, through a cloud account";
        Demo = "demo", "Simulation";
    }
}

impl Source {
    /// Whether a user connected the cluster through the API or a page, and not with a flag.
    pub fn is_stored(self) -> bool {
        matches!(self, Self::Stored | Self::Eks)
    }
}

vocabulary! {
    /// `ok` means that all that nodeledger watches in the cluster has been listed and stored. It
    /// may still lack the permission to read optional resources, such as DaemonSets.
    ClusterStatus {
        Syncing = "syncing", "Syncing";
        Ok = "ok", "Watching";
        Degraded = "degraded", "Degraded";
        Unreachable = "unreachable", "Unreachable";
    }
}

/// A Kubernetes cluster.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Cluster {
    pub id: ClusterId,
    pub name: String,
    pub source: Source,
    pub status: ClusterStatus,
    /// Why the cluster is unreachable, and what to do about it.
    pub problem: Option<String>,
    pub problem_since: Option<DateTime<Utc>>,
    /// The API server's version.
    pub version: Option<String>,
    /// The UID of `kube-system`, bound at first contact.
    pub uid: Option<String>,
    /// Set while the cluster answers with another UID. Collection waits until an admin accepts it.
    pub changed_uid: Option<String>,
    /// Whether templates may be applied here, given `--allow-apply`.
    pub apply_enabled: bool,
    pub created_at: DateTime<Utc>,
    pub archived_at: Option<DateTime<Utc>>,
    /// The last instant at which its nodes were known. Cost runs to here.
    pub watched_until: Option<DateTime<Utc>>,
    /// The state of the watch of each kind of object.
    pub watches: Vec<Watch>,
    /// The clocks that disagree with the one by which its times are recorded. Empty if all agree.
    pub clock_differences: Vec<ClockDifference>,
    /// When its resource versions were last seen to go back, as they do when etcd is restored from
    /// a backup.
    pub restored_at: Option<DateTime<Utc>>,
    /// Null if it has no live node, or its pods are not being watched.
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Cluster {
    /// Whether the present state of its nodes is unknown.
    pub fn is_unseen(&self) -> bool {
        let cannot_watch_nodes = self
            .watches
            .iter()
            .any(|watch| watch.resource == Resource::Nodes && watch.is_broken());
        self.status == ClusterStatus::Unreachable || cannot_watch_nodes
    }

    /// Whether what is stored of it is whole and up to date. That is not so while it is being
    /// listed, as after each start, nor while its collector works off a backlog.
    pub fn is_current(&self, now: Time) -> bool {
        let is_recent = self.watched_until.is_some_and(|at| now - at <= LONGEST_LAG);
        is_recent && !self.is_unseen() && self.status != ClusterStatus::Syncing
    }

    /// Whether the present state of a node's Node or claim could not be stored.
    pub fn leaves_out(&self, node: &Node) -> bool {
        let machine_watches = self
            .watches
            .iter()
            .filter(|watch| watch.resource.is_machine());
        let mut left_out = machine_watches.flat_map(|watch| &watch.left_out);
        left_out.any(|name| *name == node.name || Some(name) == node.claim_name.as_ref())
    }

    /// When its etcd was restored, if that was in the last week.
    pub fn recent_restore(&self, now: &Time) -> Option<Time> {
        self.restored_at
            .filter(|at| *now - *at < TimeDelta::weeks(1))
    }

    /// The names of the optional resources that nodeledger has not been allowed to read.
    pub fn not_granted(&self) -> Vec<&'static str> {
        let watches = self.watches.iter().filter(|watch| watch.is_not_granted());
        watches.map(|watch| watch.resource.label()).collect()
    }

    /// One sentence for each thing that makes it `degraded`.
    pub fn shortcomings(&self) -> Vec<String> {
        let mut unread = Vec::new();
        let mut unstored = Vec::new();
        for watch in &self.watches {
            if watch.is_broken() {
                unread.push(watch.resource.label());
            }
            if !watch.left_out.is_empty() {
                unstored.push(watch.resource.label());
            }
        }

        let mut sentences = Vec::new();
        if !unread.is_empty() {
            sentences.push(format!("Cannot read: {}.", unread.join(", ")));
        }
        if !unstored.is_empty() {
            sentences.push(format!(
                "Some objects cannot be stored: {}.",
                unstored.join(", ")
            ));
        }
        sentences.extend(self.clock_differences.iter().map(ClockDifference::sentence));
        sentences
    }
}

/// The problem to show for a cluster whose collector last reported at `heard_at`, if that is too
/// long ago. Both times must come from the same clock.
pub fn silence(heard_at: Time, now: Time) -> Option<String> {
    if now - heard_at <= LONGEST_SILENCE {
        return None;
    }
    Some(SILENCE.to_owned())
}

/// A cluster's status, which is the worst of those that apply.
pub fn status(has_problem: bool, watches: &[Watch], clocks: &[ClockDifference]) -> ClusterStatus {
    let is_incomplete = watches
        .iter()
        .any(|watch| watch.is_broken() || !watch.left_out.is_empty());
    let is_syncing = watches
        .iter()
        .any(|watch| watch.state == WatchState::Syncing);

    if has_problem {
        ClusterStatus::Unreachable
    } else if is_incomplete || !clocks.is_empty() {
        ClusterStatus::Degraded
    } else if is_syncing || watches.is_empty() {
        ClusterStatus::Syncing
    } else {
        ClusterStatus::Ok
    }
}
