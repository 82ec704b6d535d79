//! Who manages which field, from an object's `managedFields`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::manifests::field::{FieldPath, is_blank};
use crate::domain::manifests::{changed_paths, manifest};
use crate::domain::templates::live::{LiveObject, instant};
use crate::domain::templates::visibility::credentials;

/// Our own name as a field manager.
pub const MANAGER: &str = "nodeledger";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Manager {
    pub name: String,
    /// When it last changed the object.
    pub at: Option<Time>,
    /// The tree of its fields, as `fieldsV1` has it.
    pub fields: Value,
}

impl Manager {
    pub fn of(entry: &Value) -> Option<Self> {
        let name = clean(
            entry["manager"]
                .as_str()
                .filter(|_| entry["subresource"] != "status")?,
            200,
        );
        let is_of_template = |map: &str| {
            let keys = entry["fieldsV1"]["f:metadata"][map]
                .as_object()
                .into_iter()
                .flatten();
            keys.filter_map(|(key, _)| key.strip_prefix("f:"))
                .any(|key| !manifest::is_bookkeeping(key))
        };
        let matters = entry["fieldsV1"]["f:spec"].is_object()
            || is_of_template("f:labels")
            || is_of_template("f:annotations");
        matters.then(|| Self {
            name,
            at: instant(&entry["time"]),
            fields: entry["fieldsV1"].clone(),
        })
    }

    /// For storing: `fieldsV1` names the items of a list by their values, and has every key that a user has written.
    pub fn without_values(&self) -> Self {
        fn names(fields: &Value) -> Value {
            let mut kept = Map::new();
            for (key, inner) in fields.as_object().into_iter().flatten() {
                if key.strip_prefix("f:").is_some_and(credentials::is_plain) {
                    kept.insert(key.clone(), names(inner));
                } else {
                    // The mark of a map that is not managed whole.
                    kept.insert(".".to_owned(), Map::new().into());
                }
            }
            kept.into()
        }
        Self {
            fields: names(&self.fields),
            ..self.clone()
        }
    }

    /// Whether it has a field, something in it, or a map around it that is managed whole.
    fn owns(&self, path: &FieldPath, manifest: &Value) -> bool {
        let (mut fields, mut value) = (&self.fields, manifest);
        for step in &path.0 {
            if fields.as_object().is_some_and(|fields| fields.is_empty()) {
                return !is_blank(value);
            }
            (fields, value) = (&fields[format!("f:{}", step.token())], &value[step.token()]);
        }
        fields.is_object()
    }
}

/// Whether a manager is a person at a terminal, who will not undo a change.
pub fn is_by_hand(manager: &str) -> bool {
    manager.starts_with("kubectl") || manager == "before-first-apply"
}

/// The product behind a manager's name.
pub fn product(manager: &str) -> &str {
    match manager {
        "kustomize-controller" | "helm-controller" => "Flux",
        "helm" => "Helm",
        _ if manager.starts_with("argocd") => "Argo CD",
        _ => manager,
    }
}

impl LiveObject {
    /// The managers, other than us, of each field that `after` changes or removes. `None` is the object's deletion.
    pub fn owners_of_changes(&self, after: Option<&Value>) -> Vec<(String, &str)> {
        let paths = after.map_or_else(
            || vec![FieldPath::of("spec")],
            |after| changed_paths::paths(&self.manifest, after),
        );
        let others = || {
            self.managers
                .iter()
                .filter(|manager| manager.name != MANAGER)
        };
        let owners = paths.iter().flat_map(|path| {
            others()
                .filter(|manager| manager.owns(path, &self.manifest))
                .map(|manager| (path.to_string(), manager.name.as_str()))
        });
        let mut owners: Vec<_> = owners.collect();
        owners.dedup();
        owners
    }

    /// Who made it what it is. Removing a field can leave no trace of who did it.
    pub fn last_manager(&self, before: Option<&Self>) -> Option<&Manager> {
        let changed = before.map_or_else(
            || vec![FieldPath::of("spec")],
            |before| changed_paths::paths(&before.manifest, &self.manifest),
        );
        let wrote = |manager: &&Manager| {
            changed.iter().any(|path| {
                self.manifest.pointer(&path.pointer()).is_some()
                    && manager.owns(path, &self.manifest)
            })
        };
        let came_by = |manager: &&Manager| {
            before.is_some_and(|before| {
                !before
                    .managers
                    .iter()
                    .any(|old| (&old.name, old.at) == (&manager.name, manager.at))
            })
        };
        let latest = |test: &dyn Fn(&&Manager) -> bool| {
            self.managers
                .iter()
                .filter(test)
                .max_by_key(|manager| manager.at)
        };
        latest(&wrote).or_else(|| latest(&came_by))
    }
}
