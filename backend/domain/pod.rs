//! The little that is kept of a Pod: never its environment, arguments or other annotations.

use serde::Serialize;

use super::{node::Resources, time::Time};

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
    /// The size that Fargate bills, as its annotation has it.
    pub provisioned: Option<String>,
    pub created_at: Time,
    pub scheduled_at: Option<Time>,
    /// When its containers finished for good.
    pub finished_at: Option<Time>,
}

impl Pod {
    /// False for daemon and static pods, which every node gets.
    pub fn is_workload(&self) -> bool {
        !matches!(self.owner_kind.as_deref(), Some("DaemonSet" | "Node"))
    }
}

/// What the scheduler reserves. `init` is in order, with whether each is a sidecar that keeps running.
pub fn effective_requests(containers: &[Resources], init: &[(Resources, bool)], overhead: Resources) -> Resources {
    let effective = |amount: fn(&Resources) -> Option<i64>| {
        let of = |resources: &Resources| amount(resources).unwrap_or(0);
        let (mut sidecars, mut peak) = (0i64, 0);
        for (resources, is_sidecar) in init {
            let running = sidecars.saturating_add(of(resources));
            peak = peak.max(running);
            sidecars = if *is_sidecar { running } else { sidecars };
        }
        containers.iter().map(of).fold(sidecars, i64::saturating_add).max(peak).saturating_add(of(&overhead))
    };
    Resources {
        cpu_millis: Some(effective(|resources| resources.cpu_millis)),
        memory_bytes: Some(effective(|resources| resources.memory_bytes)),
        gpus: effective(|resources| resources.gpus.map(i64::from)).try_into().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_init_container_runs_beside_the_sidecars_before_it() {
        let cpu = |millis| Resources { cpu_millis: Some(millis), ..Resources::default() };
        let effective = |init: &[_]| effective_requests(&[cpu(100), cpu(200)], init, cpu(5)).cpu_millis;
        assert_eq!(effective(&[(cpu(250), false)]), Some(305));
        assert_eq!(effective(&[(cpu(50), true), (cpu(1_000), false), (cpu(70), true)]), Some(1_055));
        assert_eq!(effective(&[(cpu(50), true), (cpu(70), true)]), Some(425));
    }
}
