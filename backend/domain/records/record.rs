//! One machine's life, as a pure function of its objects.

use chrono::TimeDelta;

use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::kubernetes::snapshot::{Machine, REMOVAL_TAINT, Snapshot};
use crate::domain::prices::shape::Size;
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::downtime::{self, LONGEST_SILENCE, Stop};
use crate::domain::records::object::{Object, TimeCorrection};
use crate::domain::records::tenure::{Payer, Tenure};
use crate::domain::records::trouble::Trouble;

/// A launch that is not ready after this long is stuck.
const PATIENCE: TimeDelta = TimeDelta::minutes(10);

/// An instance that was launched longer than this before it joined was not launched for the cluster.
const BOOT: TimeDelta = TimeDelta::hours(1);

/// How long an instance without a Node is taken to run on after a list had it. Lists come every 5 minutes.
const LISTING_TRUST: TimeDelta = TimeDelta::minutes(10);

/// Taints that are set when a drain begins. Karpenter's is not: it comes before the replacement is launched.
const DRAIN_TAINTS: &[&str] = &[
    REMOVAL_TAINT,
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/scheduled-maintenance",
    "aws-node-termination-handler/asg-lifecycle-termination",
    "cloud.google.com/impending-node-termination",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeRecord {
    pub id: NodeId,
    pub claim: Option<Object>,
    /// Its latest Node.
    pub node: Option<Object>,
    pub instance: Option<Object>,
    /// The latest look at the machine: its Node's, filled in from its claim's.
    pub snapshot: Snapshot,
    pub class: Classification,
    /// The fields of its class that a template gave.
    pub from_template: Vec<&'static str>,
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
    /// Oldest first.
    pub stops: Vec<Stop>,
    /// The times of its Nodes and claim that could not be true.
    pub corrections: Vec<TimeCorrection>,
    /// Set once it is known to be a cloud's instance that was launched.
    pub tenure: Option<Tenure>,
    /// Set if it is also a node of another cluster, which had it first.
    pub payer: Option<Payer>,
}

impl NodeRecord {
    /// The version of the rules that turn objects, events and pods into records, causes and cost lines. Raise it when
    /// they would give another answer for what is stored: a background job then derives every older record again.
    pub const VERSION: i32 = 2;

    /// From one of the machines that [`group`](crate::domain::records::group::group) gives.
    pub fn of(objects: &[&Object]) -> Option<Self> {
        let first = *objects.first()?;
        let (objects, instances) =
            objects.split_at(objects.partition_point(|object| !object.is_instance()));
        let instance = instances.last().copied();
        let claim = first.is_claim().then_some(first);
        let nodes = &objects[usize::from(claim.is_some())..];
        let node = nodes
            .iter()
            .copied()
            .max_by_key(|node| (node.gone.is_none(), node.latest.created_at));
        let snapshot = node.unwrap_or(first).latest.filled_from(&first.latest);
        let class = instance.map_or_else(
            || classify(&snapshot),
            |instance| classify(&snapshot.filled_from(&instance.latest)),
        );

        let since = |condition| claim?.latest.holding(condition)?.since;
        let registered_at = since("Registered")
            .into_iter()
            .chain(nodes.first().map(|node| node.latest.created_at))
            .min();
        let has_machine = |claim: &&Object| {
            claim.latest.provider_id.is_some() || claim.latest.holding("Launched").is_some()
        };
        // One that was seen before it joined has been billed to the cluster already.
        let is_for_cluster = |instance: &&&Object| {
            let at = instance.latest.created_at;
            objects.is_empty()
                || instance.first_seen_at < first.latest.created_at
                || (at - TimeDelta::minutes(15)..=at + BOOT).contains(&first.latest.created_at)
                    && registered_at.is_none_or(|joined| at <= joined)
        };
        let launched_at = instances
            .first()
            .filter(is_for_cluster)
            .map(|first| first.latest.created_at)
            .or(since("Launched"));
        let billed_from = launched_at.or(claim
            .filter(has_machine)
            .map(|claim| claim.latest.created_at));
        let running_at = billed_from.into_iter().chain(registered_at).min();
        let requested_at = claim.and_then(|claim| {
            running_at
                .into_iter()
                .chain([claim.latest.created_at])
                .min()
        });
        let started_at = running_at.or(requested_at)?;

        // A cluster's clock can be ahead of ours.
        let end = end(objects, node, instance)
            .map(|(last_seen_at, at)| (last_seen_at.max(started_at), at.max(started_at)));
        let end = end.filter(|_| downtime::parked_since(node, instance).is_none());
        let (last_seen_at, ended_at) = end.unzip();
        let stops = downtime::stops(node, instances);
        let stopped_since = stops
            .last()
            .filter(|stop| stop.to.is_none())
            .map(|stop| stop.from);
        let silent_since = lost_since(&class, node, instance).map(|since| since.max(started_at));
        let is_silence_explained = stopped_since.is_some() || silent_since.is_some();
        let capacity = snapshot.capacity.unwrap_or_default();
        let drains = node
            .iter()
            .flat_map(|node| DRAIN_TAINTS.iter().filter_map(|key| node.tainted_at(key)));
        let changed = node
            .into_iter()
            .chain(claim)
            .find(|object| !object.earlier_shapes.is_empty());
        Some(Self {
            id: first.id.into(),
            requested_at,
            launched_at,
            registered_at,
            // Karpenter also waits for start-up taints and devices, so its word counts over the kubelet's.
            ready_at: first.ready_at,
            draining_at: drains
                .chain(
                    claim
                        .into_iter()
                        .chain(node)
                        .filter_map(|object| object.latest.deleting_at),
                )
                .min(),
            started_at,
            ended_at,
            ended_after: last_seen_at.filter(|_| last_seen_at < ended_at),
            billing: running_at.map(|from| Billing {
                from,
                to: last_seen_at.into_iter().chain(silent_since).min(),
                stops: stops
                    .iter()
                    .filter_map(|stop| Some((stop.from, stop.to?)))
                    .collect(),
                stopped_since,
                absences: downtime::absences(objects),
                doubted_since: downtime::doubted_since(node, instance)
                    .filter(|_| !is_silence_explained),
                trusted_until: instance
                    .filter(|_| objects.iter().all(|object| object.gone.is_some()))
                    .and_then(|instance| {
                        Some(instance.latest.machine.as_ref()?.ran_alone_at? + LISTING_TRUST)
                    }),
                earlier_shapes: changed
                    .map(|object| object.earlier_shapes.clone())
                    .unwrap_or_default(),
                went_unseen: last_seen_at < ended_at || silent_since.is_some(),
                shape: class.clone().into(),
                size: Size {
                    cpu_millis: capacity.cpu_millis,
                    memory_bytes: capacity.memory_bytes,
                    gpus: class.gpus,
                    gpu_model: snapshot
                        .label("cloud.google.com/gke-accelerator")
                        .map(str::to_owned),
                    provisioned: None,
                },
                ..Billing::default()
            }),
            stops,
            corrections: objects
                .iter()
                .flat_map(|object| object.corrections.clone())
                .collect(),
            tenure: None,
            payer: None,
            claim: claim.cloned(),
            node: node.cloned(),
            instance: instance.cloned(),
            from_template: Vec::new(),
            snapshot,
            class,
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.claim.iter().chain(&self.node)
    }

    /// Its Node's name, even if only its claim was seen to give it.
    pub fn name(&self) -> &str {
        let given = self
            .snapshot
            .claim
            .as_ref()
            .and_then(|claim| claim.node_name.as_deref());
        given
            .filter(|_| self.node.is_none())
            .unwrap_or(&self.snapshot.name)
    }

    pub fn pool_id(&self, cluster: ClusterId) -> Option<PoolId> {
        Some(cluster.pool(self.class.provisioner?, self.class.pool.as_deref()?))
    }

    pub fn image(&self) -> Option<&str> {
        let claimed = self
            .snapshot
            .claim
            .as_ref()
            .and_then(|claim| claim.image_id.as_deref());
        let labels = [
            "eks.amazonaws.com/nodegroup-image",
            "kubernetes.azure.com/node-image-version",
            "karpenter.k8s.aws/instance-ami-id",
        ];
        claimed
            .or(self.snapshot.first_label(&labels))
            .or(self.snapshot.system.os_image.as_deref())
    }

    pub fn is_ready(&self) -> bool {
        self.ended_at.is_none()
            && self
                .node
                .as_ref()
                .is_some_and(|node| node.gone.is_none() && node.latest.holding("Ready").is_some())
    }

    /// When its removal began, or else when it was last seen. `None` until it is being deleted.
    pub fn removed_at(&self) -> Option<Time> {
        match self.ended_at {
            Some(ended_at) => Some(self.draining_at.or(self.ended_after).unwrap_or(ended_at)),
            None if self.is_being_deleted() => self.draining_at,
            None => None,
        }
    }

    /// Unlike a taint, a `deletionTimestamp` cannot be taken back.
    pub fn is_being_deleted(&self) -> bool {
        self.ended_at.is_none()
            && self
                .objects()
                .any(|object| object.gone.is_none() && object.latest.deleting_at.is_some())
    }

    /// When Karpenter chose it for a disruption, which is when it asks for any replacement.
    pub fn disrupted_at(&self) -> Option<Time> {
        self.claim
            .as_ref()?
            .latest
            .holding("DisruptionReason")?
            .since
    }

    /// Takes back a launch that its claim reported, and that the cloud then refused.
    pub fn forget_launch(&mut self) {
        self.billing = None;
        self.launched_at = None;
        self.class.instance_id = None;
        self.started_at = self.requested_at.unwrap_or(self.started_at);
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
        (trusted && !first.has_corrected_launch() && taken >= TimeDelta::zero())
            .then(|| taken.num_seconds())
    }

    /// What is the matter with it, and from when on that counts.
    pub fn trouble(&self) -> Option<(Trouble, Time)> {
        if let Some(since) = self
            .objects()
            .filter_map(|object| Some(object.left_over.as_ref()?.since))
            .min()
        {
            return Some((Trouble::LeftOver, since));
        }
        if self.ended_at.is_some() {
            return None;
        }
        if let Some(stop) = self.stops.last().filter(|stop| stop.to.is_none()) {
            return Some((Trouble::Stopped, stop.from));
        }
        let silent_since = self
            .node
            .as_ref()
            .filter(|node| node.gone.is_none())
            .and_then(Object::silent_since);
        let dead = silent_since.map(|since| (Trouble::Dead, since + LONGEST_SILENCE));
        dead.into_iter()
            .chain(self.missing_part())
            .min_by_key(|(_, since)| *since)
    }

    /// The trouble of a live node that has lost one of its objects, or has never become ready.
    fn missing_part(&self) -> Option<(Trouble, Time)> {
        // Only its instance keeps it alive.
        if self.objects().all(|object| object.gone.is_some()) {
            return Some((
                if self.objects().next().is_some() {
                    Trouble::Orphan
                } else {
                    Trouble::Stuck
                },
                self.started_at,
            ));
        }
        let (present, gone): (Vec<_>, Vec<_>) =
            self.objects().partition(|object| object.gone.is_none());
        let (left, gone_at) = (
            present.first()?,
            gone.first().and_then(|object| object.gone),
        );
        if let Some(gone) = gone_at {
            // In a normal removal one of the two goes a little before the other.
            let grace = if left.latest.deleting_at.is_some() {
                PATIENCE
            } else {
                TimeDelta::zero()
            };
            return Some((Trouble::Orphan, gone.at + grace));
        }
        // A Node that was not ready when found may have been ready before.
        let seen_from_birth = left.is_claim()
            || !left.found_by_list
            || left.first_seen_at - left.latest.created_at < PATIENCE;
        let stuck = self.ready_at.is_none() && self.draining_at.is_none() && seen_from_birth;
        stuck.then(|| {
            (
                Trouble::Stuck,
                self.requested_at.unwrap_or(self.started_at) + PATIENCE,
            )
        })
    }
}

/// When a machine was last known to run, and when it was known to have ended.
///
/// The cloud's own time counts over all else. Without it, the end of its Kubernetes objects does, unless its instance was
/// seen to run on.
fn end(
    objects: &[&Object],
    node: Option<&Object>,
    instance: Option<&Object>,
) -> Option<(Time, Time)> {
    let ends: Option<Vec<_>> = objects.iter().map(|object| object.gone).collect();
    let in_cluster = ends.and_then(|ends| {
        ends.iter()
            .map(|gone| gone.last_seen_at)
            .max()
            .zip(ends.iter().map(|gone| gone.at).max())
    });
    let Some(instance) = instance else {
        return in_cluster;
    };
    let stopped = instance.latest.holding(Machine::STOPPED);
    let own = instance
        .ran_until(node)
        .zip(instance.gone.map(|gone| gone.at));
    let ran_alone_at = instance
        .latest
        .machine
        .as_ref()
        .and_then(|machine| machine.ran_alone_at);
    let ran_on = objects.is_empty()
        || in_cluster
            .zip(ran_alone_at)
            .is_some_and(|((_, left_at), at)| at > left_at + PATIENCE);
    match instance.stated_stop() {
        Some(at) => Some((at, at)),
        None if ran_on => own,
        None => in_cluster
            .into_iter()
            .chain(own.filter(|_| stopped.is_some()))
            .min_by_key(|(_, at)| *at),
    }
}

/// When the kubelet of a Typhoon node stopped reporting. Nothing there deletes the Node of a machine that is gone, so its
/// cost stops then, and is filled in if it reports again.
fn lost_since(
    class: &Classification,
    node: Option<&Object>,
    instance: Option<&Object>,
) -> Option<Time> {
    node?
        .silent_since()
        .filter(|_| class.provisioner == Some(Provisioner::Typhoon) && instance.is_none())
}
