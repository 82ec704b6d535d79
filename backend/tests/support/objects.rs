//! Kubernetes objects for tests.

use serde_json::{Value, json};

/// A self-managed Linux m5.large in us-east-1a, with more labels.
pub fn node(name: &str, labels: Value) -> Value {
    node_in(name, "us-east-1a", labels)
}

pub fn node_in(name: &str, zone: &str, labels: Value) -> Value {
    let mut all =
        json!({"node.kubernetes.io/instance-type": "m5.large", "kubernetes.io/os": "linux"});
    all.as_object_mut()
        .unwrap()
        .extend(labels.as_object().unwrap().clone());
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": all},
        "spec": {"providerID": format!("aws:///{zone}/i-{name}")},
        "status": {"capacity": {"cpu": "2", "memory": "8Gi", "pods": "29"}, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// A claim of the pool `web`, launched as the machine that [`node`] gives for `node_name`.
pub fn claim(version: &str, name: &str, node_name: &str, conditions: &[(&str, &str)]) -> Value {
    let (kind, prefix) = if version == "v1alpha5" {
        ("Machine", "Machine")
    } else {
        ("NodeClaim", "")
    };
    let machine = node(
        node_name,
        json!({"karpenter.sh/nodepool": "web", "karpenter.sh/capacity-type": "on-demand"}),
    );
    let conditions = [("Launched", "Launched")].iter().chain(conditions).map(|(name, reason)| {
        json!({"type": format!("{prefix}{name}"), "status": "True", "reason": reason, "message": "", "lastTransitionTime": now()})
    });
    json!({
        "apiVersion": format!("karpenter.sh/{version}"), "kind": kind,
        "metadata": {"name": name, "labels": machine["metadata"]["labels"]},
        "spec": {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}, "requirements": []},
        "status": {"providerID": machine["spec"]["providerID"], "conditions": conditions.collect::<Vec<_>>()},
    })
}

/// An event of Karpenter's on a stored object.
pub fn event(on: &Value, reason: &str, message: &str) -> Value {
    let metadata = &on["metadata"];
    json!({
        "apiVersion": "v1", "kind": "Event",
        "metadata": {"generateName": "event-", "namespace": "default"},
        "involvedObject": {"kind": on["kind"], "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        "source": {"component": "karpenter"}, "reason": reason, "message": message,
        "firstTimestamp": now(), "lastTimestamp": now(), "count": 1,
    })
}

pub fn now() -> String {
    chrono::Utc::now().format("%Y-%m-%dT%H:%M:%SZ").to_string()
}
