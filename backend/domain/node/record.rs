//! One machine's life, as a pure function of its objects.

use chrono::TimeDelta;

use super::{Object, Snapshot, Trouble};
use crate::domain::{
    classify::{Class, classify},
    cost::Billing,
    history::autoscaler,
    ids::{ClusterId, NodeId, PoolId},
    time::Time,
};

/// A launch that is not ready after this long is stuck.
const PATIENCE: TimeDelta = TimeDelta::minutes(10);

/// Taints that are set when a drain begins. Karpenter's is not: it comes before the replacement is launched.
const DRAIN_TAINTS: &[&str] = &[
    autoscaler::REMOVAL_TAINT,
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/scheduled-maintenance",
    "aws-node-termination-handler/asg-lifecycle-termination",
    "cloud.google.com/impending-node-termination",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: NodeId,
    pub claim: Option<Object>,
    /// Its latest Node.
    pub node: Option<Object>,
    /// The latest look at the machine: its Node's, filled in from its claim's.
    pub snapshot: Snapshot,
    pub class: Class,
    pub requested_at: Option<Time>,
    pub launched_at: Option<Time>,
    pub registered_at: Option<Time>,
    pub ready_at: Option<Time>,
    pub draining_at: Option<Time>,
    /// When it was first known to run, or else to be requested.
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub ended_after: Option<Time>,
    /// `None` if no machine was launched.
    pub billing: Option<Billing>,
}

impl Record {
    /// From one of the machines that [`group`](super::group) gives.
    pub fn of(objects: &[&Object]) -> Option<Self> {
        let first = *objects.first()?;
        let claim = first.is_claim().then_some(first);
        let nodes = &objects[usize::from(claim.is_some())..];
        let node = nodes.iter().copied().max_by_key(|node| (node.gone.is_none(), node.latest.created_at));
        let snapshot = node.unwrap_or(first).latest.filled_from(&first.latest);
        let class = classify(&snapshot);

        let since = |condition| claim?.latest.holding(condition)?.since;
        let registered_at =
            since("Registered").into_iter().chain(nodes.first().map(|node| node.latest.created_at)).min();
        let has_machine =
            |claim: &&Object| claim.latest.provider_id.is_some() || claim.latest.holding("Launched").is_some();
        let launched_at = since("Launched");
        let billed_from = launched_at.or(claim.filter(has_machine).map(|claim| claim.latest.created_at));
        let running_at = billed_from.into_iter().chain(registered_at).min();
        let requested_at = claim.and_then(|claim| running_at.into_iter().chain([claim.latest.created_at]).min());
        let started_at = running_at.or(requested_at)?;

        // It has ended when all of its objects have. A cluster's clock can be ahead of ours.
        let ends: Option<Vec<_>> = objects.iter().map(|object| object.gone).collect();
        let last_seen_at = ends.iter().flatten().map(|gone| gone.last_seen_at.max(started_at)).max();
        let ended_at = ends.iter().flatten().map(|gone| gone.at.max(started_at)).max();
        let drains = node.iter().flat_map(|node| DRAIN_TAINTS.iter().filter_map(|key| node.tainted_at(key)));
        let changed = node.into_iter().chain(claim).find(|object| !object.earlier_shapes.is_empty());
        Some(Self {
            id: first.id.into(),
            requested_at,
            launched_at,
            registered_at,
            // Karpenter also waits for start-up taints and devices, so its word counts over the kubelet's.
            ready_at: first.ready_at,
            draining_at: drains
                .chain(claim.into_iter().chain(node).filter_map(|object| object.latest.deleting_at))
                .min(),
            started_at,
            ended_at,
            ended_after: last_seen_at.filter(|_| last_seen_at < ended_at),
            billing: running_at.map(|from| Billing {
                from,
                to: last_seen_at,
                earlier_shapes: changed.map(|object| object.earlier_shapes.clone()).unwrap_or_default(),
                shape: class.clone().into(),
            }),
            claim: claim.cloned(),
            node: node.cloned(),
            snapshot,
            class,
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.claim.iter().chain(&self.node)
    }

    /// Its Node's name, even if only its claim was seen to give it.
    pub fn name(&self) -> &str {
        let given = self.snapshot.claim.as_ref().and_then(|claim| claim.node_name.as_deref());
        given.filter(|_| self.node.is_none()).unwrap_or(&self.snapshot.name)
    }

    pub fn pool_id(&self, cluster: ClusterId) -> Option<PoolId> {
        Some(cluster.pool(self.class.provisioner?, self.class.pool.as_deref()?))
    }

    pub fn image(&self) -> Option<&str> {
        let claimed = self.snapshot.claim.as_ref().and_then(|claim| claim.image_id.as_deref());
        let labels = [
            "eks.amazonaws.com/nodegroup-image",
            "kubernetes.azure.com/node-image-version",
            "karpenter.k8s.aws/instance-ami-id",
        ];
        claimed.or(self.snapshot.first_label(&labels)).or(self.snapshot.system.os_image.as_deref())
    }

    pub fn is_ready(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.gone.is_none() && node.latest.holding("Ready").is_some())
    }

    /// When its removal began, or else when it was last seen. `None` while it lives.
    pub fn removed_at(&self) -> Option<Time> {
        self.ended_at.map(|ended_at| self.draining_at.or(self.ended_after).unwrap_or(ended_at))
    }

    /// Whether [`Self::removed_at`] is exact, and not the start of a gap.
    pub fn is_removal_timed(&self) -> bool {
        self.draining_at.is_some() || self.ended_after.is_none()
    }

    pub fn seconds_to_ready(&self) -> Option<i64> {
        let (first, ready_at) = (self.objects().next()?, self.ready_at?);
        let taken = ready_at - self.requested_at.unwrap_or(self.started_at);
        // On a Node that was ready when first seen, the condition's time may be that of a later recovery.
        let trusted = first.is_claim() || first.first_seen_at <= ready_at || taken <= PATIENCE;
        (trusted && taken >= TimeDelta::zero()).then(|| taken.num_seconds())
    }

    /// What is wrong with a live node, and from when on that counts.
    pub fn trouble(&self) -> Option<(Trouble, Time)> {
        let (present, gone): (Vec<_>, Vec<_>) = self.objects().partition(|object| object.gone.is_none());
        let (left, gone_at) = (present.first()?, gone.first().and_then(|object| object.gone));
        if let Some(gone) = gone_at {
            // In a normal removal one of the two goes a little before the other.
            let grace = if left.latest.deleting_at.is_some() { PATIENCE } else { TimeDelta::zero() };
            return Some((Trouble::Orphan, gone.at + grace));
        }
        // A Node that was not ready when found may have been ready before.
        let seen_from_birth =
            left.is_claim() || !left.found_by_list || left.first_seen_at - left.latest.created_at < PATIENCE;
        let stuck = self.ready_at.is_none() && self.draining_at.is_none() && seen_from_birth;
        stuck.then(|| (Trouble::Stuck, self.requested_at.unwrap_or(self.started_at) + PATIENCE))
    }
}
