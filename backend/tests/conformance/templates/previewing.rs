//! Tests that previews predict what Karpenter does, and that `template preview` works as a gate in
//! CI.

use serde_json::{Value, json};

use super::setup::{class, deploy, launch, path, pool, rig_with_karpenter, run_preview, with};
use crate::support::{Rig, Server, assert_contains, assert_has, objects, until};

async fn gate(server: &Server, object: &Value, max_replaced: &str) -> String {
    run_preview(server, object, &["--max-replaced", max_replaced]).await
}

async fn live_pool(rig: &Rig) -> Value {
    rig.request("GET", "/apis/karpenter.sh/v1/nodepools/web", &Value::Null)
        .await
        .unwrap()
}

async fn run_pod(rig: &Rig, name: &str, node: &str, labels: Value, tolerations: Value) {
    rig.create(&json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": labels},
        "spec": {
            "nodeName": node,
            "tolerations": tolerations,
            "containers": [{"name": "c", "image": "i"}],
        },
    }))
    .await;
}

async fn allow_one_eviction(rig: &Rig, name: &str, labels: Value) {
    rig.create(&json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": labels}},
        "status": {
            "disruptionsAllowed": 1,
            "currentHealthy": 2,
            "desiredHealthy": 1,
            "expectedPods": 2,
        },
    }))
    .await;
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn an_empty_list_is_previewed_with_its_blockers_and_really_applied() {
    let rig = rig_with_karpenter().await;
    deploy(&rig, "kubectl", &class());
    deploy(&rig, "kubectl", &pool());
    launch(&rig, "guarded").await;
    launch(&rig, "plain").await;
    let annotated = launch(&rig, "held").await;
    let changes = json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}});
    rig.patch(&annotated.node, changes).await;

    rig.kubectl(&["create", "serviceaccount", "default"]);
    let both = json!({"app": "db", "tier": "gold"});
    run_pod(&rig, "db", "guarded", both.clone(), json!([])).await;
    let web = json!({"app": "web", "tier": "gold"});
    run_pod(&rig, "web", "plain", web, json!([])).await;
    let tolerate_all = json!([{"operator": "Exists"}]);
    run_pod(&rig, "never-evicted", "plain", both, tolerate_all).await;
    allow_one_eviction(&rig, "by-app", json!({"app": "db"})).await;
    allow_one_eviction(&rig, "by-tier", json!({"tier": "gold"})).await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;

    let tidy = with(pool(), "spec.template.spec.taints", json!([]));
    let preview = server.preview(std::slice::from_ref(&tidy)).await;
    let expected = json!({"dry_run": "passed", "unknown_because": []});
    assert_has(&preview, expected);
    let diff = preview["objects"][0]["diff"].as_str().unwrap();
    assert_contains(diff, "taints: []");

    let page = server.page(&path("previews", &preview, "")).await;
    assert_eq!(
        page.select(".verdict h2"),
        ["Replaces 3 of 3 nodes, at most 1 at a time"]
    );

    let states = page.select("td[data-label=State]");
    let budgets = "PodDisruptionBudget default/by-app, the PodDisruptionBudget default/by-tier";
    assert_contains(&states[0], budgets);
    assert_contains(&states[1], "Blocked by its own do-not-disrupt annotation");
    // No instance types are known here, so the planner cannot vouch for the node.
    let unchecked = "No blocker found Whether its pods fit elsewhere was not checked";
    assert_eq!(states[2], unchecked);

    server
        .post(&path("previews", &preview, "/apply"), json!({}))
        .await
        .json(200);
    let live = live_pool(&rig).await;
    assert_eq!(live["spec"]["template"]["spec"]["taints"], json!([]));

    server
        .await_template("NodePool", |template| template["live_revision"] == 2)
        .await;

    // Taking it out again goes back to what the nodes were launched from.
    let undo = server.preview(&[pool()]).await;
    assert_eq!(undo["replaced"], json!([]));

    server
        .post(&path("previews", &undo, "/apply"), json!({}))
        .await
        .json(200);
    let live = live_pool(&rig).await;
    assert_eq!(live["spec"]["template"]["spec"]["taints"], Value::Null);

    server
        .await_template("NodePool", |template| template["live_revision"] == 3)
        .await;

    let no_disruption = json!({"consolidateAfter": "0s", "budgets": [{"nodes": "0"}]});
    let frozen = with(tidy, "spec.disruption", no_disruption);
    let preview = server.preview(&[frozen]).await;
    let page = server.page(&path("previews", &preview, "")).await;
    let states = page.select("td[data-label=State]");
    assert_contains(&states[2], "Held by its pool’s disruption budget");
}

/// Starts a server whose credentials let it read the templates, but no Nodes.
async fn start_without_nodes(rig: &Rig) -> Server {
    rig.kubectl(&["create", "serviceaccount", "narrow"]);
    let readable = "--resource=namespaces,nodepools.karpenter.sh,ec2nodeclasses.karpenter.k8s.aws";
    rig.kubectl(&[
        "create",
        "clusterrole",
        "narrow",
        "--verb=get,list,watch",
        readable,
    ]);
    rig.kubectl(&[
        "create",
        "clusterrolebinding",
        "narrow",
        "--clusterrole=narrow",
        "--serviceaccount=default:narrow",
    ]);

    let blind = Server::start(&[]).await;
    let kubeconfig = rig.kubeconfig_with(&rig.kubectl(&["create", "token", "narrow"]));
    blind
        .post("/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .json(201);
    blind.await_status("degraded").await;
    blind
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn the_gate_counts_every_removal_and_fails_where_the_nodes_are_not_known() {
    let rig = rig_with_karpenter().await;
    let never = with(pool(), "spec.disruption.consolidateAfter", json!("Never"));
    deploy(&rig, "kubectl", &class());
    deploy(&rig, "kubectl", &never);
    for name in ["a", "b", "c", "d"] {
        launch(&rig, name).await;
    }

    let server = Server::watching(&rig, &[]).await;
    let heavier = with(never.clone(), "spec.weight", json!(5));
    assert_eq!(
        gate(&server, &heavier, "0").await,
        "0 rig: Replaces no nodes"
    );
    assert_eq!(
        gate(&server, &pool(), "0").await,
        "3 rig: May remove 4 of 4 nodes, at most 1 at a time"
    );

    // A pool cannot become static, so it is made anew.
    let replicas = |count: i64| {
        let unlimited = with(pool(), "spec.limits", Value::Null);
        with(unlimited, "spec.replicas", json!(count))
    };

    rig.delete(&never).await;
    rig.create(&replicas(4)).await;
    assert_eq!(
        gate(&server, &replicas(0), "0").await,
        "3 rig: Removes 4 of 4 nodes, at most 4 at a time"
    );
    assert_eq!(
        gate(&server, &replicas(3), "1").await,
        "0 rig: Removes 1 of 4 nodes, at most 1 at a time"
    );

    let unknown = "1 rig: It is unknown how many nodes this replaces";
    let tainted = with(
        replicas(4),
        "spec.template.spec.taints",
        json!([{"key": "a", "effect": "NoSchedule"}]),
    );
    let blind = start_without_nodes(&rig).await;
    assert_eq!(gate(&blind, &tainted, "9").await, unknown);

    let reasons =
        async || blind.preview(std::slice::from_ref(&tainted)).await["unknown_because"].to_string();

    until(reasons, |reasons| {
        reasons.contains("no permission to read Nodes")
    })
    .await;

    rig.down();
    assert_eq!(gate(&server, &tainted, "9").await, unknown);
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_class_that_is_named_by_another_kind_is_found_as_karpenter_finds_it() {
    let rig = rig_with_karpenter().await;
    let disk = json!([{
        "deviceName": "/dev/xvda",
        "ebs": {"volumeSize": "100Gi", "volumeType": "gp3"},
    }]);
    let class = with(class(), "spec.blockDeviceMappings", disk);
    rig.create(&class).await;
    let kind_field = "spec.template.spec.nodeClassRef.kind";
    rig.create(&with(pool(), kind_field, json!("AWSNodeTemplate")))
        .await;
    let claim = objects::claim("v1", "claim-a", "a", &[("Initialized", "Initialized")]);
    let claim = with(claim, "spec.nodeClassRef.kind", json!("ec2nodeclass"));
    rig.create(&claim).await;
    rig.create(&objects::node("a", json!({}))).await;
    let server = Server::watching(&rig, &[]).await;

    let has_class = |node: &Value| node["templates"].to_string().contains("EC2NodeClass");
    let node = server.await_node("a", has_class).await;
    let detail = server.get(&path("nodes", &node, "")).await.to_string();
    assert!(
        detail.contains("gp3"),
        "the class's disk is not on the node: {detail}"
    );

    let tagged = with(class, "spec.tags.owner", json!("b"));
    for (release, expected) in [("1.0.8", json!("will")), ("1.1.0", Value::Null)] {
        let correction = json!({"cluster": "rig", "component": "karpenter", "version": release});
        server.put("/components", correction).await.json(204);
        let preview = server.preview(std::slice::from_ref(&tagged)).await;
        assert_eq!(preview["replaced"][0]["certainty"], expected, "{release}");
        let warnings = preview["warnings"].to_string();
        assert_contains(&warnings, "Karpenter 1.1 and later ignore this pool");
    }
}
