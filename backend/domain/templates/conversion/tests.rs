use serde_json::{Value, json};

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::yaml::read;
use crate::domain::templates::conversion::convert;
use crate::domain::templates::conversion::options::{ApiVersion, Supplied};

const CLASS: &str = "apiVersion: karpenter.k8s.aws/v1beta1\nkind: EC2NodeClass\nmetadata: {name: c}
spec: {amiFamily: AL2023, role: r, subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{id: sg-1}]}\n";

const WITH_ROLE: Supplied = Supplied {
    role: Some("nodes"),
    ami: None,
};

/// A Provisioner with these lines in its spec, and a template with those.
fn alpha(pool: &str, template: &str) -> String {
    format!(
        "apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {{name: p}}
spec:
  providerRef: {{name: c}}
  {pool}
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: {{name: c}}
spec:
  subnetSelector: {{a: b}}
  securityGroupSelector: {{a: b}}
  {template}
"
    )
}

fn pool(name: &str, node: &str, disruption: &str) -> String {
    format!(
        "---\napiVersion: karpenter.sh/v1beta1\nkind: NodePool\nmetadata: {{name: {name}}}
spec: {{template: {{spec: {{nodeClassRef: {{name: c}}, requirements: [], {node}}}}}, disruption: {{{disruption}}}}}\n"
    )
}

/// The specs and notes, or the refusal.
fn to_v1(text: &str) -> Result<(Vec<Value>, String), String> {
    let joined = |list: Vec<Invalid>| {
        list.iter()
            .map(Invalid::to_string)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let converted = convert(text, ApiVersion::V1, WITH_ROLE).map_err(joined)?;
    Ok((
        read::read(&converted.source)
            .unwrap()
            .iter()
            .map(|parsed| parsed.value["spec"].clone())
            .collect(),
        joined(converted.notes),
    ))
}

#[test]
fn expiry_gets_a_note_that_it_now_ignores_the_weekend_budget() {
    let (specs, notes) = to_v1(&pool(
        "p",
        "",
        "expireAfter: 48h, budgets: [{nodes: '0', schedule: '0 0 * * sat', duration: 48h}]",
    ))
    .unwrap();
    assert_eq!(specs[0]["template"]["spec"]["expireAfter"], "48h");
    assert!(
        notes.contains(
            "expiry now ignores the disruption budgets (0 for 48 h 0 min from 0 0 * * sat)"
        ),
        "{notes}"
    );
}

#[test]
fn a_family_becomes_an_alias_but_ubuntu_asks_for_an_image() {
    let (specs, notes) = to_v1(CLASS).unwrap();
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
    assert!(to_v1(&ubuntu).unwrap_err().contains("Supply an AMI"));
    let supplied = convert(
        &ubuntu,
        ApiVersion::V1,
        Supplied {
            ami: Some("ami-1"),
            role: None,
        },
    )
    .unwrap()
    .source;
    assert!(supplied.contains("id: ami-1") && supplied.contains("/dev/sda1"));
}

#[test]
fn pools_with_different_kubelets_get_a_class_each() {
    let pools = [
        pool("a", "kubelet: {maxPods: 20}", ""),
        pool("b", "", "consolidateAfter: Never"),
    ]
    .concat();
    let (specs, _) = to_v1(&format!("{CLASS}{pools}")).unwrap();
    let class = |index: usize| specs[index]["template"]["spec"]["nodeClassRef"]["name"].clone();
    assert_eq!(
        json!([class(1), class(2), specs[0]["kubelet"], specs[3]["kubelet"]]),
        json!(["c-a", "c", null, {"maxPods": 20}])
    );
    assert_eq!(specs[2]["disruption"]["consolidateAfter"], "Never");
    assert!(to_v1(&pools).unwrap_err().contains("Supply the class c"));
}

#[test]
fn what_an_alpha_template_did_by_default_is_written_out() {
    let alpha = "apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\nmetadata: {name: p}\nspec:\n  provider:
    subnetSelector: {zone: 'a, b'}\n    securityGroupSelector: {aws-ids: 'sg-1,sg-2'}\n    metadataOptions: {httpEndpoint: enabled}
    instanceProfile: nodes\n    blockDeviceMappings: [{deviceName: x, ebs: {volumeSize: 1500Mi}}]";
    let (specs, _) = to_v1(alpha).unwrap();
    let (class, pool) = (&specs[0], &specs[1]);
    assert_eq!(
        class["subnetSelectorTerms"],
        json!([{"tags": {"zone": "a"}}, {"tags": {"zone": "b"}}])
    );
    assert_eq!(
        class["metadataOptions"],
        json!({"httpEndpoint": "enabled", "httpTokens": "optional", "httpPutResponseHopLimit": 1})
    );
    assert_eq!(
        json!([
            class["instanceProfile"],
            class["blockDeviceMappings"][0]["ebs"]["volumeSize"]
        ]),
        json!(["nodes", "2Gi"])
    );
    assert_eq!(
        json!([
            pool["disruption"]["consolidateAfter"],
            pool["template"]["spec"]["expireAfter"]
        ]),
        json!(["Never", "Never"])
    );
    assert_eq!(
        pool["template"]["spec"]["requirements"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
}

#[test]
fn a_pool_finds_its_class_on_azure_and_in_v1() {
    let on_azure = |node| {
        pool("p", node, "").replace(
            "requirements: []",
            "requirements: [{key: karpenter.azure.com/sku-family, operator: Exists}]",
        )
    };
    assert_eq!(
        to_v1(&on_azure("")).unwrap().0[0]["template"]["spec"]["nodeClassRef"]["kind"],
        "AKSNodeClass"
    );
    assert!(
        to_v1(&on_azure("kubelet: {maxPods: 20}"))
            .unwrap_err()
            .contains("an AKSNodeClass has other kubelet settings")
    );
    let class = convert(CLASS, ApiVersion::V1, Supplied::default())
        .unwrap()
        .source;
    assert_eq!(
        to_v1(&(class + &pool("p", "kubelet: {maxPods: 20}", "")))
            .unwrap()
            .0[0]["kubelet"]["maxPods"],
        20
    );
}

#[test]
fn an_ubuntu_root_disk_image_owners_and_ipv6_metadata_are_kept() {
    let alpha = "apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\nmetadata: {name: p}\nspec:
  kubeletConfiguration: {clusterDNS: ['fd00::a']}\n  provider: {amiFamily: Ubuntu, amiSelector: {a: b}, subnetSelector: {a: b},
    securityGroupSelector: {a: b}, blockDeviceMappings: [{deviceName: /dev/sda1, ebs: {volumeSize: 200Gi}}]}";
    let class = to_v1(alpha).unwrap().0.remove(0);
    assert_eq!(
        json!([
            class["blockDeviceMappings"][0]["rootVolume"],
            class["amiSelectorTerms"][1]["owner"],
            class["metadataOptions"]["httpProtocolIPv6"]
        ]),
        json!([true, "amazon", "enabled"])
    );
}

#[test]
fn a_template_without_a_profile_is_refused_until_it_gets_a_role() {
    let refusals = convert(&alpha("", ""), ApiVersion::V1, Supplied::default()).unwrap_err();
    assert!(
        refusals[0].message.contains("Supply the nodes' IAM role"),
        "{refusals:?}"
    );
    assert_eq!(to_v1(&alpha("", "")).unwrap().0[1]["role"], "nodes");
    assert!(
        convert(
            &alpha("", "instanceProfile: nodes"),
            ApiVersion::V1,
            Supplied::default()
        )
        .is_ok()
    );
}

#[test]
fn what_the_old_api_pruned_is_left_out_at_every_depth_with_a_note() {
    let provisioner = "taints: [{key: gpu, operator: Equal, effect: NoSchedule}]
  kubeletConfiguration: {maxPods: 20, registryBurst: 5}";
    let template = "blockDeviceMappings: [{deviceName: x, ebs: {volumeSize: 20Gi, outpost: o}}]";
    let (specs, notes) = to_v1(&alpha(provisioner, template)).unwrap();
    assert_eq!(
        specs[0]["template"]["spec"]["taints"],
        json!([{"key": "gpu", "effect": "NoSchedule"}])
    );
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

    let (specs, _) = to_v1(&pool(
        "p",
        "taints: [{key: gpu, operator: Exists, effect: NoSchedule}]",
        "",
    ))
    .unwrap();
    assert_eq!(
        specs[0]["template"]["spec"]["taints"],
        json!([{"key": "gpu", "effect": "NoSchedule"}])
    );
}

#[test]
fn an_empty_field_is_neither_added_nor_dropped() {
    let (specs, _) = to_v1(&alpha("taints: []\n  labels: {}", "tags: {}")).unwrap();
    assert_eq!(specs[0]["template"]["spec"]["taints"], json!([]));
    assert_eq!(specs[0]["template"]["metadata"], json!({"labels": {}}));
    assert_eq!(specs[1]["tags"], json!({}));

    let class = CLASS.replace("role: r", "role: r, tags: {}");
    let (specs, notes) =
        to_v1(&(class + &pool("p", "startupTaints: [], kubelet: {}", ""))).unwrap();
    assert_eq!(specs[0]["tags"], json!({}));
    assert_eq!(specs[1]["template"]["spec"]["startupTaints"], json!([]));
    assert!(
        notes.contains("spec.template.spec.kubelet: is empty, and is left out"),
        "{notes}"
    );

    let bare = convert(&alpha("", ""), ApiVersion::V1, WITH_ROLE)
        .unwrap()
        .source;
    assert!(!bare.contains("{}") && !bare.contains("[]"), "{bare}");
}

#[test]
fn placeholders_are_kept_so_that_the_result_is_valid_once_they_are_filled_in() {
    let provisioner = "weight: ${N}\n  ttlSecondsAfterEmpty: $N\n  ttlSecondsUntilExpired: ${N}
  labels: {generation: '${N}'}\n  kubeletConfiguration:\n    maxPods: ${N}";
    let text = alpha(provisioner, "detailedMonitoring: ${ON}").replace("name: p", "name: 'p-${N}'");
    let converted = convert(&text, ApiVersion::V1, WITH_ROLE).unwrap().source;

    let filled = converted.replace("${N}", "30").replace("${ON}", "true");
    let expected = convert(
        &text
            .replace("${N}", "30")
            .replace("$N", "30")
            .replace("${ON}", "true"),
        ApiVersion::V1,
        WITH_ROLE,
    );
    let values = |text: &str| {
        Vec::from_iter(
            read::read(text)
                .unwrap()
                .into_iter()
                .map(|parsed| parsed.value),
        )
    };
    assert_eq!(
        values(&filled),
        values(&expected.unwrap().source),
        "{converted}"
    );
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
            to_v1(&text)
                .unwrap_err()
                .contains("depends on it. Supply its value"),
            "{text}"
        );
    }
}
