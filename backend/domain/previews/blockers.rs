//! What keeps a node from going.

use std::collections::{BTreeMap, HashMap};

use crate::domain::base::ids::NodeId;
use crate::domain::base::time::{Time, parse_go_duration};
use crate::domain::previews::removal::{Removal, Restraint};
use crate::domain::previews::view::{Blocker, BlockerKind, reason};
use crate::domain::templates::fleet::{BlockingPdb, Fleet};
use crate::domain::templates::fleet_node::DoNotDisruptPod;

/// A PodDisruptionBudget.
#[derive(Debug)]
pub struct PodBudget {
    /// `namespace/name`.
    pub name: String,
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

/// The budgets that keep these pods from being evicted now.
pub fn guards(pods: &[GuardedPod]) -> Vec<BlockingPdb> {
    let mut guards: BTreeMap<&str, BlockingPdb> = BTreeMap::new();
    for pod in pods {
        for budget in &pod.budgets {
            let Some(detail) = pod.refusal_by(budget) else {
                continue;
            };
            let new = || BlockingPdb {
                name: budget.name.clone(),
                detail,
                node_names: Default::default(),
            };
            guards
                .entry(&budget.name)
                .or_insert_with(new)
                .node_names
                .insert(pod.node_name.clone());
        }
    }
    guards.into_values().collect()
}

impl GuardedPod<'_> {
    fn refusal_by(&self, budget: &PodBudget) -> Option<String> {
        if let Some(other) = self.budgets.iter().find(|other| other.name != budget.name) {
            return Some(format!(
                "It selects the same pods as {}, and Kubernetes evicts no pod that has two budgets",
                other.name
            ));
        }
        let is_exempt = self.is_unready && budget.lets_unready_pods_go;
        (budget.disruptions_allowed <= 0 && !is_exempt)
            .then(|| "It allows 0 disruptions".to_owned())
    }
}

impl DoNotDisruptPod {
    fn is_in_force(&self, now: Time) -> bool {
        match self.annotation.split_once('=') {
            Some(("karpenter.sh/do-not-disrupt" | "karpenter.sh/do-not-evict", "true")) => true,
            Some(("karpenter.sh/do-not-disrupt", length)) => parse_go_duration(length)
                .is_some_and(|length| self.since.is_none_or(|since| now - since < length)),
            _ => false,
        }
    }
}

/// The blockers of the nodes that are to go.
#[derive(Default)]
pub struct Blockers {
    by_name: BTreeMap<(BlockerKind, String), Blocker>,
    names_by_node: HashMap<NodeId, Vec<String>>,
}

impl Blockers {
    pub fn of(removals: &[Removal], fleet: &Fleet) -> Self {
        let mut blockers = Self::default();
        for removal in removals {
            let node = removal.node;
            if removal.waits_for_pods() {
                for guard in fleet
                    .guards
                    .iter()
                    .flatten()
                    .filter(|guard| guard.node_names.contains(&node.name))
                {
                    blockers.add(
                        node.id,
                        BlockerKind::PodDisruptionBudget,
                        &guard.name,
                        &guard.detail,
                    );
                }
                for hold in node.holds.iter().filter(|hold| hold.is_in_force(fleet.now)) {
                    let detail = format!("The pod has {}", hold.annotation);
                    blockers.add(node.id, BlockerKind::DoNotDisrupt, &hold.pod, &detail);
                }
            }
            if node.is_held && matches!(removal.restraint, Restraint::Budgets(_)) {
                let detail = "The Node has karpenter.sh/do-not-disrupt";
                blockers.add(node.id, BlockerKind::DoNotDisrupt, &node.name, detail);
            }
        }
        blockers
    }

    fn add(&mut self, node: NodeId, kind: BlockerKind, name: &str, detail: &str) {
        let new = || Blocker {
            kind,
            name: name.to_owned(),
            detail: detail.to_owned(),
            node_ids: Vec::new(),
        };
        self.by_name
            .entry((kind, name.to_owned()))
            .or_insert_with(new)
            .node_ids
            .push(node);
        self.names_by_node
            .entry(node)
            .or_default()
            .push(name.to_owned());
    }

    pub fn names_for(&self, node: NodeId) -> &[String] {
        self.names_by_node.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn into_list(self) -> Vec<Blocker> {
        self.by_name.into_values().collect()
    }
}

impl Removal<'_> {
    /// Whether a pod that cannot be evicted keeps the node. A grace period overrides that, but never for consolidation.
    fn waits_for_pods(&self) -> bool {
        match self.restraint {
            Restraint::Budgets(reason::DRIFTED) | Restraint::Forced => !self.node.has_deadline,
            Restraint::Budgets(_) => true,
            Restraint::Tool(_) => false,
        }
    }
}
