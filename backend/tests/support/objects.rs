//! Builds the Kubernetes objects that tests create in a cluster.

use serde_json::{Value, json};

/// Builds the Node of a self-managed Linux m5.large in us-east-1a, with these further labels.
pub fn node(name: &str, labels: Value) -> Value {
    node_in(name, "us-east-1a", labels)
}

/// Builds the same Node as [`node`], in another zone.
pub fn node_in(name: &str, zone: &str, labels: Value) -> Value {
    let mut all_labels =
        json!({"node.kubernetes.io/instance-type": "m5.large", "kubernetes.io/os": "linux"});
    for (key, value) in labels.as_object().unwrap() {
        all_labels[key] = value.clone();
    }

    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": all_labels},
        "spec": {"providerID": format!("aws:///{zone}/i-{name}")},
        "status": {
            "capacity": {"cpu": "2", "memory": "8Gi", "pods": "29"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

/// Builds a Karpenter claim of the pool `web`, launched as the machine that [`node`] gives for
/// `node_name`. `conditions` has the type and reason of each true condition after `Launched`.
pub fn claim(version: &str, name: &str, node_name: &str, conditions: &[(&str, &str)]) -> Value {
    let is_machine = version == "v1alpha5";
    let kind = if is_machine { "Machine" } else { "NodeClaim" };
    let prefix = if is_machine { "Machine" } else { "" };

    let labels = json!({"karpenter.sh/nodepool": "web", "karpenter.sh/capacity-type": "on-demand"});
    let machine = node(node_name, labels);

    let mut all_conditions = vec![true_condition(&format!("{prefix}Launched"), "Launched")];
    for (condition_type, reason) in conditions {
        all_conditions.push(true_condition(&format!("{prefix}{condition_type}"), reason));
    }

    json!({
        "apiVersion": format!("karpenter.sh/{version}"),
        "kind": kind,
        "metadata": {"name": name, "labels": machine["metadata"]["labels"]},
        "spec": {
            "nodeClassRef": {
                "group": "karpenter.k8s.aws",
                "kind": "EC2NodeClass",
                "name": "default",
            },
            "requirements": [],
        },
        "status": {"providerID": machine["spec"]["providerID"], "conditions": all_conditions},
    })
}

fn true_condition(condition_type: &str, reason: &str) -> Value {
    json!({
        "type": condition_type,
        "status": "True",
        "reason": reason,
        "message": "",
        "lastTransitionTime": now(),
    })
}

/// Builds an event of Karpenter's about an object that the API server has stored.
pub fn event(on: &Value, reason: &str, message: &str) -> Value {
    let metadata = &on["metadata"];
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": "event-", "namespace": "default"},
        "involvedObject": {
            "kind": on["kind"],
            "namespace": metadata["namespace"],
            "name": metadata["name"],
            "uid": metadata["uid"],
        },
        "source": {"component": "karpenter"},
        "reason": reason,
        "message": message,
        "firstTimestamp": now(),
        "lastTimestamp": now(),
        "count": 1,
    })
}

/// Returns the time as Kubernetes writes it, to the second.
pub fn now() -> String {
    chrono::Utc::now().format("%Y-%m-%dT%H:%M:%SZ").to_string()
}
