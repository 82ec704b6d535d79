//! Tests clusters that are down or silent, and credentials that run out.

use serde_json::json;

use crate::support::objects::node;
use crate::support::{Rig, Server, assert_contains, until};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_outage_ends_nothing_and_collection_resumes() {
    let rig = Rig::start().await;
    let gone = rig.create(&node("gone", json!({}))).await;
    rig.create(&node("kept", json!({}))).await;
    let server = Server::watching(&rig, &[]).await;

    rig.down();
    let cluster = server.await_status("unreachable").await;
    assert_contains(
        cluster["problem"].as_str().unwrap(),
        "API server is running",
    );
    assert_eq!(server.list("/nodes").await.len(), 2);
    assert_eq!(server.get("/overview").await["unseen_nodes"], 2);

    let receipt = server.receipt("kept").await;
    assert_eq!(receipt["cost_lines"][0]["to"], cluster["watched_until"]);

    rig.up();
    rig.delete(&gone).await;
    rig.create(&node("new", json!({}))).await;
    server.await_end("gone").await;
    server.await_count("/nodes?state=all", 3).await;
    server.await_status("ok").await;
}

async fn await_problem(server: &Server, cluster: &str, words: &str) {
    let path = format!("/clusters/{cluster}");
    until(
        async || server.get(&path).await,
        |cluster| cluster["problem"].to_string().contains(words),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn renewed_credentials_are_picked_up_and_a_silent_cluster_harms_no_other() {
    let rig = Rig::start().await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent_address = silent.local_addr().unwrap();
    rig.apply_shipped_role();

    // Writes a kubeconfig with a new token, and a second context that leads to the silent listener.
    let file = rig.path().join("own").display().to_string();
    let renew = || {
        let text = rig.shipped_role_kubeconfig();
        let text = text.replace(
            "contexts: [",
            "contexts: [{name: silent, context: {cluster: silent, user: admin}}, ",
        );
        let silent_cluster =
            format!("  - {{name: silent, cluster: {{server: 'http://{silent_address}'}}}}\n");
        std::fs::write(&file, text + &silent_cluster).unwrap();
    };

    renew();
    let server = Server::start(&["--kubeconfig", &file, "--all-contexts"]).await;
    server.await_status("ok").await;

    rig.kubectl(&["-n", "nodeledger", "delete", "serviceaccount", "nodeledger"]);
    await_problem(&server, "rig", "refused the credentials").await;
    await_problem(&server, "silent", "No answer came").await;

    rig.kubectl(&["-n", "nodeledger", "create", "serviceaccount", "nodeledger"]);
    rig.create(&node("a", json!({}))).await;
    renew();
    server.await_count("/nodes", 1).await;
}
