//! Carries a plan out on its scenario, and checks the result by the rules of Kubernetes. It uses
//! nothing of the planner but the plan.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::kubernetes::constraints::{Constraints, PodTerm};
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS};
use crate::domain::kubernetes::selector::Labels;
use crate::domain::plans::scenario::{Node, PodGroup, Scenario};
use crate::domain::plans::solver::tests::support::{CAPACITY_TYPE, HOSTNAME, ZONE, labels, node};
use crate::domain::plans::view::{Launch, Plan};

/// The cluster at the end of a plan, without the pods that got no place. Each workload must have
/// one kind of pod. `prefix` sets the new nodes' names apart from those of earlier plans.
pub fn after(scenario: &Scenario, plan: &Plan, prefix: &str) -> Scenario {
    let mut after = scenario.clone();
    after
        .nodes
        .retain(|node| !plan.removed.contains(&node.name));
    after.pods.retain(|pods| {
        let node = pods.node.as_ref();
        node.is_some_and(|name| !plan.removed.contains(name))
    });

    let pods_on = |node: &str, workload: &str, count: u32| {
        let mut groups = scenario.pods.iter();
        let model = groups.find(|pods| pods.workload == workload).unwrap();
        PodGroup {
            node: Some(node.to_owned()),
            count,
            ..model.clone()
        }
    };
    for placed in &plan.placements {
        let pods = pods_on(&placed.node, &placed.workload, placed.pods);
        after.pods.push(pods);
    }
    for launch in &plan.launches {
        let name = format!("{prefix}-{}", launch.name);
        after.nodes.push(launched_node(&name, launch, scenario));
        for placed in &launch.workloads {
            after
                .pods
                .push(pods_on(&name, &placed.workload, placed.pods));
        }
    }
    after
}

fn launched_node(name: &str, launch: &Launch, scenario: &Scenario) -> Node {
    let mut pools = scenario.pools.iter();
    let pool = pools.find(|pool| pool.manifest["metadata"]["name"] == launch.pool);
    let template = &pool.unwrap().manifest["spec"]["template"];

    let mut node = node(name, &launch.instance_type, &launch.zone);
    node.pool = Some(launch.pool.clone());
    let capacity_type = launch.capacity_type.as_str();
    node.labels
        .extend(labels(&[(CAPACITY_TYPE, capacity_type), (HOSTNAME, name)]));
    let of_pool = template["metadata"]["labels"].clone();
    node.labels
        .extend(serde_json::from_value::<Labels>(of_pool).unwrap_or_default());
    node.taints = serde_json::from_value(template["spec"]["taints"].clone()).unwrap_or_default();

    for requirement in template["spec"]["requirements"].as_array().unwrap() {
        let value = &node.labels[requirement["key"].as_str().unwrap()];
        let allowed = requirement["values"].as_array().unwrap();
        assert!(allowed.iter().any(|one| one == value), "{name} is {value}");
    }
    node
}

/// One pod with its node.
struct Placed<'a> {
    pods: &'a PodGroup,
    node: &'a Node,
}

fn placed_pods(scenario: &Scenario) -> Vec<Placed<'_>> {
    let mut placed = Vec::new();
    for pods in &scenario.pods {
        let mut nodes = scenario.nodes.iter();
        let node = nodes.find(|node| Some(&node.name) == pods.node.as_ref());
        let node = node.unwrap();
        placed.extend((0..pods.count).map(|_| Placed { pods, node }));
    }
    placed
}

fn may_run_on(pod: &Constraints, node: &Node) -> bool {
    let is_tolerated = |taint| pod.tolerations.iter().any(|own| own.tolerates(taint));
    selects(pod, node) && node.taints.iter().all(is_tolerated)
}

fn selects(pod: &Constraints, node: &Node) -> bool {
    let mut selector = pod.node_selector.iter();
    let mut terms = pod.required_nodes.iter();
    selector.all(|(key, value)| node.labels.get(key) == Some(value))
        && (pod.required_nodes.is_empty() || terms.any(|term| term.matches(&node.labels)))
}

/// Checks what must hold for as long as a pod runs.
pub fn check_nodes(scenario: &Scenario) {
    let placed = placed_pods(scenario);
    for node in &scenario.nodes {
        let daemons = scenario.objects.daemon_sets.iter();
        let mut tenants: Vec<&Constraints> = daemons.map(|daemon| &daemon.constraints).collect();
        tenants.retain(|daemon| may_run_on(daemon, node));
        for pod in placed.iter().filter(|pod| pod.node.name == node.name) {
            assert!(may_run_on(&pod.pods.constraints, node), "{}", node.name);
            tenants.push(&pod.pods.constraints);
            for claim in &pod.pods.volume_claims {
                assert_eq!(*claim, format!("data-{}", node.labels[ZONE]));
            }
        }

        assert!(tenants.len() as i64 <= node.allocatable.get(PODS));
        for resource in [CPU, MEMORY] {
            let requested: i64 = tenants.iter().map(|pod| pod.requests.get(resource)).sum();
            let room = node.allocatable.get(resource);
            assert!(requested <= room, "{} has too little {resource}", node.name);
        }
        let mut taken = BTreeSet::new();
        for port in tenants.iter().flat_map(|pod| &pod.host_ports) {
            assert!(taken.insert(port.port), "{} has a port twice", node.name);
        }
    }

    for (position, pod) in placed.iter().enumerate() {
        for term in required(&pod.pods.constraints.anti_affinity) {
            let company = company_of(position, term, &placed);
            assert_eq!(company, 0, "{} is not alone", pod.pods.workload);
        }
    }
}

/// Checks what holds only when pods are placed: later removals may undo it.
pub fn check_first_placement(scenario: &Scenario) {
    let placed = placed_pods(scenario);
    for (position, pod) in placed.iter().enumerate() {
        let constraints = &pod.pods.constraints;
        for term in required(&constraints.affinity) {
            let is_selected = |other: &&Placed| term_selects(term, other);
            let is_the_first = is_selected(&pod) && placed.iter().filter(is_selected).count() == 1;
            let has_company = company_of(position, term, &placed) > 0;
            assert!(
                has_company || is_the_first,
                "{} is alone",
                pod.pods.workload
            );
        }

        // Karpenter spreads a pod only over the term of its node affinity that it is trying.
        if constraints.required_nodes.len() > 1 {
            continue;
        }
        for spread in constraints.spreads.iter().filter(|spread| !spread.is_soft) {
            let key = &spread.topology_key;
            let mut counts = BTreeMap::new();
            for node in scenario
                .nodes
                .iter()
                .filter(|node| selects(constraints, node))
            {
                counts.insert(&node.labels[key], 0);
            }
            for other in &placed {
                if other.pods.workload == pod.pods.workload {
                    *counts.entry(&other.node.labels[key]).or_default() += 1;
                }
            }
            let own = counts[&pod.node.labels[key]];
            let fewest = counts.values().min().unwrap();
            assert!(own - fewest <= spread.max_skew, "{counts:?}");
        }
    }
}

fn required(terms: &[PodTerm]) -> impl Iterator<Item = &PodTerm> {
    terms.iter().filter(|term| term.weight.is_none())
}

fn term_selects(term: &PodTerm, pod: &Placed) -> bool {
    let selector = term.selector.as_ref();
    selector.is_some_and(|selector| selector.matches(&pod.pods.labels))
}

/// How many other pods that a term selects share a pod's domain.
fn company_of(position: usize, term: &PodTerm, placed: &[Placed]) -> usize {
    let domain = &placed[position].node.labels[&term.topology_key];
    let mut company = 0;
    for (other_position, other) in placed.iter().enumerate() {
        let is_near = other.node.labels[&term.topology_key] == *domain;
        if other_position != position && is_near && term_selects(term, other) {
            company += 1;
        }
    }
    company
}
