//! Outages, and credentials that run out.

use serde_json::{Value, json};

use crate::support::{Rig, Server, objects::node, project, until};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_outage_ends_nothing_and_collection_resumes() {
    let rig = Rig::start().await;
    let gone = rig.create(&node("gone", json!({}))).await;
    rig.create(&node("kept", json!({}))).await;
    let server = Server::watching(&rig, &[]).await;
    rig.down();
    let cluster = server.await_status("unreachable").await;
    assert!(
        cluster["problem"]
            .as_str()
            .unwrap()
            .contains("API server is running"),
        "{cluster}"
    );
    assert_eq!(server.list("/nodes").await.len(), 2);
    assert_eq!(server.get("/overview").await["unseen_nodes"], 2);
    assert_eq!(
        server.await_node("kept", |_| true).await["cost_lines"][0]["to"],
        cluster["watched_until"]
    );

    rig.up();
    rig.delete(&gone).await;
    rig.create(&node("new", json!({}))).await;
    server
        .await_node("gone", |node| node["ended_at"].is_string())
        .await;
    server.await_count("/nodes?state=all", 3).await;
    server.await_status("ok").await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn renewed_credentials_are_picked_up_and_a_silent_cluster_harms_no_other() {
    let rig = Rig::start().await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    rig.kubectl(&[
        "apply",
        "-f",
        &project("deploy/rbac.yaml").display().to_string(),
    ]);
    let file = rig.path().join("own").display().to_string();
    let renew = || {
        let token = rig.kubectl(&["-n", "nodeledger", "create", "token", "nodeledger"]);
        let text = rig.kubeconfig_with(&token);
        let text = text.replace(
            "contexts: [",
            "contexts: [{name: silent, context: {cluster: silent, user: admin}}, ",
        );
        std::fs::write(
            &file,
            format!(
                "{text}  - {{name: silent, cluster: {{server: 'http://{}'}}}}\n",
                silent.local_addr().unwrap()
            ),
        )
        .unwrap();
    };
    renew();
    let server = Server::start(&["--kubeconfig", &file, "--all-contexts"]).await;
    server.await_status("ok").await;
    let says = async |cluster: &str, words: &str| {
        until(
            async || server.get(&format!("/clusters/{cluster}")).await,
            |cluster: &Value| cluster["problem"].to_string().contains(words),
        )
        .await
    };

    rig.kubectl(&["-n", "nodeledger", "delete", "serviceaccount", "nodeledger"]);
    says("rig", "refused the credentials").await;
    says("silent", "No answer came").await;
    rig.kubectl(&["-n", "nodeledger", "create", "serviceaccount", "nodeledger"]);
    rig.create(&node("a", json!({}))).await;
    renew();
    server.await_count("/nodes", 1).await;
}
