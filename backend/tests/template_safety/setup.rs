//! What the tests of templates' safety share: objects to put in a cluster, and the calls that read,
//! save, preview and apply them.

use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::{Client, Reply, Rig, Server, id_of, objects, program, until};

/// Every planted secret has this word, and nothing else does.
pub const SECRET: &str = "hush";

/// Builds the node class `default`, with this boot script.
pub fn class(script: &str) -> Value {
    json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {
            "role": "nodes",
            "amiSelectorTerms": [{"alias": "al2023@v20260101"}],
            "userData": script,
            "subnetSelectorTerms": [{"id": "subnet-1"}],
            "securityGroupSelectorTerms": [{"id": "sg-1"}],
        },
    })
}

/// Builds the pool `web`, which uses the node class `default`.
pub fn pool(weight: i32) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "web"},
        "spec": {
            "weight": weight,
            "template": {"spec": {"nodeClassRef": class, "requirements": []}},
        },
    })
}

pub async fn rig_with_karpenter() -> Rig {
    let rig = Rig::start().await;
    for kind in ["NodePool", "NodeClaim", "EC2NodeClass"] {
        rig.install(kind, "v1").await;
    }

    rig
}

/// Creates a ready node of the pool `web`, and its claim.
pub async fn launch(rig: &Rig, claim_name: &str, node_name: &str) {
    let conditions = [("Initialized", "Initialized")];
    rig.create(&objects::claim("v1", claim_name, node_name, &conditions))
        .await;
    rig.create(&objects::node(node_name, json!({}))).await;
}

/// Returns a caller whose token has this role.
pub async fn with_role(server: &Server, role: &str) -> Client {
    let token = server
        .post("/tokens", json!({"name": role, "role": role}))
        .await
        .json(201);
    server
        .stranger()
        .with_token(token["token"].as_str().unwrap())
}

/// Waits until the only template of a kind passes, and returns it.
pub async fn template_of(server: &Client, kind: &str, passes: impl Fn(&Value) -> bool) -> Value {
    let list = async || server.list(&format!("/templates?kind={kind}")).await;
    until(list, |found| found.first().is_some_and(&passes))
        .await
        .remove(0)
}

/// Previews a change of these objects in the cluster `rig`.
pub async fn preview(server: &Client, objects: &[&Value]) -> Value {
    let documents: Vec<_> = objects.iter().map(ToString::to_string).collect();
    let source = documents.join("\n---\n");
    server
        .post("/previews", json!({"cluster": "rig", "source": source}))
        .await
        .json(201)
}

/// Applies a preview, with force.
pub async fn apply(server: &Client, preview: &Value) -> Reply {
    let path = format!("/previews/{}/apply", id_of(preview));
    server.post(&path, json!({"force": true})).await
}

/// Saves a text as the next revision of a template.
pub async fn save(server: &Client, template: &Value, source: &str) -> Value {
    let path = format!("/templates/{}", id_of(template));
    let current = server.get(&path).await;
    let edit = json!({"source": source, "base_revision": current["latest_revision"]});
    server
        .post(&format!("{path}/revisions"), edit)
        .await
        .json(201)
}

/// Returns a backup of the whole database, as text.
pub async fn backup(server: &Server, args: &[&str]) -> String {
    let output = program(server.home.path())
        .args(["backup", "-"])
        .args(args)
        .output()
        .await
        .unwrap();
    let mut text = String::new();
    GzDecoder::new(&output.stdout[..])
        .read_to_string(&mut text)
        .unwrap();
    text
}
