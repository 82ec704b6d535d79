//! Running every advisor's rules on a cluster.

use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::Facts;
use crate::domain::advisories::rule::{Advisor, ComponentFacts, Finding, Rule, When};
use crate::domain::advisories::view::{Advisory, Applicability, ClusterComponent};
use crate::domain::advisories::{karpenter, kubernetes, luna, mke, typhoon};
use crate::domain::base::node_link::NodeLink;
use crate::domain::base::severity::Severity;
use crate::domain::base::version::Version;

pub const ADVISORS: &[Advisor] = &[
    kubernetes::ADVISOR,
    karpenter::ADVISOR,
    luna::ADVISOR,
    typhoon::ADVISOR,
    mke::ADVISOR,
];

impl Advisor {
    fn find(&self, facts: &Facts) -> Option<ClusterComponent> {
        let (detected, corrected) = ((self.detect)(facts), facts.corrections.get(&self.component));
        let (version, evidence) =
            detected.or_else(|| corrected.map(|_| (None, "Not detected".to_owned())))?;
        let evidence = version
            .filter(|_| corrected.is_some())
            .map_or(evidence.clone(), |version| format!("{evidence}: {version}"));
        let version = corrected
            .cloned()
            .or(version.map(|version| version.to_string()));
        Some(ClusterComponent {
            cluster: facts.name.clone(),
            cluster_id: facts.id,
            component: self.component,
            version,
            corrected: corrected.is_some(),
            evidence,
        })
    }

    fn advise(&self, facts: &Facts, plan: Option<Version>) -> Vec<Advisory> {
        let Some(found) = self.find(facts) else {
            return Vec::new();
        };
        let (label, last) = (
            self.component.label(),
            Version(self.known.0, self.known.1, u32::MAX),
        );
        let Some(version) = found.version.and_then(|version| version.parse().ok()) else {
            let (case, timeless) = (
                ComponentFacts {
                    facts,
                    version: last,
                    target: last,
                    crossing: None,
                },
                self.rules
                    .iter()
                    .filter(|rule| matches!(rule.when, When::Always)),
            );
            let unknown = (
                &UNKNOWN_VERSION,
                Finding::new(format!("{label} is there, going by: {}.", found.evidence)).unseen(),
            );
            return timeless
                .filter_map(|rule| Some((rule, rule.apply(&case)?)))
                .chain([unknown])
                .map(|(rule, finding)| self.advisory(facts, rule, finding))
                .collect();
        };
        let case = ComponentFacts {
            facts,
            version,
            target: plan.unwrap_or(last),
            crossing: None,
        };
        let holds = |rule: &&Rule| match rule.when {
            When::Now | When::Always => true,
            When::Crossing(release) => version < release && release <= case.target,
            When::Planning => plan.is_some(),
        };
        let mut found: Vec<_> = self
            .rules
            .iter()
            .filter(holds)
            .filter_map(|rule| Some((rule, rule.apply(&case)?)))
            .collect();
        if let Some((version, target)) = plan
            .and_then(self.brings)
            .and_then(|target| Some((facts.kubernetes().or((self.brings)(version))?, target)))
        {
            found.extend(kubernetes::removals(&ComponentFacts {
                facts,
                version,
                target,
                crossing: None,
            }));
        }
        if version.max(case.target) > last {
            let evidence = format!(
                "nodeledger knows {label} up to {last}, as of {}, and this is {}.",
                self.as_of,
                version.max(plan.unwrap_or(version))
            );
            found.push((&NO_DATA, Finding::no_data(evidence)));
        }
        let mut advisories: Vec<_> = found
            .into_iter()
            .map(|(rule, finding)| self.advisory(facts, rule, finding))
            .collect();
        advisories.sort_by_cached_key(|advisory| {
            (
                advisory.applicability == Applicability::NoData,
                advisory
                    .upgrade_to
                    .as_ref()
                    .and_then(|release| release.parse::<Version>().ok()),
            )
        });
        advisories
    }

    fn advisory(&self, facts: &Facts, rule: &Rule, finding: Finding) -> Advisory {
        let component = if rule.id.starts_with("kubernetes-") {
            Component::Kubernetes
        } else {
            self.component
        };
        Advisory {
            id: rule.id,
            severity: rule.severity,
            applicability: finding.applicability,
            title: rule.title,
            cluster: facts.name.clone(),
            cluster_id: facts.id,
            component,
            upgrade_to: if let When::Crossing(release) = rule.when {
                Some(release.to_string())
            } else {
                None
            },
            evidence: finding.evidence,
            remedy: rule.remedy,
            command: finding.command,
            link: finding.link,
            affected_nodes: finding.nodes.len(),
            nodes: finding
                .nodes
                .iter()
                .take(100)
                .map(|node| NodeLink {
                    id: node.id,
                    name: node.name.clone(),
                })
                .collect(),
            dismissal: facts
                .dismissals
                .get(&format!("{component}/{}", rule.id))
                .cloned(),
        }
    }
}

const UNKNOWN_VERSION: Rule = Rule {
    id: "unknown-version",
    when: When::Now,
    severity: Severity::Info,
    title: "Its version cannot be seen",
    remedy: "Give the version in the table of components, or let nodeledger list Deployments.",
    test: |_| None,
};

const NO_DATA: Rule = Rule {
    id: "no-data",
    when: When::Now,
    severity: Severity::Info,
    title: "No data on this release",
    remedy: "Read its release notes.",
    test: |_| None,
};

pub fn components(facts: &Facts) -> Vec<ClusterComponent> {
    ADVISORS
        .iter()
        .filter_map(|advisor| advisor.find(facts))
        .collect()
}

/// Of one component or all. With a `target` it is the plan of an upgrade, in order.
pub fn advise(
    facts: &Facts,
    component: Option<Component>,
    target: Option<Version>,
) -> Vec<Advisory> {
    ADVISORS
        .iter()
        .filter(|advisor| component.is_none_or(|own| own == advisor.component))
        .flat_map(|advisor| advisor.advise(facts, target))
        .collect()
}

pub fn is_advised(component: Component) -> bool {
    ADVISORS
        .iter()
        .any(|advisor| advisor.component == component)
}

pub fn is_rule(component: Component, id: &str) -> bool {
    let own = ADVISORS
        .iter()
        .filter(|advisor| advisor.component == component)
        .flat_map(|advisor| advisor.rules);
    own.chain(
        kubernetes::REMOVALS
            .iter()
            .map(|(rule, _)| rule)
            .filter(|_| component == Component::Kubernetes),
    )
    .chain([&UNKNOWN_VERSION, &NO_DATA])
    .any(|rule| rule.id == id)
}
