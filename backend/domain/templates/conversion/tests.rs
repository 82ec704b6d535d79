//! Tests that a conversion keeps what a template does, or says why it cannot.

use serde_json::{Value, json};

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::yaml::read;
use crate::domain::templates::conversion::convert;
use crate::domain::templates::conversion::options::{ApiVersion, Supplied};

const CLASS: &str = "\
apiVersion: karpenter.k8s.aws/v1beta1
kind: EC2NodeClass
metadata: {name: c}
spec: {amiFamily: AL2023, role: r,
  subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{id: sg-1}]}
";

const WITH_ROLE: Supplied = Supplied {
    role: Some("nodes"),
    ami: None,
};

/// A Provisioner and its AWSNodeTemplate, each with some more lines in its `spec`.
fn alpha(pool_lines: &str, template_lines: &str) -> String {
    format!(
        "\
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {{name: p}}
spec:
  providerRef: {{name: c}}
  {pool_lines}
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: {{name: c}}
spec:
  subnetSelector: {{a: b}}
  securityGroupSelector: {{a: b}}
  {template_lines}
"
    )
}

/// A NodePool of v1beta1, with some more fields in `template.spec` and in `disruption`.
fn pool(name: &str, node_fields: &str, disruption_fields: &str) -> String {
    format!(
        "\
---
apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {{name: {name}}}
spec:
  template:
    spec: {{nodeClassRef: {{name: c}}, requirements: [], {node_fields}}}
  disruption: {{{disruption_fields}}}
"
    )
}

struct Converted {
    text: String,
    /// The `spec` of each manifest.
    specs: Vec<Value>,
    /// The notes, one on each line.
    notes: String,
}

fn to_v1(text: &str) -> Converted {
    let conversion = convert(text, ApiVersion::V1, WITH_ROLE).unwrap();
    let manifests = manifests(&conversion.source);
    Converted {
        specs: manifests
            .iter()
            .map(|manifest| manifest["spec"].clone())
            .collect(),
        notes: lines(&conversion.notes),
        text: conversion.source,
    }
}

/// Why a text cannot be converted to v1.
fn refusals(text: &str) -> String {
    lines(&convert(text, ApiVersion::V1, WITH_ROLE).unwrap_err())
}

fn manifests(text: &str) -> Vec<Value> {
    let documents = read::read(text).unwrap();
    documents
        .into_iter()
        .map(|document| document.value)
        .collect()
}

fn lines(remarks: &[Invalid]) -> String {
    remarks.iter().map(|remark| format!("{remark}\n")).collect()
}

#[test]
fn expiry_gets_a_note_that_it_now_ignores_the_weekend_budget() {
    let disruption =
        "expireAfter: 48h, budgets: [{nodes: '0', schedule: '0 0 * * sat', duration: 48h}]";
    let Converted { specs, notes, .. } = to_v1(&pool("p", "", disruption));

    assert_eq!(specs[0]["template"]["spec"]["expireAfter"], "48h");
    let note = "expiry now ignores the disruption budgets (0 for 48 h 0 min from 0 0 * * sat)";
    assert!(notes.contains(note), "{notes}");
}

#[test]
fn a_family_becomes_an_alias_but_ubuntu_asks_for_an_image() {
    let Converted { specs, notes, .. } = to_v1(CLASS);
    assert_eq!(
        specs[0]["amiSelectorTerms"],
        json!([{"alias": "al2023@latest"}])
    );
    assert_eq!(
        specs[0]["metadataOptions"],
        json!({"httpPutResponseHopLimit": 2})
    );
    assert!(
        notes.contains("line 4, spec.amiFamily: became the alias"),
        "{notes}"
    );

    let ubuntu = CLASS.replace("AL2023", "Ubuntu");
    assert!(refusals(&ubuntu).contains("Supply an AMI"));

    let with_image = Supplied {
        ami: Some("ami-1"),
        role: None,
    };
    let converted = convert(&ubuntu, ApiVersion::V1, with_image).unwrap().source;
    assert!(converted.contains("id: ami-1"));
    assert!(converted.contains("/dev/sda1"));
}

#[test]
fn pools_with_different_kubelets_get_a_class_each() {
    let pools = pool("a", "kubelet: {maxPods: 20}", "") + &pool("b", "", "consolidateAfter: Never");
    let specs = to_v1(&format!("{CLASS}{pools}")).specs;
    let [class, pool_a, pool_b, copy] = specs.as_slice() else {
        panic!("expected four manifests: {specs:?}");
    };

    assert_eq!(pool_a["template"]["spec"]["nodeClassRef"]["name"], "c-a");
    assert_eq!(pool_b["template"]["spec"]["nodeClassRef"]["name"], "c");
    assert_eq!(class["kubelet"], Value::Null);
    assert_eq!(copy["kubelet"], json!({"maxPods": 20}));
    assert_eq!(pool_b["disruption"]["consolidateAfter"], "Never");
    assert!(refusals(&pools).contains("Supply the class c"));
}

#[test]
fn what_an_alpha_template_did_by_default_is_written_out() {
    let provisioner = "\
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: p}
spec:
  provider:
    subnetSelector: {zone: 'a, b'}
    securityGroupSelector: {aws-ids: 'sg-1,sg-2'}
    metadataOptions: {httpEndpoint: enabled}
    instanceProfile: nodes
    blockDeviceMappings: [{deviceName: x, ebs: {volumeSize: 1500Mi}}]";
    let specs = to_v1(provisioner).specs;

    let class = &specs[0];
    let subnets = json!([{"tags": {"zone": "a"}}, {"tags": {"zone": "b"}}]);
    let metadata_options = json!({
        "httpEndpoint": "enabled",
        "httpTokens": "optional",
        "httpPutResponseHopLimit": 1,
    });
    assert_eq!(class["subnetSelectorTerms"], subnets);
    assert_eq!(class["metadataOptions"], metadata_options);
    assert_eq!(class["instanceProfile"], "nodes");
    assert_eq!(class["blockDeviceMappings"][0]["ebs"]["volumeSize"], "2Gi");

    let pool = &specs[1];
    let node = &pool["template"]["spec"];
    assert_eq!(pool["disruption"]["consolidateAfter"], "Never");
    assert_eq!(node["expireAfter"], "Never");
    assert_eq!(node["requirements"].as_array().unwrap().len(), 5);
}

#[test]
fn a_pool_finds_its_class_on_azure_and_in_v1() {
    let on_azure = |node_fields| {
        let requirement = "[{key: karpenter.azure.com/sku-family, operator: Exists}]";
        pool("p", node_fields, "").replace("[]", requirement)
    };
    let kubelet = "kubelet: {maxPods: 20}";

    let specs = to_v1(&on_azure("")).specs;
    assert_eq!(
        specs[0]["template"]["spec"]["nodeClassRef"]["kind"],
        "AKSNodeClass"
    );
    assert!(refusals(&on_azure(kubelet)).contains("an AKSNodeClass has other kubelet settings"));

    let v1_class = convert(CLASS, ApiVersion::V1, Supplied::default())
        .unwrap()
        .source;
    let specs = to_v1(&(v1_class + &pool("p", kubelet, ""))).specs;
    assert_eq!(specs[0]["kubelet"]["maxPods"], 20);
}

#[test]
fn an_ubuntu_root_disk_image_owners_and_ipv6_metadata_are_kept() {
    let provisioner = "\
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: p}
spec:
  kubeletConfiguration: {clusterDNS: ['fd00::a']}
  provider:
    amiFamily: Ubuntu
    amiSelector: {a: b}
    subnetSelector: {a: b}
    securityGroupSelector: {a: b}
    blockDeviceMappings: [{deviceName: /dev/sda1, ebs: {volumeSize: 200Gi}}]";

    let class = &to_v1(provisioner).specs[0];
    assert_eq!(class["blockDeviceMappings"][0]["rootVolume"], true);
    assert_eq!(class["amiSelectorTerms"][1]["owner"], "amazon");
    assert_eq!(class["metadataOptions"]["httpProtocolIPv6"], "enabled");
}

#[test]
fn a_template_without_a_profile_is_refused_until_it_gets_a_role() {
    let without_profile = alpha("", "");
    let refusals = convert(&without_profile, ApiVersion::V1, Supplied::default()).unwrap_err();
    assert!(
        refusals[0].message.contains("Supply the nodes' IAM role"),
        "{refusals:?}"
    );
    assert_eq!(to_v1(&without_profile).specs[1]["role"], "nodes");

    let with_profile = alpha("", "instanceProfile: nodes");
    assert!(convert(&with_profile, ApiVersion::V1, Supplied::default()).is_ok());
}

#[test]
fn what_the_old_api_pruned_is_left_out_at_every_depth_with_a_note() {
    let provisioner = "taints: [{key: gpu, operator: Equal, effect: NoSchedule}]
  kubeletConfiguration: {maxPods: 20, registryBurst: 5}";
    let template = "blockDeviceMappings: [{deviceName: x, ebs: {volumeSize: 20Gi, outpost: o}}]";
    let taints = json!([{"key": "gpu", "effect": "NoSchedule"}]);

    let Converted { specs, notes, .. } = to_v1(&alpha(provisioner, template));
    assert_eq!(specs[0]["template"]["spec"]["taints"], taints);
    assert_eq!(specs[1]["kubelet"], json!({"maxPods": 20}));
    assert_eq!(
        specs[1]["blockDeviceMappings"][0]["ebs"],
        json!({"volumeSize": "20Gi"})
    );
    for note in [
        "line 6, spec.taints[0].operator: is not a field of v1alpha5",
        "line 7, spec.kubeletConfiguration.registryBurst: is not a field",
        "line 15, spec.blockDeviceMappings[0].ebs.outpost: is not a field of v1alpha1",
        "spec.kubeletConfiguration: moved to spec.kubelet of the EC2NodeClass c",
    ] {
        assert!(notes.contains(note), "{note} is not in {notes}");
    }
    assert!(!notes.contains("spec.template.spec.kubelet"), "{notes}");

    let beta_pool = pool(
        "p",
        "taints: [{key: gpu, operator: Exists, effect: NoSchedule}]",
        "",
    );
    assert_eq!(
        to_v1(&beta_pool).specs[0]["template"]["spec"]["taints"],
        taints
    );
}

#[test]
fn an_empty_field_is_neither_added_nor_dropped() {
    let specs = to_v1(&alpha("taints: []\n  labels: {}", "tags: {}")).specs;
    assert_eq!(specs[0]["template"]["spec"]["taints"], json!([]));
    assert_eq!(specs[0]["template"]["metadata"], json!({"labels": {}}));
    assert_eq!(specs[1]["tags"], json!({}));

    let class = CLASS.replace("role: r", "role: r, tags: {}");
    let pool = pool("p", "startupTaints: [], kubelet: {}", "");
    let Converted { specs, notes, .. } = to_v1(&(class + &pool));
    assert_eq!(specs[0]["tags"], json!({}));
    assert_eq!(specs[1]["template"]["spec"]["startupTaints"], json!([]));
    assert!(
        notes.contains("spec.template.spec.kubelet: is empty, and is left out"),
        "{notes}"
    );

    let bare = to_v1(&alpha("", "")).text;
    assert!(!bare.contains("{}") && !bare.contains("[]"), "{bare}");
}

#[test]
fn placeholders_are_kept_so_that_the_result_is_valid_once_they_are_filled_in() {
    let provisioner = "weight: ${N}
  ttlSecondsAfterEmpty: $N
  ttlSecondsUntilExpired: ${N}
  labels: {generation: '${N}'}
  kubeletConfiguration:
    maxPods: ${N}";
    let text = alpha(provisioner, "detailedMonitoring: ${ON}").replace("name: p", "name: 'p-${N}'");
    let fill_braces = |text: &str| text.replace("${N}", "30").replace("${ON}", "true");

    let filled_afterwards = fill_braces(&to_v1(&text).text);
    let filled_before = to_v1(&fill_braces(&text).replace("$N", "30")).text;
    assert_eq!(manifests(&filled_afterwards), manifests(&filled_before));
}

#[test]
fn a_placeholder_that_decides_the_result_is_refused() {
    for text in [
        alpha("consolidation: {enabled: $ON}", ""),
        alpha("requirements: $ALL", ""),
        alpha("", "amiSelector: $IMAGES"),
        alpha("", "amiFamily: $FAMILY"),
        pool("p", "", "consolidationPolicy: $POLICY"),
    ] {
        assert!(
            refusals(&text).contains("depends on it. Supply its value"),
            "{text}"
        );
    }
}
