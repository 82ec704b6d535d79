//! A folder in which to run `nodeledger plan`, with a small catalogue, and manifests to give it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{assert_contains, program};

pub const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ARCH: &str = "kubernetes.io/arch";

/// A class, and a pool of on-demand machines.
pub const POOL: &str = "\
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: nodes-${CLUSTER_NAME}
  amiSelectorTerms: [{alias: al2023@v20250101}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: shop}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: shop}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
";

/// Three pods of one core.
pub const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 3
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        resources:
          requests:
            cpu: 1
            memory: 1Gi
";

pub struct Run {
    pub code: Option<i32>,
    pub printed: String,
    pub errors: String,
}

impl Run {
    pub async fn of(command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        Self {
            code: output.status.code(),
            printed: String::from_utf8(output.stdout).unwrap(),
            errors: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn assert_refused(&self, error: &str) {
        assert_eq!(self.code, Some(1), "{}{}", self.printed, self.errors);
        assert_contains(&self.errors, error);
        assert_eq!(self.printed, "");
    }

    #[track_caller]
    pub fn plan(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}", self.errors);
        serde_json::from_str(&self.printed).unwrap()
    }
}

/// It starts with `types.json` and `pool.yaml`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("types.json", json!(catalog()).to_string());
        folder.write("pool.yaml", POOL);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn copy_catalog(&self, from: &Path) {
        self.write("types.json", fs::read(from).unwrap());
    }

    /// Prepares to run `nodeledger plan` with only these arguments.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = program(self.0.path());
        command.current_dir(&self.0).arg("plan").args(args);
        command
    }

    /// Plans with the folder's catalogue.
    pub async fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command(args).args(["--catalog", "types.json"])).await
    }

    pub async fn json(&self, args: &[&str]) -> Value {
        let args = [args, &["--output", "json"]].concat();
        self.run(&args).await.plan()
    }

    /// Plans one text with the pool.
    pub async fn plan_text(&self, content: impl AsRef<[u8]>) -> Value {
        self.write("app.yaml", content);
        self.json(&["pool.yaml", "app.yaml"]).await
    }
}

/// The items of a list. Null has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn as_lines(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

/// How many pods a plan starts, on new nodes and on today's, by workload.
pub fn started(plan: &Value) -> Value {
    let launches = items(&plan["launches"]).iter();
    let on_new_nodes = launches.flat_map(|launch| items(&launch["workloads"]));
    let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
    for entry in on_new_nodes.chain(items(&plan["placements"])) {
        let workload = entry["workload"].as_str().unwrap();
        *counts.entry(workload).or_default() += entry["pods"].as_u64().unwrap();
    }
    json!(counts)
}

pub fn notes(plan: &Value) -> String {
    plan["not_checked"].to_string()
}

/// Types of 2 to 16 cores with 4 GiB for each, at $0.05 a core, and at $0.04 on arm64.
pub fn catalog() -> Vec<Value> {
    let mut types = Vec::new();
    for (family, arch, cents) in [("m6i", "amd64", 5), ("m6g", "arm64", 4)] {
        for (size, cores) in [("large", 2), ("xlarge", 4), ("2xlarge", 8), ("4xlarge", 16)] {
            let name = format!("{family}.{size}");
            let resources = |millis: i32| {
                let memory = format!("{}Gi", 4 * cores);
                json!({"cpu": format!("{millis}m"), "memory": memory, "pods": "20"})
            };
            types.push(json!({
                "name": name,
                "labels": {
                    "node.kubernetes.io/instance-type": name,
                    ARCH: arch,
                    "kubernetes.io/os": "linux",
                    "topology.kubernetes.io/region": "us-east-1",
                },
                "capacity": resources(1_000 * cores),
                "allocatable": resources(1_000 * cores - 100),
                "zones": ZONES,
                "price_per_hour": {
                    "on-demand": format!("0.{:02}", cents * cores),
                    "spot": format!("0.{:02}", 2 * cores),
                },
            }));
        }
    }
    types
}

/// A ready, on-demand Node of the pool `general`.
pub fn node(name: &str, instance_type: &str, zone: &str) -> Value {
    let types = catalog();
    let known = types.iter().find(|own| own["name"] == instance_type);
    let known = known.unwrap();

    let mut labels = known["labels"].clone();
    labels[ZONE] = json!(zone);
    labels[HOSTNAME] = json!(name);
    labels["karpenter.sh/nodepool"] = json!("general");
    labels["karpenter.sh/capacity-type"] = json!("on-demand");
    labels["karpenter.sh/registered"] = json!("true");
    labels["karpenter.sh/initialized"] = json!("true");
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {
            "capacity": known["capacity"],
            "allocatable": known["allocatable"],
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

/// The template of a pod with the label `app`, and one container of that name.
pub fn template(app: &str, cpu: &str) -> Value {
    let resources = json!({"requests": {"cpu": cpu, "memory": "1Gi"}});
    let container = json!({"name": app, "image": "example.com/app:1", "resources": resources});
    json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [container]}})
}

/// An object of the namespace `shop`.
pub fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop"});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn deployment(name: &str, replicas: u32, cpu: &str) -> Value {
    let spec = json!({"replicas": replicas, "template": template(name, cpu)});
    object("apps/v1", "Deployment", name, spec)
}

/// A Pod of a Deployment, with what its controller and an API server add.
pub fn running_pod(app: &str, index: u32, cpu: &str, node: &str) -> Value {
    let mut spec = template(app, cpu)["spec"].take();
    spec["nodeName"] = json!(node);
    spec["priority"] = json!(1_000);
    spec["tolerations"] = json!([
        {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"},
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"},
    ]);

    let mut pod = object("v1", "Pod", &format!("{app}-7d4b9-{index}"), spec);
    pod["metadata"]["labels"] = json!({"app": app, "pod-template-hash": "7d4b9"});
    pod["metadata"]["ownerReferences"] = owned_by("ReplicaSet", &format!("{app}-7d4b9"));
    pod["status"] = json!({
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    pod
}

pub fn owned_by(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": true}])
}
