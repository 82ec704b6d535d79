//! Mirantis Kubernetes Engine 3, from its release notes and upgrade guide.

use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::{Facts, LiveNode};
use crate::domain::advisories::rule::When::*;
use crate::domain::advisories::rule::{self, Advisor, ComponentFacts, Finding, Rule};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::severity::Severity::*;
use crate::domain::base::version::Version;
use crate::domain::templates::kinds::mke::content::{self, configuration, uses_vxlan};

const V3_3: Version = Version(3, 3, 0);
/// Each minor release, with the first and last minor release of its Kubernetes, and its end of life if that is known.
const RELEASES: &[(u32, [u32; 2], &str)] = &[
    (2, [14, 14], "before 3.3 did, on 2022-05-27"),
    (3, [17, 18], "on 2022-05-27"),
    (4, [20, 20], "on 2023-04-11"),
    (5, [21, 21], "on 2023-11-22"),
    (6, [24, 24], ""),
    (7, [27, 27], ""),
    (8, [31, 31], ""),
];

pub(super) const ADVISOR: Advisor = Advisor {
    component: Component::Mke,
    known: (3, 8),
    as_of: "mid-2026",
    detect,
    brings: |Version(major, minor, _)| {
        RELEASES
            .iter()
            .rfind(|(own, ..)| (3, *own) <= (major, minor))
            .map(|(_, [first, _], _)| Version(1, *first, 0))
    },
    rules: &[
        Rule {
            id: "mke-end-of-life",
            when: Now,
            severity: Critical,
            title: "This release of MKE is past its end of life",
            remedy: "Upgrade, one minor release at a time.",
            test: |case| {
                let end = end_of_life(case.version)?;
                Some(Finding::new(format!(
                    "{}.{} reached it {end}.",
                    case.version.0, case.version.1
                )))
            },
        },
        Rule {
            id: "mke-no-end-date",
            when: Now,
            severity: Info,
            title: "No data on this release's end of life",
            remedy: "Look the date up in Mirantis's compatibility matrix.",
            test: |case| {
                let Version(major, minor, _) = case.version;
                let is_listed = RELEASES.iter().any(|(own, ..)| (3, *own) == (major, minor));
                let evidence = format!(
                    "nodeledger has no date for {major}.{minor}, which may have passed it."
                );
                (is_listed && end_of_life(case.version).is_none())
                    .then(|| Finding::no_data(evidence))
            },
        },
        Rule {
            id: "mke-small-windows",
            when: Now,
            severity: Warning,
            title: "Windows nodes with fewer than 8 vCPUs can become NotReady",
            remedy: "Give them 8 vCPUs or more, or scale workloads up in small steps.",
            test: |case| {
                Finding::of(
                    windows(case)
                        .filter(|node| node.cpu_millis.is_some_and(|millis| millis < 8_000)),
                    "In 3.3 a large scale-up overloads them, and the cluster has {} so small.",
                )
            },
        },
        Rule {
            id: "mke-windows-vxlan",
            when: Now,
            severity: Critical,
            title: "Windows nodes need the VXLAN data plane",
            remedy: "A cluster that was upgraded stays on IPIP. Install a new one for Windows workloads, or keep these nodes in Swarm.",
            test: |case| {
                match case.facts.templates.iter().find_map(|(_, manifest)| uses_vxlan(manifest)) {
                Some(true) => None,
                Some(false) => Finding::of(windows(case), "VXLAN is off, and {} run Windows."),
                None => Finding::of(
                    windows(case),
                    "Windows runs on {}. Add MKE's configuration as a template to see whether calico_vxlan is on.",
                )
                .map(Finding::unseen),
            }
            },
        },
        Rule {
            id: "mke-windows-aws",
            when: Now,
            severity: Warning,
            title: "The AWS cloud provider is off on Windows nodes",
            remedy: "Keep pods that need EBS volumes or load balancers on Linux nodes.",
            test: |case| {
                Finding::of(
                    windows(case).filter(|_| case.facts.is_on(Cloud::Aws)),
                    "The cluster is on AWS, and Windows runs on {}.",
                )
            },
        },
        Rule {
            id: "mke-skipped-minor",
            when: Planning,
            severity: Critical,
            title: "An upgrade of MKE may not skip a minor release",
            remedy: "Go through each one, with a backup first: there is no downgrade.",
            test: |case| {
                let last = if case.target.0 > 3 {
                    7
                } else {
                    case.target.1.saturating_sub(1).min(20)
                };
                let between: Vec<_> = (case.version.1.saturating_add(1)..=last)
                    .map(|minor| format!("3.{minor}"))
                    .collect();
                (!between.is_empty())
                    .then(|| Finding::new(format!("Between them lie {}.", between.join(", "))))
            },
        },
        Rule {
            id: "mke-kubernetes-jump",
            when: Crossing(V3_3),
            severity: Critical,
            title: "Kubernetes goes from 1.14 to 1.17",
            remedy: "Move workloads from extensions/v1beta1 and apps/v1beta* to apps/v1 first, and drop the kubelet's flag containerized.",
            test: |case| {
                Some(Finding::new("That crosses the API removals of 1.16.").on(&case.facts.nodes))
            },
        },
        Rule {
            id: "mke-ingress",
            when: Crossing(V3_3),
            severity: Warning,
            title: "After an upgrade from 3.2.6, Ingress cannot be enabled",
            remedy: "Switch cluster_config.service_mesh on in the TOML configuration first.",
            test: |case| {
                let is_on = case.facts.templates.iter().any(|(_, manifest)| {
                    configuration(manifest)["cluster_config"]["service_mesh"]["enabled"] == true
                });
                let finding = Finding::new(format!(
                    "The cluster is at {}, and service_mesh is not known to be on.",
                    case.version
                ));
                (!is_on).then(|| {
                    if case.version == Version(3, 2, 6) {
                        finding
                    } else {
                        finding.unseen()
                    }
                })
            },
        },
        Rule {
            id: "mke-istio",
            when: Crossing(V3_3),
            severity: Critical,
            title: "MKE's ingress overwrites the CRDs of an Istio that is there",
            remedy: "Leave MKE's ingress off, or back up Istio's resources and remove it first.",
            test: |case| match case.facts.install(Component::Istio) {
                Some(istio) => Some(Finding::new(format!(
                    "The cluster has the Deployment {}/{}.",
                    istio.namespace, istio.name
                ))),
                None => (!case.facts.sees_installs).then(|| {
                    Finding::new("Its Deployments cannot be read, so Istio may be there.").unseen()
                }),
            },
        },
    ],
};

/// When a release reached its end of life, in words, if that is known.
fn end_of_life(Version(major, minor, _): Version) -> Option<&'static str> {
    let (.., end) = RELEASES
        .iter()
        .find(|(own, _, end)| (major, minor) <= (3, *own) && !end.is_empty())?;
    Some(end)
}

/// The Windows nodes, if the cluster is at 3.3 or on its way there.
fn windows<'a>(case: &ComponentFacts<'a>) -> impl Iterator<Item = &'a LiveNode> + use<'a> {
    let is_meant = case.version < Version(3, 4, 0) && case.target >= V3_3;
    case.facts
        .nodes
        .iter()
        .filter(move |node| is_meant && node.is_windows())
}

fn detect(facts: &Facts) -> Option<(Option<Version>, String)> {
    let found = rule::detect(facts, Component::Mke, Provisioner::Mke);
    let by_file = facts
        .manifests("MkeLaunchpad")
        .find_map(|file| Some((content::version(file)?, "Its launchpad.yaml")));
    let by_kubelet = facts
        .nodes_of(Provisioner::Mke)
        .filter_map(LiveNode::kubelet)
        .max()
        .and_then(|Version(_, own, _)| {
            let (minor, ..) = RELEASES
                .iter()
                .find(|(_, [first, last], _)| (*first..=*last).contains(&own))?;
            Some((
                Version(3, *minor, 0),
                "Its kubelets, which do not tell the patch release",
            ))
        });
    let guessed = by_file
        .or(by_kubelet)
        .map(|(version, evidence)| (Some(version), evidence.to_owned()));
    found
        .clone()
        .filter(|(version, _)| version.is_some())
        .or(guessed)
        .or(found)
}
