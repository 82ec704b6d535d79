//! When Karpenter takes two spellings of a field as the same. All fields are named below `spec`.
//!
//! Karpenter reads a manifest into Go structures and hashes those, skipping zero values. An absent
//! list, map or optional object is a zero value, and an empty one is not. The order of a list never
//! counts.

use serde_json::{Map, Value};

use crate::domain::base::time::parse_go_duration;
use crate::domain::kubernetes::quantity;
use crate::domain::manifests::field::Field;

/// The fields that are maps in Go, and not structures. Their keys say nothing about their values.
const MAPS: &[&str] = &[
    "labels",
    "annotations",
    "tags",
    "amiSelector",
    "securityGroupSelector",
    "subnetSelector",
    "systemReserved",
    "kubeReserved",
    "evictionHard",
    "evictionSoft",
    "evictionSoftGracePeriod",
];
const DURATIONS: &[&str] = &[
    "expireAfter",
    "terminationGracePeriod",
    "evictionSoftGracePeriod",
    "cpuCFSQuotaPeriod",
    "cacheDuration",
    "serveStaleDuration",
];
/// The fields that are no pointers in Go, so that `""` or `false` is the same as leaving them out.
const PLAIN_SCALARS: &[&str] = &["value", "rootVolume", "role", "kind", "apiVersion"];

/// What an empty list or map means in a field.
#[derive(Clone, Copy, PartialEq)]
enum Empty {
    ChangesTheHash,
    IsAbsent,
}

/// Whether a hashed field gives two manifests different hashes.
pub fn hash_differs(one: &Value, other: &Value, field: &str) -> bool {
    // The webhook of the alpha releases drops empty lists and maps before the object is stored.
    let is_alpha = one["kind"] == "Provisioner" || one["kind"] == "AWSNodeTemplate";
    let empty = if is_alpha {
        Empty::IsAbsent
    } else {
        Empty::ChangesTheHash
    };
    canonical_field(one, field, empty) != canonical_field(other, field, empty)
}

/// A field that Karpenter acts on and does not hash, such as a selector, in a comparable form.
pub fn meaning(manifest: &Value, field: &str) -> Value {
    canonical_field(manifest, field, Empty::IsAbsent)
}

/// Whether a field that is not hashed makes Karpenter act differently for two manifests.
pub fn meaning_differs(one: &Value, other: &Value, field: &str) -> bool {
    meaning(one, field) != meaning(other, field)
}

fn canonical_field(manifest: &Value, field: &str, empty: Empty) -> Value {
    let last_name = field.rsplit('.').next().unwrap_or(field);
    let written = Field::root(&manifest["spec"]).get(field).value;
    canonical(last_name, written, empty)
}

/// Gives each value one spelling. Null stands for all that is the same as an absent field.
fn canonical(name: &str, value: &Value, empty: Empty) -> Value {
    match value {
        Value::Array(items) => canonical_list(name, items, empty),
        Value::Object(entries) => canonical_object(name, entries, empty),
        _ => canonical_scalar(name, value),
    }
}

fn canonical_list(name: &str, items: &[Value], empty: Empty) -> Value {
    if items.is_empty() && empty == Empty::IsAbsent {
        return Value::Null;
    }

    let mut items: Vec<_> = items
        .iter()
        .map(|item| canonical(name, item, empty))
        .collect();
    items.sort_by_cached_key(Value::to_string);
    items.into()
}

fn canonical_object(name: &str, entries: &Map<String, Value>, empty: Empty) -> Value {
    let is_map = MAPS.contains(&name);
    if is_map && entries.is_empty() && empty == Empty::IsAbsent {
        return Value::Null;
    }

    let mut kept = Map::new();
    for (key, entry) in entries {
        let entry_name = if is_map { name } else { key };
        let entry = canonical(entry_name, entry, empty);
        if !entry.is_null() {
            kept.insert(key.clone(), entry);
        }
    }
    kept.sort_keys();
    kept.into()
}

fn canonical_scalar(name: &str, value: &Value) -> Value {
    if PLAIN_SCALARS.contains(&name) && (value == "" || value == false) {
        return Value::Null;
    }
    if DURATIONS.contains(&name)
        && let Some(duration) = value.as_str().and_then(parse_go_duration)
    {
        return duration.to_string().into();
    }
    if name == "volumeSize"
        && let Some(bytes) = value.as_str().and_then(quantity::units)
    {
        return bytes.into();
    }
    value.clone()
}
