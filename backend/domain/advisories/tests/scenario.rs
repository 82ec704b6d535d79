//! Makes up a cluster for a test, and asks one component's advisor about it.

use std::collections::BTreeMap;

use crate::domain::advisories::advise::advise;
use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::{Facts, Install, LiveNode};
use crate::domain::advisories::view::Advisory;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids;
use crate::domain::base::time::at;
use crate::domain::base::version::Version;
use crate::domain::templates::document::Source;

/// A cluster on 1 March 2026 that runs one component. It starts with one small on-demand Linux node
/// on AWS, which that component manages.
pub struct Scenario {
    pub facts: Facts,
    component: Component,
    target: Option<Version>,
}

pub fn kubernetes(version: &str) -> Scenario {
    Scenario::new(Component::Kubernetes, version)
}

pub fn karpenter(version: &str) -> Scenario {
    Scenario::new(Component::Karpenter, version)
}

pub fn luna(version: &str) -> Scenario {
    Scenario::new(Component::Luna, version)
}

pub fn mke(version: &str) -> Scenario {
    Scenario::new(Component::Mke, version)
}

pub fn typhoon(version: &str) -> Scenario {
    Scenario::new(Component::Typhoon, version)
}

impl Scenario {
    fn new(component: Component, version: &str) -> Self {
        let node = LiveNode {
            id: ids::fresh(),
            name: "a".into(),
            // Each component but Kubernetes is also a provisioner, under the same name.
            provisioner: component.as_str().parse().ok(),
            role: None,
            cloud: Some(Cloud::Aws),
            capacity_type: Some(CapacityType::OnDemand),
            os: Some("linux".into()),
            image: None,
            cpu_millis: Some(4_000),
            kubelet_version: None,
        };
        let facts = Facts {
            id: ids::fresh(),
            name: "arn:aws:eks:us-east-1:123456789012:cluster/prod".into(),
            cloud_name: None,
            now: at("12:00"),
            api_version: None,
            nodes: vec![node],
            installs: Vec::new(),
            sees_installs: true,
            templates: Vec::new(),
            corrections: BTreeMap::from([(component, version.to_owned())]),
            dismissals: BTreeMap::new(),
        };
        Self {
            facts,
            component,
            target: None,
        }
    }

    pub fn advisories(&self) -> Vec<Advisory> {
        advise(&self.facts, Some(self.component), self.target)
    }

    /// Asks for the plan of an upgrade to this release.
    pub fn upgrade(mut self, target: &str) -> Self {
        self.target = Some(target.parse().unwrap());
        self
    }

    pub fn on_spot(mut self) -> Self {
        self.facts.nodes[0].capacity_type = Some(CapacityType::Spot);
        self
    }

    pub fn on_windows(mut self) -> Self {
        self.facts.nodes[0].os = Some("windows".into());
        self
    }

    pub fn on_azure(mut self) -> Self {
        self.facts.nodes[0].cloud = Some(Cloud::Azure);
        self
    }

    pub fn on_eks(mut self) -> Self {
        self.facts.api_version = Some("v1.0.0-eks-1".into());
        self
    }

    pub fn with_8_vcpus(mut self) -> Self {
        self.facts.nodes[0].cpu_millis = Some(8_000);
        self
    }

    pub fn with_kubelet(mut self, version: &str) -> Self {
        self.facts.nodes[0].kubelet_version = Some(version.into());
        self
    }

    pub fn without_nodes(mut self) -> Self {
        self.facts.nodes.clear();
        self
    }

    pub fn with_istio(mut self) -> Self {
        let istio = Install::of("istio-system", "istiod", &BTreeMap::new(), &[]);
        self.facts.installs.push(istio.unwrap());
        self
    }

    /// Adds a template of any kind, from its text.
    pub fn with_file(mut self, text: &str) -> Self {
        let manifest = Source::read_one(text).unwrap().value;
        self.facts.templates.push((ids::fresh(), manifest));
        self
    }

    /// Adds a Terraform file with one module that sets nothing but its source.
    pub fn with_module(self, source: &str) -> Self {
        self.with_module_that_sets(source, "")
    }

    pub fn with_module_that_sets(self, source: &str, argument: &str) -> Self {
        self.with_file(&module("m", source, argument))
    }
}

/// The text of a Terraform module.
pub fn module(label: &str, source: &str, argument: &str) -> String {
    format!("module \"{label}\" {{\nsource = \"{source}\"\n{argument}\n}}")
}
