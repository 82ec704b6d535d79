//! What an advisor is made of: its rules, what they look at, and what they find.

use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::{Facts, LiveNode};
use crate::domain::advisories::view::Applicability;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::severity::Severity;
use crate::domain::base::text::count;
use crate::domain::base::version::Version;

/// A version, if it can be seen, and what the component was detected from.
type Detection = (Option<Version>, String);

pub struct Advisor {
    pub component: Component,
    /// The last major and minor release that its rules know.
    pub known: (u32, u32),
    /// When its rules were last held against the component's releases.
    pub as_of: &'static str,
    /// Its version if that can be seen, and the evidence. `None` if the cluster does not have it.
    pub detect: fn(&Facts) -> Option<Detection>,
    /// The Kubernetes that one of its releases brings along.
    pub brings: fn(Version) -> Option<Version>,
    pub rules: &'static [Rule],
}

#[derive(Clone, Copy)]
pub enum When {
    /// At any version that is known, however new. A rule that needs a table finds nothing beyond it.
    Now,
    /// Now, whatever the version, and also if that is not known.
    Always,
    /// On the way to this release or a later one.
    Crossing(Version),
    /// In any plan.
    Planning,
}

pub struct Rule {
    pub id: &'static str,
    pub when: When,
    pub severity: Severity,
    pub title: &'static str,
    pub remedy: &'static str,
    pub test: for<'a> fn(&ComponentFacts<'a>) -> Option<Finding<'a>>,
}

/// One component of one cluster.
pub struct ComponentFacts<'a> {
    pub facts: &'a Facts,
    pub version: Version,
    /// That of the plan; without one, the last known release.
    pub target: Version,
    /// The release that the rule is about, if it is about one.
    pub crossing: Option<Version>,
}

impl ComponentFacts<'_> {
    /// Whether a part of the cluster that has its own version is at the rule's release already.
    pub fn is_past(&self, version: Option<Version>) -> bool {
        version
            .zip(self.crossing)
            .is_some_and(|(own, release)| own >= release)
    }
}

impl Rule {
    pub fn apply<'a>(&self, case: &ComponentFacts<'a>) -> Option<Finding<'a>> {
        let crossing = if let When::Crossing(release) = self.when {
            Some(release)
        } else {
            None
        };
        (self.test)(&ComponentFacts { crossing, ..*case })
    }
}

/// What a rule found.
pub struct Finding<'a> {
    pub applicability: Applicability,
    pub evidence: String,
    pub nodes: Vec<&'a LiveNode>,
    pub command: Option<String>,
    pub link: Option<String>,
}

impl<'a> Finding<'a> {
    pub fn new(evidence: impl Into<String>) -> Self {
        Self {
            applicability: Applicability::Applies,
            evidence: evidence.into(),
            nodes: Vec::new(),
            command: None,
            link: None,
        }
    }

    /// `None` without nodes. `{}` in the evidence becomes their number.
    pub fn of(nodes: impl IntoIterator<Item = &'a LiveNode>, evidence: &str) -> Option<Self> {
        let nodes = Vec::from_iter(nodes);
        let finding = Self::new(evidence.replace("{}", &count(nodes.len(), "node")));
        (!nodes.is_empty()).then_some(Self { nodes, ..finding })
    }

    pub fn on(self, nodes: impl IntoIterator<Item = &'a LiveNode>) -> Self {
        Self {
            nodes: Vec::from_iter(nodes),
            ..self
        }
    }

    /// Says that a table has no answer.
    pub fn no_data(evidence: String) -> Self {
        Self {
            applicability: Applicability::NoData,
            ..Self::new(evidence)
        }
    }

    /// Marks it as one whose condition cannot be seen.
    pub fn unseen(self) -> Self {
        Self {
            applicability: Applicability::Check,
            ..self
        }
    }
}

/// Finds a component by its Deployment, or else by its nodes.
pub fn detect(
    facts: &Facts,
    component: Component,
    provisioner: Provisioner,
) -> Option<(Option<Version>, String)> {
    let installed = facts.install(component).map(|install| {
        (
            install
                .version
                .as_ref()
                .and_then(|version| version.parse().ok()),
            format!("The Deployment {}/{}", install.namespace, install.name),
        )
    });
    installed.or_else(|| {
        Some((
            None,
            Finding::of(facts.nodes_of(provisioner), "The labels of {}")?.evidence,
        ))
    })
}
