//! When Karpenter takes two spellings of a field as the same.
//!
//! Karpenter reads a manifest into Go structures and hashes those, skipping zero values. An absent list, map or
//! optional object is a zero value, and an empty one is not. The order of a list never counts.

use serde_json::{Map, Value};

use crate::domain::base::time::parse_go_duration;
use crate::domain::kubernetes::quantity;
use crate::domain::manifests::field::Field;

/// The fields that are maps in Go, as opposed to structures. Their keys say nothing about their values.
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

/// Whether a hashed field, named by its path below `spec`, gives the two manifests different hashes.
pub fn hash_differs(one: &Value, other: &Value, field: &str) -> bool {
    // The webhook of the alpha releases drops empty lists and maps before the object is stored.
    let is_alpha = one["kind"] == "Provisioner" || one["kind"] == "AWSNodeTemplate";
    let empty = if is_alpha {
        Empty::IsAbsent
    } else {
        Empty::ChangesTheHash
    };
    read(one, field, empty) != read(other, field, empty)
}

/// A field that Karpenter acts on and does not hash, such as a selector, in a form that can be compared.
pub fn meaning(manifest: &Value, field: &str) -> Value {
    read(manifest, field, Empty::IsAbsent)
}

pub fn meaning_differs(one: &Value, other: &Value, field: &str) -> bool {
    meaning(one, field) != meaning(other, field)
}

fn read(manifest: &Value, field: &str, empty: Empty) -> Value {
    let name = field.rsplit('.').next().unwrap_or(field);
    let written = Field::root(&manifest["spec"]).get(field).value;
    canonical(name, written, empty)
}

/// One spelling for each value. Null stands for everything that is the same as an absent field.
fn canonical(name: &str, value: &Value, empty: Empty) -> Value {
    let is_map = MAPS.contains(&name);
    match value {
        Value::Array(items) if items.is_empty() && empty == Empty::IsAbsent => Value::Null,
        Value::Array(items) => {
            let mut items: Vec<_> = items
                .iter()
                .map(|item| canonical(name, item, empty))
                .collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        Value::Object(entries) if is_map && entries.is_empty() && empty == Empty::IsAbsent => {
            Value::Null
        }
        Value::Object(entries) => {
            let mut kept = Map::new();
            for (key, entry) in entries {
                let entry = canonical(if is_map { name } else { key }, entry, empty);
                if !entry.is_null() {
                    kept.insert(key.clone(), entry);
                }
            }
            kept.sort_keys();
            kept.into()
        }
        Value::String(text) if DURATIONS.contains(&name) => match parse_go_duration(text) {
            Some(duration) => duration.to_string().into(),
            None => value.clone(),
        },
        Value::String(text) if name == "volumeSize" => {
            quantity::units(text).map_or_else(|| value.clone(), Value::from)
        }
        _ if PLAIN_SCALARS.contains(&name) && (value == "" || value == false) => Value::Null,
        _ => value.clone(),
    }
}
