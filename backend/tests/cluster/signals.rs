//! Tests what cluster-autoscaler and Azure's Karpenter provider report, and how a later change of
//! our rules reaches what was stored of it.

use serde_json::{Value, json};

use crate::support::objects::{claim, event, node, now};
use crate::support::{Rig, Server, assert_has, until};

/// Builds cluster-autoscaler's status, with the state of one node group's scale-up.
fn status(namespace: &str, group: &str, state: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": namespace},
        "data": {
            "status": format!("nodeGroups: [{{name: {group}, scaleUp: {{status: {state}}}}}]"),
        },
    })
}

fn combined(message: &str) -> String {
    format!("(combined from similar events): {message}")
}

async fn await_backoffs(server: &Server, expected: &[&str]) {
    let ongoing = async || {
        let failures = server.list("/failures").await;
        let ongoing = failures.iter().filter(|failure| failure["ongoing"] == true);
        let mut pools: Vec<_> = ongoing
            .map(|failure| failure["pool"].as_str().unwrap().to_owned())
            .collect();
        pools.sort();
        pools
    };
    until(ongoing, |pools| pools == expected).await;
}

/// Records two messages of the autoscaler as its event recorder combines them. It keeps one event
/// for each reason, which began long ago, and overwrites that event's message.
async fn record_combined(rig: &Rig, subject: &Value, reason: &str, first: &str, second: &str) {
    let mut event = event(subject, reason, &combined(first));
    event["source"]["component"] = json!("cluster-autoscaler");
    event["firstTimestamp"] = json!("2026-01-01T00:00:00Z");
    let event = rig.create(&event).await;

    let changes = json!({"message": combined(second), "count": 2, "lastTimestamp": now()});
    rig.patch(&event, changes).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn autoscalers_are_heard_in_any_namespace_and_through_combined_events() {
    let rig = Rig::start().await;
    rig.apply_shipped_role();
    let kubeconfig = rig.shipped_role_kubeconfig();
    let server = Server::start(&[]).await;
    server
        .post("/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .json(201);
    server.await_status("ok").await;

    let first = rig.create(&status("default", "web", "Backoff")).await;
    let second = rig.create(&status("kube-system", "batch", "Backoff")).await;
    await_backoffs(&server, &["batch", "web"]).await;
    rig.delete(&second).await;
    await_backoffs(&server, &["web"]).await;

    record_combined(
        &rig,
        &first,
        "ScaledUpGroup",
        "Scale-up: setting group a size to 3",
        "Scale-up: setting group b size to 3",
    )
    .await;
    let mut nodes = Vec::new();
    for name in ["a", "b"] {
        let labels = json!({"eks.amazonaws.com/nodegroup": name});
        nodes.push(rig.create(&node(name, labels)).await);
    }

    record_combined(
        &rig,
        &first,
        "ScaleDownEmpty",
        "Scale-down: empty node a removed",
        "Scale-down: empty node b removed",
    )
    .await;

    for node in &nodes {
        rig.delete(node).await;
        let name = node["metadata"]["name"].as_str().unwrap();
        let record = server
            .await_node(name, |record| record["end_cause"]["kind"] == "scaled-down")
            .await;
        assert_eq!(record["start_cause"]["kind"], "scale-up");
    }

    assert_eq!(server.list("/events").await.len(), 4);
}

/// What the first release stored for such a launch: no cause, no failure, no version, and a bill
/// from the launch on.
const AS_BEFORE: &str = "
    DELETE FROM failures;
    UPDATE nodes SET derived_version = NULL, end_kind = 'unknown', \
        end_cause = end_cause || '{\"kind\": \"unknown\"}',
        billing = (SELECT billing FROM nodes WHERE name = 'broken') WHERE name = 'refused';
    INSERT INTO reprice_queue (cluster_id, node_id, is_live, since)
        SELECT cluster_id, id, false, 'epoch' FROM nodes WHERE name = 'refused'";

fn has_a_cost(node: &Value) -> bool {
    node["cost"].as_str().is_some_and(|cost| cost != "0")
}

/// Lets a claim on Azure begin to cost money, and then fail with this error and go.
async fn fail_launch(rig: &Rig, server: &Server, name: &str, error: &str) {
    let mut claim = claim("v1", name, name, &[]);
    let labels = &mut claim["metadata"]["labels"];
    labels["node.kubernetes.io/instance-type"] = json!("Standard_D2s_v5");
    labels["topology.kubernetes.io/region"] = json!("westus2");
    let machines =
        "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines";
    claim["status"]["providerID"] = json!(format!("{machines}/{name}"));
    let claim = rig.create(&claim).await;
    server.await_node(name, has_a_cost).await;

    let message = format!("Failed to register: {error}");
    rig.create(&event(&claim, "AsyncProvisioningError", &message))
        .await;
    rig.delete(&claim).await;
}

async fn assert_only_the_broken_launch_costs(server: &Server) {
    let refused = server
        .await_node("refused", |node| node["end_cause"]["kind"] == "no-capacity")
        .await;
    let expected = json!({
        "end_cause": {"certainty": "observed"},
        "cost": "0",
        "launched_at": null,
    });
    assert_has(&refused, expected);

    let broken = server
        .await_node("broken", |node| {
            node["end_cause"]["kind"] == "launch-failed"
        })
        .await;
    assert_ne!(broken["cost"], "0", "a machine may have run");

    let costs = server.list("/costs?from=now-1d").await;
    assert_eq!(costs[0]["cost"], broken["cost"]);

    let failure = server.list("/failures?q=allocate").await.remove(0);
    let expected = json!({"kind": "no-capacity", "instance_type": "Standard_D2s_v5"});
    assert_has(&failure, expected);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_launch_that_azure_refused_is_a_free_failure_also_in_an_archived_clusters_history() {
    let rig = Rig::start().await;
    rig.install("NodeClaim", "v1").await;
    let server = Server::watching(&rig, &[]).await;
    server
        .import_prices("azure,westus2,Standard_D2s_v5,linux,on-demand,3.6,USD,2020-01-01")
        .await;

    let no_capacity = "unable to allocate resources in the selected zone (1)";
    fail_launch(&rig, &server, "refused", no_capacity).await;
    fail_launch(&rig, &server, "broken", "the extension failed").await;
    assert_only_the_broken_launch_costs(&server).await;

    server
        .patch("/clusters/rig", json!({"archived": true}))
        .await
        .json(200);
    sqlx::raw_sql(AS_BEFORE)
        .execute(&mut server.database().await)
        .await
        .unwrap();
    server.await_node("refused", has_a_cost).await;

    let jobs = server.run_jobs().await;
    let derivation = jobs.iter().find(|job| job["kind"] == "derivation").unwrap();
    assert_has(derivation, json!({"remaining": 0, "failures": 0}));
    assert_only_the_broken_launch_costs(&server).await;
}
