//! What the tests of templates share: a cluster with Karpenter's CRDs, a pool, its node class, and
//! ways to change and preview them.

use serde_json::{Value, json};

use crate::conformance::data::install;
use crate::support::{ADMIN_TOKEN, Client, Reply, Rig, Server, id_of, objects, program, until};

/// Whether an apply may take over fields that another tool owns.
pub enum Force {
    Yes,
    No,
}

/// A machine that Karpenter has launched, as the API server has stored it.
pub struct Machine {
    pub node: Value,
    pub claim: Value,
}

pub async fn rig_with_karpenter() -> Rig {
    let rig = Rig::start().await;
    install(&rig, "v1");
    rig
}

/// Builds the node class `default`.
pub fn class() -> Value {
    json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {
            "role": "nodes",
            "amiSelectorTerms": [{"alias": "al2023@latest"}],
            "tags": {"team": "a"},
            "userData": "#!/bin/sh\necho s3cret\n",
            "subnetSelectorTerms": [{"id": "subnet-1"}],
            "securityGroupSelectorTerms": [{"id": "sg-1"}],
        },
    })
}

/// Builds the pool `web`, which uses the node class `default`.
pub fn pool() -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "web"},
        "spec": {
            "limits": {"cpu": "100"},
            "template": {"spec": {"nodeClassRef": class, "requirements": []}},
        },
    })
}

/// Sets a field of an object. `field` is a path with dots, such as `spec.limits.cpu`.
pub fn with(mut object: Value, field: &str, value: Value) -> Value {
    let mut place = &mut object;
    for name in field.split('.') {
        place = &mut place[name];
    }
    *place = value;
    object
}

/// Applies an object as a deployment tool does, under the name of this field manager.
pub fn deploy(rig: &Rig, manager: &str, object: &Value) {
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

/// Creates a ready node of the pool `web`, and its claim.
pub async fn launch(rig: &Rig, name: &str) -> Machine {
    let conditions = [("Initialized", "Initialized")];
    let claim = objects::claim("v1", &format!("claim-{name}"), name, &conditions);
    let claim = rig.create(&claim).await;
    let node = rig.create(&objects::node(name, json!({}))).await;
    Machine { node, claim }
}

/// Reads the node class from the API server.
pub async fn live_class(rig: &Rig) -> Value {
    let path = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses/default";
    rig.request("GET", path, &Value::Null).await.unwrap()
}

pub async fn apply(server: &Client, preview: &Value, force: Force) -> Reply {
    let body = json!({"force": matches!(force, Force::Yes)});
    server
        .post(&path("previews", preview, "/apply"), body)
        .await
}

/// Runs `template preview` with these flags, and returns its exit code and its first line.
pub async fn run_preview(server: &Server, object: &Value, flags: &[&str]) -> String {
    let file = server.home.path().join("change.yaml");
    std::fs::write(&file, object.to_string()).unwrap();

    let output = program(server.home.path())
        .env("NODELEDGER_TOKEN", ADMIN_TOKEN)
        .args(["template", "preview", file.to_str().unwrap()])
        .args(["--server", &server.base, "--cluster", "rig"])
        .args(flags)
        .output()
        .await
        .unwrap();

    let report = String::from_utf8(output.stdout).unwrap();
    format!(
        "{} {}",
        output.status.code().unwrap(),
        report.lines().next().unwrap_or_default()
    )
}

impl Client {
    /// Waits until the first template of this kind passes, and returns it.
    pub(super) async fn await_template(
        &self,
        kind: &str,
        passes: impl Fn(&Value) -> bool,
    ) -> Value {
        until(
            async || self.list(&format!("/templates?kind={kind}")).await,
            |found| found.first().is_some_and(&passes),
        )
        .await
        .remove(0)
    }

    /// Previews a change of these objects in the cluster `rig`.
    pub(super) async fn preview(&self, objects: &[Value]) -> Value {
        let documents: Vec<_> = objects.iter().map(Value::to_string).collect();
        let source = documents.join("\n---\n");
        self.post("/previews", json!({"cluster": "rig", "source": source}))
            .await
            .json(201)
    }
}

/// Returns the path of an item of a list, with `rest` after it.
pub fn path(list: &str, item: &Value, rest: &str) -> String {
    format!("/{list}/{}{rest}", id_of(item))
}
