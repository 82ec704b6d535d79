//! What a user's files change in a cluster. Files alone are a change to an empty cluster.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::domain::base::text::count;
use crate::domain::kubernetes::cluster_objects::{ClusterObjects, DaemonSet, VolumeClaim};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::plans::replicas::{self, Autoscaler, Workload};
use crate::domain::plans::scenario::{Node, PodGroup, PodRole, Scenario};
use crate::domain::plans::{daemons, nodes};

const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";

/// The objects of some files.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// The manifests of pools and node classes, with their defaults.
    pub templates: Vec<Value>,
    pub workloads: Vec<Workload>,
    pub autoscalers: Vec<Autoscaler>,
    /// One group for each Pod that has not finished.
    pub pods: Vec<PodGroup>,
    pub nodes: Vec<Snapshot>,
    pub node_claims: Vec<Snapshot>,
    pub objects: ClusterObjects,
    /// The claims that Kubernetes makes for pods' ephemeral volumes, unless they exist.
    pub ephemeral_claims: Vec<VolumeClaim>,
    /// What was skipped or assumed in reading the files, as whole sentences.
    pub notes: Vec<String>,
}

impl Change {
    /// Makes all of the change but that of the pools, which takes a catalogue. An object replaces
    /// the scenario's object of its name. The notes are added to `not_checked`.
    pub fn apply_to(&self, scenario: &mut Scenario) {
        scenario.not_checked.extend(self.notes.iter().cloned());
        self.put_nodes(&mut scenario.nodes);
        self.put_pods(&mut scenario.pods);
        self.resize_daemons(scenario);
        self.put_objects(&mut scenario.objects);
        let claims = replicas::reconcile(&self.workloads, &self.autoscalers, scenario);
        add_missing_claims(claims, &mut scenario.objects);
        add_missing_claims(self.ephemeral_claims.clone(), &mut scenario.objects);
        unbind_from_unknown_nodes(scenario);
    }

    fn put_objects(&self, objects: &mut ClusterObjects) {
        let new = &self.objects;
        put(&mut objects.daemon_sets, &new.daemon_sets, |set| {
            format!("{}/{}", set.namespace, set.name)
        });
        put(&mut objects.pod_budgets, &new.pod_budgets, |budget| {
            format!("{}/{}", budget.namespace, budget.name)
        });
        put(&mut objects.namespaces, &new.namespaces, |namespace| {
            namespace.name.clone()
        });
        put(&mut objects.volumes, &new.volumes, |volume| {
            volume.name.clone()
        });
        put(
            &mut objects.storage_classes,
            &new.storage_classes,
            |class| class.name.clone(),
        );

        // Applying a claim's manifest does not part it from its volume.
        let mut claims = new.volume_claims.clone();
        let mut bound = HashMap::new();
        for claim in &objects.volume_claims {
            bound.insert((&claim.namespace, &claim.name), &claim.volume);
        }
        for claim in &mut claims {
            if let Some(&volume) = bound.get(&(&claim.namespace, &claim.name))
                && claim.volume.is_none()
            {
                claim.volume.clone_from(volume);
            }
        }
        put(&mut objects.volume_claims, &claims, path_of);
    }

    fn put_nodes(&self, nodes: &mut Vec<Node>) {
        let mut machines = self.machines();
        let old: HashMap<&str, &Node> = nodes.iter().map(|node| (&*node.name, node)).collect();
        for machine in &mut machines {
            if let Some(old) = old.get(machine.name.as_str())
                && old.labels.get(INSTANCE_TYPE) == machine.labels.get(INSTANCE_TYPE)
            {
                machine.price = old.price;
            }
        }
        put(nodes, &machines, |node| node.name.clone());
    }

    /// Joins each Node with its claim.
    fn machines(&self) -> Vec<Node> {
        let mut by_provider_id = HashMap::new();
        let mut by_node_name = HashMap::new();
        for claim in &self.node_claims {
            if let Some(provider_id) = &claim.provider_id {
                by_provider_id.insert(provider_id, claim);
            }
            if let Some(name) = claim.claim.as_ref().and_then(|own| own.node_name.as_ref()) {
                by_node_name.insert(name, claim);
            }
        }

        let mut machines = Vec::new();
        let mut joined = HashSet::new();
        for node in &self.nodes {
            let provider_id = node.provider_id.as_ref();
            let of_machine = provider_id.and_then(|id| by_provider_id.get(id));
            let claim = of_machine.or(by_node_name.get(&node.name)).copied();
            joined.extend(claim.map(|claim| &claim.name));
            machines.push(nodes::of(Some(node), claim));
        }
        for claim in &self.node_claims {
            if !joined.contains(&claim.name) {
                machines.push(nodes::of(None, Some(claim)));
            }
        }
        machines
    }

    /// A scenario has no names of pods. So a Pod replaces one of its workload on its node, and one
    /// that names no node and has no owner replaces its namesake wherever that runs.
    fn put_pods(&self, pods: &mut Vec<PodGroup>) {
        let mut replacing: HashMap<(&str, Option<&str>), u32> = HashMap::new();
        if !pods.is_empty() {
            for pod in &self.pods {
                let place = (pod.workload.as_str(), pod.node.as_deref());
                *replacing.entry(place).or_default() += pod.count;
            }
        }

        let mut replaced = Vec::with_capacity(pods.len());
        for group in pods.iter() {
            let mut place = (group.workload.as_str(), group.node.as_deref());
            if !replacing.contains_key(&place) && group.workload.contains("/Pod/") {
                place.1 = None;
            }
            let left = replacing.entry(place).or_default();
            let taken = group.count.min(*left);
            *left -= taken;
            replaced.push(taken);
        }
        for (group, taken) in pods.iter_mut().zip(replaced) {
            group.count -= taken;
        }
        pods.retain(|group| group.count > 0);
        pods.extend(self.pods.iter().cloned());
    }

    /// Gives running daemons the size of their new templates, with what they have beyond the old.
    fn resize_daemons(&self, scenario: &mut Scenario) {
        let new_sets = by_workload(&self.objects.daemon_sets);
        let old_sets = by_workload(&scenario.objects.daemon_sets);
        for pod in &mut scenario.pods {
            let Some(new) = new_sets.get(&pod.workload) else {
                continue;
            };
            let old = old_sets.get(&pod.workload).unwrap_or(new);
            let mut requests = new.constraints.requests.clone();
            for (resource, amount) in &pod.constraints.requests.0 {
                let added = amount - old.constraints.requests.get(resource);
                if added > 0 {
                    requests.set(resource, requests.get(resource).saturating_add(added));
                }
            }
            if requests != pod.constraints.requests {
                Arc::make_mut(&mut pod.constraints).requests = requests;
            }
        }
    }
}

/// Adds objects to a list, in place of those that have their names.
fn put<T: Clone>(list: &mut Vec<T>, new: &[T], name_of: fn(&T) -> String) {
    let names: HashSet<String> = new.iter().map(name_of).collect();
    list.retain(|old| !names.contains(&name_of(old)));
    list.extend_from_slice(new);
}

fn by_workload(sets: &[DaemonSet]) -> HashMap<String, &DaemonSet> {
    let mut by_workload = HashMap::new();
    for set in sets {
        by_workload.insert(daemons::workload_of(set), set);
    }
    by_workload
}

fn add_missing_claims(claims: Vec<VolumeClaim>, objects: &mut ClusterObjects) {
    let mut known: HashSet<String> = objects.volume_claims.iter().map(path_of).collect();
    for claim in claims {
        if known.insert(path_of(&claim)) {
            objects.volume_claims.push(claim);
        }
    }
}

fn path_of(claim: &VolumeClaim) -> String {
    format!("{}/{}", claim.namespace, claim.name)
}

/// A dump of pods without their Nodes asks what those pods need, so they count as pending.
fn unbind_from_unknown_nodes(scenario: &mut Scenario) {
    let known: HashSet<&str> = scenario.nodes.iter().map(|node| &*node.name).collect();
    let daemon_sets = by_workload(&scenario.objects.daemon_sets);

    let mut unbound = 0_u64;
    let mut lost_daemons = BTreeSet::new();
    scenario.pods.retain_mut(|pod| {
        if pod.node.as_deref().is_none_or(|node| known.contains(node)) {
            return true;
        }
        if pod.role == PodRole::Daemon && !daemon_sets.contains_key(&pod.workload) {
            lost_daemons.insert(pod.workload.clone());
        }
        if pod.role != PodRole::Workload || pod.is_terminating {
            return false;
        }
        pod.node = None;
        unbound += u64::from(pod.count);
        true
    });

    if unbound > 0 {
        let pods = count(unbound, "pod");
        let note = format!("The Nodes of {pods} are not known, so the plan places those anew.");
        scenario.not_checked.push(note);
    }
    if !lost_daemons.is_empty() {
        let sets = count(lost_daemons.len(), "DaemonSet");
        scenario.not_checked.push(format!(
            "New nodes keep no room for {sets} of which only the pods are known."
        ));
    }
}
