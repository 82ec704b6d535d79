//! What a node class makes of an instance type.

use std::sync::Arc;

use serde_json::{Value, json};

use super::setup::{
    allocatable, catalog_of, ec2, from_feed, machine, names, pool, pool_with_class,
};
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::scenario::Scenario;
use crate::domain::prices::instance_type::InstanceType;

fn catalog() -> MachineCatalog {
    let with_store = InstanceType {
        instance_store_gb: Some(75),
        ..from_feed("m5d.large", 2, 8_192)
    };
    catalog_of(vec![
        from_feed("m5.large", 2, 8_192),
        from_feed("c6g.xlarge", 4, 8_192),
        from_feed("t3.small", 2, 2_048),
        with_store,
    ])
}

fn size_under(templates: &[Value], name: &str) -> String {
    allocatable(machine(&catalog().pools(templates), name))
}

#[test]
fn the_kubelet_the_image_and_the_disks_decide_what_pods_can_have() {
    let disk = |device, size| json!({"deviceName": device, "ebs": {"volumeSize": size}});
    let bottlerocket = json!([{"alias": "bottlerocket@latest"}]);
    for (spec, size) in [
        (json!({}), "1930m 6903Mi 29 pods 17408Mi"),
        (
            json!({"kubelet": {"maxPods": 110}}),
            "1930m 6903Mi 110 pods 17408Mi",
        ),
        (
            json!({"kubelet": {"podsPerCore": 4}}),
            "1930m 6903Mi 8 pods 17408Mi",
        ),
        (
            json!({
                "amiSelectorTerms": bottlerocket,
                "kubelet": {"maxPods": 110, "podsPerCore": 4},
            }),
            "1930m 6012Mi 110 pods 17408Mi",
        ),
        (
            json!({"amiFamily": "Windows2022"}),
            "1930m 6012Mi 110 pods 45056Mi",
        ),
        (
            json!({"kubelet": {
                "kubeReserved": {"cpu": "200m"},
                "systemReserved": {"memory": "1Gi"},
            }}),
            "1800m 5879Mi 29 pods 17408Mi",
        ),
        (
            json!({"kubelet": {
                "evictionHard": {"memory.available": "500Mi", "nodefs.available": "100%"},
            }}),
            "1930m 6503Mi 29 pods 19456Mi",
        ),
        (
            json!({"kubelet": {"evictionSoft": {"memory.available": "1Gi"}}}),
            "1930m 6903Mi 29 pods 17408Mi",
        ),
        (
            json!({"blockDeviceMappings": [disk("/dev/xvda", "100Gi"), disk("/dev/xvdb", "9Gi")]}),
            "1930m 6903Mi 29 pods 91136Mi",
        ),
        (
            json!({"kubelet": {"kubeReserved": {"cpu": "9e15", "memory": "7Ei"}, "maxPods": -1}}),
            "0m 0Mi 0 pods 17408Mi",
        ),
    ] {
        assert_eq!(size_under(&ec2(spec.clone()), "m5.large"), size, "{spec}");
    }
}

#[test]
fn an_instance_store_takes_the_place_of_the_disk_only_where_there_is_one() {
    let templates = ec2(json!({"instanceStorePolicy": "RAID0"}));
    assert!(size_under(&templates, "m5d.large").ends_with(" 63349Mi"));
    assert!(size_under(&templates, "m5.large").ends_with(" 17408Mi"));
}

#[test]
fn a_beta_pool_has_the_kubelets_settings_itself_and_counts_soft_eviction() {
    let mut templates = ec2(json!({}));
    templates[0]["apiVersion"] = json!("karpenter.sh/v1beta1");
    templates[0]["spec"]["template"]["spec"]["kubelet"] =
        json!({"maxPods": 20, "evictionSoft": {"memory.available": "1Gi"}});
    assert_eq!(
        size_under(&templates, "m5.large"),
        "1930m 5979Mi 20 pods 17408Mi"
    );
}

#[test]
fn windows_and_auto_mode_launch_only_some_types() {
    let windows = catalog().pools(&ec2(json!({"amiFamily": "Windows2022"})));
    assert_eq!(names(&windows), ["m5.large", "m5d.large", "t3.small"]);
    assert_eq!(
        machine(&windows, "m5.large").labels["kubernetes.io/os"],
        "windows"
    );

    let auto_mode = catalog().pools(&pool_with_class("NodeClass", json!({})));
    assert_eq!(names(&auto_mode), ["c6g.xlarge", "m5.large", "m5d.large"]);
    let labels = &machine(&auto_mode, "c6g.xlarge").labels;
    assert_eq!(labels["eks.amazonaws.com/instance-category"], "c");
    assert!(!labels.contains_key("karpenter.k8s.aws/instance-category"));
}

#[test]
fn pools_with_equal_classes_share_their_types() {
    let mut templates = ec2(json!({"role": "one"}));
    for (name, spec) in [
        ("same", json!({"role": "other"})),
        ("dense", json!({"kubelet": {"maxPods": 110}})),
    ] {
        templates.push(pool(name, "EC2NodeClass", name));
        templates.push(json!({"kind": "EC2NodeClass", "metadata": {"name": name}, "spec": spec}));
    }
    let pools = catalog().pools(&templates);
    assert!(Arc::ptr_eq(&pools[0].types, &pools[1].types));
    assert!(!Arc::ptr_eq(&pools[0].types, &pools[2].types));
}

#[test]
fn a_missing_class_stops_a_live_pool_and_is_a_note_for_files() {
    let templates = [pool("general", "EC2NodeClass", "gone")];
    let mut catalog = catalog();
    let mut scenario = Scenario::default();
    catalog.add_to(&mut scenario, &templates);
    assert_eq!(scenario.pools[0].unready_because, None);
    assert!(scenario.not_checked[0].starts_with("The EC2NodeClass `gone` is not among the files"));

    catalog.has_all_classes = true;
    let reason = catalog.pools(&templates).remove(0).unready_because;
    assert_eq!(reason.unwrap(), "its EC2NodeClass `gone` does not exist");
}

#[test]
fn a_class_that_is_not_ready_stops_its_pool() {
    let mut templates = ec2(json!({}));
    templates[1]["status"] =
        json!({"conditions": [{"type": "Ready", "status": "False", "message": "hunter2"}]});
    let reason = catalog().pools(&templates).remove(0).unready_because;
    assert_eq!(reason.unwrap(), "its EC2NodeClass `default` is not ready");
}
