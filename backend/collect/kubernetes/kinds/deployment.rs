//! The Deployments that show which software a cluster runs. Only their names and images are read.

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
        let images: Vec<_> = self
            .spec
            .template
            .spec
            .containers
            .into_iter()
            .flatten()
            .map(|container| container.image)
            .collect();
        Install::of(
            &self.metadata.namespace,
            &self.metadata.name,
            &self.metadata.labels.unwrap_or_default(),
            &images,
        )
        .map(Content::Install)
    }
}
