//! The pools and node classes of a cluster, before and after a change.

use serde_json::{Value, json};

use crate::domain::templates::live::LiveObject;

/// The fields of a class that choose its subnets, in the newer and in the alpha API.
const SUBNET_SELECTORS: [&str; 2] = ["subnetSelectorTerms", "subnetSelector"];
const IMAGE_SELECTORS: [&str; 3] = ["amiSelectorTerms", "amiSelector", "amiFamily"];

/// A cluster's object, with as much of its status as a plan reads.
pub fn with_status(object: &LiveObject) -> Value {
    let mut manifest = object.manifest.clone();
    if let Some(deleting_at) = object.deleting_at {
        manifest["metadata"]["deletionTimestamp"] = json!(deleting_at);
    }

    let mut conditions = Vec::new();
    if object.problems.iter().any(|text| is_about_ready(text)) {
        conditions.push(json!({"type": "Ready", "status": "False"}));
    }
    let architectures = &object.resolved.architectures;
    let of_images = json!({"key": "kubernetes.io/arch", "values": architectures});
    manifest["status"] = json!({
        "subnets": object.resolved.subnets,
        "amis": [{"requirements": [of_images]}],
        "conditions": conditions,
    });
    manifest
}

fn is_about_ready(problem: &str) -> bool {
    problem.split(':').next() == Some("Ready")
}

pub fn is_same_object(one: &Value, other: &Value) -> bool {
    one["kind"] == other["kind"] && one["metadata"]["name"] == other["metadata"]["name"]
}

/// The present templates, with the changed ones in place of their namesakes.
pub fn after_change(present: &[Value], changed: &[Value]) -> Vec<Value> {
    let mut templates = present.to_vec();
    for manifest in changed {
        match templates
            .iter_mut()
            .find(|old| is_same_object(old, manifest))
        {
            Some(old) => *old = successor(old, manifest),
            None => templates.push(successor(&Value::Null, manifest)),
        }
    }
    templates
}

/// A changed class keeps its subnets and its images unless it chooses others. It is taken to become
/// ready, since the change may be what mends it. A status that the user wrote does not count.
fn successor(old: &Value, new: &Value) -> Value {
    let keeps = |fields: &[&str]| {
        let mut fields = fields.iter();
        fields.all(|field| old["spec"][field] == new["spec"][field])
    };
    let mut status = json!({});
    if keeps(&SUBNET_SELECTORS) {
        status["subnets"] = old["status"]["subnets"].clone();
    }
    if keeps(&IMAGE_SELECTORS) {
        status["amis"] = old["status"]["amis"].clone();
    }
    let mut manifest = new.clone();
    manifest["status"] = status;
    manifest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(name: &str, subnet: &str) -> Value {
        json!({
            "kind": "EC2NodeClass",
            "metadata": {"name": name},
            "spec": {"subnetSelectorTerms": [{"id": subnet}]},
        })
    }

    #[test]
    fn a_changed_class_keeps_its_zones_unless_it_chooses_other_subnets() {
        let mut present = [class("same", "subnet-1"), class("moved", "subnet-1")];
        for class in &mut present {
            class["status"] = json!({"subnets": [{"zone": "us-east-1a"}]});
        }
        let changed = [
            class("new", "subnet-1"),
            class("moved", "subnet-2"),
            class("same", "subnet-1"),
        ];

        let after = after_change(&present, &changed);
        let zones: Vec<_> = after
            .iter()
            .map(|class| class["status"]["subnets"][0]["zone"].as_str())
            .collect();
        assert_eq!(zones, [Some("us-east-1a"), None, None]);
    }
}
