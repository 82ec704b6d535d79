//! Which edits of a pool make Karpenter replace a node.
//!
//! A change to a hashed field replaces every node. A new requirement replaces only the nodes that
//! do not meet it.

use std::collections::HashMap;

use crate::domain::kubernetes::selector::Labels;
use crate::domain::scheduling::requirement::{self, Requirement};
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::karpenter::class_reference::class_of;
use crate::domain::templates::kinds::karpenter::{alike, hashed_fields};

const HASHED_IN_NODE_POOL: &[&str] = &[
    "template.metadata.labels",
    "template.metadata.annotations",
    "template.spec.taints",
    "template.spec.startupTaints",
    "template.spec.nodeClassRef",
    "template.spec.expireAfter",
    "template.spec.terminationGracePeriod",
    "template.spec.kubelet",
];
const HASHED_IN_PROVISIONER: &[&str] = &[
    "labels",
    "annotations",
    "taints",
    "startupTaints",
    "kubeletConfiguration",
];

pub fn of_node_pool(edit: &Edit, nodes: &[&FleetNode]) -> Vec<Option<Drift>> {
    let mut drifts = alike::judge(nodes, |node| {
        hashed_fields::drift(edit, node, HASHED_IN_NODE_POOL, "NodePoolDrifted")
    });
    add_unmet_requirements(&mut drifts, edit, nodes, "spec.template.spec.requirements");
    drifts
}

pub fn of_provisioner(edit: &Edit, nodes: &[&FleetNode]) -> Vec<Option<Drift>> {
    let mut drifts = alike::judge(nodes, |node| {
        hashed_fields::drift(edit, node, HASHED_IN_PROVISIONER, "ProvisionerDrifted")
    });
    add_unmet_requirements(&mut drifts, edit, nodes, "spec.requirements");

    let by_template = other_template(edit);
    for drift in &mut drifts {
        let found = drift.take().or_else(|| by_template.clone());
        *drift = found.map(hashed_fields::if_switched_on);
    }
    drifts
}

/// Gives a drift to each node that has none yet, and that fails a requirement which the edit adds.
fn add_unmet_requirements(
    drifts: &mut [Option<Drift>],
    edit: &Edit,
    nodes: &[&FleetNode],
    field: &str,
) {
    let old_requirements = Requirement::of_pool(edit.before);
    let mut added = Requirement::of_pool(edit.after);
    added.retain(|requirement| !old_requirements.contains(requirement));

    let mut labels_by_type = HashMap::new();
    for (node, drift) in nodes.iter().zip(drifts) {
        // A claim gets the labels of its machine only at launch, so it cannot be judged before.
        if drift.is_none()
            && let Some(instance_type) = node.instance_type.as_deref()
        {
            let labels_of_type = labels_by_type
                .entry(instance_type)
                .or_insert_with(|| requirement::labels_of_type(instance_type));
            *drift = unmet_requirement(&added, node, labels_of_type, field);
        }
    }
}

/// The drift for the first of these requirements that a node does not meet.
fn unmet_requirement(
    requirements: &[Requirement],
    node: &FleetNode,
    labels_of_type: &Labels,
    field: &str,
) -> Option<Drift> {
    for requirement in requirements {
        let key = &requirement.key;
        let label = node.labels.get(key).or(labels_of_type.get(key));
        let label = label.map(String::as_str);
        if requirement.admits(label) {
            continue;
        }

        let detail = match label {
            Some(value) => Requirement::no_longer_allows(value),
            None => format!("A label {key} is now required"),
        };
        return Some(Drift::new(
            "RequirementsDrifted",
            field,
            Likelihood::Will,
            detail,
        ));
    }
    None
}

/// A Provisioner's reference is not hashed, but its nodes are compared with the template it names.
fn other_template(edit: &Edit) -> Option<Drift> {
    if class_of(edit.before) == class_of(edit.after) {
        return None;
    }
    let detail = "Replaces the nodes that differ from the other AWSNodeTemplate";
    Some(Drift::new(
        "NodeTemplateDrift",
        "spec.providerRef",
        Likelihood::May,
        detail,
    ))
}
