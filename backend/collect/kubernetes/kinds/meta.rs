//! What all objects share, and forgiving readers for their fields.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::gpu_devices::GpuDevices;
use crate::domain::kubernetes::quantity;
use crate::domain::kubernetes::snapshot::{Condition, Resources, Snapshot};

/// Annotations can hold secrets and whole manifests, so only those of provisioners are kept.
const KEPT_ANNOTATIONS: &[&str] = &[
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "karpenter.azure.com/",
    "eks.amazonaws.com/nodeclass-hash",
    "cluster-autoscaler.kubernetes.io/",
    "cluster.x-k8s.io/",
    "machine.openshift.io/machine",
    "oci.oraclecloud.com/node-pool-id",
];

/// For `deserialize_with`: the default value in place of one of the wrong type.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(deserializer)?).unwrap_or_default())
}

/// Free text, made fit to store. Empty is absent.
#[derive(Default)]
pub struct Text(pub Option<String>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: String = lenient(deserializer)?;
        Ok(Self((!text.is_empty()).then(|| clean(&text, 2_000))))
    }
}

impl Text {
    /// For a name or an id, which must fit in an index.
    pub fn short(self) -> Option<String> {
        self.0.map(|text| clean(&text, 400))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Timestamp(pub Option<Time>);

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(
            lenient::<_, Option<Time>>(deserializer)?.and_then(time::plausible),
        ))
    }
}

/// The API server checks metadata itself, so its types can be trusted.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub uid: String,
    pub name: String,
    pub namespace: String,
    pub resource_version: String,
    pub creation_timestamp: Timestamp,
    pub deletion_timestamp: Timestamp,
    pub labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
    owner_references: Option<Vec<Owner>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    api_version: String,
    pub kind: String,
    pub name: String,
    uid: String,
    pub controller: Option<bool>,
}

impl Meta {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.annotations.as_ref()?.get(key)?)
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.owner_references.iter().flatten()
    }

    /// What the metadata of a Node or claim says.
    pub fn into_snapshot(self) -> Snapshot {
        let kept = self.annotations.iter().flatten().filter(|(key, _)| {
            KEPT_ANNOTATIONS
                .iter()
                .any(|prefix| key.starts_with(prefix))
        });
        let claim = self.owners().find(|owner| {
            owner.api_version.starts_with("karpenter.sh/")
                && ["NodeClaim", "Machine"].contains(&owner.kind.as_str())
        });
        Snapshot {
            annotations: kept
                .map(|(key, value)| (key.clone(), clean(value, 400)))
                .collect(),
            owner_uid: claim.map(|claim| clean(&claim.uid, 100)),
            name: self.name,
            created_at: self.creation_timestamp.0.unwrap_or_else(time::now),
            deleting_at: self.deletion_timestamp.0,
            labels: self.labels.unwrap_or_default(),
            ..Snapshot::default()
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawCondition {
    #[serde(rename = "type")]
    kind: Text,
    status: Text,
    reason: Text,
    message: Text,
    last_transition_time: Timestamp,
}

impl RawCondition {
    pub fn into_entry(self) -> Option<(String, Condition)> {
        let holds = self
            .status
            .0
            .and_then(|status| status.to_lowercase().parse().ok());
        let condition = Condition {
            holds,
            reason: self.reason.short(),
            message: self.message.0,
            since: self.last_transition_time.0,
        };
        Some((self.kind.short()?, condition))
    }
}

/// A resource list. Custom resources may give a quantity as a number.
#[derive(Default, Deserialize)]
pub struct Quantities(#[serde(deserialize_with = "lenient")] BTreeMap<String, Value>);

impl Quantities {
    pub fn resources(&self) -> Option<Resources> {
        if self.0.is_empty() {
            return None;
        }
        let mut resources = Resources {
            cpu_millis: self.read("cpu", quantity::millis),
            memory_bytes: self.read("memory", quantity::units),
            ..Resources::default()
        };
        let mut devices = GpuDevices::default();
        for name in self.0.keys() {
            devices.add(name, || self.read(name, quantity::units));
        }
        devices.write_to(&mut resources);
        Some(resources)
    }

    pub fn storage_bytes(&self) -> Option<i64> {
        self.read("ephemeral-storage", quantity::units)
    }

    pub fn pods(&self) -> Option<usize> {
        self.read("pods", quantity::units)?.try_into().ok()
    }

    fn read(&self, name: &str, parse: fn(&str) -> Option<i64>) -> Option<i64> {
        match self.0.get(name)? {
            Value::String(text) => parse(text),
            number => parse(&number.to_string()),
        }
    }
}
