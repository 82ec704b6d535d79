//! Tests connecting a cluster with the least privilege, and how it keeps its identity afterwards.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{Rig, Server, assert_contains, assert_has, project, until};

/// Returns the state of a cluster's watch of one resource.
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

    let reply = server
        .post("/clusters", json!({"kubeconfig": kubeconfig}))
        .await;
    let expected = json!({"name": "rig", "apply_enabled": false});
    assert_has(&reply.json(201), expected);

    let cluster = server.await_status("ok").await;
    assert_eq!(watch(&cluster, "nodepools")["state"], "absent");

    let without_karpenter = std::fs::read_to_string(&role)
        .unwrap()
        .replace("[karpenter.sh]", "[example.com]");
    rig.apply(&without_karpenter);
    rig.install("NodePool", "v1").await;
    rig.create(&json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "empty"},
    }))
    .await;
    let cluster = server.await_status("degraded").await;
    assert_eq!(watch(&cluster, "nodepools")["state"], "forbidden");

    let page = server.page("/clusters/rig").await;
    let notes = page.select("td small").concat();
    assert_contains(&notes, r#"cannot list resource "nodepools""#);

    rig.create(&node("a", json!({}))).await;
    server.await_count("/nodes", 1).await;

    rig.kubectl(&["apply", "-f", &role]);
    server.await_status("ok").await;
    let empty = server.get("/pools/empty").await;
    let expected = json!({"provisioner": "karpenter", "live_nodes": 0, "declared": true});
    assert_has(&empty, expected);
}

/// Makes a service account that may only list and watch Nodes, and returns its token.
fn narrow_token(rig: &Rig) -> String {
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
    rig.kubectl(&["create", "token", "narrow"])
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_cluster_is_stored_encrypted_and_counted_once_through_rename_archive_and_return() {
    let rig = Rig::start().await;
    rig.create(&node("a", json!({}))).await;
    let server = Server::start(&[]).await;
    let kubeconfig = rig.kubeconfig_text();
    let connect = async |name, kubeconfig: &str| {
        server
            .post("/clusters", json!({"name": name, "kubeconfig": kubeconfig}))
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
    let narrow = rig.kubeconfig_with(&narrow_token(&rig));
    connect("twin", &narrow)
        .await
        .assert_problem(409, "same cluster as first");

    let stored: Vec<u8> = sqlx::query_scalar("SELECT kubeconfig FROM clusters")
        .fetch_one(&mut server.database().await)
        .await
        .unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(token));
    assert!(!server.get("/clusters").await.to_string().contains(token));

    server
        .patch("/clusters/first", json!({"name": "rig"}))
        .await
        .json(200);
    server.await_count("/nodes?cluster=rig", 1).await;

    server.delete("/clusters/rig").await.json(204);
    assert!(server.list("/clusters").await.is_empty());
    assert!(server.list("/nodes").await.is_empty());

    let nodes = server.list("/nodes?state=all").await;
    assert_eq!(nodes[0]["ended_at"], Value::Null);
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

    let changes = json!({"accept_uid": cluster["changed_uid"]});
    server.patch("/clusters/rig", changes).await.json(200);
    server.await_status("ok").await;

    let nodes = server.list("/nodes").await;
    assert_eq!(nodes.len(), 1);
    assert_eq!(nodes[0]["name"], "new");
}
