//! Clusters, and how well each is being watched.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::kubernetes::clocks::ClockDifference;
use crate::domain::kubernetes::resource::{Resource, Watch, WatchState};
use crate::domain::nodes::view::Node;
use crate::domain::pools::pool::Tally;

/// A collector reports every few seconds. After this long a silence, none is at work.
const SILENCE: TimeDelta = TimeDelta::seconds(45);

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
    /// Whether it was connected over HTTP, and not named by a flag.
    pub fn is_stored(self) -> bool {
        matches!(self, Self::Stored | Self::Eks)
    }
}

vocabulary! {
    /// `ok` means that all that nodeledger watches in the cluster has been listed and stored.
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
    pub watches: Vec<Watch>,
    /// The clocks that disagree with the one by which its times are recorded. Empty if all agree.
    pub clock_differences: Vec<ClockDifference>,
    /// When its resource versions were last seen to go back, as they do when etcd is restored from a backup.
    pub restored_at: Option<DateTime<Utc>>,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Cluster {
    /// Whether its nodes' present state is unknown.
    pub fn is_unseen(&self) -> bool {
        self.status == ClusterStatus::Unreachable
            || self
                .watches
                .iter()
                .any(|watch| watch.resource == Resource::Nodes && watch.is_broken())
    }

    /// Whether the present state of a node's Node or claim could not be stored.
    pub fn leaves_out(&self, node: &Node) -> bool {
        let of_machines = self
            .watches
            .iter()
            .filter(|watch| watch.resource.is_machine());
        let mut names = of_machines.flat_map(|watch| &watch.left_out);
        names.any(|name| *name == node.name || Some(name) == node.claim_name.as_ref())
    }

    /// When its etcd was restored, if that was in the last week.
    pub fn recent_restore(&self, now: &Time) -> Option<Time> {
        self.restored_at
            .filter(|at| *now - *at < TimeDelta::weeks(1))
    }

    /// What makes it `degraded`, in sentences. Empty if nothing does.
    pub fn shortcomings(&self) -> Vec<String> {
        let labels = |applies: fn(&Watch) -> bool| {
            let watches = self.watches.iter().filter(|watch| applies(watch));
            Vec::from_iter(watches.map(|watch| watch.resource.label())).join(", ")
        };
        let unread = labels(Watch::is_broken);
        let unstored = labels(|watch| !watch.left_out.is_empty());
        let mut sentences = Vec::new();
        if !unread.is_empty() {
            sentences.push(format!("Cannot read: {unread}."));
        }
        if !unstored.is_empty() {
            sentences.push(format!("Some objects cannot be stored: {unstored}."));
        }
        sentences.extend(self.clock_differences.iter().map(ClockDifference::sentence));
        sentences
    }
}

/// The problem of a cluster whose collector has not reported since `heard_at`, if that is too long.
/// Both times must be of one clock.
pub fn silence(heard_at: Time, now: Time) -> Option<String> {
    (now - heard_at > SILENCE).then(|| {
        "No nodeledger process has reported on it lately. The log of nodeledger may say why."
            .to_owned()
    })
}

pub fn status(has_problem: bool, watches: &[Watch], clocks: &[ClockDifference]) -> ClusterStatus {
    if has_problem {
        ClusterStatus::Unreachable
    } else if !clocks.is_empty()
        || watches
            .iter()
            .any(|watch| watch.is_broken() || !watch.left_out.is_empty())
    {
        ClusterStatus::Degraded
    } else if watches.is_empty()
        || watches
            .iter()
            .any(|watch| watch.state == WatchState::Syncing)
    {
        ClusterStatus::Syncing
    } else {
        ClusterStatus::Ok
    }
}
