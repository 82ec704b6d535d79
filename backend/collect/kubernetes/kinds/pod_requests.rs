//! Reads what the scheduler reserves for a pod, from its spec and its containers' statuses.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Text;
use crate::collect::kubernetes::kinds::quantities::Quantities;
use crate::domain::kubernetes::pod::{InitContainer, effective_requests};
use crate::domain::kubernetes::snapshot::Resources;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    name: Text,
    resources: Requests,
    restart_policy: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requests {
    pub requests: Quantities,
}

/// What the kubelet has set aside for a container, or for the pod as a whole. It differs from the
/// spec during a resize.
pub struct Granted<'a> {
    /// `None` for the pod as a whole.
    pub container: Option<&'a str>,
    /// What the running container has.
    pub given: &'a Quantities,
    /// What the kubelet has accepted, and may have yet to give it.
    pub accepted: &'a Quantities,
}

/// The parts of a Pod that say what it requests.
pub struct PodRequests<'a> {
    pub containers: &'a [Container],
    pub init_containers: &'a [Container],
    /// The requests of the pod as a whole.
    pub of_pod: &'a Quantities,
    pub overhead: &'a Quantities,
    pub granted: Vec<Granted<'a>>,
    /// Whether the kubelet has refused a resize for good.
    pub is_resize_refused: bool,
}

impl PodRequests<'_> {
    /// What the scheduler reserves. Huge pages are a part of the machine's memory, and count as
    /// such.
    pub fn reserved(&self) -> Resources {
        let of_containers = self.effective(|container| {
            self.reserved_for(container.name.get(), &container.resources.requests)
        });

        // What the pod requests as a whole counts in place of what its containers request.
        let of_pod = match self.of_pod.resources() {
            Some(_) => self.reserved_for(None, self.of_pod),
            None => Resources::default(),
        };
        let without_overhead = Resources {
            cpu_millis: of_pod.cpu_millis.or(of_containers.cpu_millis),
            memory_bytes: of_pod.memory_bytes.or(of_containers.memory_bytes),
            ..of_containers
        };
        let huge_pages = Resources {
            memory_bytes: self.huge_page_bytes(),
            ..Resources::default()
        };

        let overhead = self.overhead.resources().unwrap_or_default();
        effective_requests(&[without_overhead, huge_pages], &[], overhead)
    }

    fn huge_page_bytes(&self) -> Option<i64> {
        let of_containers = self.effective(|container| Resources {
            memory_bytes: container.resources.requests.huge_page_bytes(),
            ..Resources::default()
        });
        self.of_pod.huge_page_bytes().or(of_containers.memory_bytes)
    }

    /// The most that the containers need at any one time.
    fn effective(&self, requests_of: impl Fn(&Container) -> Resources) -> Resources {
        let containers: Vec<_> = self.containers.iter().map(&requests_of).collect();
        let mut init_containers = Vec::new();
        for container in self.init_containers {
            init_containers.push(InitContainer {
                requests: requests_of(container),
                is_sidecar: container.restart_policy.get() == Some("Always"),
            });
        }
        effective_requests(&containers, &init_containers, Resources::default())
    }

    /// During a resize, the scheduler reserves the largest of what was asked for, accepted and
    /// given. What was asked for does not count if the kubelet has refused it.
    fn reserved_for(&self, container: Option<&str>, asked: &Quantities) -> Resources {
        let asked = asked.resources().unwrap_or_default();
        let granted = self
            .granted
            .iter()
            .find(|granted| granted.container == container);
        let Some(granted) = granted else {
            return asked;
        };

        let given = granted.given.resources().unwrap_or_default();
        let accepted = granted.accepted.resources().unwrap_or_default();
        let mut cpu_millis = given.cpu_millis.max(accepted.cpu_millis);
        let mut memory_bytes = given.memory_bytes.max(accepted.memory_bytes);
        if !self.is_resize_refused {
            cpu_millis = cpu_millis.max(asked.cpu_millis);
            memory_bytes = memory_bytes.max(asked.memory_bytes);
        }
        // Only CPU and memory can be resized.
        Resources {
            cpu_millis,
            memory_bytes,
            ..asked
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cores(amount: &str) -> Quantities {
        serde_json::from_value(json!({"cpu": amount})).unwrap()
    }

    /// The cores that are reserved for a pod which has 2, and has asked for `wanted`. It asks for
    /// them in its one container, or else as a whole.
    fn reserved(container: Option<&str>, wanted: &str, is_resize_refused: bool) -> i64 {
        let of_container = match container {
            Some(_) => json!({"cpu": wanted}),
            None => Value::Null,
        };
        let spec = json!({"name": "main", "resources": {"requests": of_container}});
        let of_pod = match container {
            Some(_) => Quantities::default(),
            None => cores(wanted),
        };
        let two_cores = cores("2");
        let requests = PodRequests {
            containers: &[serde_json::from_value(spec).unwrap()],
            init_containers: &[],
            of_pod: &of_pod,
            overhead: &Quantities::default(),
            granted: vec![Granted {
                container,
                given: &two_cores,
                accepted: &two_cores,
            }],
            is_resize_refused,
        };
        requests.reserved().cpu_millis.unwrap() / 1_000
    }

    #[test]
    fn a_resize_reserves_the_larger_size_until_it_is_done_or_refused() {
        for container in [Some("main"), None] {
            assert_eq!(reserved(container, "4", false), 4);
            assert_eq!(reserved(container, "1", false), 2);
            assert_eq!(reserved(container, "200", true), 2);
        }
    }
}
