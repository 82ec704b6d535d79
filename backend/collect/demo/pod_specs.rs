//! What the simulated pods need of their nodes, and the taints that keep them in their pools.

use std::sync::Arc;

use crate::collect::demo::fleet::Pool;
use crate::collect::demo::workloads::{self, NAME_LABEL};
use crate::domain::kubernetes::constraints::{Constraints, Spread, Toleration};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_spec::{ContainerSize, PodSpec};
use crate::domain::kubernetes::selector::Labels;
use crate::domain::kubernetes::snapshot::{Resources, Taint};
use crate::domain::plans::nodes::list_of;

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// The key of both the label and the taint of a pool that is kept for its own workloads.
const DEDICATED: &str = "dedicated";

/// What each daemon's pod requests.
pub const DAEMON_REQUESTS: Resources = Resources {
    cpu_millis: Some(40),
    memory_bytes: Some(100 << 20),
    gpus: Some(0),
    gpu_slices: None,
    gpu_parts: None,
    gpu_percent: None,
};

/// The labels by which a pool's own workloads select it.
pub fn pool_labels(pool: &Pool) -> Labels {
    let mut labels = Labels::new();
    if pool.is_dedicated() {
        labels.insert(DEDICATED.to_owned(), pool.name.to_owned());
    }
    labels
}

pub fn pool_taints(pool: &Pool) -> Vec<Taint> {
    let mut taints = Vec::new();
    for (key, value) in pool_labels(pool) {
        taints.push(Taint {
            key,
            value: Some(value),
            effect: "NoSchedule".to_owned(),
            time_added: None,
        });
    }
    taints
}

/// A daemon tolerates every taint.
pub fn of_daemon() -> Constraints {
    Constraints {
        requests: list_of(DAEMON_REQUESTS),
        tolerations: vec![Toleration::default()],
        ..Constraints::default()
    }
}

/// Gives a pod of a pool the spec that its requests and its owner call for.
pub fn give_spec(pod: &mut Pod, pool: &Pool) {
    let constraints = if pod.is_workload() {
        of_workload(pod, pool)
    } else {
        of_daemon()
    };
    let mut spec = PodSpec {
        containers: vec![ContainerSize {
            name: "main".to_owned(),
            requests: constraints.requests.clone(),
            ..ContainerSize::default()
        }],
        constraints,
        ..PodSpec::default()
    };
    if pod.owner_kind.as_deref() == Some("StatefulSet") {
        pod.volume_claims = vec![format!("data-{}", pod.name)];
        spec.volume_kinds.insert("persistentVolumeClaim".to_owned());
    }
    pod.spec = Arc::new(spec);
}

fn of_workload(pod: &Pod, pool: &Pool) -> Constraints {
    let mut constraints = Constraints {
        requests: list_of(pod.requests),
        node_selector: pool_labels(pool),
        ..Constraints::default()
    };
    for taint in pool_taints(pool) {
        constraints.tolerations.push(Toleration {
            key: Some(taint.key),
            value: taint.value,
            effect: Some(taint.effect),
        });
    }

    let name = pod.labels.get(NAME_LABEL).map(String::as_str);
    if name == Some(workloads::CHECKOUT.name) {
        // Its image is built for one architecture only.
        let selector = &mut constraints.node_selector;
        selector.insert("kubernetes.io/arch".to_owned(), "amd64".to_owned());
    }
    if name == Some(workloads::CATALOG.name) {
        constraints.spreads.push(Spread {
            topology_key: ZONE_LABEL.to_owned(),
            max_skew: 1,
            selector: Some(workloads::CATALOG.selector()),
            ..Spread::default()
        });
    }
    constraints
}
