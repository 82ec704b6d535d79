//! Turns a Node and its claim into the planner's node, as Karpenter sees the two together.

use crate::domain::base::time::parse_go_duration;
use crate::domain::kubernetes::resource_list::{
    CPU, DEFAULT_POD_LIMIT, MEMORY, PODS, ResourceList, STORAGE,
};
use crate::domain::kubernetes::snapshot::{DRAINING_TAINT, Resources, Snapshot, Taint};
use crate::domain::plans::scenario::Node;

pub const POOL_LABELS: [&str; 2] = ["karpenter.sh/nodepool", "karpenter.sh/provisioner-name"];
const HOSTNAME: &str = "kubernetes.io/hostname";

/// The taints that a new Node loses by itself.
const PASSING_TAINTS: [&str; 4] = [
    "karpenter.sh/unregistered",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];
/// The taints with which Karpenter, in v1 and in v1beta1, marks a Node that it is about to remove.
const REMOVAL_TAINTS: [&str; 2] = [DRAINING_TAINT, "karpenter.sh/disruption"];

/// The machine that has this Node, this claim, or both. It has no price.
pub fn of(node: Option<&Snapshot>, claim: Option<&Snapshot>) -> Node {
    let Some(main) = node.or(claim) else {
        return Node::default();
    };
    let is_starting = is_starting(node, claim);

    let mut labels = claim.map(|claim| claim.labels.clone()).unwrap_or_default();
    labels.extend(main.labels.clone());
    if !labels.contains_key(HOSTNAME) {
        labels.insert(HOSTNAME.to_owned(), main.name.clone());
    }

    let mut capacity = listed_or_estimated(&main.capacity_list, main.capacity, main);
    let mut allocatable = listed_or_estimated(&main.allocatable_list, main.allocatable, main);
    // A device plugin offers nothing until it has started, so the claim's figures count until then.
    if is_starting && let Some(claim) = claim {
        fill_in(&mut capacity, &claim.capacity_list);
        fill_in(&mut allocatable, &claim.allocatable_list);
    }

    let claim_facts = claim.and_then(|claim| claim.claim.as_ref());
    let expire_after = claim_facts.and_then(|facts| facts.expire_after.as_deref());
    let pool = POOL_LABELS.iter().find_map(|key| labels.get(*key));
    let protection = main.annotation("karpenter.sh/do-not-disrupt");
    Node {
        name: main.name.clone(),
        pool: pool.cloned(),
        labels,
        taints: taints(node, claim, is_starting),
        capacity,
        allocatable,
        is_starting,
        is_unready: !is_starting && node.is_some_and(reports_not_ready),
        is_cordoned: main.unschedulable,
        is_deleting: node.is_some_and(is_leaving) || claim.is_some_and(is_leaving),
        is_protected: protection == Some("true"),
        created_at: Some(claim.unwrap_or(main).created_at),
        expire_after: expire_after.and_then(parse_go_duration),
        ..Node::default()
    }
}

/// Whether Karpenter has yet to initialise the machine.
fn is_starting(node: Option<&Snapshot>, claim: Option<&Snapshot>) -> bool {
    let Some(node) = node else {
        return true;
    };
    if node.label("karpenter.sh/initialized") == Some("true") {
        return false;
    }
    match claim {
        Some(claim) => claim.holding("Initialized").is_none(),
        None => {
            node.has_label("karpenter.sh/registered")
                || node.taint("karpenter.sh/unregistered").is_some()
        }
    }
}

fn reports_not_ready(node: &Snapshot) -> bool {
    let ready = node.conditions.get("Ready");
    ready.is_some_and(|ready| ready.holds != Some(true))
}

fn is_leaving(object: &Snapshot) -> bool {
    object.deleting_at.is_some()
        || object.holding("InstanceTerminating").is_some()
        || REMOVAL_TAINTS.iter().any(|key| object.taint(key).is_some())
}

/// The taints that pods must tolerate. For a machine that is starting, those are the ones that it
/// will have once it has started.
fn taints(node: Option<&Snapshot>, claim: Option<&Snapshot>, is_starting: bool) -> Vec<Taint> {
    let mut taints = node.map(|node| node.taints.clone()).unwrap_or_default();
    if !is_starting {
        return taints;
    }

    taints.retain(|taint| !PASSING_TAINTS.contains(&taint.key.as_str()));
    if let Some(facts) = claim.and_then(|claim| claim.claim.as_ref()) {
        taints.retain(|taint| !is_among(taint, &facts.startup_taints));
        for taint in &facts.taints {
            if !is_among(taint, &taints) {
                taints.push(taint.clone());
            }
        }
    }
    taints
}

fn is_among(taint: &Taint, others: &[Taint]) -> bool {
    others
        .iter()
        .any(|other| other.key == taint.key && other.effect == taint.effect)
}

/// Whether an earlier release stored the snapshot. It then has only a summary of its resources,
/// until the next list.
pub fn is_estimated(snapshot: &Snapshot) -> bool {
    snapshot.allocatable_list.is_empty() && snapshot.allocatable.is_some()
}

fn listed_or_estimated(
    list: &ResourceList,
    summary: Option<Resources>,
    object: &Snapshot,
) -> ResourceList {
    let mut list = list.clone();
    if list.is_empty()
        && let Some(summary) = summary
    {
        list = list_of(summary);
        list.set(PODS, DEFAULT_POD_LIMIT);
        if let Some(bytes) = object.storage_bytes {
            list.set(STORAGE, bytes);
        }
    }
    list
}

/// The resources that a summary tells of. Its GPUs are taken to be NVIDIA's.
pub fn list_of(summary: Resources) -> ResourceList {
    let mut list = ResourceList::default();
    list.set(CPU, summary.cpu_millis.unwrap_or(0));
    list.set(MEMORY, summary.memory_bytes.unwrap_or(0));
    if let Some(gpus @ 1..) = summary.gpus {
        list.set("nvidia.com/gpu", gpus.into());
    }
    list
}

fn fill_in(list: &mut ResourceList, expected: &ResourceList) {
    for (name, amount) in &expected.0 {
        if list.get(name) == 0 {
            list.set(name, *amount);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::kubernetes::snapshot::Claim;

    const GPU: &str = "nvidia.com/gpu";

    fn keys(node: &Node) -> Vec<&str> {
        node.taints.iter().map(|taint| taint.key.as_str()).collect()
    }

    fn gpu_claim() -> Snapshot {
        let mut claim = Snapshot::request("web-1");
        claim.allocatable_list.set(CPU, 3_900);
        claim.allocatable_list.set(GPU, 1);
        claim.claim = Some(Claim {
            expire_after: Some("2h".to_owned()),
            taints: Snapshot::default().tainted("gpu").taints,
            startup_taints: Snapshot::default().tainted("cilium").taints,
            ..Claim::default()
        });
        claim
    }

    #[test]
    fn a_starting_machine_counts_as_what_it_will_be() {
        let claim = gpu_claim();
        let alone = of(None, Some(&claim));
        assert!(alone.is_starting);
        assert_eq!(alone.name, "web-1");
        assert_eq!(keys(&alone), ["gpu"]);

        let mut node = Snapshot::machine("ip-1", "i-1")
            .tainted("cilium")
            .tainted("node.kubernetes.io/not-ready")
            .condition("Ready", false, "KubeletNotReady", "10:00");
        node.allocatable_list.set(CPU, 3_920);
        let starting = of(Some(&node), Some(&claim));
        assert!(starting.is_starting && !starting.is_unready);
        assert_eq!(starting.name, "ip-1");
        assert_eq!(starting.pool.as_deref(), Some("web"));
        assert_eq!(keys(&starting), ["gpu"]);
        assert_eq!(starting.allocatable.get(CPU), 3_920);
        assert_eq!(starting.allocatable.get(GPU), 1);
        assert_eq!(starting.expire_after.unwrap().num_hours(), 2);

        let node = node.labelled("karpenter.sh/initialized", "true");
        let started = of(Some(&node), Some(&claim));
        assert!(!started.is_starting && started.is_unready);
        assert_eq!(keys(&started), ["cilium", "node.kubernetes.io/not-ready"]);
        assert_eq!(started.allocatable.get(GPU), 0);
    }

    #[test]
    fn a_snapshot_of_an_earlier_release_still_has_room() {
        let stored = r#"{"name": "n", "allocatable": {"cpu_millis": 2000, "memory_bytes": 64}}"#;
        let node = of(Some(&serde_json::from_str(stored).unwrap()), None);
        let room = [CPU, MEMORY, PODS].map(|name| node.allocatable.get(name));
        assert_eq!(room, [2_000, 64, 110]);
        assert!(!node.is_starting && node.pool.is_none());
    }
}
