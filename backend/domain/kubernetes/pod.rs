//! What is kept of a Pod: whose it is, what it needs of a node, and when it ran.
//!
//! Its environment, arguments and most annotations are never kept, since they may hold secrets.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::sort::SortValue;
use crate::domain::base::time::{Time, parse_go_duration};
use crate::domain::kubernetes::gpu_devices;
use crate::domain::kubernetes::pod_spec::PodSpec;
use crate::domain::kubernetes::snapshot::Resources;

/// A Pod as it was seen at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    /// What the API server put before the random part of the name, if it made the name up.
    pub generate_name: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub owner_kind: Option<String>,
    pub owner_name: Option<String>,
    pub node_name: Option<String>,
    /// What the scheduler reserves for the pod. See [`effective_requests`].
    pub requests: Resources,
    pub spec: Arc<PodSpec>,
    /// The names of the PersistentVolumeClaims that it mounts.
    pub volume_claims: Vec<String>,
    /// Whether its deletion has begun.
    pub is_terminating: bool,
    /// Whether its `Ready` condition is false.
    pub is_unready: bool,
    /// Whether the scheduler has found no node for it, and is not making room on one.
    pub is_unschedulable: bool,
    /// Whether the pod claims devices by dynamic resource allocation. It does not say which.
    pub claims_devices: bool,
    /// The annotation that keeps the pod's node from being removed, as `key=value`.
    pub do_not_disrupt: Option<String>,
    /// The reason in the pod's `DisruptionTarget` condition.
    pub disruption: Option<String>,
    /// The size that Fargate bills, as the pod's annotation has it.
    pub provisioned: Option<String>,
    pub created_at: Time,
    pub scheduled_at: Option<Time>,
    /// When the pod's containers finished for good.
    pub finished_at: Option<Time>,
}

/// What pods request now, against what their nodes offer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub requested_cpu_millis: i64,
    pub allocatable_cpu_millis: i64,
    pub requested_memory_bytes: i64,
    pub allocatable_memory_bytes: i64,
    pub requested_gpus: i64,
    pub allocatable_gpus: i64,
}

impl Usage {
    /// The usage of two sets of nodes together. A set whose usage is not known is left out.
    pub fn sum(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let (Some(first), Some(second)) = (first, second) else {
            return first.or(second);
        };
        let add = |field: fn(&Self) -> i64| field(&first).saturating_add(field(&second));
        Some(Self {
            requested_cpu_millis: add(|usage| usage.requested_cpu_millis),
            allocatable_cpu_millis: add(|usage| usage.allocatable_cpu_millis),
            requested_memory_bytes: add(|usage| usage.requested_memory_bytes),
            allocatable_memory_bytes: add(|usage| usage.allocatable_memory_bytes),
            requested_gpus: add(|usage| usage.requested_gpus),
            allocatable_gpus: add(|usage| usage.allocatable_gpus),
        })
    }

    /// The share of the CPU that is requested, to sort by.
    pub fn cpu_share(&self) -> Option<SortValue> {
        SortValue::share(self.requested_cpu_millis, self.allocatable_cpu_millis)
    }

    /// The share of the memory that is requested, to sort by.
    pub fn memory_share(&self) -> Option<SortValue> {
        SortValue::share(self.requested_memory_bytes, self.allocatable_memory_bytes)
    }
}

impl Pod {
    /// Whether the pod is neither a DaemonSet's nor a static one. Every node gets those.
    pub fn is_workload(&self) -> bool {
        !matches!(self.owner_kind.as_deref(), Some("DaemonSet" | "Node"))
    }
}

/// Whether a pod's annotation, as `key=value`, keeps Karpenter from evicting it `now`. The value
/// `true` does so for good, and a duration for that long after the pod's start.
pub fn is_protected(annotation: &str, started_at: Option<Time>, now: Time) -> bool {
    let Some((key, value)) = annotation.split_once('=') else {
        return false;
    };
    match key {
        "karpenter.sh/do-not-disrupt" => match parse_go_duration(value) {
            Some(duration) => started_at.is_none_or(|start| now - start < duration),
            None => value == "true",
        },
        "karpenter.sh/do-not-evict" => value == "true",
        _ => false,
    }
}

pub struct InitContainer<Requests = Resources> {
    pub requests: Requests,
    /// A sidecar keeps running once it has started.
    pub is_sidecar: bool,
}

/// The most of one resource that a pod's containers need at any one time.
pub fn peak_request(
    containers: impl Iterator<Item = i64>,
    init: impl Iterator<Item = InitContainer<i64>>,
) -> i64 {
    // Init containers run one at a time, each beside the sidecars that started before it.
    let mut sidecars: i64 = 0;
    let mut peak_during_init = 0;
    for container in init {
        let running = sidecars.saturating_add(container.requests);
        peak_during_init = peak_during_init.max(running);
        if container.is_sidecar {
            sidecars = running;
        }
    }

    let after_init = containers.fold(sidecars, i64::saturating_add);
    after_init.max(peak_during_init)
}

/// What the scheduler reserves for a pod. `init` has the init containers in their order.
pub fn effective_requests(
    containers: &[Resources],
    init: &[InitContainer],
    overhead: Resources,
) -> Resources {
    let requests = PodRequests {
        containers,
        init,
        overhead,
    };

    let gpus = requests.effective(|resources| resources.gpus.map(i64::from));
    let gpu_slices = if requests.has_gpu_partitions() {
        requests.effective(gpu_devices::slices).try_into().ok()
    } else {
        None
    };
    Resources {
        cpu_millis: Some(requests.effective(|resources| resources.cpu_millis)),
        memory_bytes: Some(requests.effective(|resources| resources.memory_bytes)),
        gpus: gpus.try_into().ok(),
        gpu_slices,
        gpu_parts: requests.effective_if_any(|resources| resources.gpu_parts),
        gpu_percent: requests.gpu_percent(),
    }
}

/// The arguments of [`effective_requests`].
struct PodRequests<'a> {
    containers: &'a [Resources],
    init: &'a [InitContainer],
    overhead: Resources,
}

impl PodRequests<'_> {
    /// The most of one resource that the pod needs at any time. `amount_in` picks the resource.
    fn effective(&self, amount_in: impl Fn(&Resources) -> Option<i64>) -> i64 {
        let amount = |requests: &Resources| amount_in(requests).unwrap_or(0);
        let init = self.init.iter().map(|container| InitContainer {
            requests: amount(&container.requests),
            is_sidecar: container.is_sidecar,
        });
        let of_containers = peak_request(self.containers.iter().map(amount), init);
        of_containers.saturating_add(amount(&self.overhead))
    }

    /// The same for a resource that few pods ask for. It is `None` for all others.
    fn effective_if_any(&self, amount_in: fn(&Resources) -> Option<i32>) -> Option<i32> {
        match self.effective(|resources| amount_in(resources).map(i64::from)) {
            0 => None,
            amount => amount.try_into().ok(),
        }
    }

    /// If one container names a percentage, the cards of those that name none count in full.
    fn gpu_percent(&self) -> Option<i32> {
        self.effective_if_any(|resources| resources.gpu_percent)?;
        self.effective_if_any(|resources| {
            let of_whole_cards = resources.gpus.map(|gpus| gpus.saturating_mul(100));
            resources.gpu_percent.or(of_whole_cards)
        })
    }

    fn has_gpu_partitions(&self) -> bool {
        let of_init_containers = self.init.iter().map(|container| &container.requests);
        let mut all = self.containers.iter().chain(of_init_containers);
        all.any(|requests| requests.gpu_slices.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_init_container_runs_beside_the_sidecars_before_it() {
        let cpu = |millis| Resources {
            cpu_millis: Some(millis),
            ..Resources::default()
        };
        let one_off = |millis| InitContainer {
            requests: cpu(millis),
            is_sidecar: false,
        };
        let sidecar = |millis| InitContainer {
            requests: cpu(millis),
            is_sidecar: true,
        };
        let effective =
            |init: &[_]| effective_requests(&[cpu(100), cpu(200)], init, cpu(5)).cpu_millis;
        assert_eq!(effective(&[one_off(250)]), Some(305));
        assert_eq!(
            effective(&[sidecar(50), one_off(1_000), sidecar(70)]),
            Some(1_055)
        );
        assert_eq!(effective(&[sidecar(50), sidecar(70)]), Some(425));
    }
}
