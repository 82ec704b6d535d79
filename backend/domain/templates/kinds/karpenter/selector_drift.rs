//! Whether a changed selector of a class still selects what a node has.
//!
//! The answer is certain only where the selected ids are known: from the cloud, or because the
//! selector lists them. Each function takes the name of the selector's field below `spec`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::karpenter::equality::{meaning, meaning_differs};
use crate::domain::templates::kinds::karpenter::{hashed_fields, selectors};
use crate::domain::templates::resolved::Selected;

type Ids = BTreeSet<String>;

pub fn of_images(edit: &Edit, node: &FleetNode, field: &str) -> Option<Drift> {
    if !is_changed_for(node, edit, field) {
        return None;
    }

    if let Some(after) = selected_ids(edit.after, field, edit.resolved_after.images.as_deref())
        && let Some(image) = &node.image
        && image.starts_with("ami-")
    {
        if !after.contains(image) {
            return certain("AMIDrift", field, &format!("{image} is no longer selected"));
        }

        // Karpenter takes the newest image that fits, so only an added one can displace the node's.
        let before = edit.resolved_before.images.as_deref().map(ids_of);
        if after.len() == 1 || before.is_some_and(|before| after.is_subset(&before)) {
            return None;
        }
    }
    possible(
        "AMIDrift",
        field,
        "Replaces the nodes for which another image is now chosen",
    )
}

pub fn of_security_groups(edit: &Edit, node: &FleetNode, field: &str) -> Option<Drift> {
    const REASON: &str = "SecurityGroupDrift";
    if !is_changed_for(node, edit, field) {
        return None;
    }

    let before = selected_ids(
        edit.before,
        field,
        edit.resolved_before.security_groups.as_deref(),
    );
    let after = selected_ids(
        edit.after,
        field,
        edit.resolved_after.security_groups.as_deref(),
    );
    if before.is_none() || after.is_none() {
        let detail = "Replaces every node unless it selects exactly the same groups";
        return possible(REASON, field, detail);
    }

    if before == after {
        return None;
    }
    let detail = "Other security groups are selected; even adding one replaces every node";
    certain(REASON, field, detail)
}

pub fn of_subnets(edit: &Edit, node: &FleetNode, field: &str) -> Option<Drift> {
    const REASON: &str = "SubnetDrift";
    if !is_changed_for(node, edit, field) || keeps_all_terms(edit, field) {
        return None;
    }

    let candidates = possible_subnets(node, edit, field);
    if let Some(after) = selected_ids(edit.after, field, edit.resolved_after.subnets.as_deref())
        && !candidates.is_empty()
    {
        if candidates.is_subset(&after) {
            return None;
        }
        if candidates.is_disjoint(&after) {
            return certain(REASON, field, "Its subnet is no longer selected");
        }
    }
    possible(
        REASON,
        field,
        "Replaces the nodes whose subnet is no longer selected",
    )
}

/// Whether a selector has changed, other than back to what it selected at a node's launch.
fn is_changed_for(node: &FleetNode, edit: &Edit, field: &str) -> bool {
    // Only ids and a pinned alias are sure to still select what they did at the launch.
    let selector = Field::root(&edit.after["spec"]).get(field);
    let is_fixed =
        selectors::only_ids(&selector).is_some() || selector.items().iter().any(has_pinned_alias);

    let at_launch = hashed_fields::manifest_at_launch(edit, node);
    let is_restored = is_fixed && !meaning_differs(at_launch, edit.after, field);
    meaning_differs(edit.before, edit.after, field) && !is_restored
}

fn has_pinned_alias(term: &Field) -> bool {
    term.get("alias")
        .text()
        .is_some_and(|alias| !alias.ends_with("@latest"))
}

/// Terms are alternatives, so a selector that only gains some still selects all that it did.
fn keeps_all_terms(edit: &Edit, field: &str) -> bool {
    let Value::Array(before) = meaning(edit.before, field) else {
        return false;
    };
    let Value::Array(after) = meaning(edit.after, field) else {
        return false;
    };
    before.iter().all(|term| after.contains(term))
}

/// The subnets that a node may be in. Only its zone is known, and not its subnet.
fn possible_subnets(node: &FleetNode, edit: &Edit, field: &str) -> Ids {
    let mut subnets = Ids::new();
    for subnet in edit.resolved_before.subnets.iter().flatten() {
        if node.zone.is_none() || subnet.zone.is_none() || subnet.zone == node.zone {
            subnets.insert(subnet.id.clone());
        }
    }

    if subnets.is_empty() {
        return written_ids(edit.before, field).unwrap_or_default();
    }
    subnets
}

/// What a selector selects, or `None` if only the cloud could tell and has not.
fn selected_ids(manifest: &Value, field: &str, resolved: Option<&[Selected]>) -> Option<Ids> {
    match resolved {
        Some(selected) => Some(ids_of(selected)),
        None => written_ids(manifest, field),
    }
}

fn ids_of(selected: &[Selected]) -> Ids {
    selected.iter().map(|item| item.id.clone()).collect()
}

fn written_ids(manifest: &Value, field: &str) -> Option<Ids> {
    selectors::only_ids(&Field::root(&manifest["spec"]).get(field))
}

fn certain(reason: &str, field: &str, detail: &str) -> Option<Drift> {
    Some(Drift::new(
        reason,
        &format!("spec.{field}"),
        Likelihood::Will,
        detail,
    ))
}

fn possible(reason: &str, field: &str, detail: &str) -> Option<Drift> {
    Some(Drift::new(
        reason,
        &format!("spec.{field}"),
        Likelihood::May,
        detail,
    ))
}
