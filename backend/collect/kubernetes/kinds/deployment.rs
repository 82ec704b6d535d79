//! Reads a Deployment, to learn which node software a cluster runs, such as Karpenter. Only its
//! name, labels and images are read.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::advisories::facts::Install;
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Deployment {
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
    spec: PodSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodSpec {
    containers: Option<Vec<Container>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    image: String,
}

impl WatchedObject for Deployment {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self { metadata, spec } = self;
        let containers = spec.template.spec.containers.unwrap_or_default();
        let images: Vec<String> = containers
            .into_iter()
            .map(|container| container.image)
            .collect();
        let labels = metadata.labels.unwrap_or_default();

        let install = Install::of(&metadata.namespace, &metadata.name, &labels, &images)?;
        Some(Content::Install(install))
    }
}
