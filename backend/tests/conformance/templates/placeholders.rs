//! Tests that a value which has not been filled in never reaches a cluster.

use serde_json::json;

use super::setup::{Force, apply, class, deploy, live_class, rig_with_karpenter, with};
use crate::support::Server;

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_placeholder_or_a_hidden_script_is_not_applied_even_with_force() {
    let rig = rig_with_karpenter().await;
    deploy(&rig, "kubectl", &class());
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    server.await_template("EC2NodeClass", |_| true).await;
    let force_value = async |field: &str, value: &str| {
        let preview = server.preview(&[with(class(), field, json!(value))]).await;
        apply(&server, &preview, Force::Yes).await
    };

    force_value("spec.role", "${KARPENTER_NODE_ROLE}")
        .await
        .assert_problem(422, "placeholder ${KARPENTER_NODE_ROLE}");
    force_value("spec.userData", "(hidden from viewers)")
        .await
        .assert_problem(422, "lacks its real value");

    let live = live_class(&rig).await;
    assert_eq!(live["metadata"]["generation"], 1);

    force_value("spec.userData", "#!/bin/sh\necho ${HOSTNAME}\n")
        .await
        .json(200);
}
