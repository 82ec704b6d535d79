//! What the running pods of DaemonSets tell of the pods that new nodes will get.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::domain::kubernetes::cluster_objects::DaemonSet;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::{Expression, Operator, Selector};
use crate::domain::plans::nodes::POOL_LABELS;
use crate::domain::plans::scenario::{Node, PodGroup, PodRole};

/// What each DaemonSet's next pod will request. Karpenter goes by one of its running pods, since a
/// LimitRange or a webhook may have changed the requests of the template.
pub fn requests<'a>(daemon_sets: &'a [DaemonSet], pods: &'a [PodGroup]) -> Vec<&'a ResourceList> {
    let running = by_workload(pods);
    let mut requests = Vec::new();
    for daemon_set in daemon_sets {
        let constraints = match running.get(workload_of(daemon_set).as_str()) {
            Some(groups) => &groups[0].constraints,
            None => &daemon_set.constraints,
        };
        requests.push(&constraints.requests);
    }
    requests
}

/// The DaemonSets that have pods and are not among the `known` ones.
///
/// Kubernetes replaces the node affinity of a daemon's pod. In its place, such a DaemonSet is taken
/// to avoid each pool that has working nodes and none of its pods.
pub fn infer(known: &[DaemonSet], pods: &[PodGroup], nodes: &[Node]) -> Vec<DaemonSet> {
    let mut pool_of_node = HashMap::new();
    for node in nodes {
        let is_working = !node.is_starting && !node.is_unready && !node.is_deleting;
        if is_working && let Some(pool) = &node.pool {
            pool_of_node.insert(node.name.as_str(), pool.as_str());
        }
    }
    let all_pools: BTreeSet<&str> = pool_of_node.values().copied().collect();
    let known: BTreeSet<String> = known.iter().map(workload_of).collect();

    let mut inferred = Vec::new();
    for (workload, groups) in by_workload(pods) {
        if known.contains(workload) {
            continue;
        }
        let mut avoided_pools = all_pools.clone();
        for node in groups.iter().filter_map(|group| group.node.as_deref()) {
            if let Some(pool) = pool_of_node.get(node) {
                avoided_pools.remove(pool);
            }
        }

        let sample = groups[0];
        let mut daemon_set = DaemonSet {
            namespace: sample.namespace.clone(),
            name: workload.rsplit('/').next().unwrap_or_default().to_owned(),
            labels: sample.labels.as_ref().clone(),
            constraints: sample.constraints.as_ref().clone(),
        };
        if !avoided_pools.is_empty() {
            daemon_set.constraints.required_nodes = vec![outside_of(&avoided_pools)];
        }
        inferred.push(daemon_set);
    }
    inferred
}

/// The groups of each DaemonSet's pods. No list is empty.
fn by_workload(pods: &[PodGroup]) -> BTreeMap<&str, Vec<&PodGroup>> {
    let mut groups: BTreeMap<&str, Vec<&PodGroup>> = BTreeMap::new();
    for group in pods {
        if group.role == PodRole::Daemon && !group.is_terminating {
            groups.entry(&group.workload).or_default().push(group);
        }
    }
    groups
}

/// As `namespace/DaemonSet/name`.
pub fn workload_of(daemon_set: &DaemonSet) -> String {
    format!("{}/DaemonSet/{}", daemon_set.namespace, daemon_set.name)
}

fn outside_of(pools: &BTreeSet<&str>) -> Selector {
    let expressions = POOL_LABELS.map(|key| Expression {
        key: key.to_owned(),
        operator: Operator::NotIn,
        values: pools.iter().map(|pool| (*pool).to_owned()).collect(),
    });
    Selector(expressions.to_vec())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::domain::kubernetes::constraints::Constraints;
    use crate::domain::kubernetes::resource_list::CPU;
    use crate::domain::kubernetes::selector::Labels;

    fn node_in(pool: &str) -> Node {
        Node {
            name: format!("{pool}-1"),
            pool: Some(pool.to_owned()),
            ..Node::default()
        }
    }

    fn daemon_on(name: &str, node: &str) -> PodGroup {
        let mut constraints = Constraints::default();
        constraints.requests.set(CPU, 100);
        PodGroup {
            namespace: "ops".to_owned(),
            workload: format!("ops/DaemonSet/{name}"),
            role: PodRole::Daemon,
            constraints: Arc::new(constraints),
            node: Some(node.to_owned()),
            ..PodGroup::default()
        }
    }

    #[test]
    fn an_inferred_daemon_set_avoids_the_pools_that_have_none_of_its_pods() {
        let nodes = [node_in("gpu"), node_in("web")];
        let pods = [daemon_on("driver", "gpu-1"), daemon_on("logs", "web-1")];
        let known = [DaemonSet {
            namespace: "ops".to_owned(),
            name: "logs".to_owned(),
            ..DaemonSet::default()
        }];

        let inferred = infer(&known, &pods, &nodes);
        assert_eq!(inferred.len(), 1);
        assert_eq!(inferred[0].name, "driver");
        let runs_in = |pool: &str| {
            let labels = Labels::from([(POOL_LABELS[0].to_owned(), pool.to_owned())]);
            inferred[0].constraints.required_nodes[0].matches(&labels)
        };
        assert_eq!(["gpu", "web", "new"].map(runs_in), [true, false, true]);

        assert_eq!(requests(&known, &pods)[0].get(CPU), 100);
    }
}
