//! Reads the `metadata` that every object has.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Timestamp;
use crate::domain::base::text::clean;
use crate::domain::base::time;
use crate::domain::kubernetes::snapshot::Snapshot;

/// Annotations can hold secrets and whole manifests, so only those that provisioners write are
/// kept. Their keys start with these prefixes.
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

/// The API server checks metadata itself, so the types of these fields can be trusted.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub uid: String,
    pub name: String,
    pub generate_name: Option<String>,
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

impl Owner {
    /// Older releases of Karpenter call a NodeClaim a Machine.
    fn is_karpenter_claim(&self) -> bool {
        self.api_version.starts_with("karpenter.sh/")
            && matches!(self.kind.as_str(), "NodeClaim" | "Machine")
    }
}

impl Meta {
    pub fn label(&self, key: &str) -> Option<&str> {
        Some(self.labels.as_ref()?.get(key)?)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.annotations.as_ref()?.get(key)?)
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.owner_references.iter().flatten()
    }

    /// Begins the snapshot of a Node or a claim, with the fields that its metadata gives.
    pub fn into_snapshot(self) -> Snapshot {
        let claim = self.owners().find(|owner| owner.is_karpenter_claim());
        Snapshot {
            owner_uid: claim.map(|claim| clean(&claim.uid, 100)),
            annotations: self.kept_annotations(),
            name: self.name,
            created_at: self.creation_timestamp.get().unwrap_or_else(time::now),
            deleting_at: self.deletion_timestamp.get(),
            labels: self.labels.unwrap_or_default(),
            ..Snapshot::default()
        }
    }

    fn kept_annotations(&self) -> BTreeMap<String, String> {
        let mut kept = BTreeMap::new();
        for (key, value) in self.annotations.iter().flatten() {
            if KEPT_ANNOTATIONS
                .iter()
                .any(|prefix| key.starts_with(prefix))
            {
                kept.insert(key.clone(), clean(value, 400));
            }
        }
        kept
    }
}
