//! A template as a cluster has it. Stored as JSON, so a new field needs a default.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::pool_declaration::PoolDeclaration;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::yaml::write;
use crate::domain::manifests::{changed_paths, manifest};
use crate::domain::records::classify::karpenter::provisioner_of_class;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::domain::templates::ownership::Manager;
use crate::domain::templates::resolved::{Resolved, Selected};
use crate::domain::templates::sealing::{Sealing, StoredText};
use crate::domain::templates::visibility::masking::{self, Fingerprint};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveObject {
    pub uid: String,
    pub generation: i64,
    pub created_at: Time,
    pub deleting_at: Option<Time>,
    /// Clean. It is masked if the object has a `sealing`.
    pub manifest: Value,
    /// Karpenter's hash of the fields that replace nodes.
    pub hash: Option<String>,
    pub managers: Vec<Manager>,
    /// Which of `labels` and `annotations` it has, counting bookkeeping.
    pub metadata_maps: Vec<String>,
    pub resolved: Resolved,
    /// The conditions that are false.
    pub problems: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealing: Option<Sealing>,
}

pub fn instant(value: &Value) -> Option<Time> {
    time::plausible(value.as_str()?.parse().ok()?)
}

impl LiveObject {
    /// From an object as an API server gives it. `None` if it is of no kind of ours.
    pub fn of(object: &Value) -> Option<Self> {
        let (kind, metadata) = (kinds::named(object["kind"].as_str()?)?, &object["metadata"]);
        let status = Field::root(&object["status"]);
        let text = |field: Field| field.text().map(|text| clean(text, 400));
        let selected = |name: &str| {
            let one = |item: Field| {
                Some(Selected {
                    id: text(item.get("id"))?,
                    name: text(item.get("name")),
                    zone: text(item.get("zone")),
                })
            };
            let all: BTreeSet<_> = status
                .get(name)
                .items()
                .into_iter()
                .filter_map(one)
                .collect();
            (!all.is_empty()).then(|| Vec::from_iter(all))
        };
        let failing = status
            .get("conditions")
            .items()
            .into_iter()
            .filter(|condition| condition.value["status"] == "False");
        let problem = |condition: Field| {
            ["type", "reason", "message"]
                .iter()
                .filter_map(|part| text(condition.get(part)))
                .collect::<Vec<_>>()
                .join(": ")
        };
        Some(Self {
            uid: metadata["uid"].as_str()?.to_owned(),
            generation: metadata["generation"].as_i64().unwrap_or(1),
            created_at: instant(&metadata["creationTimestamp"]).unwrap_or_default(),
            deleting_at: instant(&metadata["deletionTimestamp"]),
            manifest: manifest::clean(object),
            hash: metadata["annotations"][kind.api()?.hash_annotation]
                .as_str()
                .map(|hash| clean(hash, 400)),
            managers: metadata["managedFields"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Manager::of)
                .collect(),
            metadata_maps: ["labels", "annotations"]
                .iter()
                .filter(|map| metadata[map].is_object())
                .map(ToString::to_string)
                .collect(),
            resolved: Resolved {
                subnets: selected("subnets"),
                security_groups: selected("securityGroups"),
                images: selected("amis"),
            },
            problems: failing.map(problem).collect(),
            sealing: None,
        })
    }

    pub fn kind(&self) -> Option<&'static TemplateKind> {
        kinds::named(self.manifest["kind"].as_str()?)
    }

    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
    }

    /// The pool that it makes, if it is a NodePool or Provisioner.
    pub fn pool(&self) -> Option<PoolDeclaration> {
        let spec = &self.manifest["spec"];
        self.kind()?.is_pool().then(|| PoolDeclaration {
            provisioner: provisioner_of_class(
                spec["template"]["spec"]["nodeClassRef"]["kind"].as_str(),
            ),
            name: self.name().to_owned(),
            replicas: spec["replicas"].as_i64(),
            deleting_at: self.deleting_at,
        })
    }

    /// What may be stored of it in clear.
    pub fn masked(&self, fingerprint: Fingerprint) -> Self {
        Self {
            manifest: masking::mask(&self.manifest, fingerprint),
            managers: self.managers.iter().map(Manager::without_values).collect(),
            problems: self.shown_problems(),
            ..self.clone()
        }
    }

    /// Its problems as viewers see them. A condition's message, which follows its type and reason, can quote a secret.
    pub fn shown_problems(&self) -> Vec<String> {
        if masking::secrets(&self.manifest).is_empty() {
            return self.problems.clone();
        }
        let without_message = |problem: &String| {
            let names = problem
                .split(": ")
                .take(2)
                .take_while(|part| part.chars().all(char::is_alphanumeric));
            names.collect::<Vec<_>>().join(": ")
        };
        self.problems.iter().map(without_message).collect()
    }

    /// The text of a revision that it makes.
    pub fn stored_text(&self) -> StoredText {
        match &self.sealing {
            Some(sealing) => sealing.text.clone(),
            None => StoredText::unscreened(&write::emit(&self.manifest)),
        }
    }

    /// Whether it is the stored object `before`, seen again under another key, which gives other fingerprints.
    pub fn is_resealed(&self, before: &Self) -> bool {
        self.key_id() != before.key_id()
            && self.uid == before.uid
            && self.generation == before.generation
            && masking::hide(&self.manifest) == masking::hide(&before.manifest)
    }

    fn key_id(&self) -> Option<&str> {
        self.sealing.as_ref().map(|sealing| sealing.key_id.as_str())
    }

    /// Whether a preview of `self` still holds for `now`. Karpenter's own annotations and status do not count.
    pub fn is_same_as(&self, now: &Self) -> bool {
        (&self.uid, self.generation, &self.manifest) == (&now.uid, now.generation, &now.manifest)
    }

    /// The JSON Patch that makes it `after`, and fails if it has changed.
    ///
    /// Server-side apply could not remove another manager's field. `resourceVersion` moves with Karpenter's annotations.
    pub fn patch_to(&self, after: &Value) -> Value {
        let mut operations = vec![
            json!({"op": "test", "path": "/metadata/uid", "value": self.uid}),
            json!({"op": "test", "path": "/metadata/generation", "value": self.generation}),
        ];
        for map in ["labels", "annotations"] {
            if after["metadata"][map].is_object()
                && !self.metadata_maps.iter().any(|present| present == map)
            {
                let path = format!("/metadata/{map}");
                operations.push(json!({"op": "test", "path": path, "value": null}));
                operations.push(json!({"op": "add", "path": path, "value": {}}));
            }
        }
        operations.extend(
            changed_paths::paths(&self.manifest, after)
                .iter()
                .map(|path| match after.pointer(&path.pointer()) {
                    Some(value) => json!({"op": "add", "path": path.pointer(), "value": value}),
                    None => json!({"op": "remove", "path": path.pointer()}),
                }),
        );
        operations.into()
    }
}
