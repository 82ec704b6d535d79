//! A step is the part of a change that creates, updates or deletes one object.
//!
//! It holds the object before and after, so that a preview can be assessed again, and applied
//! later.
//! Steps are stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::base::ids::TemplateId;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::manifests::field::{Field, FieldPath, Step as PathStep};
use crate::domain::previews::view::Action;
use crate::domain::scheduling::requirement;
use crate::domain::templates::check::Target;
use crate::domain::templates::diff;
use crate::domain::templates::document::Document;
use crate::domain::templates::drift::Edit;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::{self, typhoon};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::resolved::Resolved;

/// Deployment tools, such as Helm and Argo CD, find their objects by these labels. They add the
/// labels by themselves, so a file need not have them.
const DEPLOYERS_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "app.kubernetes.io/managed-by"];

/// What is to happen to one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub kind: String,
    pub name: String,
    /// The version part of the object's `apiVersion`.
    pub version: String,
    pub template_id: Option<TemplateId>,
    /// The template's latest revision when the preview was made.
    pub base_revision: i32,
    /// The object's text, as it was typed.
    pub source: String,
    /// The live object, or `None` if the cluster does not have it yet.
    pub before: Option<LiveObject>,
    /// The manifest that is sent to the cluster, or `None` to delete the object.
    pub wanted: Option<Value>,
    /// What the cluster will have: its own answer to a dry run, or else `wanted`.
    pub after: Option<Value>,
    /// The subnets, security groups and images that its selectors will select, as far as that is
    /// known.
    pub resolved: Resolved,
}

impl Step {
    /// The step that makes the cluster have a document's object, or that deletes that object.
    pub fn new(
        document: &Document,
        before: Option<LiveObject>,
        target: &Target,
        deletes: bool,
    ) -> Self {
        let mut manifest = document.defaulted(target);
        let mut resolved = Resolved::default();
        if let Some(live) = &before {
            keep_deployers_labels(&live.manifest, &mut manifest);
            keep_alpha_defaults(&live.manifest, &mut manifest);
            resolved = still_resolved(live, &manifest);
        }

        let wanted = if deletes { None } else { Some(manifest) };
        Self {
            kind: document.kind.name.to_owned(),
            name: document.name().to_owned(),
            version: document.version().to_owned(),
            template_id: None,
            base_revision: 0,
            source: document.text.clone(),
            before,
            after: wanted.clone(),
            wanted,
            resolved,
        }
    }

    /// The object's kind and name, such as `NodePool general`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }

    pub(super) fn template_kind(&self) -> Option<&'static TemplateKind> {
        kinds::named(&self.kind)
    }

    pub(super) fn manifest_before(&self) -> Option<&Value> {
        self.before.as_ref().map(|live| &live.manifest)
    }

    /// Whether the object is a file that another tool applies, and no object of the cluster's API.
    pub fn is_file(&self) -> bool {
        self.template_kind().and_then(TemplateKind::file).is_some()
    }

    pub fn is_pool(&self) -> bool {
        self.template_kind().is_some_and(TemplateKind::is_pool)
    }

    /// Whether a node was launched from this step's object.
    pub fn governs(&self, node: &FleetNode) -> bool {
        let mut has_template_of_this_kind = false;
        for template in &node.templates {
            if template.kind == self.kind {
                if template.name == self.name {
                    return true;
                }
                has_template_of_this_kind = true;
            }
        }

        // A Typhoon node that fits several modules alike has no link to any, so each may govern it.
        !has_template_of_this_kind
            && self.kind == typhoon::MODULES.name
            && node.shape.provisioner == Some(Provisioner::Typhoon)
    }

    /// The object before and after, or `None` if the step creates or deletes it.
    pub fn edit(&self) -> Option<Edit<'_>> {
        let before = self.before.as_ref()?;
        Some(Edit {
            before: &before.manifest,
            after: self.after.as_ref()?,
            resolved_before: &before.resolved,
            resolved_after: &self.resolved,
        })
    }

    pub fn action(&self) -> Action {
        match (self.manifest_before(), &self.after) {
            (None, Some(_)) => Action::Create,
            (Some(_), None) => Action::Delete,
            (Some(before), Some(after)) if before != after => Action::Update,
            _ => Action::None,
        }
    }

    /// A unified diff of the object now against the object afterwards.
    pub fn diff(&self, hides_secrets: bool) -> String {
        diff::of_manifests(self.manifest_before(), self.after.as_ref(), hides_secrets)
    }
}

/// What the live object's selectors select, for each selector that `wanted` leaves as it is.
fn still_resolved(live: &LiveObject, wanted: &Value) -> Resolved {
    let mut resolved = live.resolved.clone();
    if selector_differs("subnet", &live.manifest, wanted) {
        resolved.subnets = None;
    }
    if selector_differs("securityGroup", &live.manifest, wanted) {
        resolved.security_groups = None;
    }
    if selector_differs("ami", &live.manifest, wanted) {
        resolved.images = None;
    }
    resolved
}

/// A selector is a field such as `subnetSelector` in the alpha API, and `subnetSelectorTerms`
/// later.
fn selector_differs(subject: &str, before: &Value, after: &Value) -> bool {
    let fields = [
        format!("{subject}Selector"),
        format!("{subject}SelectorTerms"),
    ];
    fields
        .iter()
        .any(|field| before["spec"][field] != after["spec"][field])
}

/// Copies the labels that a deployment tool added to the live object, and would only add again.
fn keep_deployers_labels(live: &Value, wanted: &mut Value) {
    for key in DEPLOYERS_LABELS {
        let path = FieldPath::of("metadata.labels").then(PathStep::Key(key.to_owned()));
        if let Some(value) = live.pointer(&path.pointer())
            && wanted.pointer(&path.pointer()).is_none()
        {
            path.set(wanted, Some(value.clone()));
        }
    }
}

/// Copies the requirements that Karpenter's webhook added to a live Provisioner, and would only add
/// again.
fn keep_alpha_defaults(live: &Value, wanted: &mut Value) {
    if wanted["kind"] != "Provisioner" {
        return;
    }
    let Some(live_requirements) = live["spec"]["requirements"].as_array() else {
        return;
    };
    let written = &wanted["spec"]["requirements"];
    let mut defaults = requirement::alpha_defaults(&Field::root(written));
    defaults.retain(|default| live_requirements.contains(default));
    if defaults.is_empty() {
        return;
    }

    let mut requirements = written.as_array().cloned().unwrap_or_default();
    requirements.extend(defaults);
    FieldPath::of("spec.requirements").set(wanted, Some(requirements.into()));
}
