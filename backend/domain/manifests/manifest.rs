//! The clean form of a manifest, which is stored and exported.

use serde_json::{Value, json};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const HIDDEN: &str = "(hidden from viewers)";

/// The version part of its `apiVersion`.
pub fn version(manifest: &Value) -> &str {
    manifest["apiVersion"]
        .as_str()
        .and_then(|written| written.rsplit('/').next())
        .unwrap_or_default()
}

/// Whether a label or annotation is a controller's or deployer's own note, and no part of the template.
pub fn is_bookkeeping(key: &str) -> bool {
    let (domain, name) = key.split_once('/').unwrap_or_default();
    let of_karpenter = domain.starts_with("karpenter.") || domain == "eks.amazonaws.com";
    key == LAST_APPLIED
        || domain == "meta.helm.sh"
        || of_karpenter
            && ["-hash", "-hash-version", "stored-version-migrated"]
                .iter()
                .any(|end| name.ends_with(end))
        || domain.ends_with(".toolkit.fluxcd.io") && ["name", "namespace"].contains(&name)
        || domain == "argocd.argoproj.io" && ["tracking-id", "instance"].contains(&name)
}

/// What a person would keep in Git: no status, no metadata of the server's, no nulls.
pub fn clean(object: &Value) -> Value {
    let mut manifest = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": {}, "spec": object["spec"]});
    let name = if object["metadata"]["name"].is_null() {
        "generateName"
    } else {
        "name"
    };
    manifest["metadata"][name] = object["metadata"][name].clone();
    for map in ["labels", "annotations"] {
        let mut entries = object["metadata"][map]
            .as_object()
            .cloned()
            .unwrap_or_default();
        entries.retain(|key, _| !is_bookkeeping(key));
        manifest["metadata"][map] = if entries.is_empty() {
            Value::Null
        } else {
            entries.into()
        };
    }
    drop_nulls(&mut manifest);
    manifest
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Whether a field holds boot scripts, which often hold secrets. A misspelt one holds them too.
pub fn is_secret(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['_', '-', ' '], "");
    letters.contains("userdata") || letters.contains("snippet") || name == LAST_APPLIED
}
