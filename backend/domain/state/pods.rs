//! Summing up the pods that run on each node.
//!
//! A cluster can have tens of thousands of pods, so they are added one by one and not kept.

use std::collections::HashMap;

use crate::domain::kubernetes::pod::Pod;
use crate::domain::templates::fleet_node::DoNotDisruptPod;

/// What some pods request together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    pub cpu_millis: i64,
    pub memory_bytes: i64,
    /// Whole cards, shares of one, or MIG partitions.
    pub gpus: i64,
}

impl Requests {
    pub fn add(&mut self, other: Self) {
        self.cpu_millis = self.cpu_millis.saturating_add(other.cpu_millis);
        self.memory_bytes = self.memory_bytes.saturating_add(other.memory_bytes);
        self.gpus = self.gpus.saturating_add(other.gpus);
    }
}

/// The pods that run on one node.
#[derive(Clone, Debug, Default)]
pub struct NodePods {
    /// What all of the pods request, with the daemons and static pods.
    pub requests: Requests,
    /// How many of the pods are neither daemons nor static pods.
    pub workload_count: i64,
    pub do_not_disrupt: Vec<DoNotDisruptPod>,
    /// On Fargate, the size that is billed, as the pod's annotation gives it.
    pub fargate_size: Option<String>,
}

impl NodePods {
    fn add(&mut self, pod: &Pod) {
        self.requests.add(Requests {
            cpu_millis: pod.requests.cpu_millis.unwrap_or(0),
            memory_bytes: pod.requests.memory_bytes.unwrap_or(0),
            gpus: pod.requests.gpus.map_or(0, i64::from),
        });

        if pod.is_workload() {
            self.workload_count += 1;
            if self.fargate_size.is_none() {
                self.fargate_size.clone_from(&pod.provisioned);
            }
        }

        if let Some(annotation) = &pod.do_not_disrupt {
            self.do_not_disrupt.push(DoNotDisruptPod {
                pod: format!("{}/{}", pod.namespace, pod.name),
                annotation: annotation.clone(),
                since: pod.scheduled_at,
            });
        }
    }
}

/// A cluster's running pods, by the names of their Nodes.
#[derive(Default)]
pub struct PodsByNode {
    by_node_name: HashMap<String, NodePods>,
}

impl PodsByNode {
    /// Counts a pod, unless it has finished or still waits for a node.
    pub fn add(&mut self, pod: &Pod) {
        if pod.finished_at.is_some() {
            return;
        }
        if let Some(node_name) = &pod.node_name {
            let on_node = self.by_node_name.entry(node_name.clone()).or_default();
            on_node.add(pod);
        }
    }

    /// The pods on the Node of this name, if it has any.
    pub fn on(&self, node_name: &str) -> Option<&NodePods> {
        self.by_node_name.get(node_name)
    }
}
