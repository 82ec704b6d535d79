//! The Kubernetes resources that are watched, and the state of each watch.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::vocabulary::vocabulary;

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
    }
}

impl Resource {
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
            Self::Pods => "Who asked for a node, and whether it was used",
            Self::Deployments => "The versions of Karpenter, Luna and MKE, for advisories",
            Self::AutoscalerStatus => "Node groups that cannot grow",
        }
    }
}

vocabulary! {
    /// The state of a watch. `absent` means that the cluster does not have the resource's CRD,
    /// which is no fault.
    WatchState {
        Syncing = "syncing", "Listing";
        Ok = "ok", "Watching";
        Absent = "absent", "Not installed";
        Forbidden = "forbidden", "No permission";
        Failed = "failed", "Failing";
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
        matches!(self.state, WatchState::Forbidden | WatchState::Failed)
    }
}
