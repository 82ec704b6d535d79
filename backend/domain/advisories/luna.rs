//! Elotl Luna, from its upgrade notes.

use crate::domain::advisories::component::Component;
use crate::domain::advisories::rule::When::*;
use crate::domain::advisories::rule::{self, Advisor, ComponentFacts, Finding, Rule};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::severity::Severity::*;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::classification::NodeRole;

pub(super) const ADVISOR: Advisor = Advisor {
    component: Component::Luna,
    known: (1, 5),
    as_of: "mid-2026",
    detect: |facts| rule::detect(facts, Component::Luna, Provisioner::Luna),
    brings: |_| None,
    rules: &[
        Rule {
            id: "luna-ssm-permission",
            when: Crossing(Version(0, 7, 0)),
            severity: Critical,
            title: "Luna's IAM policy needs ssm:GetParameter",
            remedy: "Add it first, or Luna finds no image and launches nothing. The new package's eks/role_policy.json has it.",
            test: |case| {
                on_eks(
                    case,
                    "The cluster is on EKS, where Luna now looks its images up in SSM.",
                )
            },
        },
        Rule {
            id: "luna-reuse-hash",
            when: Crossing(Version(1, 1, 0)),
            severity: Warning,
            title: "Bin-selected nodes will no longer be reused",
            remedy: "Afterwards, restart the pods on them, so that they share nodes again.",
            test: reuse_hash,
        },
        Rule {
            id: "luna-spot-in-flight",
            when: Crossing(Version(1, 3, 1)),
            severity: Warning,
            title: "Spot requests must not be in flight",
            remedy: "Upgrade while no pod waits for a spot node. A request that fails across the upgrade can mark its type as unavailable on demand too.",
            test: |case| {
                let bought = |kind| {
                    case.facts
                        .nodes_of(Provisioner::Luna)
                        .filter(move |node| node.capacity_type == kind)
                };
                let unseen = || {
                    Finding::of(
                        bought(None),
                        "It cannot be seen whether Luna's {} are spot.",
                    )
                    .map(Finding::unseen)
                };
                Finding::of(
                    bought(Some(CapacityType::Spot)),
                    "Luna runs {} on spot, and its database changes format.",
                )
                .or_else(unseen)
            },
        },
        Rule {
            id: "luna-instance-profile",
            when: Crossing(Version(1, 3, 3)),
            severity: Critical,
            title: "Luna's IAM policy must be updated before its chart",
            remedy: "Run this in the new package's eks folder first, or set aws.nodeInstanceProfile.",
            test: |case| {
                match case.facts.manifests("LunaValues").next().map(|values| values["spec"]["aws"]["nodeInstanceProfile"].as_str().unwrap_or_default()) {
                Some("") => on_eks(case, "aws.nodeInstanceProfile is not set, so Luna will look the profile up itself."),
                Some(_) => None,
                None => on_eks(case, "It applies only if aws.nodeInstanceProfile is not set. Add Luna's values as a template to find out.").map(Finding::unseen),
            }
            },
        },
    ],
};

fn on_eks<'a>(case: &ComponentFacts<'a>, evidence: &str) -> Option<Finding<'a>> {
    let facts = case.facts;
    // The context that the aws program writes is the cluster's ARN.
    let arn: Vec<_> = facts.name.split([':', '/']).collect();
    let (partition, account, name) = match arn.as_slice() {
        ["arn", partition, "eks", _, account, "cluster", name] => {
            (*partition, Some(*account), *name)
        }
        _ => ("aws", None, facts.name.as_str()),
    };
    // Names come from users, and must stay text in a shell.
    let safe = |text: &str| {
        text.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c),
            "",
        )
    };
    let account = account.map_or(
        "$(aws sts get-caller-identity --query Account --output text)".to_owned(),
        safe,
    );
    let namespace = facts
        .install(Component::Luna)
        .map_or("elotl", |install| &install.namespace);
    let policy = safe(&format!(
        "{}-{namespace}-LunaAssumeRoleWithWebIdentity",
        facts.cloud_name.as_deref().unwrap_or(name)
    ));
    let command = format!(
        "aws iam create-policy-version --policy-arn \"arn:{}:iam::{account}:policy/{policy}\" --policy-document file://role_policy.json --set-as-default",
        safe(partition)
    );
    facts.is_on(Cloud::Aws).then(|| Finding {
        command: Some(command),
        ..Finding::new(evidence).on(facts.nodes_of(Provisioner::Luna))
    })
}

fn reuse_hash<'a>(case: &ComponentFacts<'a>) -> Option<Finding<'a>> {
    let selected = case
        .facts
        .nodes_of(Provisioner::Luna)
        .filter(|node| node.role != Some(NodeRole::BinPacked));
    match case.facts.manifests("LunaValues").next() {
        Some(values) if values["spec"]["reuseBinSelectNodes"] == false => None,
        Some(_) => Some(
            Finding::new(
                "reuseBinSelectNodes is on, and the hash by which nodes are reused changes.",
            )
            .on(selected),
        ),
        None => Some(
            Finding::new("It applies unless reuseBinSelectNodes was switched off.")
                .on(selected)
                .unseen(),
        ),
    }
}
