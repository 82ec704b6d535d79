//! What is to happen to one object. Stored as JSON, so a new field needs a default.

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

/// Deployers find their objects by these, and add them by themselves, so a file need not have them.
const DEPLOYERS_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "app.kubernetes.io/managed-by"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub kind: String,
    pub name: String,
    pub version: String,
    pub template_id: Option<TemplateId>,
    /// The template's latest revision at the time.
    pub base_revision: i32,
    /// As typed.
    pub source: String,
    pub before: Option<LiveObject>,
    /// What is sent. `None` deletes.
    pub wanted: Option<Value>,
    /// What the cluster will have: its own answer to a dry run, or else `wanted`.
    pub after: Option<Value>,
    /// What the selectors will select, as far as that is known.
    pub resolved: Resolved,
}

impl Step {
    pub fn new(
        document: &Document,
        before: Option<LiveObject>,
        target: &Target,
        deletes: bool,
    ) -> Self {
        let mut wanted = document.defaulted(target);
        let mut resolved = Resolved::default();
        if let Some(before) = &before {
            keep_additions(&before.manifest, &mut wanted);
            let kept = |names: [&str; 2], selected: &Option<_>| {
                selected.clone().filter(|_| {
                    names
                        .iter()
                        .all(|name| before.manifest["spec"][name] == wanted["spec"][name])
                })
            };
            resolved = Resolved {
                subnets: kept(
                    ["subnetSelector", "subnetSelectorTerms"],
                    &before.resolved.subnets,
                ),
                security_groups: kept(
                    ["securityGroupSelector", "securityGroupSelectorTerms"],
                    &before.resolved.security_groups,
                ),
                images: kept(["amiSelector", "amiSelectorTerms"], &before.resolved.images),
            };
        }
        let wanted = (!deletes).then_some(wanted);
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

    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }

    pub fn is_file(&self) -> bool {
        kinds::named(&self.kind)
            .and_then(TemplateKind::file)
            .is_some()
    }

    pub fn is_pool(&self) -> bool {
        kinds::named(&self.kind).is_some_and(TemplateKind::is_pool)
    }

    pub fn governs(&self, node: &FleetNode) -> bool {
        let mut own = node
            .templates
            .iter()
            .filter(|template| template.kind == self.kind)
            .peekable();
        match own.peek() {
            Some(_) => own.any(|template| template.name == self.name),
            // A Typhoon node that fits several modules alike has no link to any.
            None => {
                self.kind == typhoon::MODULES.name
                    && node.shape.provisioner == Some(Provisioner::Typhoon)
            }
        }
    }

    /// `None` if it creates or deletes.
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
        match (&self.before, &self.after) {
            (None, Some(_)) => Action::Create,
            (Some(_), None) => Action::Delete,
            (Some(before), Some(after)) if before.manifest != *after => Action::Update,
            _ => Action::None,
        }
    }

    /// The object now against the object afterwards.
    pub fn diff(&self, hides_secrets: bool) -> String {
        diff::of_manifests(
            self.before.as_ref().map(|before| &before.manifest),
            self.after.as_ref(),
            hides_secrets,
        )
    }
}

/// Keeps what was added to the live object on its way in, and would only be added again.
fn keep_additions(live: &Value, wanted: &mut Value) {
    for key in DEPLOYERS_LABELS {
        let path = FieldPath::of("metadata.labels").then(PathStep::Key(key.to_owned()));
        if let (Some(value), None) = (
            live.pointer(&path.pointer()),
            wanted.pointer(&path.pointer()),
        ) {
            path.set(wanted, Some(value.clone()));
        }
    }
    if wanted["kind"] == "Provisioner" {
        let own = Field::root(&wanted["spec"]["requirements"]);
        let mut added = requirement::alpha_defaults(&own);
        added.retain(|default| {
            live["spec"]["requirements"]
                .as_array()
                .is_some_and(|live| live.contains(default))
        });
        if !added.is_empty() {
            let all = own
                .value
                .as_array()
                .into_iter()
                .flatten()
                .cloned()
                .chain(added)
                .collect();
            FieldPath::of("spec.requirements").set(wanted, Some(all));
        }
    }
}
