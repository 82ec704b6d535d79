//! Tests how Nodes are recorded and classified.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{Rig, Server, assert_has, id_of};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn every_platform_is_classified_and_the_cloud_is_decided_for_each_node() {
    let rig = Rig::start().await;
    let cases: Vec<Value> = serde_json::from_str(include_str!("../fixtures/nodes.json")).unwrap();
    let (listed, watched) = cases.split_at(cases.len() / 2);
    for case in listed {
        rig.create(&case["node"]).await;
    }

    let server = Server::watching(&rig, &[]).await;

    assert_eq!(
        server.list("/nodes").await.len(),
        listed.len(),
        "ok means that the list is stored"
    );

    for case in watched {
        rig.create(&case["node"]).await;
    }

    let nodes = server.await_count("/nodes?limit=7", cases.len()).await;
    for case in &cases {
        let node = nodes
            .iter()
            .find(|node| node["name"] == case["node"]["metadata"]["name"])
            .unwrap();
        for (field, expected) in case["expect"].as_object().unwrap() {
            let field = field.replace("Type", "_type").replace("Id", "_id");
            assert_eq!(
                node.get(&field),
                Some(expected),
                "{field} of {}",
                case["name"]
            );
        }

        let reply = server.page(&format!("/nodes/{}", id_of(node))).await;
        assert_eq!(reply.status, 200);
    }

    let general = server.get("/pools/general").await;
    assert_has(
        &general,
        json!({"cluster": "rig", "provisioner": "eks-managed", "live_nodes": 3}),
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_record_follows_its_node_and_outlives_it() {
    let rig = Rig::start().await;
    let server = Server::watching(&rig, &[]).await;

    let bare = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "late"},
    });
    let bare = rig.create(&bare).await;
    let first = server
        .await_node("late", |node| node["cloud"].is_null())
        .await;

    let with_labels = node("late", json!({"eks.amazonaws.com/nodegroup": "web"}));
    rig.patch(&bare, with_labels).await;
    let labelled = server
        .await_node("late", |node| node["cloud"] == "aws")
        .await;
    let expected = json!({"id": first["id"], "pool": "web", "instance_id": "i-late"});
    assert_has(&labelled, expected);

    let compute_lines = labelled["cost_lines"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["kind"] == "compute");
    assert_eq!(compute_lines.count(), 1, "late labels hold from the start");

    let changes = json!({"metadata": {"labels": {"node.kubernetes.io/instance-type": null}}});
    rig.patch(&bare, changes).await;
    rig.delete(&bare).await;
    let ended = server.await_end("late").await;
    let expected = json!({"ended_after": null, "instance_type": "m5.large"});
    assert_has(&ended, expected);
    assert!(server.list("/nodes").await.is_empty());
    assert_eq!(server.get("/pools/web").await["live_nodes"], 0);

    // A name is never an identity.
    rig.create(&node("late", json!({}))).await;
    server.await_count("/nodes?state=all&q=LATE", 2).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn odd_nodes_and_long_lists_are_recorded_whole_and_heartbeats_write_nothing() {
    let rig = Rig::start().await;
    let mut odd = node("odd", json!({"nvidia.com/gpu.count": "99999999999"}));
    odd["metadata"]["annotations"] = json!({
        "karpenter.sh/note": "a\u{0}b",
        "kubectl.kubernetes.io/last-applied-configuration": "hunter2",
    });
    odd["spec"]["providerID"] = format!("aws:///<b>\u{0}/i-{}", "é".repeat(9_000)).into();
    odd["status"] = json!({
        "capacity": {"cpu": "1e30", "memory": "100m", "nvidia.com/gpu": "9E"},
        "conditions": [{
            "type": "Ready",
            "status": "Perhaps",
            "lastTransitionTime": "9999-01-01T00:00:00Z",
        }],
        "nodeInfo": {"osImage": "<script>\u{0}"},
    });
    rig.create(&odd).await;

    let numbers: Vec<_> = (0..520).collect();
    for batch in numbers.chunks(40) {
        let creations = batch
            .iter()
            .map(async |number| rig.create(&node(&format!("n{number}"), json!({}))).await);
        join_all(creations).await;
    }

    let server = Server::watching(&rig, &[]).await;

    assert_eq!(server.get("/clusters/rig").await["live_nodes"], 521);

    let receipt = server.receipt("odd").await;
    let page = server.page(&format!("/nodes/{}", id_of(&receipt))).await;
    assert!(page.select(".facts dd").contains(&"<script>".to_owned()));

    // A row's `xmin` changes whenever the row is written.
    let stored = async || -> String {
        let query = "SELECT string_agg(xmin::text || body::text, '' ORDER BY name) \
                     FROM objects WHERE name IN ('n0', 'odd')";
        sqlx::query_scalar(query)
            .fetch_one(&mut server.database().await)
            .await
            .unwrap()
    };

    let before = stored().await;
    let heartbeat = json!({
        "conditions": [{
            "type": "Ready",
            "status": "True",
            "lastHeartbeatTime": "2030-01-01T00:00:00Z",
        }],
    });
    rig.set_status(&node("n0", json!({})), heartbeat).await;
    rig.create(&node("marker", json!({}))).await;
    server.receipt("marker").await;
    assert_eq!(stored().await, before);
    assert!(!before.contains("hunter2"));
}
