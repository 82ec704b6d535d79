//! What has not been filled in never reaches a cluster.

use serde_json::{Value, json};

use super::{class, deploy, path, with, with_karpenter};
use crate::support::Server;

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_placeholder_or_a_hidden_script_is_not_applied_even_with_force() {
    let rig = with_karpenter().await;
    deploy(&rig, "kubectl", &class());
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    server.await_template("EC2NodeClass", |_| true).await;
    let apply = async |field: &str, value: &str| {
        let preview = server.preview(&[with(class(), field, json!(value))]).await;
        server
            .send(
                "POST",
                &path("previews", &preview, "/apply"),
                json!({"force": true}),
            )
            .await
    };

    apply("spec.role", "${KARPENTER_NODE_ROLE}")
        .await
        .assert_problem(422, "placeholder ${KARPENTER_NODE_ROLE}");
    apply("spec.userData", "(hidden from viewers)")
        .await
        .assert_problem(422, "lacks its real value");
    let live = rig
        .request(
            "GET",
            "/apis/karpenter.k8s.aws/v1/ec2nodeclasses/default",
            &Value::Null,
        )
        .await
        .unwrap();
    assert_eq!(live["metadata"]["generation"], 1);

    apply("spec.userData", "#!/bin/sh\necho ${HOSTNAME}\n")
        .await
        .json(200);
}
