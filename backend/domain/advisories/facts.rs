//! All that the rules may know of one cluster: its version, nodes, Deployments and templates.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::advisories::component::Component;
use crate::domain::advisories::view::Dismissal;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::{ClusterId, NodeId, TemplateId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::classification::NodeRole;

/// What is known of one cluster.
#[derive(Clone)]
pub struct Facts {
    pub id: ClusterId,
    pub name: String,
    /// The cloud's name for the cluster, if a cloud account has told it.
    pub cloud_name: Option<String>,
    pub now: Time,
    /// The version that the API server reports, such as `v1.31.2-eks-7f9249a`.
    pub api_version: Option<String>,
    pub nodes: Vec<LiveNode>,
    pub installs: Vec<Install>,
    /// Whether its Deployments can be read. Only then does a missing one mean something.
    pub sees_installs: bool,
    /// The id and manifest of each template that is in effect. Files are without their defaults.
    pub templates: Vec<(TemplateId, Value)>,
    /// The versions that users gave, which win over the detected ones.
    pub corrections: BTreeMap<Component, String>,
    /// The advisories that users have set aside, by `component/id`.
    pub dismissals: BTreeMap<String, Dismissal>,
}

/// A live node, with what the rules ask about it.
#[derive(Clone, Debug, Deserialize)]
pub struct LiveNode {
    pub id: NodeId,
    pub name: String,
    pub provisioner: Option<Provisioner>,
    pub role: Option<NodeRole>,
    pub cloud: Option<Cloud>,
    pub capacity_type: Option<CapacityType>,
    pub os: Option<String>,
    /// Its machine image, or its operating system if no cloud names an image for it.
    pub image: Option<String>,
    pub cpu_millis: Option<i64>,
    pub kubelet_version: Option<String>,
}

impl LiveNode {
    pub(super) fn kubelet(&self) -> Option<Version> {
        self.kubelet_version.as_ref()?.parse().ok()
    }

    pub(super) fn is_windows(&self) -> bool {
        self.os.as_deref() == Some("windows")
    }
}

/// A Deployment of software that has advisories.
#[derive(Clone, Debug, Hash, Deserialize)]
pub struct Install {
    pub component: Component,
    pub namespace: String,
    pub name: String,
    pub version: Option<String>,
    /// Whether it turns on Karpenter's feature gate `SpotToSpotConsolidation`.
    pub consolidates_spot: bool,
}

impl Install {
    /// Recognises a Deployment by its name and labels. It returns `None` for any other software.
    pub fn of(
        namespace: &str,
        name: &str,
        labels: &BTreeMap<String, String>,
        images: &[String],
    ) -> Option<Self> {
        let component = component_of_deployment(name, labels)?;
        let version = version_in_images(component, images).or_else(|| version_in_labels(labels));
        Some(Self {
            component,
            namespace: clean(namespace, 253),
            name: clean(name, 253),
            version: version.map(|version| version.to_string()),
            consolidates_spot: false,
        })
    }
}

fn component_of_deployment(name: &str, labels: &BTreeMap<String, String>) -> Option<Component> {
    let app = labels.get("app.kubernetes.io/name").map(String::as_str);
    if name.ends_with("luna-manager") {
        Some(Component::Luna)
    } else if name == "karpenter" || app == Some("karpenter") {
        Some(Component::Karpenter)
    } else if name.starts_with("ucp-") {
        Some(Component::Mke)
    } else if name.starts_with("istiod") || name == "istio-pilot" {
        Some(Component::Istio)
    } else {
        None
    }
}

/// The tag of the component's own image. Any other image in the Deployment is a sidecar's.
fn version_in_images(component: Component, images: &[String]) -> Option<Version> {
    let word_in_name = match component {
        Component::Mke => "ucp",
        Component::Istio => "pilot",
        other => other.as_str(),
    };
    images
        .iter()
        .filter(|image| images.len() == 1 || image.contains(word_in_name))
        .find_map(|image| version_in_tag(image))
}

/// Reads the tag of an image such as `registry/name:1.2.3@sha256:...`.
fn version_in_tag(image: &str) -> Option<Version> {
    let without_digest = image.split('@').next()?;
    let (_, tag) = without_digest.rsplit_once(':')?;
    tag.parse().ok()
}

fn version_in_labels(labels: &BTreeMap<String, String>) -> Option<Version> {
    if let Some(label) = labels.get("app.kubernetes.io/version")
        && let Ok(version) = label.parse()
    {
        return Some(version);
    }
    // Helm writes this label like `karpenter-1.2.3`.
    let chart = labels.get("helm.sh/chart")?;
    chart.rsplit('-').next()?.parse().ok()
}

impl Facts {
    /// One of a component's Deployments. If any shows a version, it is one of those.
    pub(super) fn install(&self, component: Component) -> Option<&Install> {
        self.installs
            .iter()
            .filter(|install| install.component == component)
            .max_by_key(|install| install.version.is_some())
    }

    pub(super) fn nodes_of(&self, provisioner: Provisioner) -> impl Iterator<Item = &LiveNode> {
        self.nodes
            .iter()
            .filter(move |node| node.provisioner == Some(provisioner))
    }

    pub(super) fn has_nodes_of(&self, provisioner: Provisioner) -> bool {
        self.nodes_of(provisioner).next().is_some()
    }

    pub(super) fn all_manifests(&self) -> impl Iterator<Item = &Value> {
        self.templates.iter().map(|(_, manifest)| manifest)
    }

    /// The manifests of one kind of template.
    pub(super) fn manifests<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.all_manifests()
            .filter(move |manifest| manifest["kind"] == kind)
    }

    /// The version of Kubernetes, as a user gave it or else as the API server reports it.
    pub(super) fn kubernetes(&self) -> Option<Version> {
        let corrected = self.corrections.get(&Component::Kubernetes);
        let version = corrected.or(self.api_version.as_ref())?;
        version.parse().ok()
    }

    pub(super) fn is_eks(&self) -> bool {
        self.api_version_contains("-eks-")
    }

    pub(super) fn is_gke(&self) -> bool {
        self.api_version_contains("-gke.")
    }

    pub(super) fn is_on_aws(&self) -> bool {
        self.is_eks() || self.nodes.iter().any(|node| node.cloud == Some(Cloud::Aws))
    }

    fn api_version_contains(&self, marker: &str) -> bool {
        self.api_version
            .as_ref()
            .is_some_and(|version| version.contains(marker))
    }
}
