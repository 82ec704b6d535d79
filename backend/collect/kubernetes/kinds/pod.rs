//! Reads a Pod, or a template of one.

use std::sync::Arc;

use serde::Deserialize;

use crate::collect::kubernetes::kinds::condition::RawCondition;
use crate::collect::kubernetes::kinds::lenient::{Text, Timestamp};
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::pod_requests::{Granted, PodRequests, Requests};
use crate::collect::kubernetes::kinds::pod_spec::Spec;
use crate::collect::kubernetes::kinds::quantities::Quantities;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::cluster_objects::VolumeClaim;
use crate::domain::kubernetes::pod;
use crate::domain::kubernetes::snapshot::Condition;
use crate::domain::observations::observation::Content;

/// Each annotation with which a pod keeps its node from being removed, and the one value with which
/// it does not.
const BLOCKING_ANNOTATIONS: &[(&str, &str)] = &[
    ("karpenter.sh/do-not-disrupt", "false"),
    ("karpenter.sh/do-not-evict", "false"),
    ("pod.elotl.co/do-not-evict", "false"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "true"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Text,
    /// The node on which the scheduler is making room for the pod.
    nominated_node_name: Text,
    start_time: Timestamp,
    conditions: Option<Vec<RawCondition>>,
    container_statuses: Option<Vec<ContainerStatus>>,
    init_container_statuses: Option<Vec<ContainerStatus>>,
    /// What the pod has been given, and what the kubelet has accepted, of its requests as a whole.
    resources: Option<Requests>,
    allocated_resources: Quantities,
    /// How a resize is going, up to Kubernetes 1.32. Later versions have a condition for it.
    resize: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Text,
    state: State,
    resources: Option<Requests>,
    allocated_resources: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    finished_at: Timestamp,
}

impl WatchedObject for Pod {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let created_at = self.metadata.creation_timestamp.get()?;
        Some(Content::Pod(Box::new(self.read(created_at))))
    }
}

impl Pod {
    /// The claims that Kubernetes makes for the pod's generic ephemeral volumes.
    pub fn ephemeral_claims(&self) -> Vec<VolumeClaim> {
        let mut claims = Vec::new();
        for volume in &self.spec.volumes {
            claims.extend(volume.ephemeral_claim(&self.metadata.namespace, &self.metadata.name));
        }
        claims
    }

    pub fn read(self, created_at: Time) -> pod::Pod {
        let Self {
            metadata,
            mut spec,
            mut status,
        } = self;
        let conditions = Conditions::read(status.conditions.take());

        let requests = requests(&spec, &status, &conditions);
        let reserved = requests.reserved();
        let charged = requests.charged(&reserved);
        let node_name = std::mem::take(&mut spec.node_name).short();
        let volumes = spec.volumes.iter();
        let volume_claims = volumes.filter_map(|volume| volume.claim_name(&metadata.name));
        let volume_claims = volume_claims.collect();
        let spec = spec.read(&metadata, reserved);
        let has_place = node_name.is_some() || status.nominated_node_name.get().is_some();

        let mut pod = pod::Pod {
            created_at,
            requests: charged,
            claims_devices: spec.constraints.claims_devices,
            spec: Arc::new(spec),
            volume_claims,
            node_name,
            is_terminating: metadata.deletion_timestamp.get().is_some(),
            is_unready: conditions.is_unready(),
            is_unschedulable: !has_place && conditions.is_unschedulable(),
            do_not_disrupt: blocking_annotation(&metadata),
            disruption: conditions.disruption_reason(),
            // Fargate bills by the size that it has provisioned for the pod.
            provisioned: metadata
                .annotation("CapacityProvisioned")
                .map(|size| clean(size, 100)),
            ..pod::Pod::default()
        };
        if pod.node_name.is_some() {
            let scheduled_at = conditions.scheduled_at().or(status.start_time.get());
            pod.scheduled_at = Some(scheduled_at.unwrap_or(created_at));
        }
        if status.has_finished() {
            let finished_at = status.last_container_exit().or(conditions.last_change());
            pod.finished_at = Some(finished_at.unwrap_or(created_at));
        }
        if let Some(workload) = workload(&metadata) {
            pod.owner_kind = Some(clean(workload.kind, 400));
            pod.owner_name = Some(clean(workload.name, 400));
        }
        pod.namespace = metadata.namespace;
        pod.name = metadata.name;
        pod.generate_name = metadata.generate_name;
        pod.labels = metadata.labels.unwrap_or_default();
        pod
    }
}

/// What the pod asks for, with what the kubelet has granted of that.
fn requests<'a>(spec: &'a Spec, status: &'a Status, conditions: &Conditions) -> PodRequests<'a> {
    let of_containers = status.container_statuses.iter().flatten();
    let of_init_containers = status.init_container_statuses.iter().flatten();
    let statuses = of_containers.chain(of_init_containers);
    let mut granted: Vec<_> = statuses.filter_map(ContainerStatus::granted).collect();
    if let Some(given) = &status.resources {
        granted.push(Granted {
            container: None,
            given: &given.requests,
            accepted: &status.allocated_resources,
        });
    }

    let resize_state = conditions.pending_resize_reason().or(status.resize.get());
    PodRequests {
        granted,
        is_resize_refused: resize_state == Some("Infeasible"),
        ..spec.requests()
    }
}

impl ContainerStatus {
    /// Returns `None` until the kubelet reports the container's resources.
    fn granted(&self) -> Option<Granted<'_>> {
        Some(Granted {
            container: self.name.get(),
            given: &self.resources.as_ref()?.requests,
            accepted: &self.allocated_resources,
        })
    }
}

impl Status {
    fn has_finished(&self) -> bool {
        matches!(self.phase.get(), Some("Succeeded" | "Failed"))
    }

    fn last_container_exit(&self) -> Option<Time> {
        let containers = self.container_statuses.as_ref()?;
        containers
            .iter()
            .filter_map(|container| container.state.terminated.as_ref()?.finished_at.get())
            .max()
    }
}

/// A pod's conditions, each with its name.
struct Conditions {
    entries: Vec<(String, Condition)>,
}

impl Conditions {
    fn read(conditions: Option<Vec<RawCondition>>) -> Self {
        let conditions = conditions.unwrap_or_default();
        Self {
            entries: conditions
                .into_iter()
                .filter_map(RawCondition::into_entry)
                .collect(),
        }
    }

    fn get(&self, wanted: &str) -> Option<&Condition> {
        let (_, condition) = self.entries.iter().find(|(name, _)| name == wanted)?;
        Some(condition)
    }

    fn scheduled_at(&self) -> Option<Time> {
        self.get("PodScheduled")?.since
    }

    fn is_unschedulable(&self) -> bool {
        let scheduled = self.get("PodScheduled");
        scheduled.is_some_and(|condition| condition.reason.as_deref() == Some("Unschedulable"))
    }

    fn is_unready(&self) -> bool {
        let ready = self.get("Ready");
        ready.is_some_and(|condition| condition.holds == Some(false))
    }

    /// Why the kubelet has not carried out a resize, if it has not.
    fn pending_resize_reason(&self) -> Option<&str> {
        self.get("PodResizePending")?.reason.as_deref()
    }

    /// Why the pod is being evicted or preempted, if it is.
    fn disruption_reason(&self) -> Option<String> {
        for (name, condition) in &self.entries {
            if name == "DisruptionTarget" && condition.holds == Some(true) {
                return condition.reason.clone();
            }
        }
        None
    }

    fn last_change(&self) -> Option<Time> {
        self.entries
            .iter()
            .filter_map(|(_, condition)| condition.since)
            .max()
    }
}

/// The first annotation that keeps the pod's node from being removed, as `key=value`.
fn blocking_annotation(metadata: &Meta) -> Option<String> {
    for (key, harmless_value) in BLOCKING_ANNOTATIONS {
        if let Some(value) = metadata.annotation(key)
            && value != *harmless_value
        {
            return Some(format!("{key}={}", clean(value, 100)));
        }
    }
    None
}

/// What a pod belongs to, such as a Deployment or a Job.
struct Workload<'a> {
    kind: &'a str,
    name: &'a str,
}

fn workload(metadata: &Meta) -> Option<Workload<'_>> {
    // Of several owners, the controller counts.
    let owner = metadata.owners().max_by_key(|owner| owner.controller)?;

    // A ReplicaSet is named `DEPLOYMENT-HASH`, so its Deployment is known without watching it.
    if owner.kind == "ReplicaSet"
        && let Some(hash) = metadata.label("pod-template-hash")
        && let Some(prefix) = owner.name.strip_suffix(hash)
        && let Some(name) = prefix.strip_suffix('-')
    {
        return Some(Workload {
            kind: "Deployment",
            name,
        });
    }
    Some(Workload {
        kind: &owner.kind,
        name: &owner.name,
    })
}
