//! Reads a DaemonSet.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::pod_spec;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObject};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DaemonSet {
    metadata: Meta,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: Meta,
    spec: pod_spec::Spec,
}

impl WatchedObject for DaemonSet {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let template = self.spec.template;
        let reserved = template.spec.requests().reserved();
        let spec = template.spec.read(&template.metadata, reserved);
        let daemon_set = cluster_objects::DaemonSet {
            namespace: self.metadata.namespace,
            name: self.metadata.name,
            labels: template.metadata.labels.unwrap_or_default(),
            constraints: spec.constraints,
        };
        Some(ClusterObject::DaemonSet(Box::new(daemon_set)).into())
    }
}
