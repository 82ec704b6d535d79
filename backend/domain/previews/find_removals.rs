//! Finds the nodes that a change removes or replaces, for whatever reason.
//!
//! The usual reason is drift: a node no longer matches its template, by the rules of the template's
//! kind. Nodes also go when their pool is deleted, when a static pool gets fewer replicas, and
//! through the settings that `pool_edit` looks at.

use std::collections::HashMap;

use crate::domain::base::ids::NodeId;
use crate::domain::base::text::count;
use crate::domain::previews::pool_edit::PoolEdit;
use crate::domain::previews::removal::{PacedBy, Removal, replacement_order};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::reason;
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::karpenter::class_reference::Standing;

type RemovalsByNode<'a> = HashMap<NodeId, Removal<'a>>;

/// One removal for each node that goes, in the order of the fleet.
pub fn find_removals<'a>(steps: &[Step], fleet: &'a Fleet) -> Vec<Removal<'a>> {
    let mut by_node = most_certain_removals(steps, fleet);
    for step in steps {
        add_surplus_replicas(step, fleet, &mut by_node);
    }

    let standings = pool_standings(steps, fleet);
    let mut removals = Vec::new();
    for node in &fleet.nodes {
        let Some(mut removal) = by_node.remove(&node.id) else {
            continue;
        };
        // Kubernetes itself deletes the claims of a deleted pool. All else needs Karpenter to act.
        if removal.drift.reason != reason::POOL_DELETED {
            match node.pool.as_deref().and_then(|pool| standings.get(pool)) {
                Some(Standing::Ignored) => continue,
                Some(Standing::Doubtful) => removal.drift.certainty = Likelihood::May,
                _ => {}
            }
        }
        removals.push(removal);
    }
    removals
}

/// The names of the nodes that these steps make Karpenter replace, oldest first.
pub fn drifted_names(steps: &[Step], fleet: &Fleet) -> Vec<String> {
    replacement_order(&find_removals(steps, fleet))
}

/// A node can go for several reasons. This keeps the most certain one, and among equals the first.
fn most_certain_removals<'a>(steps: &[Step], fleet: &'a Fleet) -> RemovalsByNode<'a> {
    // Karpenter looks at a node's pool before its class.
    let mut pools_first: Vec<_> = steps.iter().collect();
    pools_first.sort_by_key(|step| !step.is_pool());

    let mut by_node = RemovalsByNode::new();
    for step in pools_first {
        for removal in removals_of_step(step, fleet) {
            let earlier = by_node.get(&removal.node.id);
            // `Will` sorts before `May`.
            if earlier.is_none_or(|earlier| removal.drift.certainty < earlier.drift.certainty) {
                by_node.insert(removal.node.id, removal);
            }
        }
    }
    by_node
}

/// Whether Karpenter acts on each pool once the change is made, by the pool's name.
fn pool_standings<'a>(steps: &'a [Step], fleet: &'a Fleet) -> HashMap<&'a str, Standing> {
    let mut standings = HashMap::new();
    for pool in fleet.pools() {
        let standing = Standing::of_pool(&pool.manifest, fleet.karpenter);
        standings.insert(pool.name(), standing);
    }
    for step in steps {
        if step.is_pool()
            && let Some(after) = &step.after
        {
            let standing = Standing::of_pool(after, fleet.karpenter);
            standings.insert(step.name.as_str(), standing);
        }
    }
    standings
}

/// The nodes of a step's template, without those that are already being removed.
fn staying_nodes<'a>(step: &Step, fleet: &'a Fleet) -> Vec<&'a FleetNode> {
    fleet
        .nodes
        .iter()
        .filter(|node| step.governs(node) && !node.is_leaving)
        .collect()
}

/// A node can be listed more than once. Its first entry has the reason that Karpenter would give.
fn removals_of_step<'a>(step: &Step, fleet: &'a Fleet) -> Vec<Removal<'a>> {
    let Some(kind) = step.template_kind() else {
        return Vec::new();
    };
    let nodes = staying_nodes(step, fleet);
    if let Some(edit) = step.edit() {
        return removals_of_edit(kind, &edit, &nodes, fleet);
    }

    let is_deletion = step.before.is_some();
    if is_deletion && kind.is_pool() {
        let detail = "Deleting a pool deletes all of its nodes at once";
        let drift = Drift::new(reason::POOL_DELETED, "spec", Likelihood::Will, detail);
        return remove_all(&nodes, &drift, PacedBy::Nothing);
    }

    // Claims can outlive their template, as after a restore. A new one of its name takes them over.
    if !is_deletion && kind.api().is_some() {
        let drift_reason = if kind.is_pool() {
            "NodePoolDrifted"
        } else {
            "NodeClassDrift"
        };
        let detail = "It was launched from an earlier object of this name, and drifts if the two \
                      differ";
        let drift = Drift::new(drift_reason, "spec", Likelihood::May, detail);
        return remove_all(&nodes, &drift, PacedBy::Budgets(reason::DRIFTED));
    }
    Vec::new()
}

fn remove_all<'a>(nodes: &[&'a FleetNode], drift: &Drift, paced_by: PacedBy) -> Vec<Removal<'a>> {
    nodes
        .iter()
        .map(|&node| Removal {
            node,
            drift: drift.clone(),
            paced_by,
        })
        .collect()
}

fn removals_of_edit<'a>(
    kind: &TemplateKind,
    edit: &Edit,
    nodes: &[&'a FleetNode],
    fleet: &Fleet,
) -> Vec<Removal<'a>> {
    let mut removals = Vec::new();
    for (&node, drift) in nodes.iter().zip((kind.drift)(edit, nodes)) {
        let Some(drift) = drift else {
            continue;
        };
        let paced_by = match drift.pace {
            Some(pace) => PacedBy::Tool(pace),
            None => PacedBy::Budgets(reason::DRIFTED),
        };
        removals.push(Removal {
            node,
            drift,
            paced_by,
        });
    }

    if kind.is_pool() {
        let pool_edit = PoolEdit::new(edit, fleet);
        for &node in nodes {
            removals.extend(pool_edit.removals(node));
        }
    }
    removals
}

/// Adds the nodes that a static pool loses when it gets fewer replicas. Their number is certain,
/// but Karpenter picks which they are.
fn add_surplus_replicas<'a>(step: &Step, fleet: &'a Fleet, removals: &mut RemovalsByNode<'a>) {
    let Some(replicas) = lowered_replicas(step) else {
        return;
    };
    let mut nodes = staying_nodes(step, fleet);
    let surplus = nodes.len().saturating_sub(replicas);
    let detail = if replicas == 0 {
        "With no replicas, Karpenter removes every node at once".to_owned()
    } else {
        let nodes = count(surplus, "node");
        format!("Karpenter removes {nodes} at once, and picks them itself, empty ones first")
    };

    // Nodes that go for no other reason come first, so that the total is the most that can go.
    // After that it is Karpenter's own order, as far as that can be seen.
    nodes.sort_by_key(|node| {
        let goes_for_another_reason = removals.contains_key(&node.id);
        let is_launched = node.instance_type.is_some();
        let has_protected_pods = !node.holds.is_empty();
        (
            goes_for_another_reason,
            is_launched,
            has_protected_pods,
            node.pods,
        )
    });

    for node in nodes.into_iter().take(surplus) {
        let earlier = removals.get(&node.id);
        let goes_anyway =
            earlier.is_some_and(|earlier| earlier.drift.certainty == Likelihood::Will);
        let certainty = if replicas == 0 || goes_anyway {
            Likelihood::Will
        } else {
            Likelihood::May
        };

        let drift = Drift::new(reason::FEWER_REPLICAS, "spec.replicas", certainty, &detail);
        removals.insert(
            node.id,
            Removal {
                node,
                drift,
                paced_by: PacedBy::Nothing,
            },
        );
    }
}

/// A pool's new number of replicas, if the step lowers it or sets it for the first time.
fn lowered_replicas(step: &Step) -> Option<usize> {
    if !step.is_pool() {
        return None;
    }
    let edit = step.edit()?;
    let before = edit.before["spec"]["replicas"].as_u64();
    let after = edit.after["spec"]["replicas"].as_u64()?;
    if before.is_some_and(|before| before <= after) {
        return None;
    }
    usize::try_from(after).ok()
}
