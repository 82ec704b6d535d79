//! Reads how many pods a workload wants, and what they are like. Its schema has been checked.

use serde_json::{Value, json};

use crate::collect::kubernetes::kinds::manifest;
use crate::collect::plans::kinds::Kind;
use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::cluster_objects::VolumeClaim;
use crate::domain::plans::replicas::{Autoscaler, ClaimTemplate, Workload};

/// Reads a workload whose `metadata` has its name and its namespace, and adds the claims of its
/// pods' ephemeral volumes to a list.
pub fn read(
    kind: Kind,
    object: &Value,
    ephemeral_claims: &mut Vec<VolumeClaim>,
) -> Result<Workload, Invalid> {
    let spec = &object["spec"];
    let mut workload = Workload {
        name: name_of(object, object["kind"].as_str(), &object["metadata"]),
        owner: controller_of(object),
        replicas: number(&spec["replicas"]),
        ..Workload::default()
    };

    let mut template_field = "spec.template";
    let mut template = &spec["template"];
    match kind {
        Kind::StatefulSet => {
            workload.first_ordinal = number(&spec["ordinals"]["start"]).unwrap_or(0);
            workload.claims = claim_templates(spec);
        }
        Kind::Job => {
            workload.replicas = Some(parallel_pods(spec, &object["status"]));
            workload.lets_pods_finish = spec["suspend"] != true;
        }
        Kind::CronJob => {
            let job = &spec["jobTemplate"]["spec"];
            let is_suspended = spec["suspend"] == true;
            let pods = parallel_pods(job, &Value::Null);
            workload.replicas = Some(if is_suspended { 0 } else { pods });
            workload.lets_pods_finish = true;
            template_field = "spec.jobTemplate.spec.template";
            template = &job["template"];
        }
        _ => {}
    }

    let reference = &spec["workloadRef"];
    if reference.is_object() {
        workload.template_from = Some(name_of(object, reference["kind"].as_str(), reference));
    } else if template.is_null() {
        return Err(Invalid::field(template_field, "is required"));
    } else {
        let pod = pod_of(object, template);
        let in_template = |fault| below(template_field, fault);
        workload.template = Some(manifest::pod(&pod).map_err(in_template)?);
        ephemeral_claims.extend(ephemeral_claims_of(&pod).map_err(in_template)?);
    }
    Ok(workload)
}

/// The claims of a Pod's ephemeral volumes. Few have any, so the others are not read again.
pub fn ephemeral_claims_of(pod: &Value) -> Result<Vec<VolumeClaim>, Invalid> {
    let mut volumes = pod["spec"]["volumes"].as_array().into_iter().flatten();
    if !volumes.any(|volume| volume["ephemeral"].is_object()) {
        return Ok(Vec::new());
    }
    manifest::ephemeral_claims(pod)
}

pub fn autoscaler(object: &Value) -> Result<Autoscaler, Invalid> {
    let spec = &object["spec"];
    let least = number(&spec["minReplicas"]).unwrap_or(1);
    let most = number(&spec["maxReplicas"]).unwrap_or(u32::MAX);
    if most < least {
        let message = "must be at least minReplicas";
        return Err(Invalid::field("spec.maxReplicas", message));
    }
    let target = &spec["scaleTargetRef"];
    Ok(Autoscaler {
        target: name_of(object, target["kind"].as_str(), target),
        least,
        most,
    })
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// `namespace/Kind/name`, for what has the `name` of `named` and is in the namespace of `object`.
fn name_of(object: &Value, kind: Option<&str>, named: &Value) -> String {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let name = named["name"].as_str().unwrap_or_default();
    format!("{namespace}/{}/{name}", kind.unwrap_or_default())
}

fn controller_of(object: &Value) -> Option<String> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    let owner = owners.iter().find(|owner| owner["controller"] == true)?;
    Some(name_of(object, owner["kind"].as_str(), owner))
}

/// How many pods a Job runs at once from now on.
fn parallel_pods(spec: &Value, status: &Value) -> u32 {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    let has_ended = conditions.any(|condition| {
        let is_end = condition["type"] == "Complete" || condition["type"] == "Failed";
        is_end && condition["status"] == "True"
    });
    if has_ended || spec["suspend"] == true {
        return 0;
    }

    let parallelism = number(&spec["parallelism"]).unwrap_or(1);
    let succeeded = number(&status["succeeded"]).unwrap_or(0);
    match number(&spec["completions"]) {
        Some(completions) => parallelism.min(completions.saturating_sub(succeeded)),
        // The workers of a queue are not replaced once one of them has succeeded.
        None if succeeded > 0 => 0,
        None => parallelism,
    }
}

fn claim_templates(spec: &Value) -> Vec<ClaimTemplate> {
    let mut claims = Vec::new();
    for claim in spec["volumeClaimTemplates"]
        .as_array()
        .into_iter()
        .flatten()
    {
        let name = claim["metadata"]["name"].as_str().unwrap_or_default();
        claims.push(ClaimTemplate {
            name: name.to_owned(),
            storage_class: claim["spec"]["storageClassName"]
                .as_str()
                .map(str::to_owned),
        });
    }
    claims
}

/// The Pod that a workload would make. It counts under the same name as the pods that run.
fn pod_of(workload: &Value, template: &Value) -> Value {
    let metadata = &workload["metadata"];
    let owner = json!({"kind": workload["kind"], "name": metadata["name"], "controller": true});
    json!({
        "metadata": {
            "name": metadata["name"],
            "namespace": metadata["namespace"],
            "creationTimestamp": metadata["creationTimestamp"],
            "labels": template["metadata"]["labels"],
            "annotations": template["metadata"]["annotations"],
            "ownerReferences": [owner],
        },
        "spec": template["spec"],
    })
}

fn below(parent: &str, fault: Invalid) -> Invalid {
    let field = match &fault.field {
        Some(field) => format!("{parent}.{field}"),
        None => parent.to_owned(),
    };
    Invalid::field(&field, fault.message)
}
