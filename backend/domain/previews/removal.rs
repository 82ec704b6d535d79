//! Which nodes a change removes or replaces, for whatever reason.

use std::collections::HashMap;

use serde_json::Value;

use crate::domain::base::ids::NodeId;
use crate::domain::base::text::count;
use crate::domain::previews::pool_edit::PoolEdit;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::reason;
use crate::domain::templates::drift::{Drift, Edit, Likelihood, Pace};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::domain::templates::kinds::karpenter::class_reference::Standing;

/// A node that will or may go.
#[derive(Clone)]
pub struct Removal<'a> {
    pub node: &'a FleetNode,
    pub drift: Drift,
    pub restraint: Restraint,
}

/// What sets the pace at which a node goes.
#[derive(Clone, Copy, Debug)]
pub enum Restraint {
    /// Its pool's budgets for this reason.
    Budgets(&'static str),
    /// Karpenter deletes it without asking the budgets. Only its drain can wait.
    Forced,
    /// Terraform, Launchpad or a cloud.
    Tool(Pace),
}

/// One removal for each node that goes, in the order of the fleet.
pub fn all<'a>(steps: &[Step], fleet: &'a Fleet) -> Vec<Removal<'a>> {
    // Karpenter looks at the pool before the class.
    let mut in_order: Vec<_> = steps.iter().collect();
    in_order.sort_by_key(|step| !step.is_pool());

    let mut surest: HashMap<NodeId, Removal> = HashMap::new();
    for removal in in_order.iter().flat_map(|step| of_step(step, fleet)) {
        let known = surest.get(&removal.node.id);
        if known.is_none_or(|known| removal.drift.certainty < known.drift.certainty) {
            surest.insert(removal.node.id, removal);
        }
    }
    for step in steps {
        scale_down(step, fleet, &mut surest);
    }

    let standings = standings(steps, fleet);
    let mut removals = Vec::new();
    for mut removal in fleet
        .nodes
        .iter()
        .filter_map(|node| surest.remove(&node.id))
    {
        // Kubernetes itself deletes the claims of a deleted pool.
        let needs_karpenter = removal.drift.reason != reason::POOL_DELETED;
        match removal
            .node
            .pool
            .as_deref()
            .and_then(|pool| standings.get(pool))
        {
            Some(Standing::Ignored) if needs_karpenter => continue,
            Some(Standing::Doubtful) if needs_karpenter => {
                removal.drift.certainty = Likelihood::May
            }
            _ => {}
        }
        removals.push(removal);
    }
    removals
}

/// Whether Karpenter acts on each pool, once the change is made.
fn standings<'a>(steps: &'a [Step], fleet: &'a Fleet) -> HashMap<&'a str, Standing> {
    let mut standings = HashMap::new();
    for pool in fleet.pools() {
        standings.insert(
            pool.name(),
            Standing::of_pool(&pool.manifest, fleet.karpenter),
        );
    }
    for step in steps.iter().filter(|step| step.is_pool()) {
        if let Some(after) = &step.after {
            standings.insert(
                step.name.as_str(),
                Standing::of_pool(after, fleet.karpenter),
            );
        }
    }
    standings
}

/// The nodes of a template that are not going already.
fn staying<'a>(step: &Step, fleet: &'a Fleet) -> Vec<&'a FleetNode> {
    fleet
        .nodes
        .iter()
        .filter(|node| step.governs(node) && !node.is_leaving)
        .collect()
}

/// A node can come more than once, with the reason that Karpenter would give first.
fn of_step<'a>(step: &Step, fleet: &'a Fleet) -> Vec<Removal<'a>> {
    let Some(kind) = kinds::named(&step.kind) else {
        return Vec::new();
    };
    let nodes = staying(step, fleet);
    let each = |drift: Drift, restraint: Restraint| {
        nodes
            .iter()
            .map(|&node| Removal {
                node,
                drift: drift.clone(),
                restraint,
            })
            .collect()
    };
    match (step.edit(), step.before.is_some()) {
        (Some(edit), _) => of_edit(kind, &edit, &nodes, fleet),
        (None, true) if kind.is_pool() => {
            let detail = "Deleting a pool deletes all of its nodes at once";
            each(
                Drift::new(reason::POOL_DELETED, "spec", Likelihood::Will, detail),
                Restraint::Forced,
            )
        }
        // Claims can outlive their template, as after a restore. The new one takes them over.
        (None, false) if kind.api().is_some() => {
            let word = if kind.is_pool() {
                "NodePoolDrifted"
            } else {
                "NodeClassDrift"
            };
            let detail =
                "It was launched from an earlier object of this name, and drifts if the two differ";
            each(
                Drift::new(word, "spec", Likelihood::May, detail),
                Restraint::Budgets(reason::DRIFTED),
            )
        }
        (None, _) => Vec::new(),
    }
}

fn of_edit<'a>(
    kind: &TemplateKind,
    edit: &Edit,
    nodes: &[&'a FleetNode],
    fleet: &Fleet,
) -> Vec<Removal<'a>> {
    let mut removals = Vec::new();
    for &node in nodes {
        if let Some(drift) = (kind.drift)(edit, node) {
            let restraint = drift
                .pace
                .map_or(Restraint::Budgets(reason::DRIFTED), Restraint::Tool);
            removals.push(Removal {
                node,
                drift,
                restraint,
            });
        }
    }
    if kind.is_pool() {
        let settings = PoolEdit::new(edit, nodes, fleet);
        removals.extend(nodes.iter().flat_map(|node| settings.removals(node)));
    }
    removals
}

/// Adds the nodes that a static pool loses with fewer replicas. Their number is certain, and Karpenter picks them.
fn scale_down<'a>(step: &Step, fleet: &'a Fleet, removals: &mut HashMap<NodeId, Removal<'a>>) {
    let Some(edit) = step.edit() else { return };
    let replicas = |pool: &Value| pool["spec"]["replicas"].as_u64();
    let Some(wanted) = replicas(edit.after) else {
        return;
    };
    if !step.is_pool() || replicas(edit.before).is_some_and(|before| before <= wanted) {
        return;
    }
    let mut nodes = staying(step, fleet);
    let surplus = nodes
        .len()
        .saturating_sub(usize::try_from(wanted).unwrap_or(usize::MAX));
    let detail = match wanted {
        0 => "With no replicas, Karpenter removes every node at once".to_owned(),
        _ => format!(
            "Karpenter removes {} at once, and picks them itself, empty ones first",
            count(surplus, "node")
        ),
    };
    // Nodes that go for no other reason come first, so that the total is the most that can go.
    // After that it is Karpenter's own order, as far as that can be seen.
    nodes.sort_by_key(|node| {
        (
            removals.contains_key(&node.id),
            node.instance_type.is_some(),
            !node.holds.is_empty(),
            node.pods,
        )
    });
    for node in nodes.into_iter().take(surplus) {
        let goes_anyway = removals
            .get(&node.id)
            .is_some_and(|other| other.drift.certainty == Likelihood::Will);
        let certainty = if wanted == 0 || goes_anyway {
            Likelihood::Will
        } else {
            Likelihood::May
        };
        let drift = Drift::new(
            reason::FEWER_REPLICAS,
            "spec.replicas",
            certainty,
            detail.clone(),
        );
        removals.insert(
            node.id,
            Removal {
                node,
                drift,
                restraint: Restraint::Forced,
            },
        );
    }
}
