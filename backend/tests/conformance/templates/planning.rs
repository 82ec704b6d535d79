//! Tests what previews take from the planner, and how they are compared with what followed.

use serde_json::{Value, json};

use super::setup::{
    Force, Machine, apply, class, deploy, path, pool, rig_with_karpenter, run_preview, with,
};
use crate::conformance::data::read;
use crate::support::{Rig, Server, assert_contains, assert_has, objects, until};

const ARCH: &str = "kubernetes.io/arch";
const TYPES: &str = "instance_type,vcpus,memory_mib,arch\n\
                     m5.large,2,8192,amd64\n\
                     m7g.large,2,8192,arm64\n\
                     m7g.xlarge,4,16384,arm64\n";
const PRICES: &str = "aws,us-east-1,m5.large,linux,on-demand,0.10,USD,2020-01-01\n\
                      aws,us-east-1,m5.large,linux,spot,0.04,USD,2020-01-01\n\
                      aws,us-east-1,m7g.large,linux,on-demand,0.08,USD,2020-01-01\n\
                      aws,us-east-1,m7g.xlarge,linux,on-demand,0.16,USD,2020-01-01";

/// The pool `web`, which launches one architecture in one capacity type.
fn pool_of(arch: &str, capacity_type: &str) -> Value {
    let requirements = json!([
        {"key": ARCH, "operator": "In", "values": [arch]},
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": [capacity_type]},
    ]);
    with(pool(), "spec.template.spec.requirements", requirements)
}

async fn rig_with_amd64_pool() -> Rig {
    let rig = rig_with_karpenter().await;
    deploy(&rig, "kubectl", &class());
    deploy(&rig, "kubectl", &pool_of("amd64", "on-demand"));
    add_namespace_shop(&rig);
    rig
}

fn add_namespace_shop(rig: &Rig) {
    rig.kubectl(&["create", "namespace", "shop"]);
    rig.kubectl(&["create", "serviceaccount", "default", "--namespace=shop"]);
}

/// Starts a server that may apply, and waits until it has priced the rig's nodes.
async fn start_priced(rig: &Rig) -> Server {
    let server = Server::watching(rig, &["--allow-apply"]).await;
    let import = server.raw("POST", "/api/v1/instance-types/import?cloud=aws", TYPES);
    assert!(import.await.status < 300);
    server.import_prices(PRICES).await;
    server
}

/// Creates a ready on-demand node of the pool `web`, and its claim.
async fn launch_type(rig: &Rig, name: &str, instance_type: &str) -> Machine {
    let arch = if instance_type.starts_with("m7g") {
        "arm64"
    } else {
        "amd64"
    };
    let labels = json!({
        "karpenter.sh/nodepool": "web",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/initialized": "true",
        "node.kubernetes.io/instance-type": instance_type,
        "topology.kubernetes.io/zone": "us-east-1a",
        "kubernetes.io/os": "linux",
        ARCH: arch,
    });
    let claim = objects::claim("v1", name, name, &[("Initialized", "Initialized")]);
    let claim = rig
        .create(&with(claim, "metadata.labels", labels.clone()))
        .await;
    let node = rig.create(&objects::node(name, labels)).await;
    Machine { node, claim }
}

/// A pod that is too large to share a node with another. `owner` is a kind and a name.
fn pod(name: &str, owner: [&str; 2], node: Option<&str>, selector: Value) -> Value {
    let [kind, owner_name] = owner;
    let resources = json!({"requests": {"cpu": "1500m"}});
    let owner = json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "name": owner_name,
        "uid": owner_name,
        "controller": true,
    });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "ownerReferences": [owner]},
        "spec": {
            "nodeName": node,
            "nodeSelector": selector,
            "containers": [{"name": "c", "image": "i", "resources": resources}],
        },
    })
}

/// Launches an m5.large with one pod of the same name.
async fn launch_with_pod(rig: &Rig, name: &str, owner: [&str; 2], selector: Value) -> Machine {
    let machine = launch_type(rig, name, "m5.large").await;
    rig.create(&pod(name, owner, Some(name), selector)).await;
    machine
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn moving_a_pool_to_arm64_strands_the_pods_that_select_amd64() {
    let rig = rig_with_amd64_pool().await;
    for number in 0..20 {
        let on_amd64 = json!({ARCH: "amd64"});
        launch_with_pod(
            &rig,
            &format!("cart-{number}"),
            ["ReplicaSet", "cart"],
            on_amd64,
        )
        .await;
    }
    for number in 0..5 {
        launch_with_pod(
            &rig,
            &format!("web-{number}"),
            ["ReplicaSet", "web"],
            json!({}),
        )
        .await;
    }
    let server = start_priced(&rig).await;

    let on_arm64 = pool_of("arm64", "on-demand");
    let preview = server.preview(std::slice::from_ref(&on_arm64)).await;
    let verdict = "20 pods of shop/cart would fit no pool";
    assert_eq!(preview["summary"], verdict);
    let plan = &preview["plan"];
    assert_has(
        &plan["unschedulable"][0],
        json!({"pods": 20, "running_pods": 20}),
    );
    assert_eq!(plan["kept"].as_array().unwrap().len(), 20);
    assert_eq!(plan["kept"][0]["kind"], "no-room");
    assert_eq!(plan["launches"].as_array().unwrap().len(), 5);
    assert_eq!(
        preview["effect"]["cost"]["summary"],
        "-$73.00 a month (-4%)"
    );

    let gated = run_preview(&server, &on_arm64, &["--fail-on", "unschedulable"]).await;
    assert_eq!(gated, format!("3 rig: {verdict}"));
    let other_gates = [
        "--fail-on",
        "limit-below-use,no-instance-type,stateful-on-spot",
    ];
    let passed = run_preview(&server, &on_arm64, &other_gates).await;
    assert_eq!(passed, format!("0 rig: {verdict}"));
    assert_eq!(
        run_preview(&server, &on_arm64, &["--fail-on", "cost"]).await,
        "2 "
    );

    let address = path("previews", &preview, "");
    let page = server.page(&format!("{address}?all=true")).await;
    assert_eq!(page.select(".verdict h2"), [verdict]);
    assert_contains(&page.select(".checks").concat(), "images were not checked");
    assert_contains(&page.select("#cost").concat(), "of the $1,825 a month");
    assert_eq!(page.select("#pace .figure"), ["5 of 25 nodes"]);
    let states = page.select("td[data-label=State]");
    assert!(
        states[..20]
            .iter()
            .all(|state| state.starts_with("Cannot move"))
    );
    assert_eq!(states[20], "No blocker found");

    let markdown = server.page(&format!("/api/v1{address}/markdown")).await;
    assert!(markdown.text.starts_with(&format!("## rig: {verdict}")));

    let action = format!("{address}/apply");
    let csrf = server.csrf_token(&address).await;
    let unticked = server.form(&action, &[("csrf", &csrf)]).await;
    assert_contains(&unticked.text, "Tick the box");
    assert_eq!(server.get(&address).await["outcome"], Value::Null);

    server
        .form(&action, &[("csrf", &csrf), ("accept_stranded", "true")])
        .await;
    assert_eq!(server.get(&address).await["outcome"]["succeeded"], true);
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn each_gate_trips_on_its_own_problem_and_not_on_a_pod_that_waits_anyway() {
    let rig = rig_with_amd64_pool().await;
    launch_with_pod(&rig, "db-0", ["StatefulSet", "db"], json!({})).await;
    let mut lost = pod(
        "lost",
        ["ReplicaSet", "lost"],
        None,
        json!({"team": "none"}),
    );
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    lost["status"] = json!({"conditions": [condition]});
    rig.create(&lost).await;
    let server = start_priced(&rig).await;

    let today = pool_of("amd64", "on-demand");
    let limited = with(today.clone(), "spec.limits.cpu", json!("1"));
    for (change, gate) in [
        (limited, "limit-below-use"),
        (pool_of("amd64", "spot"), "stateful-on-spot"),
        (pool_of("riscv64", "on-demand"), "no-instance-type"),
    ] {
        let result = run_preview(&server, &change, &["--fail-on", gate]).await;
        assert!(result.starts_with("3 "), "{gate}: {result}");
    }

    let heavier = with(today, "spec.weight", json!(5));
    let all_gates = "unschedulable,no-instance-type,limit-below-use,stateful-on-spot";
    let passed = run_preview(&server, &heavier, &["--fail-on", all_gates]).await;
    assert_eq!(passed, "0 rig: Replaces no nodes");
    assert_eq!(
        server.preview(&[heavier]).await["effect"]["waiting_pods"],
        1
    );

    let unused_class = with(class(), "metadata.name", json!("unused"));
    assert_eq!(server.preview(&[unused_class]).await["plan"], Value::Null);
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn two_budgets_on_one_pod_block_its_node_as_they_did_under_karpenter() {
    let cases: Value = serde_json::from_str(&read("karpenter/packing/cases.json")).unwrap();
    let mut consolidation = cases["consolidation"].as_array().unwrap().iter();
    let case = consolidation
        .find(|case| case["name"] == "two-pdbs")
        .unwrap();

    let rig = rig_with_karpenter().await;
    add_namespace_shop(&rig);
    rig.kubectl(&[
        "create",
        "serviceaccount",
        "default",
        "--namespace=kube-system",
    ]);
    rig.create(&class()).await;
    rig.create(&case["node_pools"][0]).await;
    for list in ["node_claims", "nodes", "pods", "pod_disruption_budgets"] {
        for object in case["existing"][list].as_array().unwrap() {
            rig.create(object).await;
        }
    }
    let server = Server::watching(&rig, &[]).await;

    let labels = json!({"tier": "gold"});
    let labelled = with(
        case["node_pools"][0].clone(),
        "spec.template.metadata.labels",
        labels,
    );
    let preview = server.preview(&[labelled]).await;
    let expected = json!({"blocked_by": ["shop/web", "shop/web-too"], "fate": "goes"});
    assert_has(&preview["replaced"][0], expected);
    let why = preview["blockers"][0]["detail"].as_str().unwrap();
    assert_contains(why, "the same pods as shop/web-too");
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn an_applied_preview_is_compared_with_the_launches_that_follow() {
    let rig = rig_with_amd64_pool().await;
    let first = launch_with_pod(&rig, "web-0", ["ReplicaSet", "web"], json!({})).await;
    let second = launch_with_pod(&rig, "web-1", ["ReplicaSet", "web"], json!({})).await;
    let server = start_priced(&rig).await;

    let preview = server.preview(&[pool_of("arm64", "on-demand")]).await;
    assert_eq!(preview["accuracy"], Value::Null);
    apply(&server, &preview, Force::No).await.json(200);
    let address = path("previews", &preview, "");
    let accuracy = async || server.get(&address).await["accuracy"].clone();

    launch_type(&rig, "as-planned", "m7g.large").await;
    rig.delete(&first.node).await;
    rig.delete(&first.claim).await;
    let halfway = until(accuracy, |found| {
        found["remaining_nodes"] == 1 && found["actual_launches"] == 1
    })
    .await;
    assert_has(
        &halfway,
        json!({"state": "in-progress", "matched_launches": 1}),
    );

    launch_type(&rig, "larger", "m7g.xlarge").await;
    rig.delete(&second.node).await;
    rig.delete(&second.claim).await;
    let complete = until(accuracy, |found| {
        found["state"] == "complete" && found["actual_change_per_month"] == "29.2"
    })
    .await;
    let expected = json!({
        "predicted_launches": 2,
        "actual_launches": 2,
        "matched_launches": 1,
        "predicted_change_per_month": "-29.2",
        "caveats": [],
    });
    assert_has(&complete, expected);

    // The clean-up takes the old preview that was not applied, and leaves the record.
    let unapplied = server.preview(&[pool_of("amd64", "on-demand")]).await;
    let page = server.page(&path("previews", &unapplied, "")).await;
    let record = "the planner predicted 1 of the last 2 launches.";
    assert_eq!(
        page.select("#cost footer"),
        [format!("On this pool, {record}")]
    );
    let age = "UPDATE previews SET created_at = created_at - interval '1 year'";
    server.execute_sql(age).await;
    server.run_jobs().await;
    assert_eq!(
        server.page(&path("previews", &unapplied, "")).await.status,
        404
    );

    let template = server.await_template("NodePool", |_| true).await;
    let track_record = server.get(&path("templates", &template, "/accuracy")).await;
    assert_eq!(track_record["applies"], json!([complete]));
    let page = server.page(&path("templates", &template, "")).await;
    let card = page.select("#planner").concat();
    assert_contains(&card, record);
    assert_contains(&card, "−$29.20 predicted, +$29.20 in fact");
}
