//! What keeps a node from being consolidated before anything is tried: its pool, its state, and
//! pods that may not be evicted.

use foldhash::HashMap;

use crate::domain::kubernetes::cluster_objects::PodBudget;
use crate::domain::plans::scenario::PodGroup;
use crate::domain::plans::solver::model::pool::Pool;
use crate::domain::plans::solver::model::table::Table;
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::node::Node;
use crate::domain::plans::solver::run::Hold;
use crate::domain::plans::view::KeptKind;

pub struct Holds {
    by_group: Table<GroupId, Option<Hold>>,
}

/// A PodDisruptionBudget, with whether it lets a pod go.
struct Guard<'a> {
    budget: &'a PodBudget,
    allows_eviction: bool,
}

impl Holds {
    pub fn new(model: &Model) -> Self {
        let mut pods_by_namespace: HashMap<&str, Vec<&PodGroup>> = HashMap::default();
        for pods in &model.scenario.pods {
            let of_namespace = pods_by_namespace.entry(&pods.namespace).or_default();
            of_namespace.push(pods);
        }

        let mut guards_by_namespace: HashMap<&str, Vec<Guard>> = HashMap::default();
        for budget in &model.scenario.objects.pod_budgets {
            let neighbours = pods_by_namespace.get(budget.namespace.as_str());
            let neighbours = neighbours.map_or(&[][..], Vec::as_slice);
            let guards = guards_by_namespace.entry(&budget.namespace).or_default();
            guards.push(Guard {
                budget,
                allows_eviction: evictions_allowed(budget, neighbours) > 0,
            });
        }

        let by_group = model.groups.map(|group| {
            let guards = guards_by_namespace.get(group.source.namespace.as_str());
            hold_by_pods(group.source, guards.map_or(&[], Vec::as_slice))
        });
        Self { by_group }
    }

    /// The first thing that keeps a node, in the order in which Karpenter looks.
    pub fn of_node(&self, node: &Node, pool: &Pool) -> Option<Hold> {
        if node.is_starting() {
            return Some(Hold::new(KeptKind::Waiting, "It is still starting."));
        }
        if node.today().is_some_and(|source| source.is_protected) {
            let summary = "The Node has `karpenter.sh/do-not-disrupt`.".to_owned();
            return Some(Hold::by(KeptKind::DoNotDisrupt, &node.name, summary));
        }
        let by_pods = node
            .pods
            .iter()
            .filter_map(|group| self.by_group[*group].as_ref());
        if let Some(hold) = by_pods.min_by_key(|hold| hold.kind != KeptKind::DoNotDisrupt) {
            return Some(hold.clone());
        }
        if pool.settings.consolidation.is_none() {
            let summary = format!("Pool {} has consolidation turned off.", pool.name());
            return Some(Hold::new(KeptKind::Policy, summary));
        }
        None
    }
}

fn hold_by_pods(pods: &PodGroup, guards: &[Guard]) -> Option<Hold> {
    if pods.is_terminating {
        return None;
    }
    let workload = &pods.workload;
    if pods.is_protected {
        let summary = format!("A pod of {workload} has `karpenter.sh/do-not-disrupt`.");
        return Some(Hold::by(KeptKind::DoNotDisrupt, workload, summary));
    }

    let mut selecting = guards.iter().filter(|guard| selects(guard.budget, pods));
    let guard = selecting.next()?;
    if !pods.are_evicted_in_a_drain() {
        return None;
    }
    let name = format!("{}/{}", guard.budget.namespace, guard.budget.name);
    if let Some(second) = selecting.next() {
        let summary = format!(
            "The PodDisruptionBudgets {name} and {}/{} both select the pods of {workload}, and \
             Kubernetes evicts no pod that has two.",
            second.budget.namespace, second.budget.name
        );
        return Some(Hold::by(KeptKind::PodBudget, &name, summary));
    }
    let is_exempt = pods.is_unready && guard.budget.lets_unready_pods_go;
    if guard.allows_eviction || is_exempt {
        return None;
    }
    let summary = format!("The PodDisruptionBudget {name} allows no eviction.");
    Some(Hold::by(KeptKind::PodBudget, &name, summary))
}

fn selects(budget: &PodBudget, pods: &PodGroup) -> bool {
    let selector = budget.selector.as_ref();
    selector.is_some_and(|selector| selector.matches(&pods.labels))
}

/// A budget in a manifest has no status yet, so its number is worked out as Kubernetes would.
fn evictions_allowed(budget: &PodBudget, neighbours: &[&PodGroup]) -> i64 {
    if let Some(allowed) = budget.disruptions_allowed {
        return allowed.into();
    }
    let mut expected = 0;
    let mut healthy = 0;
    for pods in neighbours {
        if selects(budget, pods) && !pods.is_terminating {
            expected += i64::from(pods.count);
            // A pending pod is not ready now, but will be once the plan has placed it.
            if !pods.is_unready || pods.node.is_none() {
                healthy += i64::from(pods.count);
            }
        }
    }
    let must_stay = match (&budget.min_available, &budget.max_unavailable) {
        (Some(least), _) => number_of_pods(least, expected),
        (None, Some(most)) => expected - number_of_pods(most, expected),
        (None, None) => 0,
    };
    healthy - must_stay
}

/// Reads a number, or a percentage of all pods, which is rounded up.
fn number_of_pods(written: &str, all: i64) -> i64 {
    match written.strip_suffix('%') {
        Some(percent) => {
            let percent: u8 = percent.parse().unwrap_or(0);
            (all * i64::from(percent) + 99) / 100
        }
        None => written.parse::<u32>().map_or(0, i64::from),
    }
}
