//! Makes the clean form of a Kubernetes object: the part of it that a person would keep in Git.
//! That form is what nodeledger stores, compares and exports.

use serde_json::{Value, json};

/// The annotation in which kubectl keeps a copy of the whole object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// How the names end of the annotations in which Karpenter keeps its own state.
const KARPENTER_NOTE_ENDINGS: [&str; 3] = ["-hash", "-hash-version", "stored-version-migrated"];

/// What is shown in place of a secret.
pub const HIDDEN: &str = "(hidden from viewers)";

/// The version part of a manifest's `apiVersion`: `v1` for `karpenter.sh/v1`.
pub fn version(manifest: &Value) -> &str {
    let api_version = manifest["apiVersion"].as_str().unwrap_or_default();
    api_version.rsplit('/').next().unwrap_or_default()
}

/// Whether a label or annotation is a note that a controller or a deployment tool keeps for itself,
/// and so is no part of the template.
pub fn is_bookkeeping(key: &str) -> bool {
    let Some((domain, name)) = key.split_once('/') else {
        return false;
    };

    let is_karpenter_domain = domain.starts_with("karpenter.") || domain == "eks.amazonaws.com";
    let is_karpenter_note = is_karpenter_domain
        && KARPENTER_NOTE_ENDINGS
            .iter()
            .any(|ending| name.ends_with(ending));
    let is_helm_note = domain == "meta.helm.sh";
    let is_flux_note =
        domain.ends_with(".toolkit.fluxcd.io") && matches!(name, "name" | "namespace");
    let is_argo_note = domain == "argocd.argoproj.io" && matches!(name, "tracking-id" | "instance");

    key == LAST_APPLIED || is_karpenter_note || is_helm_note || is_flux_note || is_argo_note
}

/// An object without its status, its nulls, and the metadata that servers and tools add.
pub fn clean(object: &Value) -> Value {
    let mut manifest = json!({
        "apiVersion": object["apiVersion"],
        "kind": object["kind"],
        "metadata": clean_metadata(&object["metadata"]),
        "spec": object["spec"],
    });
    drop_nulls(&mut manifest);
    manifest
}

fn clean_metadata(metadata: &Value) -> Value {
    let name_field = if metadata["name"].is_null() {
        "generateName"
    } else {
        "name"
    };
    let mut cleaned = json!({name_field: metadata[name_field]});

    for map_name in ["labels", "annotations"] {
        let mut entries = metadata[map_name].as_object().cloned().unwrap_or_default();
        entries.retain(|key, _| !is_bookkeeping(key));
        if !entries.is_empty() {
            cleaned[map_name] = entries.into();
        }
    }
    cleaned
}

/// Takes out the fields that are null, which an API server reads as absent.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Whether a field of this name holds boot scripts, which often hold secrets. A misspelt name, such
/// as `user_data`, counts too.
pub fn is_secret(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['_', '-', ' '], "");
    letters.contains("userdata") || letters.contains("snippet") || name == LAST_APPLIED
}
