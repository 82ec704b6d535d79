//! How many pods each kind of workload wants, and what becomes of those that run already.

use serde_json::{Value, json};

use super::setup::*;
use crate::support::assert_contains;

async fn plan_of(objects: &[Value]) -> Value {
    Folder::new().plan_text(as_lines(objects)).await
}

fn with_template(mut spec: Value) -> Value {
    spec["template"] = template("app", "100m");
    spec
}

fn autoscaler(name: &str, least: u32) -> Value {
    let target = json!({"kind": "Deployment", "name": name});
    let spec = json!({"scaleTargetRef": target, "minReplicas": least, "maxReplicas": 10});
    object("autoscaling/v2", "HorizontalPodAutoscaler", name, spec)
}

#[tokio::test]
async fn each_kind_of_workload_has_its_number_of_pods() {
    let of = |api_version, kind, name, spec| object(api_version, kind, name, with_template(spec));
    let job = |name, spec| of("batch/v1", "Job", name, spec);
    let cron = |name, suspend: bool| {
        let job = json!({"spec": with_template(json!({"parallelism": 2}))});
        let spec = json!({"suspend": suspend, "jobTemplate": job});
        object("batch/v1", "CronJob", name, spec)
    };
    let mut done = job("done", json!({}));
    done["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
    let mut ending = job("ending", json!({"parallelism": 5, "completions": 9}));
    ending["status"] = json!({"succeeded": 7});
    let pod = object("v1", "Pod", "debug", template("app", "1")["spec"].take());
    let mut failed = running_pod("failed", 1, "1", "gone");
    failed["status"]["phase"] = json!("Failed");
    let borrowing = json!({"replicas": 2, "workloadRef": {"kind": "Deployment", "name": "off"}});
    let argo = "argoproj.io/v1alpha1";

    let plan = plan_of(&[
        of("apps/v1", "Deployment", "one", json!({})),
        of("apps/v1", "Deployment", "off", json!({"replicas": 0})),
        of("apps/v1", "Deployment", "scaled", json!({})),
        autoscaler("scaled", 4),
        of("apps/v1", "StatefulSet", "db", json!({"replicas": 2})),
        of("apps/v1", "ReplicaSet", "set", json!({"replicas": 3})),
        of("v1", "ReplicationController", "old", json!({"replicas": 2})),
        of(argo, "Rollout", "canary", json!({"replicas": 3})),
        object(argo, "Rollout", "borrowing", borrowing),
        job("few", json!({"parallelism": 5, "completions": 3})),
        job("held", json!({"suspend": true})),
        done,
        ending,
        cron("nightly", false),
        cron("paused", true),
        pod,
        failed,
    ])
    .await;
    let expected = json!({
        "shop/Deployment/one": 1,
        "shop/Deployment/scaled": 4,
        "shop/StatefulSet/db": 2,
        "shop/ReplicaSet/set": 3,
        "shop/ReplicationController/old": 2,
        "shop/Rollout/canary": 3,
        "shop/Rollout/borrowing": 2,
        "shop/Job/few": 3,
        "shop/Job/ending": 2,
        "shop/CronJob/nightly": 2,
        "shop/Pod/debug": 1,
    });
    assert_eq!(started(&plan), expected);
}

/// A dump in which three pods of `web`, of one core each, fill a Node.
fn dump() -> Vec<Value> {
    let mut objects = vec![node("a", "m6i.xlarge", ZONES[0])];
    for (hash, replicas) in [("7d4b9", 3), ("5c8f6", 0)] {
        let mut spec = json!({"replicas": replicas, "template": template("web", "1")});
        spec["template"]["metadata"]["labels"]["pod-template-hash"] = json!(hash);
        let mut set = object("apps/v1", "ReplicaSet", &format!("web-{hash}"), spec);
        set["metadata"]["ownerReferences"] = owned_by("Deployment", "web");
        objects.push(set);
    }
    objects.extend((0..3).map(|index| running_pod("web", index, "1", "a")));
    objects
}

async fn plan_of_dump(more: &[Value]) -> Value {
    plan_of(&[&dump(), more].concat()).await
}

#[tokio::test]
async fn only_the_missing_replicas_of_a_dump_are_pending() {
    let web = |pods: u32| json!({"shop/Deployment/web": pods});
    assert_eq!(started(&plan_of_dump(&[]).await), json!({}));
    let same = plan_of_dump(&[deployment("web", 3, "1000m")]).await;
    assert_eq!(started(&same), json!({}));
    let more = plan_of_dump(&[deployment("web", 5, "1")]).await;
    assert_eq!(started(&more), web(2));

    let mut uncounted = deployment("web", 0, "1");
    uncounted["spec"]["replicas"].take();
    let kept = plan_of_dump(&[uncounted, autoscaler("web", 2)]).await;
    assert_eq!(started(&kept), json!({}));
    assert_eq!(
        started(&plan_of_dump(&[autoscaler("web", 7)]).await),
        web(4)
    );

    let without_node = plan_of(&[&dump()[1..], &[deployment("web", 3, "1")]].concat()).await;
    assert_eq!(started(&without_node), web(3));
    assert_contains(&notes(&without_node), "The Nodes of 3 pods are not known");
}

#[tokio::test]
async fn scaling_down_makes_room() {
    let api = deployment("api", 2, "1");
    let plan = plan_of_dump(&[deployment("web", 1, "1"), api]).await;
    assert_eq!(plan["launches"], json!([]));
    assert_eq!(started(&plan), json!({"shop/Deployment/api": 2}));
}

#[tokio::test]
async fn a_changed_template_replaces_the_running_pods() {
    let mut moved = deployment("web", 3, "1");
    moved["spec"]["template"]["spec"]["nodeSelector"] = json!({ZONE: ZONES[1]});
    let larger = deployment("web", 3, "2");
    let smaller = deployment("web", 3, "500m");
    for changed in [moved, larger, smaller] {
        let plan = plan_of_dump(&[changed]).await;
        assert_eq!(started(&plan), json!({"shop/Deployment/web": 3}));
        assert_contains(&notes(&plan), "`shop/Deployment/web` differ");
    }
}

#[tokio::test]
async fn new_pods_get_the_sidecar_that_admission_gave_the_running_ones() {
    let mut pod = running_pod("web", 0, "1", "a");
    let proxy = template("proxy", "500m")["spec"]["containers"][0].take();
    pod["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .push(proxy);
    let running = [node("a", "m6i.large", ZONES[0]), pod];

    let scaled = plan_of(&[&running[..], &[deployment("web", 2, "1")]].concat()).await;
    assert_eq!(started(&scaled), json!({"shop/Deployment/web": 1}));
    assert_eq!(scaled["launches"][0]["requested_cpu_millis"], 1_500);

    let resized = plan_of(&[&running[..], &[deployment("web", 1, "2")]].concat()).await;
    assert_eq!(resized["launches"][0]["requested_cpu_millis"], 2_500);
}

#[tokio::test]
async fn a_stateful_sets_pods_follow_their_volumes() {
    let claims = json!([{"metadata": {"name": "data"}, "spec": {"storageClassName": "fast"}}]);
    let spec = with_template(json!({"replicas": 2, "volumeClaimTemplates": claims}));
    let set = object("apps/v1", "StatefulSet", "db", spec);
    let spec = json!({"volumeName": "disk", "storageClassName": "fast"});
    let claim = object("v1", "PersistentVolumeClaim", "data-db-0", spec);
    let term = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [ZONES[1]]}]});
    let spec = json!({"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}});
    let volume = object("v1", "PersistentVolume", "disk", spec);
    let class = json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "fast"},
        "volumeBindingMode": "WaitForFirstConsumer",
        "allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": [ZONES[2]]}]}],
    });

    let alone = plan_of(std::slice::from_ref(&set)).await;
    assert_eq!(started(&alone), json!({"shop/StatefulSet/db": 2}));

    let plan = plan_of(&[set, claim, volume, class]).await;
    let launches = items(&plan["launches"]).iter();
    let mut zones: Vec<_> = launches.map(|launch| launch["zone"].as_str()).collect();
    zones.sort();
    assert_eq!(zones, [Some(ZONES[1]), Some(ZONES[2])]);
}

#[tokio::test]
async fn a_node_that_its_pool_no_longer_allows_is_replaced() {
    let arm = node("arm", "m6g.large", ZONES[0]);
    let plan = plan_of_dump(&[arm, running_pod("api", 0, "1", "arm")]).await;
    assert_eq!(plan["removed"], json!(["arm"]));
    assert_eq!(plan["steps"][0]["reason"], "drifted");
    assert_eq!(plan["launches"][0]["instance_type"], "m6i.large");
}
