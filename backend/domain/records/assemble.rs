//! Works out a [`NodeRecord`] from the objects of one machine.
//!
//! A claim, a Node and a cloud's instance each tell a part of the life, and any of them may be
//! missing. The record depends on nothing but those objects, so it can always be derived again.

use chrono::TimeDelta;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::kubernetes::snapshot::{Machine, REMOVAL_TAINT, Snapshot};
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::classify::gpus;
use crate::domain::records::downtime::{self, Stop};
use crate::domain::records::object::{Gone, Object, TimeCorrection};
use crate::domain::records::record::{LONGEST_TEARDOWN, NodeRecord};

/// An instance that ran for longer than this before it joined was not launched for the cluster.
const LONGEST_BOOT: TimeDelta = TimeDelta::hours(1);

/// The longest that the launch of an instance follows the creation of its claim.
const LONGEST_WAIT_FOR_INSTANCE: TimeDelta = TimeDelta::minutes(15);

/// How long an instance without a Node is taken to run on after a list had it. Lists come every
/// 5 minutes.
const LISTING_TRUST: TimeDelta = TimeDelta::minutes(10);

/// Taints that are set when a drain begins. Karpenter's is not among them, because it comes before
/// the replacement is launched.
const DRAIN_TAINTS: &[&str] = &[
    REMOVAL_TAINT,
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/scheduled-maintenance",
    "aws-node-termination-handler/asg-lifecycle-termination",
    "cloud.google.com/impending-node-termination",
];

impl NodeRecord {
    /// Makes the record of one of the machines that [`group`](super::group::group) returns.
    pub fn of(objects: &[&Object]) -> Option<Self> {
        let machine = MachineObjects::new(objects)?;
        let snapshot = machine.snapshot();
        let class = match machine.instance {
            Some(instance) => classify(&snapshot.filled_from(&instance.latest)),
            None => classify(&snapshot),
        };

        let registered_at = machine.registered_at();
        let launched_at = machine.launched_at(registered_at);
        let billed_from = launched_at.or(machine.launched_claim_created_at());
        let running_at = earliest(billed_from, registered_at);
        let requested_at = match machine.claim {
            Some(claim) => earliest(Some(claim.latest.created_at), running_at),
            None => None,
        };
        let started_at = running_at.or(requested_at)?;

        // A cluster's clock can be ahead of ours, but no life ends before it starts.
        let end = machine.end().map(|end| Gone {
            at: end.at.max(started_at),
            last_seen_at: end.last_seen_at.max(started_at),
        });
        let ended_after = match end {
            Some(end) if end.last_seen_at < end.at => Some(end.last_seen_at),
            _ => None,
        };

        let mut record = Self {
            id: machine.first.id.into(),
            claim: machine.claim.cloned(),
            node: machine.node.cloned(),
            instance: machine.instance.cloned(),
            snapshot,
            class,
            from_template: Vec::new(),
            requested_at,
            launched_at,
            registered_at,
            // Karpenter also waits for start-up taints and devices, so a claim's time is preferred.
            ready_at: machine.first.ready_at,
            draining_at: machine.draining_at(),
            started_at,
            ended_at: end.map(|end| end.at),
            ended_after,
            billing: None,
            stops: downtime::stops(machine.node, machine.instances),
            corrections: machine.corrections(),
            tenure: None,
            payer: None,
        };
        if running_at.is_some() {
            record.billing = Some(billing(&record, &machine, end));
        }
        Some(record)
    }
}

/// The objects of one machine, by the part that each plays.
struct MachineObjects<'a> {
    /// The claim, or else the oldest Node, or else the oldest instance. It gives the record its id.
    first: &'a Object,
    /// The claim and all Nodes. A machine has several Nodes if it registered more than once.
    in_cluster: &'a [&'a Object],
    claim: Option<&'a Object>,
    oldest_node: Option<&'a Object>,
    /// The newest Node that still exists, or else the newest of all.
    node: Option<&'a Object>,
    /// One object for each start of the cloud's instance, oldest first.
    instances: &'a [&'a Object],
    /// The last of `instances`.
    instance: Option<&'a Object>,
}

impl<'a> MachineObjects<'a> {
    /// `objects` has the claim first, then the Nodes, and then the instances.
    fn new(objects: &'a [&'a Object]) -> Option<Self> {
        let first = *objects.first()?;
        let first_instance = objects.partition_point(|object| !object.is_instance());
        let (in_cluster, instances) = objects.split_at(first_instance);

        let claim = first.is_claim().then_some(first);
        let nodes = match claim {
            Some(_) => &in_cluster[1..],
            None => in_cluster,
        };
        let node = nodes
            .iter()
            .max_by_key(|node| (node.gone.is_none(), node.latest.created_at));

        Some(Self {
            first,
            in_cluster,
            claim,
            oldest_node: nodes.first().copied(),
            node: node.copied(),
            instances,
            instance: instances.last().copied(),
        })
    }

    fn snapshot(&self) -> Snapshot {
        let newest = self.node.unwrap_or(self.first);
        newest.latest.filled_from(&self.first.latest)
    }

    /// When a condition of the claim became true.
    fn claim_condition_since(&self, condition: &str) -> Option<Time> {
        self.claim?.latest.holding(condition)?.since
    }

    fn registered_at(&self) -> Option<Time> {
        let node_created_at = self.oldest_node.map(|node| node.latest.created_at);
        earliest(self.claim_condition_since("Registered"), node_created_at)
    }

    fn launched_at(&self, registered_at: Option<Time>) -> Option<Time> {
        if let Some(instance) = self.instances.first()
            && self.was_launched_for_cluster(instance, registered_at)
        {
            return Some(instance.latest.created_at);
        }
        self.claim_condition_since("Launched")
    }

    /// Whether the cluster pays for an instance from its launch, and not only from when it joined.
    fn was_launched_for_cluster(&self, instance: &Object, registered_at: Option<Time>) -> bool {
        // An instance that was seen before it joined has been billed to the cluster already.
        let appeared_at = self.first.latest.created_at;
        if self.in_cluster.is_empty() || instance.first_seen_at < appeared_at {
            return true;
        }

        let launched_at = instance.latest.created_at;
        let around_launch = launched_at - LONGEST_WAIT_FOR_INSTANCE..=launched_at + LONGEST_BOOT;
        let joined_after_launch = registered_at.is_none_or(|joined_at| launched_at <= joined_at);
        around_launch.contains(&appeared_at) && joined_after_launch
    }

    /// When the claim was created, if it got a machine. This stands in for an unknown launch time.
    fn launched_claim_created_at(&self) -> Option<Time> {
        let claim = &self.claim?.latest;
        let has_machine = claim.provider_id.is_some() || claim.holding("Launched").is_some();
        has_machine.then_some(claim.created_at)
    }

    fn draining_at(&self) -> Option<Time> {
        let mut signs = Vec::new();
        if let Some(claim) = self.claim {
            signs.extend(claim.latest.deleting_at);
        }
        if let Some(node) = self.node {
            signs.extend(node.latest.deleting_at);
            signs.extend(DRAIN_TAINTS.iter().filter_map(|key| node.tainted_at(key)));
        }
        signs.into_iter().min()
    }

    /// When the machine ended. The cloud's own time counts over all else. Without it, the end of
    /// the Kubernetes objects does, unless the instance was seen to run on.
    fn end(&self) -> Option<Gone> {
        if downtime::parked_since(self.node, self.instance).is_some() {
            return None;
        }
        let in_cluster = self.end_in_cluster();
        let Some(instance) = self.instance else {
            return in_cluster;
        };
        if let Some(stopped_at) = instance.stated_stop() {
            return Some(Gone {
                at: stopped_at,
                last_seen_at: stopped_at,
            });
        }

        let in_cloud = self.end_in_cloud(instance);
        if self.in_cluster.is_empty() || in_cluster.is_some_and(|end| ran_on_after(instance, end)) {
            return in_cloud;
        }
        // An instance that is only missing from a list may still run.
        if instance.latest.holding(Machine::STOPPED).is_none() {
            return in_cluster;
        }
        let ends = [in_cluster, in_cloud];
        ends.into_iter().flatten().min_by_key(|end| end.at)
    }

    /// When the last of the claim and the Nodes went. Returns `None` while one of them is there.
    fn end_in_cluster(&self) -> Option<Gone> {
        let mut end = self.in_cluster.first()?.gone?;
        for object in self.in_cluster {
            let gone = object.gone?;
            end.at = end.at.max(gone.at);
            end.last_seen_at = end.last_seen_at.max(gone.last_seen_at);
        }
        Some(end)
    }

    fn end_in_cloud(&self, instance: &Object) -> Option<Gone> {
        Some(Gone {
            at: instance.gone?.at,
            last_seen_at: instance.ran_until(self.node)?,
        })
    }

    /// How far an instance without a Node or claim is billed, unless a list has it again.
    fn trusted_until(&self) -> Option<Time> {
        if self.in_cluster.iter().any(|object| object.gone.is_none()) {
            return None;
        }
        Some(self.instance?.last_ran_alone_at()? + LISTING_TRUST)
    }

    /// When the kubelet of a Typhoon node stopped reporting. Nothing there deletes the Node of a
    /// machine that is gone, so its cost stops then, and is filled in if it reports again.
    fn lost_since(&self, class: &Classification) -> Option<Time> {
        if class.provisioner != Some(Provisioner::Typhoon) || self.instance.is_some() {
            return None;
        }
        self.node?.silent_since()
    }

    /// The earlier shapes of the Nodes, or the claim's if those have none. A machine may have been
    /// resized between one of its Nodes and the next.
    fn earlier_shapes(&self) -> Vec<(Shape, Time)> {
        let mut shapes = Vec::new();
        let mut previous: Option<&Object> = None;
        for node in self.in_cluster.iter().filter(|object| !object.is_claim()) {
            if let Some(previous) = previous {
                let old_shape = Shape::from(classify(&previous.latest));
                if old_shape.gave_way_to(&classify(&node.latest).into()) {
                    shapes.push((old_shape, node.latest.created_at));
                }
            }
            if self.claim.is_some() || self.instance.is_some() {
                shapes.extend(replaced_shapes(node));
            } else {
                shapes.extend(node.earlier_shapes.iter().cloned());
            }
            previous = Some(node);
        }

        match self.claim {
            Some(claim) if shapes.is_empty() => claim.earlier_shapes.clone(),
            _ => shapes,
        }
    }

    fn corrections(&self) -> Vec<TimeCorrection> {
        let objects = self.in_cluster.iter();
        objects
            .flat_map(|object| object.corrections.clone())
            .collect()
    }
}

/// A Node's earlier shapes, without those that only lacked a fact. Its claim or its cloud account
/// has told such facts all along.
fn replaced_shapes(node: &Object) -> Vec<(Shape, Time)> {
    let mut replaced = Vec::new();
    let mut next = &Shape::from(classify(&node.latest));
    for (shape, until) in node.earlier_shapes.iter().rev() {
        if shape.gave_way_to(next) {
            replaced.insert(0, (shape.clone(), *until));
        }
        next = shape;
    }
    replaced
}

/// Whether an instance was seen to run well after its Node and claim had gone.
fn ran_on_after(instance: &Object, end_in_cluster: Gone) -> bool {
    let ran_alone_at = instance.last_ran_alone_at();
    ran_alone_at.is_some_and(|at| at > end_in_cluster.at + LONGEST_TEARDOWN)
}

/// What a machine that was launched is billed as, and for which time.
fn billing(record: &NodeRecord, machine: &MachineObjects, end: Option<Gone>) -> Billing {
    let last_seen_at = end.map(|end| end.last_seen_at);
    let lost_since = machine.lost_since(&record.class);
    let lost_since = lost_since.map(|since| since.max(record.started_at));

    let stopped_since = match record.stops.last() {
        Some(Stop { from, to: None, .. }) => Some(*from),
        _ => None,
    };
    let mut past_stops = Vec::new();
    for stop in &record.stops {
        if let Some(to) = stop.to {
            past_stops.push((stop.from, to));
        }
    }

    let is_silence_explained = stopped_since.is_some() || lost_since.is_some();
    let doubted_since = if is_silence_explained {
        None
    } else {
        downtime::doubted_since(machine.node, machine.instance)
    };

    Billing {
        from: record.started_at,
        to: earliest(last_seen_at, lost_since),
        went_unseen: record.ended_after.is_some() || lost_since.is_some(),
        stops: past_stops,
        stopped_since,
        absences: downtime::absences(machine.in_cluster),
        doubted_since,
        trusted_until: machine.trusted_until(),
        earlier_shapes: machine.earlier_shapes(),
        shape: record.class.clone().into(),
        size: size(record),
        ..Billing::default()
    }
}

fn size(record: &NodeRecord) -> Size {
    let capacity = record.snapshot.capacity.unwrap_or_default();
    Size {
        cpu_millis: capacity.cpu_millis,
        memory_bytes: capacity.memory_bytes,
        gpus: record.class.gpus,
        gpu_model: gpus::model(&record.snapshot).map(str::to_owned),
        provisioned: None,
    }
}

/// The earlier of two times, or the one that is known.
fn earliest(one: Option<Time>, other: Option<Time>) -> Option<Time> {
    one.into_iter().chain(other).min()
}
