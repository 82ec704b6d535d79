//! The little that is kept of a Pod: never its environment, arguments or other annotations.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{NodeId, ObjectId};
use crate::domain::base::time::{self, Time};
use crate::domain::history::cause::{Cause, EndKind};
use crate::domain::kubernetes::classify::{CapacityType, Cloud, Provisioner};
use crate::domain::kubernetes::gpu_devices;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::nodes::view::{NodeFilter, NodeState};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub owner_kind: Option<String>,
    pub owner_name: Option<String>,
    pub node_name: Option<String>,
    #[serde(flatten)]
    pub requests: Resources,
    /// The annotation that holds its node back from removal, as `key=value`.
    pub do_not_disrupt: Option<String>,
    /// The reason of its `DisruptionTarget` condition.
    pub disruption: Option<String>,
    /// The size that Fargate bills, as its annotation has it.
    pub provisioned: Option<String>,
    pub created_at: Time,
    pub scheduled_at: Option<Time>,
    /// When its containers finished for good.
    pub finished_at: Option<Time>,
}

/// One pod's life.
#[derive(Debug, Serialize, ToSchema)]
pub struct PodRun {
    #[schema(value_type = String, format = Uuid)]
    pub id: ObjectId,
    pub cluster: String,
    pub namespace: String,
    pub name: String,
    #[schema(example = "shop/Deployment/checkout")]
    pub workload: String,
    /// What the scheduler reserves for it, with init containers, sidecars and overhead.
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    pub gpus: Option<i32>,
    pub created_at: DateTime<Utc>,
    /// When it was bound to its node.
    pub scheduled_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    /// Whether a time that the cluster reported could not be true, and was replaced by what nodeledger saw.
    pub times_corrected: bool,
    /// The name of its node.
    pub node: Option<String>,
    /// The machine that had that name at the time.
    pub node_id: Option<NodeId>,
    pub node_end_cause: Option<Cause<EndKind>>,
    /// Kubernetes's reason, if it evicted or preempted the pod.
    #[schema(example = "EvictionByEvictionAPI")]
    pub disruption: Option<String>,
    /// Whether it was still there when the removal of its node began, or was evicted in the hour before.
    pub ended_with_node: bool,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PodFilter {
    /// The start of its name, optionally after its namespace and a slash.
    pub q: Option<String>,
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// The id or name of its node's pool. Repeat it, or use commas, for several; `(none)` matches what has none.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub pool: AnyOf,
    /// A namespace. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub namespace: AnyOf,
    /// As `namespace/Kind/name`. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub workload: AnyOf,
    /// What manages its node. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<Provisioner>)]
    pub provisioner: AnyOf<Provisioner>,
    /// Its node's cloud. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<Cloud>)]
    pub cloud: AnyOf<Cloud>,
    /// Its node's region. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub region: AnyOf,
    /// Its node's instance type. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub instance_type: AnyOf,
    /// Its node's capacity type. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<CapacityType>)]
    pub capacity_type: AnyOf<CapacityType>,
    /// A template of its node. It takes several, as `pool` does.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub template: AnyOf,
    /// `KEY=VALUE` of a label of its node. Values of one key are alternatives, and may be `(none)` or `(empty)`.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub label: Vec<String>,
    /// A node's id.
    #[param(value_type = Option<String>, format = Uuid)]
    pub node: Option<NodeId>,
    /// Whether it is on its node now, or was when the removal of that began.
    pub last_on_node: Option<bool>,
    /// Those that lived at or after this time.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// Those that were made before this time.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
}

impl PodFilter {
    /// What it asks of the pods' nodes beside their cluster and pool, if anything.
    pub fn of_nodes(&self) -> Option<NodeFilter> {
        let is_set = self.provisioner.is_set()
            || self.cloud.is_set()
            || self.region.is_set()
            || self.instance_type.is_set()
            || self.capacity_type.is_set()
            || self.template.is_set()
            || !self.label.is_empty();
        is_set.then(|| NodeFilter {
            state: Some(NodeState::All),
            provisioner: self.provisioner.clone(),
            cloud: self.cloud.clone(),
            region: self.region.clone(),
            instance_type: self.instance_type.clone(),
            capacity_type: self.capacity_type.clone(),
            template: self.template.clone(),
            label: self.label.clone(),
            ..NodeFilter::default()
        })
    }
}

/// What pods ask for now, against what their nodes offer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub requested_cpu_millis: i64,
    pub allocatable_cpu_millis: i64,
    pub requested_memory_bytes: i64,
    pub allocatable_memory_bytes: i64,
    pub requested_gpus: i64,
    pub allocatable_gpus: i64,
}

impl Pod {
    /// What it is charged to, as `namespace/Kind/name`.
    pub fn workload(&self) -> String {
        let (kind, name) = match (self.owner_kind.as_deref(), self.owner_name.as_deref()) {
            // A static pod's name ends in its node's.
            (Some("Node"), Some(node)) => (
                "Pod",
                self.name
                    .strip_suffix(&format!("-{node}"))
                    .unwrap_or(&self.name),
            ),
            (Some("Job"), Some(job)) => self
                .cron_job(job)
                .map_or(("Job", job), |name| ("CronJob", name)),
            (Some(kind), Some(name)) => (kind, name),
            _ => ("Pod", self.name.as_str()),
        };
        format!("{}/{kind}/{name}", self.namespace)
    }

    /// A CronJob names each Job after itself and the minute for which it was due, which saves watching Jobs.
    fn cron_job<'a>(&self, job: &'a str) -> Option<&'a str> {
        let (name, minute) = job.rsplit_once('-')?;
        let late = self.created_at.timestamp() / 60 - i64::from(minute.parse::<u32>().ok()?);
        (-5..31 * 24 * 60).contains(&late).then_some(name)
    }

    /// False for daemon and static pods, which every node gets.
    pub fn is_workload(&self) -> bool {
        !matches!(self.owner_kind.as_deref(), Some("DaemonSet" | "Node"))
    }
}

/// What the scheduler reserves. `init` is in order, with whether each is a sidecar that keeps running.
pub fn effective_requests(
    containers: &[Resources],
    init: &[(Resources, bool)],
    overhead: Resources,
) -> Resources {
    let effective = |amount: fn(&Resources) -> Option<i64>| {
        let of = |resources: &Resources| amount(resources).unwrap_or(0);
        let (mut sidecars, mut peak) = (0i64, 0);
        for (resources, is_sidecar) in init {
            let running = sidecars.saturating_add(of(resources));
            peak = peak.max(running);
            sidecars = if *is_sidecar { running } else { sidecars };
        }
        containers
            .iter()
            .map(of)
            .fold(sidecars, i64::saturating_add)
            .max(peak)
            .saturating_add(of(&overhead))
    };
    let mut all = containers
        .iter()
        .chain(init.iter().map(|(resources, _)| resources));
    let asks_for_partitions = all.any(|resources| resources.gpu_slices.is_some());
    Resources {
        cpu_millis: Some(effective(|resources| resources.cpu_millis)),
        memory_bytes: Some(effective(|resources| resources.memory_bytes)),
        gpus: effective(|resources| resources.gpus.map(i64::from))
            .try_into()
            .ok(),
        gpu_slices: effective(gpu_devices::slices)
            .try_into()
            .ok()
            .filter(|_| asks_for_partitions),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_a_cron_job_and_copies_of_a_static_pod_are_one_workload() {
        let created_at = time::at("10:00");
        let workload = |name: &str, kind: &str, owner: &str| {
            let (owner_kind, owner_name) = (Some(kind.to_owned()), Some(owner.to_owned()));
            Pod {
                namespace: "a".into(),
                name: name.into(),
                owner_kind,
                owner_name,
                created_at,
                ..Pod::default()
            }
            .workload()
        };
        assert_eq!(
            workload(
                "x",
                "Job",
                &format!("backup-{}", created_at.timestamp() / 60)
            ),
            "a/CronJob/backup"
        );
        assert_eq!(
            workload("x", "Job", "backup-20260301"),
            "a/Job/backup-20260301"
        );
        assert_eq!(
            workload("kube-proxy-n-1", "Node", "n-1"),
            "a/Pod/kube-proxy"
        );
    }

    #[test]
    fn an_init_container_runs_beside_the_sidecars_before_it() {
        let cpu = |millis| Resources {
            cpu_millis: Some(millis),
            ..Resources::default()
        };
        let effective =
            |init: &[_]| effective_requests(&[cpu(100), cpu(200)], init, cpu(5)).cpu_millis;
        assert_eq!(effective(&[(cpu(250), false)]), Some(305));
        assert_eq!(
            effective(&[(cpu(50), true), (cpu(1_000), false), (cpu(70), true)]),
            Some(1_055)
        );
        assert_eq!(effective(&[(cpu(50), true), (cpu(70), true)]), Some(425));
    }
}
