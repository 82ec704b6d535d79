//! Node templates, with Karpenter's own CRDs and other people's manifests.

mod applying;
mod files;
mod placeholders;
mod previewing;

use serde_json::{Value, json};

use super::install;
use crate::support::{Client, Rig, objects, until};

async fn with_karpenter() -> Rig {
    let rig = Rig::start().await;
    install(&rig, "v1");
    rig
}

fn class() -> Value {
    json!({
        "apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"},
        "spec": {
            "role": "nodes", "amiSelectorTerms": [{"alias": "al2023@latest"}], "tags": {"team": "a"}, "userData": "#!/bin/sh\necho s3cret\n",
            "subnetSelectorTerms": [{"id": "subnet-1"}], "securityGroupSelectorTerms": [{"id": "sg-1"}],
        },
    })
}

fn pool() -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "web"},
        "spec": {"limits": {"cpu": "100"}, "template": {"spec": {"nodeClassRef": class, "requirements": []}}},
    })
}

fn with(mut object: Value, field: &str, value: Value) -> Value {
    *field
        .split('.')
        .fold(&mut object, |object, name| &mut object[name]) = value;
    object
}

/// Applies an object as a deployer does.
fn deploy(rig: &Rig, manager: &str, object: &Value) {
    rig.run(
        &rig.path().join("kubectl"),
        &[
            "apply",
            "--server-side",
            "--force-conflicts",
            "--field-manager",
            manager,
            "-f",
            "-",
        ],
        &object.to_string(),
    );
}

/// A ready node of the pool `web`, and its claim.
async fn launch(rig: &Rig, name: &str) -> [Value; 2] {
    let claim = rig
        .create(&objects::claim(
            "v1",
            &format!("claim-{name}"),
            name,
            &[("Initialized", "Initialized")],
        ))
        .await;
    [rig.create(&objects::node(name, json!({}))).await, claim]
}

impl Client {
    async fn await_template(&self, kind: &str, passes: impl Fn(&Value) -> bool) -> Value {
        until(
            async || self.list(&format!("/templates?kind={kind}")).await,
            |found| found.first().is_some_and(&passes),
        )
        .await
        .remove(0)
    }

    async fn preview(&self, objects: &[Value]) -> Value {
        let source = objects
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join("\n---\n");
        self.send(
            "POST",
            "/previews",
            json!({"cluster": "rig", "source": source}),
        )
        .await
        .json(201)
    }
}

fn path(list: &str, item: &Value, rest: &str) -> String {
    format!("/{list}/{}{rest}", item["id"].as_str().unwrap())
}
