//! A [`NodeRecord`] tells one machine's life: what it was, when it came and went, and what it is
//! billed as.
//!
//! This file has the data and the questions that it answers. [`super::assemble`] works it out.

use chrono::TimeDelta;

use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::downtime::Stop;
use crate::domain::records::object::{Object, TimeCorrection};
use crate::domain::records::tenure::{Payer, Tenure};

/// A launch that is not ready after this long is stuck.
pub(super) const LONGEST_LAUNCH: TimeDelta = TimeDelta::minutes(10);

/// In a normal removal, a machine's Node, claim and instance all go within this time.
pub(super) const LONGEST_TEARDOWN: TimeDelta = TimeDelta::minutes(10);

/// The labels that name the image which a node booted from.
const IMAGE_LABELS: &[&str] = &[
    "eks.amazonaws.com/nodegroup-image",
    "kubernetes.azure.com/node-image-version",
    "karpenter.k8s.aws/instance-ami-id",
];

/// One machine's life, from its request to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeRecord {
    pub id: NodeId,
    pub claim: Option<Object>,
    /// The machine's latest Node.
    pub node: Option<Object>,
    /// The cloud's instance, as of its latest start.
    pub instance: Option<Object>,
    /// The latest state of the machine: its Node's, filled in from its claim's.
    pub snapshot: Snapshot,
    /// What kind of machine it is.
    pub class: Classification,
    /// The names of the fields of `class` that a template gave.
    pub from_template: Vec<&'static str>,
    /// When the claim was created.
    pub requested_at: Option<Time>,
    /// When the cloud started the instance.
    pub launched_at: Option<Time>,
    /// When the kubelet joined the cluster.
    pub registered_at: Option<Time>,
    pub ready_at: Option<Time>,
    /// When the drain or the deletion began.
    pub draining_at: Option<Time>,
    /// When the machine was first known to run, or else to be requested.
    pub started_at: Time,
    /// When the machine was known to have ended.
    pub ended_at: Option<Time>,
    /// Set if the end was not seen. It then lies between this time and `ended_at`.
    pub ended_after: Option<Time>,
    /// `None` if no machine was launched.
    pub billing: Option<Billing>,
    /// The times in which the machine was powered off, oldest first.
    pub stops: Vec<Stop>,
    /// The times of its Nodes and claim that could not be true.
    pub corrections: Vec<TimeCorrection>,
    /// Set once the machine is known to be a cloud's instance that was launched.
    pub tenure: Option<Tenure>,
    /// Set if the machine is also a node of another cluster, which had it first.
    pub payer: Option<Payer>,
}

impl NodeRecord {
    /// The version of the rules that turn objects, events and pods into records, causes and cost
    /// lines. Raise it when they would give another answer for what is stored: a background job
    /// then derives every older record again.
    pub const VERSION: i32 = 3;

    /// The machine's objects in the cluster: its claim, and then its Node.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.claim.iter().chain(&self.node)
    }

    /// The name of the Node, even if only the claim was seen to give it.
    pub fn name(&self) -> &str {
        if self.node.is_none()
            && let Some(claim) = &self.snapshot.claim
            && let Some(node_name) = &claim.node_name
        {
            return node_name;
        }
        &self.snapshot.name
    }

    pub fn pool_id(&self, cluster: ClusterId) -> Option<PoolId> {
        let provisioner = self.class.provisioner?;
        let pool = self.class.pool.as_deref()?;
        Some(cluster.pool(provisioner, pool))
    }

    /// The id of the machine's image, or else the name of its operating system.
    pub fn image(&self) -> Option<&str> {
        let claim = self.snapshot.claim.as_ref();
        let from_claim = claim.and_then(|claim| claim.image_id.as_deref());
        let from_label = self.snapshot.first_label(IMAGE_LABELS);
        let from_kubelet = self.snapshot.system.os_image.as_deref();
        from_claim.or(from_label).or(from_kubelet)
    }

    pub fn is_ready(&self) -> bool {
        let Some(node) = &self.node else {
            return false;
        };
        self.ended_at.is_none() && node.gone.is_none() && node.latest.holding("Ready").is_some()
    }

    /// When the launch began: at the request, or else when the machine was first known to run.
    pub fn began_at(&self) -> Time {
        self.requested_at.unwrap_or(self.started_at)
    }

    /// When the removal began, or else when the machine was last seen. Returns `None` until it is
    /// being deleted.
    pub fn removed_at(&self) -> Option<Time> {
        if self.ended_at.is_some() {
            self.draining_at.or(self.ended_after).or(self.ended_at)
        } else if self.is_being_deleted() {
            self.draining_at
        } else {
            None
        }
    }

    /// Whether [`Self::removed_at`] is exact, and not the start of a gap in watching.
    pub fn is_removal_timed(&self) -> bool {
        self.draining_at.is_some() || self.ended_after.is_none()
    }

    /// Whether the Node or claim has a `deletionTimestamp`. Unlike a taint, that is final.
    pub fn is_being_deleted(&self) -> bool {
        let mut present = self.objects().filter(|object| object.gone.is_none());
        self.ended_at.is_none() && present.any(|object| object.latest.deleting_at.is_some())
    }

    /// When Karpenter chose the node for a disruption, which is when it asks for any replacement.
    pub fn disrupted_at(&self) -> Option<Time> {
        let claim = self.claim.as_ref()?;
        claim.latest.holding("DisruptionReason")?.since
    }

    /// Takes back a launch that the claim reported, and that the cloud then refused.
    pub fn forget_launch(&mut self) {
        self.billing = None;
        self.launched_at = None;
        self.class.instance_id = None;
        self.started_at = self.began_at();
    }

    /// How long the launch took. Returns `None` unless both of its ends can be trusted.
    pub fn seconds_to_ready(&self) -> Option<i64> {
        let first = self.objects().next()?;
        let ready_at = self.ready_at?;
        let taken = ready_at - self.began_at();

        // On a Node that was ready when first seen, the time may be that of a later recovery.
        let may_be_a_recovery =
            !first.is_claim() && ready_at < first.first_seen_at && taken > LONGEST_LAUNCH;
        if may_be_a_recovery || first.has_corrected_launch() || taken < TimeDelta::zero() {
            return None;
        }
        Some(taken.num_seconds())
    }
}
