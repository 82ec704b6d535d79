//! Scripts the pods that wait because their pool has reached its limit.

use chrono::TimeDelta;

use crate::collect::demo::fleet::Pool;
use crate::collect::demo::pod_specs;
use crate::collect::demo::sighting::{Change, sighting};
use crate::collect::demo::workloads::Workload;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::observations::observation::{Content, Sighting};

/// The random endings of the waiting pods' names.
const ENDINGS: [&str; 6] = ["7hx2d", "b9kqw", "fz4tn", "m6rcv", "q2wjl", "x8gps"];
/// The workload's autoscaler adds a pod this often.
const BETWEEN_PODS: TimeDelta = TimeDelta::minutes(10);

/// The pods that a pool's workload adds from a time on, and that are never scheduled.
pub fn pods(pool: &Pool, since: Time) -> Vec<Sighting> {
    let Some(workload) = pool.workloads.first() else {
        return Vec::new();
    };
    let mut sightings = Vec::new();
    let mut at = since;
    for ending in ENDINGS {
        let mut pod = waiting_pod(workload, ending, at);
        pod_specs::give_spec(&mut pod, pool);
        let uid = format!("waiting-{}", pod.name);
        let content = Content::Pod(Box::new(pod));
        sightings.push(sighting(Resource::Pods, uid, at, Change::Written, content));
        at += BETWEEN_PODS;
    }
    sightings
}

fn waiting_pod(workload: &Workload, ending: &str, created_at: Time) -> Pod {
    Pod {
        namespace: workload.namespace.to_owned(),
        name: format!("{}-{ending}", workload.name),
        labels: workload.labels(),
        owner_kind: Some(workload.kind.to_owned()),
        owner_name: Some(workload.name.to_owned()),
        requests: Resources {
            cpu_millis: Some(3_500),
            memory_bytes: Some(7 << 30),
            gpus: Some(0),
            ..Resources::default()
        },
        is_unschedulable: true,
        created_at,
        ..Pod::default()
    }
}
