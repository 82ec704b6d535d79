//! Tests each rule in one cluster where it must fire, and in a similar one where it must not.

use std::collections::BTreeSet;

use crate::domain::advisories::advise::ADVISORS;
use crate::domain::advisories::tests::scenario::{
    Scenario, karpenter, kubernetes, luna, mke, typhoon,
};

// The sources of Typhoon's modules.
const AWS: &str = "x//aws/fedora-coreos/kubernetes";
const AZURE: &str = "x//azure/flatcar-linux/kubernetes";
const GOOGLE: &str = "x//google-cloud/flatcar-linux/kubernetes";
const FEDORA_ON_AZURE: &str = "x//azure/fedora-coreos/kubernetes";
const FEDORA_ON_GOOGLE: &str = "x//google-cloud/fedora-coreos/kubernetes";
const REGISTRY: &str = "poseidon/kubernetes/google";

// Karpenter's templates.
const ALPHA: &str = "{apiVersion: karpenter.sh/v1alpha5, kind: Provisioner}";
const BETA: &str = "{apiVersion: karpenter.sh/v1beta1, kind: NodePool}";

struct Case {
    rule: &'static str,
    fires_in: Scenario,
    is_silent_in: Scenario,
}

fn fires(rule: &str, scenario: &Scenario) -> bool {
    scenario
        .advisories()
        .iter()
        .any(|advisory| advisory.id == rule)
}

#[test]
fn every_rule_has_a_case_where_it_fires_and_one_where_it_does_not() {
    let mut cases = kubernetes_cases();
    cases.extend(karpenter_cases());
    cases.extend(luna_cases());
    cases.extend(mke_cases());
    cases.extend(typhoon_cases());

    let mut tested_rules = BTreeSet::new();
    for Case {
        rule,
        fires_in,
        is_silent_in,
    } in cases
    {
        assert!(fires(rule, &fires_in), "{rule} should fire");
        assert!(!fires(rule, &is_silent_in), "{rule} should be silent");
        tested_rules.insert(rule);
    }

    // The rules for removed APIs are all made alike, and belong to no advisor. One stands for all.
    tested_rules.remove("kubernetes-removed-1.25");
    let all_rules = ADVISORS.iter().flat_map(|advisor| advisor.rules);
    assert_eq!(tested_rules, all_rules.map(|rule| rule.id).collect());
}

fn kubernetes_cases() -> Vec<Case> {
    vec![
        Case {
            rule: "kubernetes-kubelet-skew",
            fires_in: kubernetes("1.27").with_kubelet("1.24.1"),
            is_silent_in: kubernetes("1.28").with_kubelet("1.25.1"),
        },
        Case {
            rule: "kubernetes-unsupported",
            fires_in: kubernetes("1.31"),
            is_silent_in: kubernetes("1.31").on_eks(),
        },
        Case {
            rule: "kubernetes-eks-extended",
            fires_in: kubernetes("1.31").on_eks(),
            is_silent_in: kubernetes("1.32").on_eks(),
        },
        Case {
            rule: "kubernetes-support-ending",
            fires_in: kubernetes("1.32").on_eks(),
            is_silent_in: kubernetes("1.34").on_eks(),
        },
        Case {
            rule: "kubernetes-no-support-date",
            fires_in: kubernetes("1.37").on_eks(),
            is_silent_in: kubernetes("1.37"),
        },
        Case {
            rule: "kubernetes-one-minor",
            fires_in: kubernetes("1.30").upgrade("1.32"),
            is_silent_in: kubernetes("1.30").upgrade("1.31"),
        },
        Case {
            rule: "kubernetes-target-skew",
            fires_in: kubernetes("1.30").upgrade("1.34").with_kubelet("1.30.0"),
            is_silent_in: kubernetes("1.30").upgrade("1.33").with_kubelet("1.30.0"),
        },
        Case {
            rule: "kubernetes-removed-1.25",
            fires_in: kubernetes("1.24").upgrade("1.25"),
            is_silent_in: kubernetes("1.25").upgrade("1.32"),
        },
    ]
}

fn karpenter_cases() -> Vec<Case> {
    vec![
        Case {
            rule: "karpenter-alpha-api",
            fires_in: karpenter("0.32").with_file(ALPHA),
            is_silent_in: karpenter("0.32").with_file(BETA),
        },
        Case {
            rule: "karpenter-beta-api",
            fires_in: karpenter("0.37").with_file(BETA),
            is_silent_in: karpenter("0.37").with_file(ALPHA),
        },
        Case {
            rule: "karpenter-drift-on",
            fires_in: karpenter("0.32").upgrade("0.33"),
            is_silent_in: karpenter("0.33").upgrade("0.37"),
        },
        Case {
            rule: "karpenter-by-way-of-1.0",
            fires_in: karpenter("0.37").upgrade("1.2"),
            is_silent_in: karpenter("1.0").upgrade("1.2"),
        },
        Case {
            rule: "karpenter-class-hash",
            fires_in: karpenter("1.11").upgrade("1.12"),
            is_silent_in: karpenter("1.11").upgrade("1.12").without_nodes(),
        },
    ]
}

fn luna_cases() -> Vec<Case> {
    vec![
        Case {
            rule: "luna-ssm-permission",
            fires_in: luna("0.6.0").upgrade("0.7.0"),
            is_silent_in: luna("0.6.0").upgrade("0.7.0").on_azure(),
        },
        Case {
            rule: "luna-reuse-hash",
            fires_in: luna("1.0.0").upgrade("1.1.0").with_file("aws: {}"),
            is_silent_in: luna("1.0.0")
                .upgrade("1.1.0")
                .with_file("reuseBinSelectNodes: false"),
        },
        Case {
            rule: "luna-spot-in-flight",
            fires_in: luna("1.3.0").upgrade("1.3.1").on_spot(),
            is_silent_in: luna("1.3.0").upgrade("1.3.1"),
        },
        Case {
            rule: "luna-instance-profile",
            fires_in: luna("1.3.2").upgrade("1.4").with_file("aws: {}"),
            is_silent_in: luna("1.3.2")
                .upgrade("1.4")
                .with_file("aws: {nodeInstanceProfile: p}"),
        },
    ]
}

fn mke_cases() -> Vec<Case> {
    vec![
        Case {
            rule: "mke-end-of-life",
            fires_in: mke("3.5.1"),
            is_silent_in: mke("3.7.1"),
        },
        Case {
            rule: "mke-no-end-date",
            fires_in: mke("3.7.1"),
            is_silent_in: mke("3.5.1"),
        },
        Case {
            rule: "mke-small-windows",
            fires_in: mke("3.3.0").on_windows(),
            is_silent_in: mke("3.3.0").on_windows().with_8_vcpus(),
        },
        Case {
            rule: "mke-windows-vxlan",
            fires_in: mke("3.3.0")
                .on_windows()
                .with_file("[cluster_config]\ncalico_vxlan = false"),
            is_silent_in: mke("3.3.0")
                .on_windows()
                .with_file("[cluster_config]\ncalico_vxlan = true"),
        },
        Case {
            rule: "mke-windows-aws",
            fires_in: mke("3.2.6").upgrade("3.3").on_windows(),
            is_silent_in: mke("3.3.0").on_windows().on_azure(),
        },
        Case {
            rule: "mke-skipped-minor",
            fires_in: mke("3.2.6").upgrade("3.4"),
            is_silent_in: mke("3.2.6").upgrade("3.3.9"),
        },
        Case {
            rule: "mke-kubernetes-jump",
            fires_in: mke("3.2.6").upgrade("3.3"),
            is_silent_in: mke("3.3.0").upgrade("3.4"),
        },
        Case {
            rule: "mke-ingress",
            fires_in: mke("3.2.6").upgrade("3.3"),
            is_silent_in: mke("3.2.6")
                .upgrade("3.3")
                .with_file("[cluster_config.service_mesh]\nenabled = true"),
        },
        Case {
            rule: "mke-istio",
            fires_in: mke("3.2.6").upgrade("3.3").with_istio(),
            is_silent_in: mke("3.2.6").upgrade("3.3"),
        },
    ]
}

fn typhoon_cases() -> Vec<Case> {
    vec![
        Case {
            rule: "typhoon-docker-masked",
            fires_in: typhoon("1.23.1"),
            is_silent_in: typhoon("1.23.2"),
        },
        Case {
            rule: "typhoon-google-images",
            fires_in: typhoon("1.23.1").with_module(GOOGLE),
            is_silent_in: typhoon("1.23.1").with_module(AZURE),
        },
        Case {
            rule: "typhoon-cilium-default",
            fires_in: typhoon("1.23.1").with_module(AWS),
            is_silent_in: typhoon("1.23.1").with_module_that_sets(AWS, "networking = \"calico\""),
        },
        Case {
            rule: "typhoon-azure-prefixes",
            fires_in: typhoon("1.23.1").on_azure(),
            is_silent_in: typhoon("1.23.1"),
        },
        Case {
            rule: "typhoon-google-controllers",
            fires_in: typhoon("1.23.1").with_module(GOOGLE),
            is_silent_in: typhoon("1.23.1").with_module(FEDORA_ON_GOOGLE),
        },
        Case {
            rule: "typhoon-butane",
            fires_in: typhoon("1.24.3").with_module(AZURE),
            is_silent_in: typhoon("1.24.3").with_module(AWS),
        },
        Case {
            rule: "typhoon-aws-refresh",
            fires_in: typhoon("1.24.3"),
            is_silent_in: typhoon("1.24.3").with_module(AZURE),
        },
        Case {
            rule: "typhoon-google-rolling",
            fires_in: typhoon("1.24.3").with_module(GOOGLE),
            is_silent_in: typhoon("1.24.3").with_module(AWS),
        },
        Case {
            rule: "typhoon-iptables",
            fires_in: typhoon("1.24.3").with_module(AWS),
            is_silent_in: typhoon("1.24.3").with_module(AZURE),
        },
        Case {
            rule: "typhoon-podman-logs",
            fires_in: typhoon("1.24.4").with_module(AWS),
            is_silent_in: typhoon("1.24.4").with_module(AZURE),
        },
        Case {
            rule: "typhoon-shutdown-leftovers",
            fires_in: typhoon("1.24.4").upgrade("1.25.0"),
            is_silent_in: typhoon("1.24.4").upgrade("1.25.1"),
        },
        Case {
            rule: "typhoon-azure-default-type",
            fires_in: typhoon("1.25.1").with_module(AZURE),
            is_silent_in: typhoon("1.25.1").with_module_that_sets(AZURE, "worker_type = \"x\""),
        },
        Case {
            rule: "typhoon-azure-gen2",
            fires_in: typhoon("1.25.1").with_module(AZURE),
            is_silent_in: typhoon("1.25.1").with_module(FEDORA_ON_AZURE),
        },
        Case {
            rule: "typhoon-graceful-shutdown",
            fires_in: typhoon("1.25.3"),
            is_silent_in: typhoon("1.25.4"),
        },
        Case {
            rule: "typhoon-launch-templates",
            fires_in: typhoon("1.25.4").with_module(AWS),
            is_silent_in: typhoon("1.25.4").upgrade("1.25.9").with_module(AWS),
        },
        Case {
            rule: "typhoon-variables-1.30.3",
            fires_in: typhoon("1.25.4").with_module_that_sets(AWS, "disk_size = 40"),
            is_silent_in: typhoon("1.25.4").with_module(AWS),
        },
        Case {
            rule: "typhoon-variables-1.30.4",
            fires_in: typhoon("1.25.4").with_module_that_sets(AWS, "enable_reporting = true"),
            is_silent_in: typhoon("1.25.4").with_module(AWS),
        },
        Case {
            rule: "typhoon-variables-1.36.1",
            fires_in: typhoon("1.25.4")
                .with_module_that_sets(AWS, "install_container_networking = true"),
            is_silent_in: typhoon("1.25.4").with_module(AWS),
        },
        Case {
            rule: "typhoon-variables-1.32.0",
            fires_in: typhoon("1.25.4").with_module_that_sets(AWS, "network_mtu = 1"),
            is_silent_in: typhoon("1.25.4").with_module_that_sets(AWS, "pod_cidr = \"x\""),
        },
        Case {
            rule: "typhoon-calico-removed",
            fires_in: typhoon("1.31.0").with_module_that_sets(AWS, "networking = \"calico\""),
            is_silent_in: typhoon("1.31.0").with_module(AWS),
        },
        Case {
            rule: "typhoon-pod-cidr",
            fires_in: typhoon("1.31.0").with_module(AWS),
            is_silent_in: typhoon("1.31.0").with_module_that_sets(AWS, "pod_cidr = \"x\""),
        },
        Case {
            rule: "typhoon-azure-rolling",
            fires_in: typhoon("1.33.1").with_module(AZURE),
            is_silent_in: typhoon("1.33.1").with_module(AWS),
        },
        Case {
            rule: "typhoon-registry",
            fires_in: typhoon("1.23.5").with_module(REGISTRY),
            is_silent_in: typhoon("1.23.5").with_module(GOOGLE),
        },
    ]
}
