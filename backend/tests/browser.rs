//! The pages in Chromium. The steps are in `frontend/tests`.

use serde_json::json;

use crate::support::{Rig, Server, objects::node, project};

pub async fn play(script: &str, server: &mut Server, rig: Option<&Rig>) {
    let mut node = tokio::process::Command::new("node");
    node.arg(project("frontend/tests").join(script)).env("SETUP_LINK", server.setup_link().await);
    let output = node.envs(rig.map(|rig| ("RIG", rig.path()))).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
#[ignore = "needs Chromium and a control plane"]
async fn a_new_user_connects_a_cluster_signs_in_filters_nodes_and_opens_one() {
    let rig = Rig::start().await;
    for name in ["web-1", "web-2", "db-1"] {
        rig.create(&node(name, json!({}))).await;
    }
    play("first-visit.js", &mut Server::start(&[]).await, Some(&rig)).await;
}
