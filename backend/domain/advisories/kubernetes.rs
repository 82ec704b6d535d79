//! Kubernetes itself: the skew policy, support, and removed APIs.

use chrono::TimeDelta;

use crate::domain::advisories::component::Component;
use crate::domain::advisories::rule::When::*;
use crate::domain::advisories::rule::{Advisor, ComponentFacts, Finding, Rule};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::severity::Severity::*;
use crate::domain::base::time::Time;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::support::{self, Vendor};

const NOTICE: TimeDelta = TimeDelta::days(90);
const UPGRADE: &str = "Upgrade, one minor release at a time.";

pub(super) const ADVISOR: Advisor = Advisor {
    component: Component::Kubernetes,
    known: (1, 37),
    as_of: "December 2026",
    detect: |facts| {
        facts
            .api_version
            .as_ref()
            .map(|version| (version.parse().ok(), "The API server".to_owned()))
    },
    brings: Some,
    rules: &[
        Rule {
            id: "kubernetes-kubelet-skew",
            when: Now,
            severity: Critical,
            title: "Kubelets are outside the skew policy",
            remedy: "Replace them. A kubelet may be three minor releases behind the API server, two if it is below 1.25, and never ahead.",
            test: |case| skewed(case, case.version),
        },
        Rule {
            id: "kubernetes-unsupported",
            when: Now,
            severity: Critical,
            title: "This release is no longer supported",
            remedy: UPGRADE,
            test: |case| {
                ended(
                    case,
                    if vendor(case)? == Vendor::Eks {
                        Vendor::EksExtended
                    } else {
                        vendor(case)?
                    },
                )
            },
        },
        Rule {
            id: "kubernetes-eks-extended",
            when: Now,
            severity: Warning,
            title: "EKS bills extended support for this release",
            remedy: "Upgrade, to save the 0.50 USD an hour, or 365 a month, that it lists on top of the cluster's fee.",
            test: |case| {
                ended(
                    case,
                    vendor(case).filter(|vendor| {
                        *vendor == Vendor::Eks && ended(case, Vendor::EksExtended).is_none()
                    })?,
                )
            },
        },
        Rule {
            id: "kubernetes-support-ending",
            when: Now,
            severity: Warning,
            title: "Standard support ends soon",
            remedy: UPGRADE,
            test: |case| {
                let vendor = vendor(case)?;
                let end = support::end(case.version, vendor)?;
                let is_near = (end - NOTICE..end).contains(&case.facts.now);
                is_near.then(|| {
                    Finding::new(format!(
                        "That of 1.{} ends {}.",
                        case.version.1,
                        on_date(end, vendor)
                    ))
                })
            },
        },
        Rule {
            id: "kubernetes-no-support-date",
            when: Now,
            severity: Info,
            title: "No data on when this release's support ends",
            remedy: "Look the date up in the vendor's release calendar.",
            test: |case| {
                let vendor = vendor(case)?;
                // Upstream's dates come first. Beyond those, the whole release is reported as unknown.
                support::end(case.version, Vendor::Upstream)?;
                let evidence = format!(
                    "{} for 1.{} had no known end as of {}.",
                    support_of(vendor),
                    case.version.1,
                    vendor.as_of()
                );
                let is_missing =
                    support::end(case.version, vendor).is_none() && ended(case, vendor).is_none();
                is_missing.then(|| Finding::no_data(evidence))
            },
        },
        Rule {
            id: "kubernetes-one-minor",
            when: Planning,
            severity: Info,
            title: "The control plane cannot skip a minor release",
            remedy: UPGRADE,
            test: |case| {
                (case.target.1.saturating_sub(case.version.1) > 1).then(|| {
                    Finding::new(format!(
                        "From 1.{} to 1.{} takes {} upgrades.",
                        case.version.1,
                        case.target.1,
                        case.target.1 - case.version.1
                    ))
                })
            },
        },
        Rule {
            id: "kubernetes-target-skew",
            when: Planning,
            severity: Warning,
            title: "Kubelets would fall too far behind",
            remedy: "Upgrade the nodes on the way.",
            test: |case| skewed(case, case.target),
        },
    ],
};

/// MKE has dates of its own.
fn vendor(case: &ComponentFacts) -> Option<Vendor> {
    let has = |provisioner| case.facts.nodes_of(provisioner).next().is_some();
    match () {
        _ if has(Provisioner::Mke) => None,
        _ if case.facts.api_has("-eks-") => Some(Vendor::Eks),
        _ if case.facts.api_has("-gke.") => Some(Vendor::Gke),
        _ if has(Provisioner::Aks) || has(Provisioner::AksNap) => Some(Vendor::Aks),
        _ => Some(Vendor::Upstream),
    }
}

fn support_of(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Upstream => "Upstream's support",
        Vendor::Eks => "EKS's standard support",
        Vendor::EksExtended => "EKS's extended support",
        Vendor::Gke => "GKE's standard support",
        Vendor::Aks => "AKS's standard support",
    }
}

fn on_date(end: Time, vendor: Vendor) -> String {
    let day = end.date_naive();
    if vendor.only_estimated(end) {
        format!("on {day}, by an estimate of {}", vendor.as_of())
    } else {
        format!("on {day}")
    }
}

fn ended<'a>(case: &ComponentFacts<'a>, vendor: Vendor) -> Option<Finding<'a>> {
    let what = support_of(vendor);
    match support::end(case.version, vendor) {
        Some(end) => (end <= case.facts.now).then(|| {
            Finding::new(format!(
                "{what} for 1.{} ended {}.",
                case.version.1,
                on_date(end, vendor)
            ))
        }),
        // The table leaves out only what ended long ago.
        None => (case.version < Version(1, 21, 0))
            .then(|| Finding::new(format!("{what} for 1.{} has ended.", case.version.1))),
    }
}

fn skewed<'a>(case: &ComponentFacts<'a>, Version(major, api, _): Version) -> Option<Finding<'a>> {
    let is_out = |Version(own_major, own, _): Version| {
        own_major != major || own > api || api - own > if own < 25 { 2 } else { 3 }
    };
    Finding::of(
        case.facts
            .nodes
            .iter()
            .filter(|node| node.kubelet().is_some_and(is_out)),
        &format!("Against an API server at {major}.{api}, that is so on {{}}."),
    )
}

macro_rules! removals {
    ($($minor:literal: $apis:literal;)+) => {
        /// Each with what it no longer serves.
        pub(super) const REMOVALS: &[(Rule, &str)] = &[$((
            Rule {
                id: concat!("kubernetes-removed-1.", $minor),
                when: Crossing(Version(1, $minor, 0)),
                severity: Warning,
                title: concat!("APIs are removed in Kubernetes 1.", $minor),
                remedy: "Move manifests, charts and controllers to the newer versions first. From 1.19 on, this lists the old ones that are still asked for.",
                test: |_| None,
            },
            $apis,
        )),+];
    };
}

removals! {
    16: "Deployment, DaemonSet, ReplicaSet, NetworkPolicy and PodSecurityPolicy in extensions/v1beta1; workloads in apps/v1beta1 and v1beta2";
    22: "Ingress in extensions/v1beta1; v1beta1 of Ingress, IngressClass, CustomResourceDefinition, webhook configurations, APIService, TokenReview, access reviews, CertificateSigningRequest, Lease, RBAC, PriorityClass, CSIDriver, CSINode, StorageClass and VolumeAttachment";
    25: "v1beta1 of CronJob, EndpointSlice, Event, PodDisruptionBudget and RuntimeClass; HorizontalPodAutoscaler v2beta1; PodSecurityPolicy altogether";
    26: "HorizontalPodAutoscaler v2beta2; v1beta1 of FlowSchema and PriorityLevelConfiguration";
    27: "CSIStorageCapacity v1beta1";
    29: "v1beta2 of FlowSchema and PriorityLevelConfiguration";
    32: "v1beta3 of FlowSchema and PriorityLevelConfiguration";
    33: "SelfSubjectReview v1beta1";
    34: "v1beta1 of ValidatingAdmissionPolicy and its binding";
    35: "APIGroupDiscovery v2beta1";
    37: "As planned in 1.36, v1beta1 of IPAddress, ServiceCIDR and VolumeAttributesClass";
    38: "As planned in 1.36, resource.k8s.io/v1beta1";
    39: "As planned in 1.36, resource.k8s.io/v1beta2";
}

/// Who calls which API cannot be seen from here.
pub(super) fn removals<'a>(case: &ComponentFacts<'a>) -> Vec<(&'static Rule, Finding<'a>)> {
    let command =
        Some("kubectl get --raw /metrics | grep apiserver_requested_deprecated_apis".to_owned());
    let crossed = REMOVALS
        .iter()
        .filter(|(rule, _)| matches!(rule.when, Crossing(release) if case.version < release && release <= case.target));
    crossed
        .map(|(rule, apis)| {
            (
                rule,
                Finding {
                    command: command.clone(),
                    ..Finding::new(format!("No longer served: {apis}.")).unseen()
                },
            )
        })
        .collect()
}
