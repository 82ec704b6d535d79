//! A template as a cluster has it: reading it from an object, masking it, and patching it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pool_declaration::PoolDeclaration;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::yaml::write;
use crate::domain::manifests::{changed_paths, manifest};
use crate::domain::records::classify::karpenter::provisioner_of_class;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::domain::templates::ownership::{MANAGER, Manager, timestamp};
use crate::domain::templates::resolved::{Resolved, Selected};
use crate::domain::templates::sealing::{Sealing, StoredText};
use crate::domain::templates::visibility::masking;
use crate::domain::templates::visibility::screen::Fingerprint;

const METADATA_MAPS: [&str; 2] = ["labels", "annotations"];
/// What a cluster writes in an object's status is cut to this many characters.
const LONGEST_TEXT: usize = 400;

/// A template's object in a cluster. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveObject {
    pub uid: String,
    pub generation: i64,
    pub created_at: Time,
    /// When its deletion was asked for, if it now waits for its finalizers.
    pub deleting_at: Option<Time>,
    /// The object without its status and bookkeeping. It is masked if there is a `sealing`.
    pub manifest: Value,
    /// Karpenter's hash of the fields that replace nodes.
    pub hash: Option<String>,
    pub managers: Vec<Manager>,
    /// Which of `labels` and `annotations` the object has, if only for bookkeeping.
    pub metadata_maps: Vec<String>,
    pub resolved: Resolved,
    /// The conditions that are false, each written `type: reason: message`.
    pub problems: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealing: Option<Sealing>,
}

impl LiveObject {
    /// Reads an object as an API server gives it. One that is no template gives `None`.
    pub fn of(object: &Value) -> Option<Self> {
        let api = kinds::of_manifest(object)?.api()?;
        let metadata = &object["metadata"];
        let status = &object["status"];

        let metadata_maps = METADATA_MAPS
            .iter()
            .filter(|map| metadata[map].is_object())
            .map(ToString::to_string)
            .collect();
        let problems = items(&status["conditions"])
            .iter()
            .filter(|condition| condition["status"] == "False")
            .map(describe_condition)
            .collect();

        Some(Self {
            uid: metadata["uid"].as_str()?.to_owned(),
            generation: metadata["generation"].as_i64().unwrap_or(1),
            created_at: timestamp(&metadata["creationTimestamp"]).unwrap_or_default(),
            deleting_at: timestamp(&metadata["deletionTimestamp"]),
            manifest: manifest::clean(object),
            hash: clean_text(&metadata["annotations"][api.hash_annotation]),
            managers: items(&metadata["managedFields"])
                .iter()
                .filter_map(Manager::of)
                .collect(),
            metadata_maps,
            resolved: Resolved {
                subnets: read_selected(&status["subnets"]),
                security_groups: read_selected(&status["securityGroups"]),
                images: read_selected(&status["amis"]),
                architectures: image_architectures(status),
            },
            problems,
            sealing: None,
        })
    }

    pub fn kind(&self) -> Option<&'static TemplateKind> {
        kinds::of_manifest(&self.manifest)
    }

    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
    }

    /// The pool that it makes, if it is a NodePool or a Provisioner.
    pub fn pool(&self) -> Option<PoolDeclaration> {
        if !self.kind()?.is_pool() {
            return None;
        }

        let spec = &self.manifest["spec"];
        let class_kind = spec["template"]["spec"]["nodeClassRef"]["kind"].as_str();
        Some(PoolDeclaration {
            provisioner: provisioner_of_class(class_kind),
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

    /// Its problems as viewers see them. A condition's message can quote a secret.
    pub fn shown_problems(&self) -> Vec<String> {
        if masking::secrets(&self.manifest).is_empty() {
            return self.problems.clone();
        }
        self.problems
            .iter()
            .map(|problem| without_message(problem))
            .collect()
    }

    /// The text to store if the object turns out to be a new revision.
    pub fn stored_text(&self) -> StoredText {
        match &self.sealing {
            Some(sealing) => sealing.text.clone(),
            None => StoredText::unscreened(&write::emit(&self.manifest)),
        }
    }

    /// Whether it is the object `before` again, with other fingerprints because the key is new.
    pub fn is_resealed(&self, before: &Self) -> bool {
        self.key_id() != before.key_id()
            && self.uid == before.uid
            && self.generation == before.generation
            && masking::hide(&self.manifest) == masking::hide(&before.manifest)
    }

    fn key_id(&self) -> Option<&str> {
        self.sealing.as_ref().map(|sealing| sealing.key_id.as_str())
    }

    /// Whether a preview of `self` still holds for `now`. Status and bookkeeping do not count.
    pub fn is_same_as(&self, now: &Self) -> bool {
        self.uid == now.uid && self.generation == now.generation && self.manifest == now.manifest
    }

    /// The JSON Patch that turns the object into `after`, and fails if it has changed meanwhile.
    ///
    /// Server-side apply is not used, since it could not remove another manager's field. The patch
    /// does not test `resourceVersion`, since that moves with Karpenter's own annotations.
    pub fn patch_to(&self, after: &Value) -> Value {
        let mut operations = vec![
            operation("test", "/metadata/uid", json!(self.uid)),
            operation("test", "/metadata/generation", json!(self.generation)),
        ];

        // A map must exist before a key can be added to it.
        for map in METADATA_MAPS {
            let exists = self.metadata_maps.iter().any(|present| present == map);
            if !exists && after["metadata"][map].is_object() {
                let pointer = format!("/metadata/{map}");
                operations.push(operation("test", &pointer, Value::Null));
                operations.push(operation("add", &pointer, json!({})));
            }
        }

        for path in changed_paths::paths(&self.manifest, after) {
            let pointer = path.pointer();
            operations.push(match after.pointer(&pointer) {
                Some(value) => operation("add", &pointer, value.clone()),
                None => json!({
                    "op": "remove",
                    "path": pointer,
                }),
            });
        }
        operations.into()
    }

    /// Each field that `after` changes or removes, paired with each manager of it other than us.
    ///
    /// `None` stands for the object's deletion.
    pub fn owners_of_changes(&self, after: Option<&Value>) -> Vec<(String, &str)> {
        let changed = match after {
            Some(after) => changed_paths::paths(&self.manifest, after),
            None => vec![FieldPath::of("spec")],
        };

        let mut owners = Vec::new();
        for path in &changed {
            for manager in &self.managers {
                if manager.name != MANAGER && manager.owns(path, &self.manifest) {
                    owners.push((path.to_string(), manager.name.as_str()));
                }
            }
        }
        owners.dedup();
        owners
    }

    /// The manager that turned `before` into this object. `None` stands for the object's creation.
    pub fn last_manager(&self, before: Option<&Self>) -> Option<&Manager> {
        let mut written = match before {
            Some(before) => changed_paths::paths(&before.manifest, &self.manifest),
            None => vec![FieldPath::of("spec")],
        };
        written.retain(|path| self.manifest.pointer(&path.pointer()).is_some());

        let last_writer = self
            .managers
            .iter()
            .filter(|manager| {
                written
                    .iter()
                    .any(|path| manager.owns(path, &self.manifest))
            })
            .max_by_key(|manager| manager.at);
        if last_writer.is_some() {
            return last_writer;
        }

        // A removed field has no manager. The only trace, if any, is an entry with a new time.
        let before = before?;
        self.managers
            .iter()
            .filter(|manager| !before.has_entry_of(manager))
            .max_by_key(|manager| manager.at)
    }

    fn has_entry_of(&self, manager: &Manager) -> bool {
        self.managers
            .iter()
            .any(|entry| entry.name == manager.name && entry.at == manager.at)
    }
}

fn operation(name: &str, pointer: &str, value: Value) -> Value {
    json!({
        "op": name,
        "path": pointer,
        "value": value,
    })
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn clean_text(value: &Value) -> Option<String> {
    Some(clean(value.as_str()?, LONGEST_TEXT))
}

/// Reads a list of a class's status, sorted and without repeats. An empty list says nothing.
/// The architectures that a class's status has images for, or `None` if an image does not say.
pub fn image_architectures(status: &Value) -> Option<Vec<String>> {
    let mut architectures = BTreeSet::new();
    for image in items(&status["amis"]) {
        let mut requirements = items(&image["requirements"]).iter();
        let of_architecture = requirements.find(|item| item["key"] == "kubernetes.io/arch")?;
        let values = items(&of_architecture["values"]).iter();
        architectures.extend(values.filter_map(clean_text));
    }
    if architectures.is_empty() {
        return None;
    }
    Some(architectures.into_iter().collect())
}

fn read_selected(list: &Value) -> Option<Vec<Selected>> {
    let mut selected = BTreeSet::new();
    for item in items(list) {
        if let Some(id) = clean_text(&item["id"]) {
            selected.insert(Selected {
                id,
                name: clean_text(&item["name"]),
                zone: clean_text(&item["zone"]),
            });
        }
    }

    if selected.is_empty() {
        return None;
    }
    Some(selected.into_iter().collect())
}

fn describe_condition(condition: &Value) -> String {
    let parts: Vec<_> = ["type", "reason", "message"]
        .iter()
        .filter_map(|part| clean_text(&condition[part]))
        .collect();
    parts.join(": ")
}

/// Keeps the type and the reason of a condition, which are one word each.
fn without_message(problem: &str) -> String {
    let words: Vec<_> = problem
        .split(": ")
        .take(2)
        .take_while(|part| part.chars().all(char::is_alphanumeric))
        .collect();
    words.join(": ")
}
