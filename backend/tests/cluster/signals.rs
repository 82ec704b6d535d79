//! What cluster-autoscaler and Azure's Karpenter provider report, and how a change of rules reaches it later.

use serde_json::{Value, json};

use crate::support::{
    Rig, Server, assert_has,
    objects::{claim, event, node, now},
    project, until,
};

fn status(namespace: &str, group: &str, state: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": namespace},
        "data": {"status": format!("nodeGroups: [{{name: {group}, scaleUp: {{status: {state}}}}}]")},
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

#[tokio::test]
#[ignore = "needs control-plane"]
async fn autoscalers_are_heard_in_any_namespace_and_through_combined_events() {
    let rig = Rig::start().await;
    rig.kubectl(&[
        "apply",
        "-f",
        &project("deploy/rbac.yaml").display().to_string(),
    ]);
    let kubeconfig =
        rig.kubeconfig_with(&rig.kubectl(&["-n", "nodeledger", "create", "token", "nodeledger"]));
    let server = Server::start(&[]).await;
    server
        .send("POST", "/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .json(201);
    server.await_status("ok").await;

    let first = rig.create(&status("default", "web", "Backoff")).await;
    let second = rig.create(&status("kube-system", "batch", "Backoff")).await;
    await_backoffs(&server, &["batch", "web"]).await;
    rig.delete(&second).await;
    await_backoffs(&server, &["web"]).await;

    // The recorder keeps one event for each reason, which began long ago, and overwrites its message.
    let combine = async |reason: &str, messages: [&str; 2]| {
        let mut event = event(&first, reason, &combined(messages[0]));
        event["source"]["component"] = json!("cluster-autoscaler");
        event["firstTimestamp"] = json!("2026-01-01T00:00:00Z");
        let event = rig.create(&event).await;
        rig.patch(
            &event,
            json!({"message": combined(messages[1]), "count": 2, "lastTimestamp": now()}),
        )
        .await;
    };
    combine(
        "ScaledUpGroup",
        [
            "Scale-up: setting group a size to 3",
            "Scale-up: setting group b size to 3",
        ],
    )
    .await;
    let mut nodes = Vec::new();
    for name in ["a", "b"] {
        nodes.push(
            rig.create(&node(name, json!({"eks.amazonaws.com/nodegroup": name})))
                .await,
        );
    }
    combine(
        "ScaleDownEmpty",
        [
            "Scale-down: empty node a removed",
            "Scale-down: empty node b removed",
        ],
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

/// What the first release stored for such a launch: no cause, no failure, no version, and a bill from the launch on.
const AS_BEFORE: &str = r#"
    DELETE FROM failures;
    UPDATE nodes SET derived_version = NULL, end_kind = 'unknown', end_cause = end_cause || '{"kind": "unknown"}',
        billing = (SELECT billing FROM nodes WHERE name = 'broken') WHERE name = 'refused';
    INSERT INTO reprice_queue (cluster_id, node_id, is_live, since)
        SELECT cluster_id, id, false, 'epoch' FROM nodes WHERE name = 'refused'"#;

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_launch_that_azure_refused_is_a_free_failure_also_in_an_archived_clusters_history() {
    let rig = Rig::start().await;
    rig.install("NodeClaim", "v1").await;
    let server = Server::watching(&rig, &[]).await;
    server
        .import_prices("azure,westus2,Standard_D2s_v5,linux,on-demand,3.6,USD,2020-01-01")
        .await;
    let errors = [
        (
            "refused",
            "unable to allocate resources in the selected zone (1)",
        ),
        ("broken", "the extension failed"),
    ];
    for (name, error) in errors {
        let mut claim = claim("v1", name, name, &[]);
        let labels = &mut claim["metadata"]["labels"];
        labels["node.kubernetes.io/instance-type"] = json!("Standard_D2s_v5");
        labels["topology.kubernetes.io/region"] = json!("westus2");
        let machines =
            "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines";
        claim["status"]["providerID"] = json!(format!("{machines}/{name}"));
        let claim = rig.create(&claim).await;
        server
            .await_node(name, |node| {
                node["cost"].as_str().is_some_and(|cost| cost != "0")
            })
            .await;
        rig.create(&event(
            &claim,
            "AsyncProvisioningError",
            &format!("Failed to register: {error}"),
        ))
        .await;
        rig.delete(&claim).await;
    }
    let total = async || server.list("/costs?from=now-1d").await.remove(0)["cost"].clone();
    let check = async || {
        let refused = server
            .await_node("refused", |node| node["end_cause"]["kind"] == "no-capacity")
            .await;
        assert_has(
            &refused,
            json!({"end_cause": {"certainty": "observed"}, "cost": "0", "launched_at": null}),
        );
        let broken = server
            .await_node("broken", |node| {
                node["end_cause"]["kind"] == "launch-failed"
            })
            .await;
        assert_ne!(broken["cost"], "0", "a machine may have run");
        assert_eq!(total().await, broken["cost"]);
        let failure = server.list("/failures?q=allocate").await.remove(0);
        assert_has(
            &failure,
            json!({"kind": "no-capacity", "instance_type": "Standard_D2s_v5"}),
        );
    };
    check().await;

    server
        .send("PATCH", "/clusters/rig", json!({"archived": true}))
        .await
        .json(200);
    sqlx::raw_sql(AS_BEFORE)
        .execute(&mut server.database().await)
        .await
        .unwrap();
    server
        .await_node("refused", |node| {
            node["cost"].as_str().is_some_and(|cost| cost != "0")
        })
        .await;
    let jobs = server.run_jobs().await;
    assert_has(
        jobs.iter().find(|job| job["kind"] == "derivation").unwrap(),
        json!({"remaining": 0, "failures": 0}),
    );
    check().await;
}
