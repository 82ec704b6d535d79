//! Words what a preview says besides which nodes go: who else owns the changed fields, what the
//! change leaves broken, and what was not checked.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::count;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::manifests::changed_paths;
use crate::domain::plans::gate::Gate;
use crate::domain::previews::effect::Effect;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Conflict, Impact};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kinds;
use crate::domain::templates::kinds::karpenter::class_reference::{self, Mismatch};
use crate::domain::templates::ownership;

/// Adds a conflict for each changed field that a deployment tool owns, and a remark for the fields
/// that a person last set.
pub(super) fn note_owners(step: &Step, impact: &mut Impact) {
    let Some(before) = &step.before else {
        return;
    };
    // A map that is managed whole has an owner even for the keys that it does not have yet. Nobody
    // has "last set" those.
    let added = added_fields(step);

    let mut set_by_hand: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (field, manager) in before.owners_of_changes(step.after.as_ref()) {
        if !ownership::is_by_hand(manager) {
            impact.conflicts.push(Conflict {
                object: step.title(),
                field,
                manager: manager.to_owned(),
                owner: ownership::product(manager).to_owned(),
            });
        } else if !added.contains(&field) {
            set_by_hand.entry(manager).or_default().push(field);
        }
    }

    let title = step.title();
    for (manager, fields) in set_by_hand {
        let fields = fields.join(", ");
        impact.remarks.push(format!(
            "{fields} of {title} was last set by {manager}. Applying an old file again would undo \
             this change."
        ));
    }
}

/// The fields that a step's object does not have yet.
fn added_fields(step: &Step) -> BTreeSet<String> {
    let mut added = BTreeSet::new();
    if let Some(edit) = step.edit() {
        for path in changed_paths::paths(edit.before, edit.after) {
            if edit.before.pointer(&path.pointer()).is_none() {
                added.insert(path.to_string());
            }
        }
    }
    added
}

/// The other consequences of one step. `steps` are all the steps of its change.
pub(super) fn about_step(step: &Step, steps: &[Step], fleet: &Fleet) -> Vec<String> {
    let title = step.title();
    let nodes: Vec<_> = fleet
        .nodes
        .iter()
        .filter(|node| step.governs(node))
        .collect();
    let mut remarks = Vec::new();

    let drifted = nodes
        .iter()
        .filter(|node| node.drifted.is_some() && !node.is_leaving)
        .count();
    if drifted > 0 {
        let drifted = count(drifted, "node");
        remarks.push(format!("{title} already has {drifted} marked as drifted."));
    }

    let deletes_class = step.after.is_none() && !step.is_pool();
    if deletes_class && !nodes.is_empty() {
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

/// Whether a class is of a kind that nodeledger watches, and is in neither the cluster nor the
/// change.
fn is_missing(class: &Reference, steps: &[Step], fleet: &Fleet) -> bool {
    let is_watched = kinds::named(&class.kind).is_some();
    let is_live = fleet
        .live
        .iter()
        .any(|live| live.manifest["kind"] == class.kind && live.name() == class.name);
    is_watched && !is_live && !is_in_change(steps, &class.kind, &class.name)
}

fn is_in_change(steps: &[Step], kind: &str, name: &str) -> bool {
    steps
        .iter()
        .any(|step| step.kind == kind && step.name == name)
}

/// Warns of the live pools that mean a changed class, but do not name it exactly. A pool that is
/// itself in the change is left out, since its validation has already warned of that.
pub fn warnings(steps: &[Step], fleet: &Fleet) -> Vec<Invalid> {
    let mut warnings = Vec::new();
    for pool in fleet.pools() {
        let Some(mismatch) = Mismatch::of_pool(&pool.manifest) else {
            continue;
        };
        let Some(class) = class_reference::class_of(&pool.manifest) else {
            continue;
        };
        let name = pool.name();
        if is_in_change(steps, &class.kind, &class.name) && !is_in_change(steps, "NodePool", name) {
            let field = &mismatch.field.path;
            let consequence = mismatch.consequence();
            warnings.push(Invalid::new(format!(
                "In NodePool {name}, {field} {consequence}."
            )));
        }
    }
    warnings
}

/// Makes one note of all those that end with the same `reason`, so that it is given once.
pub fn give_reason_once(notes: &mut Vec<Invalid>, reason: &str) {
    let mut sentences = vec![reason.to_owned()];
    notes.retain(|note| match note.message.strip_suffix(reason) {
        Some(consequence) => {
            sentences.push(consequence.trim_end().to_owned());
            false
        }
        None => true,
    });
    if sentences.len() > 1 {
        notes.push(Invalid::new(sentences.join(" ")));
    }
}

/// One sentence for each thing that could keep Karpenter's nodes from going, or their pods from
/// starting again, and was not checked.
pub(super) fn not_checked(
    removals: &[Removal],
    fleet: &Fleet,
    effect: Option<&Effect>,
) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(effect) = effect
        && !effect.new_architectures.is_empty()
    {
        let architectures = effect.new_architectures.join(" and ");
        sentences.push(format!(
            "Container images were not checked. Make sure that the workloads have {architectures} \
             builds."
        ));
    }
    if !removals.iter().any(Removal::is_by_karpenter) {
        return sentences;
    }

    if let Some(why) = effect.and_then(|effect| effect.why_unchecked(Gate::Unschedulable)) {
        sentences.push(format!(
            "Whether the pods fit elsewhere was not checked. {why}"
        ));
    }

    if fleet.guards.is_none() {
        sentences.push("Whether a PodDisruptionBudget blocks a node was not checked.".to_owned());
    }
    if fleet.pods_are_unknown {
        let sentence =
            "Whether a pod has do-not-disrupt was not checked, since the pods are not known.";
        sentences.push(sentence.to_owned());
    }
    sentences
}
