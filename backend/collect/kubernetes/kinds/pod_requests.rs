//! Reads what the scheduler reserves for a pod, from its spec and its containers' statuses.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Text;
use crate::collect::kubernetes::kinds::ports::Port;
use crate::collect::kubernetes::kinds::quantities::Quantities;
use crate::domain::kubernetes::pod::{InitContainer, effective_requests, peak_request};
use crate::domain::kubernetes::pod_spec::ContainerSize;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, ResourceList};
use crate::domain::kubernetes::snapshot::Resources;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    name: Text,
    resources: Requests,
    restart_policy: Text,
    pub ports: Vec<Port>,
}

impl Container {
    /// Whether it keeps running, if it is an init container.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy.get() == Some("Always")
    }

    pub fn size(&self) -> ContainerSize {
        ContainerSize {
            name: self.name.get().unwrap_or_default().to_owned(),
            requests: self.resources.requests.list(),
            limits: self.resources.limits.list(),
            is_sidecar: self.is_sidecar(),
        }
    }

    /// A limit stands in for a missing request. The API server does that for a Pod, but not for a
    /// template.
    fn asks_for(&self, resource: &str) -> Option<i64> {
        let Requests { requests, limits } = &self.resources;
        requests.amount(resource).or(limits.amount(resource))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requests {
    pub requests: Quantities,
    limits: Quantities,
}

impl Requests {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.requests.names().chain(self.limits.names())
    }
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
    pub of_pod: &'a Requests,
    pub overhead: &'a Quantities,
    pub granted: Vec<Granted<'a>>,
    /// Whether the kubelet has refused a resize for good.
    pub is_resize_refused: bool,
}

impl PodRequests<'_> {
    /// What the scheduler reserves of every resource.
    pub fn reserved(&self) -> ResourceList {
        let mut names: BTreeSet<&str> = self.of_pod.names().collect();
        names.extend(self.overhead.names());
        names.extend([CPU, MEMORY]);
        for container in self.all_containers() {
            names.extend(container.resources.names());
        }

        let mut reserved = ResourceList::default();
        for name in names {
            // What the pod requests as a whole counts in place of what its containers request.
            let amount = match self.asked_by_pod(name) {
                Some(asked) => self.during_resize(None, name, asked),
                None => self.of_containers(name),
            };
            let amount = amount.saturating_add(self.overhead.amount(name).unwrap_or(0));
            if amount > 0 {
                reserved.set(name, amount);
            }
        }
        reserved
    }

    /// The part of what is `reserved` by which a node's cost is split. Huge pages are a part of the
    /// machine's memory, and count as such.
    pub fn charged(&self, reserved: &ResourceList) -> Resources {
        let requests_of =
            |container: &Container| container.resources.requests.resources().unwrap_or_default();
        let containers: Vec<_> = self.containers.iter().map(requests_of).collect();
        let mut init_containers = Vec::new();
        for container in self.init_containers {
            init_containers.push(InitContainer {
                requests: requests_of(container),
                is_sidecar: container.is_sidecar(),
            });
        }
        let overhead = self.overhead.resources().unwrap_or_default();

        let memory_bytes = reserved
            .get(MEMORY)
            .saturating_add(reserved.huge_page_bytes());
        Resources {
            cpu_millis: Some(reserved.get(CPU)),
            memory_bytes: Some(memory_bytes),
            ..effective_requests(&containers, &init_containers, overhead)
        }
    }

    fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(self.init_containers)
    }

    /// The pod's own limit stands in for its request only if no container asks for the resource.
    fn asked_by_pod(&self, resource: &str) -> Option<i64> {
        if let Some(request) = self.of_pod.requests.amount(resource) {
            return Some(request);
        }
        let limit = self.of_pod.limits.amount(resource)?;
        let mut containers = self.all_containers();
        if containers.any(|container| container.asks_for(resource).is_some()) {
            return None;
        }
        Some(limit)
    }

    fn of_containers(&self, resource: &str) -> i64 {
        let amount = |container: &Container| {
            let asked = container.asks_for(resource).unwrap_or(0);
            self.during_resize(container.name.get(), resource, asked)
        };
        let init = self.init_containers.iter().map(|container| InitContainer {
            requests: amount(container),
            is_sidecar: container.is_sidecar(),
        });
        peak_request(self.containers.iter().map(amount), init)
    }

    /// During a resize, the scheduler reserves the largest of what was asked for, accepted and
    /// given. What was asked for does not count if the kubelet has refused it.
    fn during_resize(&self, container: Option<&str>, resource: &str, asked: i64) -> i64 {
        let can_be_resized = resource == CPU || resource == MEMORY;
        if !can_be_resized {
            return asked;
        }
        let mut all_granted = self.granted.iter();
        let Some(granted) = all_granted.find(|granted| granted.container == container) else {
            return asked;
        };

        let given = granted.given.amount(resource).unwrap_or(0);
        let accepted = granted.accepted.amount(resource).unwrap_or(0);
        if self.is_resize_refused {
            given.max(accepted)
        } else {
            given.max(accepted).max(asked)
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
        let of_pod = Requests {
            requests: of_pod,
            ..Requests::default()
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
        requests.reserved().get(CPU) / 1_000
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
