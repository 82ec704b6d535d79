//! Which edits of a class make Karpenter replace a node.
//!
//! A change to a hashed field replaces every node. A changed selector replaces only the nodes
//! whose image, security groups or subnet it no longer selects.

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::karpenter::equality::meaning_differs;
use crate::domain::templates::kinds::karpenter::selectors::{GROUPS, IMAGES, SUBNETS};
use crate::domain::templates::kinds::karpenter::{
    alike, hashed_fields, image_family, selector_drift,
};

const CLASS_DRIFT: &str = "NodeClassDrift";
const RESERVATIONS: &str = "capacityReservationSelectorTerms";

const HASHED_IN_EC2_CLASS: &[&str] = &[
    "userData",
    "role",
    "instanceProfile",
    "tags",
    "kubelet",
    "blockDeviceMappings",
    "instanceStorePolicy",
    "metadataOptions",
    "detailedMonitoring",
    "associatePublicIPAddress",
    "context",
    "networkInterfaces",
    "connectionTracking",
    "cpuOptions",
    "placementGroupSelector",
];
const UNHASHED_IN_EC2_CLASS: &[&str] = &[
    "amiFamily",
    IMAGES,
    SUBNETS,
    GROUPS,
    RESERVATIONS,
    "ipPrefixCount",
];
const UNHASHED_IN_AWS_NODE_TEMPLATE: &[&str] = &[
    "amiSelector",
    "securityGroupSelector",
    "subnetSelector",
    "launchTemplate",
];

pub fn of_ec2_node_class(edit: &Edit, nodes: &[&FleetNode]) -> Vec<Option<Drift>> {
    let known_fields = [HASHED_IN_EC2_CLASS, UNHASHED_IN_EC2_CLASS].concat();
    alike::judge(nodes, |node| {
        let drifts = [
            hashed_fields::drift(edit, node, HASHED_IN_EC2_CLASS, CLASS_DRIFT),
            other_family(edit, node),
            selector_drift::of_images(edit, node, IMAGES),
            selector_drift::of_security_groups(edit, node, GROUPS),
            selector_drift::of_subnets(edit, node, SUBNETS),
            other_reservations(edit, node),
            of_unknown_fields(edit, node, &known_fields),
        ];
        Drift::surest(drifts.into_iter().flatten())
    })
}

pub fn of_aws_node_template(edit: &Edit, nodes: &[&FleetNode]) -> Vec<Option<Drift>> {
    let hashed = hashed_fields::all_except(edit, UNHASHED_IN_AWS_NODE_TEMPLATE);
    alike::judge(nodes, |node| {
        let drifts = [
            hashed_fields::drift(edit, node, &hashed, "NodeTemplateDrift"),
            selector_drift::of_images(edit, node, "amiSelector"),
            selector_drift::of_security_groups(edit, node, "securityGroupSelector"),
            selector_drift::of_subnets(edit, node, "subnetSelector"),
        ];
        Drift::surest(drifts.into_iter().flatten()).map(hashed_fields::if_switched_on)
    })
}

pub fn of_aks_node_class(edit: &Edit, nodes: &[&FleetNode]) -> Vec<Option<Drift>> {
    let hashed = hashed_fields::all_except(edit, &["tags"]);
    alike::judge(nodes, |node| {
        hashed_fields::drift(edit, node, &hashed, CLASS_DRIFT)
    })
}

/// The source of Auto Mode's controller is closed, so none of its fields is known.
pub fn of_auto_mode_class(edit: &Edit, nodes: &[&FleetNode]) -> Vec<Option<Drift>> {
    alike::judge(nodes, |node| of_unknown_fields(edit, node, &[]))
}

/// A field that we do not know may well be hashed.
fn of_unknown_fields(edit: &Edit, node: &FleetNode, known_fields: &[&str]) -> Option<Drift> {
    let unknown_fields = hashed_fields::all_except(edit, known_fields);
    let drift = hashed_fields::drift(edit, node, &unknown_fields, CLASS_DRIFT)?;
    Some(Drift {
        certainty: Likelihood::May,
        detail: "It is not known whether this field replaces nodes".to_owned(),
        ..drift
    })
}

/// The image family is hashed, whether `amiFamily` or an alias gives it.
fn other_family(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let new_family = family(edit.after);
    let family_at_launch = family(hashed_fields::manifest_at_launch(edit, node));
    if new_family == family(edit.before) || new_family == family_at_launch {
        return None;
    }

    let field = if meaning_differs(edit.before, edit.after, "amiFamily") {
        "spec.amiFamily"
    } else {
        "spec.amiSelectorTerms"
    };
    let detail = format!("The image family becomes {new_family}");
    Some(Drift::new(CLASS_DRIFT, field, Likelihood::Will, detail))
}

fn family(manifest: &Value) -> &str {
    image_family::of_spec(&Field::root(&manifest["spec"]))
}

fn other_reservations(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    if !alike::is_reserved(node) || !meaning_differs(edit.before, edit.after, RESERVATIONS) {
        return None;
    }

    Some(Drift::new(
        "CapacityReservationDrift",
        &format!("spec.{RESERVATIONS}"),
        Likelihood::May,
        "Replaces the nodes whose reservation is no longer selected",
    ))
}
