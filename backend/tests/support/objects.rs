//! Kubernetes objects for tests.

use serde_json::{Value, json};

/// A self-managed Linux m5.large in us-east-1a, with more labels.
pub fn node(name: &str, labels: Value) -> Value {
    node_in(name, "us-east-1a", labels)
}

pub fn node_in(name: &str, zone: &str, labels: Value) -> Value {
    let mut all = json!({"node.kubernetes.io/instance-type": "m5.large", "kubernetes.io/os": "linux"});
    all.as_object_mut().unwrap().extend(labels.as_object().unwrap().clone());
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": all},
        "spec": {"providerID": format!("aws:///{zone}/i-{name}")},
        "status": {"capacity": {"cpu": "2", "memory": "8Gi", "pods": "29"}, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}
