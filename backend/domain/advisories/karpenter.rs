//! Karpenter.

use crate::domain::advisories::component::Component;
use crate::domain::advisories::rule::When::*;
use crate::domain::advisories::rule::{self, Advisor, ComponentFacts, Finding, Rule};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::severity::Severity::*;
use crate::domain::base::version::Version;
use crate::domain::manifests::manifest;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;

const CONVERT: &str = "Convert them, and apply the result.";

pub(super) const ADVISOR: Advisor = Advisor {
    component: Component::Karpenter,
    known: (1, 14),
    as_of: "August 2026",
    detect: |facts| {
        rule::detect(facts, Component::Karpenter, Provisioner::Karpenter).or_else(|| {
            facts
                .manifests("Provisioner")
                .chain(facts.manifests("AWSNodeTemplate"))
                .next()
                .map(|_| (None, "Its templates".to_owned()))
        })
    },
    brings: |_| None,
    rules: &[
        Rule {
            id: "karpenter-alpha-api",
            when: Always,
            severity: Warning,
            title: "Alpha templates are still in use, and 0.33 no longer reads them",
            remedy: CONVERT,
            test: |case| outdated(case, "v1alpha"),
        },
        Rule {
            id: "karpenter-beta-api",
            when: Always,
            severity: Warning,
            title: "Beta templates are still in use, and 1.1 no longer reads them",
            remedy: CONVERT,
            test: |case| outdated(case, "v1beta"),
        },
        Rule {
            id: "karpenter-drift-on",
            when: Crossing(Version(0, 33, 0)),
            severity: Warning,
            title: "Nodes will drift: drift is switched on by default",
            remedy: "Pin the images and set disruption budgets first, or keep the feature gate Drift off.",
            test: |case| {
                Finding::of(
                    case.facts.nodes_of(Provisioner::Karpenter),
                    "Karpenter has {}. Each one that differs from its template, or has an old image, will be replaced.",
                )
            },
        },
        Rule {
            id: "karpenter-by-way-of-1.0",
            when: Crossing(Version(1, 0, 0)),
            severity: Warning,
            title: "The upgrade must go by way of 1.0",
            remedy: "Only 1.0 converts beta objects. Run it until they are stored as v1, and convert what is in Git.",
            test: |case| {
                Some(Finding::new(format!(
                    "{} is from before the v1 API.",
                    case.version
                )))
            },
        },
        Rule {
            id: "karpenter-class-hash",
            when: Crossing(Version(1, 12, 0)),
            severity: Warning,
            title: "Nodes may drift: the hash of an EC2NodeClass changes",
            remedy: "Set disruption budgets for Drifted first, and upgrade when a full replacement can be borne.",
            test: |case| {
                Finding::of(
                    case.facts
                        .nodes_of(Provisioner::Karpenter)
                        .filter(|node| node.cloud == Some(Cloud::Aws)),
                    "Karpenter has {} on EC2, which may be replaced. AWS's upgrade guide says that they are marked as \
                     drifted, though the release's code gives their claims the new hash.",
                )
            },
        },
    ],
};

fn outdated<'a>(case: &ComponentFacts<'a>, generation: &str) -> Option<Finding<'a>> {
    let old = case.facts.templates.iter().filter(|(_, old)| {
        manifest::version(old).starts_with(generation)
            && old["kind"]
                .as_str()
                .and_then(kinds::named)
                .is_some_and(TemplateKind::is_karpenters)
    });
    let (ids, names): (Vec<_>, Vec<_>) = old
        .map(|(id, old)| {
            (
                *id,
                format!("{} {}", old["kind"], old["metadata"]["name"]).replace('"', ""),
            )
        })
        .unzip();
    Some(Finding {
        link: Some(format!("/templates/convert?template={}", ids.first()?)),
        ..Finding::new(format!("The cluster has {}.", names.join(", ")))
    })
}
