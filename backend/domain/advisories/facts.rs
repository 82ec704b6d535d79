//! What the rules get to look at.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::advisories::advise;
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

/// One cluster.
#[derive(Clone)]
pub struct Facts {
    pub id: ClusterId,
    pub name: String,
    /// The cloud's name for it, where an account has told.
    pub cloud_name: Option<String>,
    pub now: Time,
    pub api_version: Option<String>,
    pub nodes: Vec<LiveNode>,
    pub installs: Vec<Install>,
    /// Whether its Deployments can be read, so that a missing one means something.
    pub sees_installs: bool,
    /// The manifests that are in effect; those of files without their defaults.
    pub templates: Vec<(TemplateId, Value)>,
    /// The versions that users gave.
    pub corrections: BTreeMap<Component, String>,
    /// By `component/id`.
    pub dismissals: BTreeMap<String, Dismissal>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct LiveNode {
    pub id: NodeId,
    pub name: String,
    pub provisioner: Option<Provisioner>,
    pub role: Option<NodeRole>,
    pub cloud: Option<Cloud>,
    pub capacity_type: Option<CapacityType>,
    pub os: Option<String>,
    /// For a node that no cloud names an image for, its operating system.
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
}

impl Install {
    /// The version is its own image's tag, or else what its labels say.
    pub fn of(
        namespace: &str,
        name: &str,
        labels: &BTreeMap<String, String>,
        images: &[String],
    ) -> Option<Self> {
        let label = |key: &str| labels.get(key).map(String::as_str);
        let (component, word) = match name {
            _ if name.ends_with("luna-manager") => (Component::Luna, "luna"),
            _ if name == "karpenter" || label("app.kubernetes.io/name") == Some("karpenter") => {
                (Component::Karpenter, "karpenter")
            }
            _ if name.starts_with("ucp-") => (Component::Mke, "ucp"),
            _ if name.starts_with("istiod") || name == "istio-pilot" => (Component::Istio, "pilot"),
            _ => return None,
        };
        let own = images
            .iter()
            .filter(|image| image.contains(word) || images.len() == 1);
        let tags = own.filter_map(|image| Some(image.split('@').next()?.rsplit_once(':')?.1));
        let chart = label("helm.sh/chart").and_then(|chart| chart.rsplit('-').next());
        let version = tags
            .chain(label("app.kubernetes.io/version"))
            .chain(chart)
            .find_map(|version| version.parse::<Version>().ok());
        Some(Self {
            component,
            namespace: clean(namespace, 253),
            name: clean(name, 253),
            version: version.map(|version| version.to_string()),
        })
    }
}

impl Facts {
    /// As a user gave it, or else as it is detected.
    pub fn version_of(&self, component: Component) -> Option<Version> {
        let found = advise::components(self)
            .into_iter()
            .find(|found| found.component == component)?;
        found.version?.parse().ok()
    }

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

    pub(super) fn manifests<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.templates
            .iter()
            .map(|(_, manifest)| manifest)
            .filter(move |manifest| manifest["kind"] == kind)
    }

    pub(super) fn kubernetes(&self) -> Option<Version> {
        self.corrections
            .get(&Component::Kubernetes)
            .or(self.api_version.as_ref())?
            .parse()
            .ok()
    }

    pub(super) fn api_has(&self, marker: &str) -> bool {
        self.api_version
            .as_ref()
            .is_some_and(|version| version.contains(marker))
    }

    pub(super) fn is_on(&self, cloud: Cloud) -> bool {
        self.nodes.iter().any(|node| node.cloud == Some(cloud))
            || cloud == Cloud::Aws && self.api_has("-eks-")
    }
}
