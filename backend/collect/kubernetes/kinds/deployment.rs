//! Reads a Deployment, to learn which node software a cluster runs, such as Karpenter. Only its
//! name, labels and images are read, and whether it turns on one feature gate of Karpenter.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::advisories::facts::Install;
use crate::domain::observations::observation::Content;

const SPOT_GATE: &str = "SpotToSpotConsolidation=true";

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
    env: Vec<Variable>,
    args: Vec<Setting>,
}

impl Container {
    fn consolidates_spot(&self) -> bool {
        let values = self.env.iter().map(|variable| &variable.value);
        values
            .chain(&self.args)
            .any(|setting| setting.has_spot_gate)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    value: Setting,
}

/// An argument or the value of a variable. It may be a secret, so its text is dropped at once.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
struct Setting {
    has_spot_gate: bool,
}

impl From<String> for Setting {
    fn from(text: String) -> Self {
        Self {
            has_spot_gate: text.contains(SPOT_GATE),
        }
    }
}

impl WatchedObject for Deployment {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self { metadata, spec } = self;
        let containers = spec.template.spec.containers.unwrap_or_default();
        let consolidates_spot = containers.iter().any(Container::consolidates_spot);
        let images: Vec<String> = containers
            .into_iter()
            .map(|container| container.image)
            .collect();
        let labels = metadata.labels.unwrap_or_default();

        let install = Install::of(&metadata.namespace, &metadata.name, &labels, &images)?;
        Some(Content::Install(Install {
            consolidates_spot,
            ..install
        }))
    }
}
