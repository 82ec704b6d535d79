use serde_json::json;

use super::*;

const CLASS: &str = "apiVersion: karpenter.k8s.aws/v1beta1\nkind: EC2NodeClass\nmetadata: {name: c}
spec: {amiFamily: AL2023, role: r, subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{id: sg-1}]}\n";

fn pool(name: &str, node: &str, disruption: &str) -> String {
    format!(
        "---\napiVersion: karpenter.sh/v1beta1\nkind: NodePool\nmetadata: {{name: {name}}}
spec: {{template: {{spec: {{nodeClassRef: {{name: c}}, requirements: [], {node}}}}}, disruption: {{{disruption}}}}}\n"
    )
}

/// The specs and notes, or the refusal.
fn to_v1(text: &str) -> Result<(Vec<Value>, String), String> {
    let joined = |list: Vec<Invalid>| list.iter().map(Invalid::to_string).collect::<Vec<_>>().join("\n");
    let converted = convert(text, ApiVersion::V1, Supplied::default()).map_err(joined)?;
    Ok((
        yaml::read(&converted.source).unwrap().iter().map(|parsed| parsed.value["spec"].clone()).collect(),
        joined(converted.notes),
    ))
}

#[test]
fn expiry_gets_a_note_that_it_now_ignores_the_weekend_budget() {
    let (specs, notes) =
        to_v1(&pool("p", "", "expireAfter: 48h, budgets: [{nodes: '0', schedule: '0 0 * * sat', duration: 48h}]"))
            .unwrap();
    assert_eq!(specs[0]["template"]["spec"]["expireAfter"], "48h");
    assert!(notes.contains("expiry now ignores the disruption budgets (0 for 48 h 0 min from 0 0 * * sat)"), "{notes}");
}

#[test]
fn a_family_becomes_an_alias_but_ubuntu_asks_for_an_image() {
    let (specs, notes) = to_v1(CLASS).unwrap();
    assert_eq!(specs[0]["amiSelectorTerms"], json!([{"alias": "al2023@latest"}]));
    assert_eq!(specs[0]["metadataOptions"], json!({"httpPutResponseHopLimit": 2}));
    assert!(notes.contains("line 4, spec.amiFamily: became the alias"), "{notes}");
    let ubuntu = CLASS.replace("AL2023", "Ubuntu");
    assert!(to_v1(&ubuntu).unwrap_err().contains("Supply an AMI"));
    let supplied = convert(&ubuntu, ApiVersion::V1, Supplied { ami: Some("ami-1"), role: None }).unwrap().source;
    assert!(supplied.contains("id: ami-1") && supplied.contains("/dev/sda1"));
}

#[test]
fn pools_with_different_kubelets_get_a_class_each() {
    let pools = [pool("a", "kubelet: {maxPods: 20}", ""), pool("b", "", "consolidateAfter: Never")].concat();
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
    assert_eq!(class["subnetSelectorTerms"], json!([{"tags": {"zone": "a"}}, {"tags": {"zone": "b"}}]));
    assert_eq!(
        class["metadataOptions"],
        json!({"httpEndpoint": "enabled", "httpTokens": "optional", "httpPutResponseHopLimit": 1})
    );
    assert_eq!(
        json!([class["instanceProfile"], class["blockDeviceMappings"][0]["ebs"]["volumeSize"]]),
        json!(["nodes", "2Gi"])
    );
    assert_eq!(
        json!([pool["disruption"]["consolidateAfter"], pool["template"]["spec"]["expireAfter"]]),
        json!(["Never", "Never"])
    );
    assert_eq!(pool["template"]["spec"]["requirements"].as_array().unwrap().len(), 5);
}

#[test]
fn a_pool_finds_its_class_on_azure_and_in_v1() {
    let on_azure = |node| {
        pool("p", node, "")
            .replace("requirements: []", "requirements: [{key: karpenter.azure.com/sku-family, operator: Exists}]")
    };
    assert_eq!(to_v1(&on_azure("")).unwrap().0[0]["template"]["spec"]["nodeClassRef"]["kind"], "AKSNodeClass");
    assert!(
        to_v1(&on_azure("kubelet: {maxPods: 20}")).unwrap_err().contains("an AKSNodeClass has other kubelet settings")
    );
    let class = convert(CLASS, ApiVersion::V1, Supplied::default()).unwrap().source;
    assert_eq!(to_v1(&(class + &pool("p", "kubelet: {maxPods: 20}", ""))).unwrap().0[0]["kubelet"]["maxPods"], 20);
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
