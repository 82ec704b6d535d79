//! The little that is kept of a Pod: never its environment, arguments or other annotations.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::time::Time;
use crate::domain::kubernetes::gpu_devices;
use crate::domain::kubernetes::snapshot::Resources;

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
    use crate::domain::base::time;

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
