//! The Kubernetes resources that are watched, and the state of each watch.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;

/// A working watch is confirmed every few seconds. One that was not for this long has stalled.
const STALE_AFTER: TimeDelta = TimeDelta::minutes(1);

vocabulary! {
    /// Something that nodeledger reads from a cluster.
    Resource {
        Identity = "identity", "Namespace kube-system";
        Nodes = "nodes", "Nodes";
        NodeClaims = "nodeclaims", "Karpenter NodeClaims";
        Machines = "machines", "Karpenter Machines";
        NodePools = "nodepools", "Karpenter NodePools";
        Provisioners = "provisioners", "Karpenter Provisioners";
        Ec2NodeClasses = "ec2nodeclasses", "Karpenter EC2NodeClasses";
        AwsNodeTemplates = "awsnodetemplates", "Karpenter AWSNodeTemplates";
        AksNodeClasses = "aksnodeclasses", "Karpenter AKSNodeClasses";
        NodeClasses = "nodeclasses", "EKS Auto Mode NodeClasses";
        Instances = "instances", "Cloud instances";
        Events = "events", "Events";
        Pods = "pods", "Pods";
        Deployments = "deployments", "Deployments";
        AutoscalerStatus = "autoscaler-status", "cluster-autoscaler's status";
        DaemonSets = "daemonsets", "DaemonSets";
        PodBudgets = "poddisruptionbudgets", "PodDisruptionBudgets";
        Namespaces = "namespaces", "Namespaces";
        VolumeClaims = "persistentvolumeclaims", "PersistentVolumeClaims";
        Volumes = "persistentvolumes", "PersistentVolumes";
        StorageClasses = "storageclasses", "StorageClasses";
        PodAutoscalers = "horizontalpodautoscalers", "HorizontalPodAutoscalers";
        Services = "services", "Services";
    }
}

impl Resource {
    /// The resources without which a cluster is still `ok`. Their objects are `ClusterObject`s.
    pub const OPTIONAL: [Self; 8] = [
        Self::DaemonSets,
        Self::PodBudgets,
        Self::Namespaces,
        Self::VolumeClaims,
        Self::Volumes,
        Self::StorageClasses,
        Self::PodAutoscalers,
        Self::Services,
    ];

    pub fn is_optional(self) -> bool {
        Self::OPTIONAL.contains(&self)
    }

    /// Whether this resource's objects stand for machines, so that an object's end stops a cost.
    pub fn is_machine(self) -> bool {
        matches!(self, Self::Nodes | Self::NodeClaims | Self::Machines)
    }

    /// The feature that is lost if this resource cannot be read.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Identity => "Noticing a cluster that was connected twice or rebuilt",
            Self::Nodes => "Nodes and their cost",
            Self::NodePools | Self::Provisioners => {
                "Templates, and pools that are empty, static or deleted"
            }
            Self::Ec2NodeClasses
            | Self::AwsNodeTemplates
            | Self::AksNodeClasses
            | Self::NodeClasses => "Templates",
            Self::NodeClaims | Self::Machines => {
                "Launch times, failed launches and Karpenter's reasons"
            }
            Self::Instances => "True launch and end times, and machines that never joined",
            Self::Events => "Why nodes came and went",
            Self::Pods => "Who asked for a node, whether it was used, and plans",
            Self::Deployments => "The versions of Karpenter, Luna and MKE, for advisories",
            Self::AutoscalerStatus => "Node groups that cannot grow",
            Self::DaemonSets => "The room that daemons take on new nodes, in plans",
            Self::PodBudgets => "Nodes that cannot be drained, in plans",
            Self::Namespaces => "Pod affinities that select namespaces by label, in plans",
            Self::VolumeClaims | Self::Volumes | Self::StorageClasses => {
                "The zones to which volumes tie pods, in plans"
            }
            Self::PodAutoscalers => "How many pods an autoscaled workload keeps in a plan",
            Self::Services => "No feature. Their types and load balancers are recorded",
        }
    }
}

vocabulary! {
    /// The state of a watch. `absent` means that the cluster does not have the resource's CRD,
    /// which is no fault. `polled` means that the resource may be listed but not watched, and is
    /// listed again and again.
    WatchState {
        Syncing = "syncing", "Listing";
        Ok = "ok", "Watching";
        Polled = "polled", "Polling";
        Absent = "absent", "Not installed";
        Forbidden = "forbidden", "No permission";
        Failed = "failed", "Failing";
    }
}

impl WatchState {
    /// Whether someone should mend a watch of this resource that is in this state.
    pub fn is_fault_of(self, resource: Resource) -> bool {
        self == Self::Failed || (self == Self::Forbidden && !resource.is_optional())
    }
}

/// How reading one resource is going.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Watch {
    pub resource: Resource,
    pub state: WatchState,
    /// What is wrong, and how to mend it.
    pub detail: Option<String>,
    pub watched_until: Option<DateTime<Utc>>,
    /// The names of the objects whose present state could not be stored, up to 100. The log has the
    /// cause.
    pub left_out: Vec<String>,
}

impl Watch {
    /// Whether the watch has a fault that someone should mend.
    pub fn is_broken(&self) -> bool {
        self.state.is_fault_of(self.resource)
    }

    /// Whether this is an optional resource that nodeledger has not been allowed to read.
    pub fn is_not_granted(&self) -> bool {
        self.state == WatchState::Forbidden && self.resource.is_optional()
    }

    /// A sentence that says why the stored objects may not be the present ones, if that is so.
    pub fn doubt(&self, now: Time) -> Option<String> {
        let objects = self.resource.label();
        match self.state {
            WatchState::Absent => None,
            WatchState::Syncing => Some(format!("{objects} are still being listed.")),
            WatchState::Forbidden => {
                Some(format!("nodeledger has no permission to read {objects}."))
            }
            WatchState::Failed => Some(format!("The watch of {objects} is failing.")),
            WatchState::Ok | WatchState::Polled if !self.left_out.is_empty() => {
                Some(format!("Some {objects} could not be stored."))
            }
            WatchState::Ok | WatchState::Polled => {
                let last_known = self.watched_until?;
                if now - last_known <= STALE_AFTER {
                    return None;
                }
                let when = last_known.format("%F at %R UTC");
                Some(format!("{objects} were last known on {when}."))
            }
        }
    }
}
