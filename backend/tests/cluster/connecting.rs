//! Connecting clusters, with the least privilege.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Rig, Server, assert_has, objects::node, project, until};

fn watch<'a>(cluster: &'a Value, resource: &str) -> &'a Value {
    cluster["watches"]
        .as_array()
        .unwrap()
        .iter()
        .find(|watch| watch["resource"] == resource)
        .unwrap()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn the_shipped_role_is_enough_and_what_is_missing_degrades_only_its_feature() {
    let rig = Rig::start_with(&["--controller-manager"]).await;
    let role = project("deploy/rbac.yaml").display().to_string();
    rig.kubectl(&["apply", "-f", &role]);
    let kubeconfig = rig.run(&project("deploy/make-kubeconfig"), &[], "");
    let server = Server::start(&[]).await;
    assert_has(
        &server
            .send("POST", "/clusters", json!({"kubeconfig": kubeconfig}))
            .await
            .json(201),
        json!({"name": "rig", "apply_enabled": false}),
    );
    assert_eq!(
        watch(&server.await_status("ok").await, "nodepools")["state"],
        "absent"
    );

    let without_karpenter = std::fs::read_to_string(&role)
        .unwrap()
        .replace("[karpenter.sh]", "[example.com]");
    rig.run(
        &rig.path().join("kubectl"),
        &["apply", "-f", "-"],
        &without_karpenter,
    );
    rig.install("NodePool", "v1").await;
    rig.create(&json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "empty"}})).await;
    let cluster = server.await_status("degraded").await;
    assert_eq!(watch(&cluster, "nodepools")["state"], "forbidden");
    assert!(
        server
            .page("/clusters/rig")
            .await
            .select("td small")
            .concat()
            .contains(r#"cannot list resource "nodepools""#)
    );
    rig.create(&node("a", json!({}))).await;
    server.await_count("/nodes", 1).await;

    rig.kubectl(&["apply", "-f", &role]);
    server.await_status("ok").await;
    assert_has(
        &server.get("/pools/empty").await,
        json!({"provisioner": "karpenter", "live_nodes": 0, "declared": true}),
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_cluster_is_stored_encrypted_and_counted_once_through_rename_archive_and_return() {
    let rig = Rig::start().await;
    rig.create(&node("a", json!({}))).await;
    let (server, kubeconfig) = (Server::start(&[]).await, rig.kubeconfig_text());
    let connect = async |name, kubeconfig: &str| {
        server
            .send(
                "POST",
                "/clusters",
                json!({"name": name, "kubeconfig": kubeconfig}),
            )
            .await
    };
    let token = kubeconfig.split('"').nth(1).unwrap();
    connect("rig", &kubeconfig.replace(token, "stale"))
        .await
        .assert_problem(422, "refused the credentials");
    rig.down();
    connect("rig", &kubeconfig)
        .await
        .assert_problem(422, "Connection refused");
    assert!(server.list("/clusters").await.is_empty());
    rig.up();

    let id = connect("first", &kubeconfig).await.json(201)["id"].clone();
    connect("twin", &kubeconfig)
        .await
        .assert_problem(409, "same cluster as first");
    server.await_count("/nodes", 1).await;
    rig.kubectl(&["create", "serviceaccount", "narrow"]);
    rig.kubectl(&[
        "create",
        "clusterrole",
        "narrow",
        "--verb=list,watch",
        "--resource=nodes",
    ]);
    rig.kubectl(&[
        "create",
        "clusterrolebinding",
        "narrow",
        "--clusterrole=narrow",
        "--serviceaccount=default:narrow",
    ]);
    let narrow = kubeconfig.replace(token, rig.kubectl(&["create", "token", "narrow"]).trim());
    connect("twin", &narrow)
        .await
        .assert_problem(409, "same cluster as first");
    let stored: Vec<u8> = sqlx::query_scalar("SELECT kubeconfig FROM clusters")
        .fetch_one(&mut server.database().await)
        .await
        .unwrap();
    assert!(
        !String::from_utf8_lossy(&stored).contains(token)
            && !server.get("/clusters").await.to_string().contains(token)
    );
    server
        .send("PATCH", "/clusters/first", json!({"name": "rig"}))
        .await
        .json(200);
    server.await_count("/nodes?cluster=rig", 1).await;

    server
        .send("DELETE", "/clusters/rig", Value::Null)
        .await
        .json(204);
    assert!(server.list("/clusters").await.is_empty() && server.list("/nodes").await.is_empty());
    assert_eq!(
        server.list("/nodes?state=all").await[0]["ended_at"],
        Value::Null
    );
    assert_eq!(connect("rig", &kubeconfig).await.json(201)["id"], id);
    server.await_status("ok").await;
    assert_eq!(server.list("/nodes?state=all").await.len(), 1);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_renamed_context_keeps_its_history_and_a_rebuilt_cluster_waits_for_an_admin() {
    let rig = Rig::start().await;
    rig.create(&node("old", json!({}))).await;
    let mut server = Server::watching(&rig, &[]).await;
    server.stop(Signal::SIGTERM).await;
    rig.kubectl(&["config", "rename-context", "rig", "renamed"]);
    server.start_again().await;
    server.await_status("ok").await;
    assert_eq!(server.list("/clusters").await.len(), 1);

    server.stop(Signal::SIGTERM).await;
    rig.rebuild();
    rig.kubectl(&["config", "rename-context", "rig", "renamed"]);
    rig.create(&node("new", json!({}))).await;
    server.start_again().await;
    let cluster = until(
        async || server.get("/clusters/rig").await,
        |cluster| cluster["changed_uid"].is_string(),
    )
    .await;
    server.await_status("unreachable").await;
    assert_eq!(server.list("/nodes").await[0]["name"], "old");
    server
        .send(
            "PATCH",
            "/clusters/rig",
            json!({"accept_uid": cluster["changed_uid"]}),
        )
        .await
        .json(200);
    server.await_status("ok").await;
    assert_eq!(
        server
            .list("/nodes")
            .await
            .iter()
            .map(|node| &node["name"])
            .collect::<Vec<_>>(),
        ["new"]
    );
}
