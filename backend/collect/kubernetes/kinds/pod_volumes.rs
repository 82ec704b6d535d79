//! Reads the volumes of a pod. Only their kinds and their claims are kept.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::domain::kubernetes::cluster_objects::VolumeClaim;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodVolume {
    name: Word,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<Ephemeral>,
    empty_dir: Option<EmptyDir>,
    /// A volume of any other kind has one field with the name of that kind.
    #[serde(flatten)]
    other_kinds: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Word,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ephemeral {
    volume_claim_template: ClaimTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimTemplate {
    spec: ClaimSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    storage_class_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EmptyDir {
    medium: Word,
}

impl PodVolume {
    pub fn kind(&self) -> &str {
        if self.persistent_volume_claim.is_some() {
            return "persistentVolumeClaim";
        }
        if self.ephemeral.is_some() {
            return "ephemeral";
        }
        if let Some(directory) = &self.empty_dir
            && directory.medium.is("Memory")
        {
            return "emptyDir:Memory";
        }
        // A volume that names no kind is an `emptyDir` too.
        self.other_kinds
            .keys()
            .next()
            .map_or("emptyDir", String::as_str)
    }

    /// The name of the PersistentVolumeClaim behind this volume of a pod, if it has one.
    pub fn claim_name(&self, pod_name: &str) -> Option<String> {
        if self.ephemeral.is_some() {
            return Some(format!("{pod_name}-{}", self.name.0));
        }
        let source = self.persistent_volume_claim.as_ref()?;
        Some(source.claim_name.0.clone())
    }

    /// The claim that Kubernetes makes for this volume of a pod, if it is a generic ephemeral one.
    pub fn ephemeral_claim(&self, namespace: &str, pod_name: &str) -> Option<VolumeClaim> {
        let template = &self.ephemeral.as_ref()?.volume_claim_template;
        Some(VolumeClaim {
            namespace: namespace.to_owned(),
            name: self.claim_name(pod_name)?,
            storage_class: template.spec.storage_class_name.clone(),
            volume: None,
        })
    }
}
