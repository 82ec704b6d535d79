//! Finds what keeps a node that is to go from going: a PodDisruptionBudget that refuses to let one
//! of its pods be evicted, a `do-not-disrupt` annotation on a pod or on the node itself, or pods
//! that fit nowhere else.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::domain::base::ids::NodeId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::is_protected;
use crate::domain::plans::view::Plan;
use crate::domain::previews::effect::Fate;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::swaps::Fates;
use crate::domain::previews::view::{Blocker, BlockerKind};
use crate::domain::templates::fleet::{BlockingPdb, Fleet};
use crate::domain::templates::fleet_node::FleetNode;

/// A PodDisruptionBudget, as far as a preview needs to know it.
#[derive(Debug)]
pub struct PodBudget {
    /// Its name, as `namespace/name`.
    pub name: String,
    /// How many of its pods may be evicted now.
    pub disruptions_allowed: i32,
    /// Whether its `unhealthyPodEvictionPolicy` is `AlwaysAllow`.
    pub lets_unready_pods_go: bool,
}

/// A pod that Karpenter would have to evict from its node.
#[derive(Debug)]
pub struct GuardedPod<'a> {
    pub node_name: String,
    pub is_unready: bool,
    /// The budgets that select it.
    pub budgets: Vec<&'a PodBudget>,
}

/// The budgets that keep any of these pods from being evicted now, each with the nodes of those
/// pods.
pub fn guards(pods: &[GuardedPod]) -> Vec<BlockingPdb> {
    let mut by_name: BTreeMap<&str, BlockingPdb> = BTreeMap::new();
    for pod in pods {
        for budget in &pod.budgets {
            let Some(detail) = pod.refusal_by(budget) else {
                continue;
            };
            let blocking = by_name.entry(&budget.name).or_insert_with(|| BlockingPdb {
                name: budget.name.clone(),
                detail,
                node_names: BTreeSet::new(),
            });
            blocking.node_names.insert(pod.node_name.clone());
        }
    }
    by_name.into_values().collect()
}

impl GuardedPod<'_> {
    /// Why one of its budgets refuses the pod's eviction, or `None` if that budget allows it.
    fn refusal_by(&self, budget: &PodBudget) -> Option<String> {
        if let Some(other) = self.budgets.iter().find(|other| other.name != budget.name) {
            return Some(format!(
                "It selects the same pods as {}, and Kubernetes evicts no pod that has two budgets",
                other.name
            ));
        }
        let is_exempt = self.is_unready && budget.lets_unready_pods_go;
        if budget.disruptions_allowed > 0 || is_exempt {
            return None;
        }
        Some("It allows 0 disruptions".to_owned())
    }
}

/// The blockers of the nodes that are to go.
#[derive(Default)]
pub(super) struct Blockers {
    all: BTreeMap<BlockerKey, Blocker>,
    names_by_node: HashMap<NodeId, Vec<String>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BlockerKey {
    kind: BlockerKind,
    name: String,
}

impl Blockers {
    pub fn find(removals: &[Removal], fleet: &Fleet) -> Self {
        let mut budgets_by_node: HashMap<&str, Vec<&BlockingPdb>> = HashMap::new();
        for budget in fleet.guards.iter().flatten() {
            for node_name in &budget.node_names {
                budgets_by_node.entry(node_name).or_default().push(budget);
            }
        }

        let mut blockers = Self::default();
        for removal in removals {
            let node = removal.node;
            if removal.waits_for_pods() {
                let budgets = budgets_by_node.remove(node.name.as_str());
                blockers.add_for_pods(node, &budgets.unwrap_or_default(), fleet.now);
            }
            if node.is_held && removal.is_budgeted() {
                let detail = "The Node has karpenter.sh/do-not-disrupt";
                blockers.add(node.id, BlockerKind::DoNotDisrupt, &node.name, detail);
            }
        }
        blockers
    }

    /// Adds the nodes that the plan keeps because their pods fit nowhere else.
    pub fn add_for_lack_of_room(&mut self, removals: &[Removal], fates: &Fates, plan: &Plan) {
        let kept_by_name: HashMap<_, _> = plan.kept.iter().map(|kept| (&kept.node, kept)).collect();
        for Removal { node, .. } in removals {
            if fates.of_node(node.id) == Fate::CannotMove
                && let Some(kept) = kept_by_name.get(&node.name)
            {
                let name = kept.object.as_ref().unwrap_or(&node.name);
                self.add(
                    node.id,
                    BlockerKind::NoRoom,
                    name,
                    "Its pods fit nowhere else",
                );
            }
        }
    }

    /// The names of one node's blockers.
    pub fn names_for(&self, node: NodeId) -> &[String] {
        self.names_by_node.get(&node).map_or(&[], Vec::as_slice)
    }

    /// All blockers, in the order of their kinds and names.
    pub fn into_list(self) -> Vec<Blocker> {
        self.all.into_values().collect()
    }

    /// Adds what keeps a node's pods from being evicted.
    fn add_for_pods(&mut self, node: &FleetNode, budgets: &[&BlockingPdb], now: Time) {
        for budget in budgets {
            let kind = BlockerKind::PodDisruptionBudget;
            self.add(node.id, kind, &budget.name, &budget.detail);
        }
        for protected in &node.holds {
            if is_protected(&protected.annotation, protected.since, now) {
                let detail = format!("The pod has {}", protected.annotation);
                self.add(node.id, BlockerKind::DoNotDisrupt, &protected.pod, &detail);
            }
        }
    }

    fn add(&mut self, node: NodeId, kind: BlockerKind, name: &str, detail: &str) {
        let key = BlockerKey {
            kind,
            name: name.to_owned(),
        };
        let blocker = self.all.entry(key).or_insert_with(|| Blocker {
            kind,
            name: name.to_owned(),
            detail: detail.to_owned(),
            node_ids: Vec::new(),
        });
        blocker.node_ids.push(node);

        let names = self.names_by_node.entry(node).or_default();
        names.push(name.to_owned());
    }
}
