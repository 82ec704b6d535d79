//! Tests what happens when a cluster is rebuilt at the same address, and so has a new UID.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{Rig, Server, id_of, until};

const POOL: &str = "
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: web}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: []
";

/// Rebuilds the cluster while the server is stopped. Returns the UID that waits to be accepted.
async fn rebuild(rig: &Rig, server: &mut Server) -> Value {
    server.stop(Signal::SIGTERM).await;
    rig.rebuild();
    server.start_again().await;
    let cluster = until(
        async || server.get("/clusters/rig").await,
        |cluster| cluster["changed_uid"].is_string(),
    )
    .await;
    cluster["changed_uid"].clone()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_rebuilt_cluster_is_offered_its_old_history_even_after_it_was_connected_as_a_new_one() {
    let rig = Rig::start().await;
    rig.create(&node("old", json!({}))).await;
    let mut server = Server::watching(&rig, &[]).await;
    let new_uid = rebuild(&rig, &mut server).await;

    let as_new = json!({"name": "second", "kubeconfig": rig.kubeconfig_text()});
    let refusal = server.post("/clusters", as_new.clone()).await;
    refusal.assert_problem(409, "accept the new UID");
    assert_eq!(refusal.json(409)["code"], "cluster-was-rebuilt");

    // The user takes the other way that the refusal names, and then thinks better of it.
    let archive = json!({"archived": true});
    server
        .patch("/clusters/rig", archive.clone())
        .await
        .json(200);
    server.post("/clusters", as_new).await.json(201);
    let carry_on = json!({"archived": false, "accept_uid": new_uid});
    let too_early = server.patch("/clusters/rig", carry_on.clone()).await;
    too_early.assert_problem(409, "already connected");

    server.patch("/clusters/second", archive).await.json(200);
    server.patch("/clusters/rig", carry_on).await.json(200);
    server.await_status("ok").await;
    server.await_end("old").await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_preview_from_before_a_rebuild_is_not_applied() {
    let rig = Rig::start().await;
    rig.install("NodePool", "v1").await;
    let mut server = Server::watching(&rig, &["--allow-apply"]).await;
    let request = json!({"cluster": "rig", "source": POOL});
    let preview = server.post("/previews", request).await.json(201);
    assert_eq!(preview["valid"], true);

    let new_uid = rebuild(&rig, &mut server).await;
    rig.install("NodePool", "v1").await;
    server
        .patch("/clusters/rig", json!({"accept_uid": new_uid}))
        .await
        .json(200);
    server.await_status("ok").await;

    let apply = format!("/previews/{}/apply", id_of(&preview));
    let refusal = server.post(&apply, json!({})).await;
    refusal.assert_problem(409, "rig has been rebuilt. Make a new one.");
}
