//! Reads a pool or a node class for a plan.
//!
//! Only a fault that would make the plan wrong is refused. So a class may lack its role, or have
//! `${CLUSTER_NAME}` in its tags, as it does in most repositories.

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::yaml::read::Place;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::placeholder;

/// The fields of a class that decide the size of its nodes.
const PLANNED_IN_CLASS: &[&str] = &[
    "spec.kubelet",
    "spec.blockDeviceMappings",
    "spec.instanceStorePolicy",
];
/// The fields of a pool that a plan can do without.
const UNPLANNED_IN_POOL: &[&str] = &[
    "metadata.labels",
    "metadata.annotations",
    "spec.annotations",
    "spec.provider",
    "spec.template.metadata.annotations",
    "spec.template.spec.nodeClassRef",
];
/// In these fields of a pool, a placeholder is as good as any other name.
const NAMES_IN_POOL: &[&str] = &["metadata", "spec.labels", "spec.template.metadata"];

/// A pool or a class that can be planned with.
pub struct Template {
    /// It has its defaults, and its status if it comes from a cluster.
    pub manifest: Value,
    /// Whether it has faults that do not bear on the plan.
    pub is_faulty: bool,
}

pub fn read(kind: &'static TemplateKind, written: &Value) -> Result<Template, Invalid> {
    let document = Document {
        kind,
        value: written.clone(),
        text: String::new(),
        place: Place::default(),
    };
    let target = Target {
        allows_hidden: true,
        ..Target::default()
    };
    let mut manifest = document.defaulted(&target);
    let source = Source {
        documents: vec![document],
        skipped: Vec::new(),
    };

    let errors = source.validate(&target).errors;
    for error in &errors {
        let field = error.field.as_deref().unwrap_or_default();
        // Without it, Karpenter consolidates at once, as it does with no `disruption` at all.
        let has_default = field.ends_with("consolidateAfter") && error.message == "is required";
        if is_planned(kind, field) && !has_default {
            return Err(error.clone());
        }
    }

    for unfilled in placeholder::all(&Field::root(&manifest)) {
        let field = unfilled.field.path.to_string();
        if is_planned(kind, &field) && !is_among(&field, NAMES_IN_POOL) {
            let message = format!("has the placeholder {}. Fill it in", unfilled.written);
            return Err(Invalid::field(&field, message));
        }
    }
    // A class's subnets say in which zones it can launch.
    if let Some(status) = written.get("status") {
        manifest["status"] = status.clone();
    }
    Ok(Template {
        manifest,
        is_faulty: !errors.is_empty(),
    })
}

fn is_planned(kind: &TemplateKind, field: &str) -> bool {
    if kind.is_pool() {
        !is_among(field, UNPLANNED_IN_POOL)
    } else {
        field == "metadata.name" || is_among(field, PLANNED_IN_CLASS)
    }
}

fn is_among(field: &str, parents: &[&str]) -> bool {
    parents.iter().any(|parent| field.starts_with(parent))
}
