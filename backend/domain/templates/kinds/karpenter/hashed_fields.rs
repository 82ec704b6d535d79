//! Drift by hash, which pools and classes share.
//!
//! Karpenter hashes some fields of a template, and replaces every node that has another hash. The
//! hash is not reproduced here: the fields are compared. All fields are named below `spec`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::karpenter::equality::hash_differs;

/// The drift that a change to one of these hashed fields causes, with Karpenter's `reason` for it.
pub fn drift(edit: &Edit, node: &FleetNode, fields: &[&str], reason: &str) -> Option<Drift> {
    let changed = fields
        .iter()
        .find(|field| hash_differs(edit.before, edit.after, field))?;

    // Going back to what a node was launched from does not replace it.
    let at_launch = manifest_at_launch(edit, node);
    if !fields
        .iter()
        .any(|field| hash_differs(at_launch, edit.after, field))
    {
        return None;
    }

    let field = format!("spec.{changed}");
    let detail = "Any change to it replaces every node";
    Some(Drift::new(reason, &field, Likelihood::Will, detail))
}

/// The manifest that a node was launched from, or else the one before the edit.
pub fn manifest_at_launch<'a>(edit: &Edit<'a>, node: &'a FleetNode) -> &'a Value {
    let origin = node.origins.iter().find(|origin| {
        origin["kind"] == edit.before["kind"]
            && origin["metadata"]["name"] == edit.before["metadata"]["name"]
    });

    match origin {
        // The fields of two API versions cannot be compared.
        Some(origin) if manifest::version(origin) == manifest::version(edit.after) => origin,
        _ => edit.before,
    }
}

/// The top-level fields that the `spec` has before or after an edit, other than these.
pub fn all_except<'a>(edit: &Edit<'a>, excluded: &[&str]) -> Vec<&'a str> {
    let mut names = BTreeSet::new();
    for manifest in [edit.before, edit.after] {
        for (name, _) in Field::root(&manifest["spec"]).entries() {
            if !excluded.contains(&name) {
                names.insert(name);
            }
        }
    }
    names.into_iter().collect()
}

/// Weakens a drift of the alpha kinds. Drift is off by default there, and 0.27 has no hashes.
pub fn if_switched_on(drift: Drift) -> Drift {
    Drift {
        certainty: Likelihood::May,
        detail: format!("{}, if drift is switched on", drift.detail),
        ..drift
    }
}
