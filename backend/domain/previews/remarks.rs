//! What a preview says besides which nodes go.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::count;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::manifests::changed_paths;
use crate::domain::previews::removal::{Removal, Restraint};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Conflict, Impact};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kinds;
use crate::domain::templates::kinds::karpenter::class_reference::{self, Mismatch};
use crate::domain::templates::ownership;

/// Adds a conflict for each changed field that a deployer owns, and a remark for those that a person set.
pub fn note_owners(step: &Step, impact: &mut Impact) {
    let Some(before) = &step.before else { return };
    // A map that is managed whole has an owner even for the keys that it does not have.
    let paths = step
        .after
        .iter()
        .flat_map(|after| changed_paths::paths(&before.manifest, after));
    let added = paths.filter(|path| before.manifest.pointer(&path.pointer()).is_none());
    let added: BTreeSet<_> = added.map(|path| path.to_string()).collect();

    let mut by_hand: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (field, manager) in before.owners_of_changes(step.after.as_ref()) {
        if !ownership::is_by_hand(manager) {
            impact.conflicts.push(Conflict {
                object: step.title(),
                field,
                manager: manager.to_owned(),
                owner: ownership::product(manager).to_owned(),
            });
        } else if !added.contains(&field) {
            by_hand.entry(manager).or_default().push(field);
        }
    }
    for (manager, fields) in by_hand {
        impact.remarks.push(format!(
            "{} of {} was last set by {manager}. Applying an old file again would undo this change.",
            fields.join(", "),
            step.title()
        ));
    }
}

pub fn of(step: &Step, steps: &[Step], fleet: &Fleet) -> Vec<String> {
    let title = step.title();
    let nodes: Vec<_> = fleet
        .nodes
        .iter()
        .filter(|node| step.governs(node))
        .collect();
    let mut remarks = Vec::new();

    let waiting = nodes
        .iter()
        .filter(|node| node.drifted.is_some() && !node.is_leaving)
        .count();
    if waiting > 0 {
        remarks.push(format!(
            "{title} already has {} marked as drifted.",
            count(waiting, "node")
        ));
    }
    if step.after.is_none() && !step.is_pool() && !nodes.is_empty() {
        let nodes = count(nodes.len(), "node");
        remarks.push(format!(
            "{title} stays until its {nodes} have gone, and meanwhile its pools launch nothing."
        ));
    }
    if let Some(class) = step.after.as_ref().and_then(class_reference::class_of)
        && is_missing(&class, steps, fleet)
    {
        let Reference { kind, name } = class;
        remarks.push(format!(
            "No {kind} {name} is known in this cluster. Without it, {title} launches nothing."
        ));
    }
    remarks
}

fn is_missing(class: &Reference, steps: &[Step], fleet: &Fleet) -> bool {
    let is_watched = kinds::named(&class.kind).is_some();
    let is_in_change = steps
        .iter()
        .any(|step| step.kind == class.kind && step.name == class.name);
    let is_live = fleet
        .live
        .iter()
        .any(|live| live.manifest["kind"] == class.kind && live.name() == class.name);
    is_watched && !is_in_change && !is_live
}

/// Warns of the pools that mean a changed class and do not name it exactly. A pool in the change has been validated.
pub fn warnings(steps: &[Step], fleet: &Fleet) -> Vec<Invalid> {
    let is_in_change = |kind: &str, name: &str| {
        steps
            .iter()
            .any(|step| step.kind == kind && step.name == name)
    };
    let mut warnings = Vec::new();
    for pool in fleet.pools() {
        let Some(mismatch) = Mismatch::of_pool(&pool.manifest) else {
            continue;
        };
        let Some(class) = class_reference::class_of(&pool.manifest) else {
            continue;
        };
        if is_in_change(&class.kind, &class.name) && !is_in_change("NodePool", pool.name()) {
            let field = &mismatch.field.path;
            warnings.push(Invalid::new(format!(
                "In NodePool {}, {field} {}.",
                pool.name(),
                mismatch.consequence()
            )));
        }
    }
    warnings
}

/// What else could keep the nodes from going.
pub fn not_checked(removals: &[Removal], fleet: &Fleet) -> Vec<String> {
    let mut unchecked = Vec::new();
    let is_karpenters = |removal: &Removal| !matches!(removal.restraint, Restraint::Tool(_));
    if !removals.iter().any(is_karpenters) {
        return unchecked;
    }
    let fit = if removals
        .iter()
        .any(|removal| matches!(removal.restraint, Restraint::Budgets(_)))
    {
        "Whether the pods fit elsewhere was not checked. Karpenter keeps a node whose pods fit nowhere else."
    } else {
        "Whether the pods fit elsewhere was not checked. These nodes go even if they do not."
    };
    unchecked.push(fit.to_owned());
    if fleet.guards.is_none() {
        unchecked.push("Whether a PodDisruptionBudget blocks a node was not checked.".to_owned());
    }
    if fleet.pods_are_unknown {
        unchecked.push(
            "Whether a pod has do-not-disrupt was not checked, since the pods are not known."
                .to_owned(),
        );
    }
    unchecked
}
