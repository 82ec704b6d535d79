//! Pods. Environment and arguments have no field here, so they are skipped as the reply is read.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::{Meta, Quantities, RawCondition, Text, Timestamp};
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::base::text::clean;
use crate::domain::kubernetes::pod;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::observations::observation::Content;

/// The annotations that hold a node back from removal, each with the value that does not.
const HOLDS: &[(&str, &str)] = &[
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
struct Spec {
    node_name: Text,
    containers: Option<Vec<Container>>,
    init_containers: Option<Vec<Container>>,
    overhead: Quantities,
    /// Of the pod as a whole.
    resources: Requests,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    resources: Requests,
    restart_policy: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requests {
    requests: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Text,
    start_time: Timestamp,
    conditions: Option<Vec<RawCondition>>,
    container_statuses: Option<Vec<ContainerStatus>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    state: State,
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

impl Container {
    fn requests(&self) -> Resources {
        self.resources.requests.resources().unwrap_or_default()
    }
}

impl WatchedObject for Pod {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self {
            metadata,
            spec,
            status,
        } = self;
        let containers: Vec<_> = spec
            .containers
            .iter()
            .flatten()
            .map(Container::requests)
            .collect();
        let init = spec.init_containers.iter().flatten().map(|init| {
            (
                init.requests(),
                init.restart_policy.0.as_deref() == Some("Always"),
            )
        });
        let of_containers =
            pod::effective_requests(&containers, &init.collect::<Vec<_>>(), Resources::default());
        let own = spec.resources.requests.resources().unwrap_or_default();
        let whole = Resources {
            cpu_millis: own.cpu_millis.or(of_containers.cpu_millis),
            memory_bytes: own.memory_bytes.or(of_containers.memory_bytes),
            ..of_containers
        };
        let requests =
            pod::effective_requests(&[whole], &[], spec.overhead.resources().unwrap_or_default());

        let created_at = metadata.creation_timestamp.0?;
        let conditions: Vec<_> = status
            .conditions
            .into_iter()
            .flatten()
            .filter_map(RawCondition::into_entry)
            .collect();
        let scheduled = conditions
            .iter()
            .find(|(name, _)| name == "PodScheduled")
            .and_then(|(_, scheduled)| scheduled.since);
        let finishes = status
            .container_statuses
            .into_iter()
            .flatten()
            .filter_map(|container| container.state.terminated?.finished_at.0);
        let last_change = conditions
            .iter()
            .filter_map(|(_, condition)| condition.since)
            .max();
        let is_over = matches!(status.phase.0.as_deref(), Some("Succeeded" | "Failed"));
        let hold = HOLDS.iter().find_map(|(key, harmless)| {
            Some((
                key,
                metadata.annotation(key).filter(|value| value != harmless)?,
            ))
        });
        let disruption = conditions
            .iter()
            .find(|(name, condition)| name == "DisruptionTarget" && condition.holds == Some(true));
        let (owner_kind, owner_name) = owner(&metadata).unzip();
        Some(Content::Pod(Box::new(pod::Pod {
            do_not_disrupt: hold.map(|(key, value)| format!("{key}={}", clean(value, 100))),
            disruption: disruption.and_then(|(_, condition)| condition.reason.clone()),
            provisioned: metadata
                .annotation("CapacityProvisioned")
                .map(|size| clean(size, 100)),
            namespace: metadata.namespace,
            name: metadata.name,
            owner_kind,
            owner_name,
            scheduled_at: spec
                .node_name
                .0
                .as_ref()
                .map(|_| scheduled.or(status.start_time.0).unwrap_or(created_at)),
            node_name: spec.node_name.short(),
            requests,
            created_at,
            finished_at: is_over.then(|| finishes.max().or(last_change).unwrap_or(created_at)),
        })))
    }
}

/// A ReplicaSet is named after its Deployment and the template's hash, which saves watching ReplicaSets.
fn owner(metadata: &Meta) -> Option<(String, String)> {
    let owner = metadata.owners().max_by_key(|owner| owner.controller)?;
    let hash = metadata
        .labels
        .as_ref()
        .and_then(|labels| labels.get("pod-template-hash"))
        .filter(|_| owner.kind == "ReplicaSet");
    let deployment = hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-'));
    let (kind, name) = deployment.map_or((owner.kind.as_str(), owner.name.as_str()), |name| {
        ("Deployment", name)
    });
    Some((clean(kind, 400), clean(name, 400)))
}
