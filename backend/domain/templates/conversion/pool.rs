//! Provisioner to NodePool, and NodePool to v1.

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;
use crate::domain::scheduling::budgets::Budget;
use crate::domain::scheduling::requirement;
use crate::domain::templates::conversion::options::ApiVersion;
use crate::domain::templates::conversion::{ALPHA_KUBELET, KUBELET, Work};
use crate::domain::templates::document::Source;

const CLASS: &str = "spec.template.spec.nodeClassRef";
const POLICY: &str = "spec.disruption.consolidationPolicy";
const AFTER: &str = "spec.disruption.consolidateAfter";

/// A number of seconds, or a placeholder for one, as a duration.
fn duration(ttl: Value) -> String {
    match ttl.as_i64() {
        Some(seconds) if seconds > 0 && seconds % 3_600 == 0 => format!("{}h", seconds / 3_600),
        Some(seconds) if seconds > 0 && seconds % 60 == 0 => format!("{}m", seconds / 60),
        Some(seconds) => format!("{seconds}s"),
        None => {
            let written = Field::root(&ttl).shown();
            // In `$TTLs`, the unit would be part of the variable's name.
            match written
                .strip_prefix('$')
                .filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
            {
                Some(name) => format!("${{{name}}}s"),
                None => format!("{written}s"),
            }
        }
    }
}

/// Returns an inline provider as a template of its own.
pub fn to_beta<'a>(work: &mut Work<'a>, to: ApiVersion) -> Option<Work<'a>> {
    work.set("apiVersion", "karpenter.sh/v1beta1");
    work.set("kind", "NodePool");
    move_requirements(work);
    rename_annotation(work);
    if work
        .take("spec.kubeletConfiguration.containerRuntime")
        .is_some()
    {
        work.note(
            "spec.kubeletConfiguration.containerRuntime",
            "has no equivalent; nodes always run containerd",
        );
    }
    for reserved in ["kubeReserved", "systemReserved"] {
        let amounts = work
            .manifest
            .pointer_mut(&format!("/spec/kubeletConfiguration/{reserved}"))
            .and_then(Value::as_object_mut);
        amounts
            .into_iter()
            .flatten()
            .for_each(|(_, amount)| *amount = Field::root(amount).shown().into());
    }
    for (old, new) in [
        ("labels", "template.metadata.labels"),
        ("annotations", "template.metadata.annotations"),
        ("taints", "template.spec.taints"),
        ("startupTaints", "template.spec.startupTaints"),
        ("limits.resources", "limits"),
    ] {
        work.shift(&format!("spec.{old}"), &format!("spec.{new}"));
    }
    if to == ApiVersion::V1beta1 {
        work.shift(ALPHA_KUBELET, KUBELET);
    } else if let Some(kubelet) = work.take_as_written(ALPHA_KUBELET) {
        // It moves on to the class, and gets its note then.
        work.set(KUBELET, kubelet);
    }
    move_disruption(work);

    let name = work
        .take("spec.providerRef")
        .map_or_else(|| work.name().into(), |reference| reference["name"].clone());
    work.set(
        CLASS,
        json!({"apiVersion": "karpenter.k8s.aws/v1beta1", "kind": "EC2NodeClass", "name": name}),
    );
    let Some(inline) = work.take("spec.provider") else {
        work.note(
            "spec.providerRef",
            format!("became {CLASS}, which names an EC2NodeClass"),
        );
        return None;
    };
    work.note(
        "spec.provider",
        "became an EC2NodeClass with the pool's name",
    );
    Some(Work::new(
        work.from,
        json!({"metadata": {"name": name}, "spec": inline}),
    ))
}

fn move_requirements(work: &mut Work) {
    const FIELD: &str = "spec.requirements";
    let written = work.take(FIELD).unwrap_or_default();
    let mut kept = Vec::new();
    for item in Field::root(&written).items() {
        let (key, mut requirement) = (item.get("key").shown(), item.value.clone());
        if key == "karpenter.k8s.aws/instance-pods" {
            work.note(
                FIELD,
                format!("loses {key}, which is no longer a label; more types may be launched"),
            );
            continue;
        }
        if requirement::stable_key(&key) != key {
            requirement["key"] = requirement::stable_key(&key).into();
            work.note(
                FIELD,
                format!("has {key} written as {}", requirement::stable_key(&key)),
            );
        }
        kept.push(requirement);
    }
    for default in requirement::alpha_defaults(&Field::root(&written)) {
        let part = |name: &str| Field::root(&default).get(name).shown();
        work.note(
            FIELD,
            format!(
                "gains {} {} {}, which was a default and is none any more",
                part("key"),
                part("operator"),
                part("values")
            ),
        );
        kept.push(default);
    }
    work.set("spec.template.spec.requirements", kept);
    work.note(FIELD, "moved to spec.template.spec.requirements");
}

fn rename_annotation(work: &mut Work) {
    let annotations = work
        .manifest
        .pointer_mut("/spec/annotations")
        .and_then(Value::as_object_mut);
    if let Some((value, annotations)) =
        annotations.and_then(|all| Some((all.remove("karpenter.sh/do-not-consolidate")?, all)))
    {
        annotations.insert("karpenter.sh/do-not-disrupt".to_owned(), value);
        work.note(
            "spec.annotations",
            "has do-not-consolidate written as do-not-disrupt, which also holds back drift",
        );
    }
}

fn move_disruption(work: &mut Work) {
    let consolidates = work
        .take("spec.consolidation")
        .is_some_and(|consolidation| consolidation["enabled"] == true);
    match work.take("spec.ttlSecondsAfterEmpty").map(duration) {
        _ if consolidates => {
            work.set(POLICY, "WhenUnderutilized");
            work.note("spec.consolidation", format!("became {POLICY}"));
        }
        after => {
            work.note("spec.ttlSecondsAfterEmpty", match &after {
                Some(after) => format!("became the policy WhenEmpty with consolidateAfter: {after}"),
                None => "is not set, so nodes were never removed. consolidateAfter: Never keeps that; the default would consolidate".to_owned(),
            });
            work.set(POLICY, "WhenEmpty");
            work.set(AFTER, after.as_deref().unwrap_or("Never"));
        }
    }
    let expiry = work.take("spec.ttlSecondsUntilExpired").map(duration);
    work.note(
        "spec.ttlSecondsUntilExpired",
        match &expiry {
            Some(expiry) => format!("became expireAfter: {expiry}"),
            None => "is not set, so nodes never expired. expireAfter: Never keeps that; the default is 720h".to_owned(),
        },
    );
    work.set(
        "spec.disruption.expireAfter",
        expiry.as_deref().unwrap_or("Never"),
    );
    work.note(
        "spec",
        "gets the default disruption budget: up to 10% of the nodes may go at once",
    );
}

/// Names a beta pool's class as v1 does.
pub fn name_class(work: &mut Work, source: &Source) {
    let class = work.take(CLASS).unwrap_or_default();
    let is_on_azure = source
        .documents
        .iter()
        .any(|other| other.kind.name == "AKSNodeClass" && class["name"] == other.name())
        || [work.get("spec.template.spec.requirements"), &class]
            .iter()
            .any(|part| part.to_string().contains("karpenter.azure.com"));
    let likely = if is_on_azure {
        "AKSNodeClass"
    } else {
        "EC2NodeClass"
    };
    let kind = class["kind"]
        .as_str()
        .filter(|kind| *kind != "AWSNodeTemplate")
        .unwrap_or(likely);
    let by_kind = if kind == "AKSNodeClass" {
        "karpenter.azure.com"
    } else {
        "karpenter.k8s.aws"
    };
    let group = class["apiVersion"]
        .as_str()
        .and_then(|written| written.split('/').next())
        .unwrap_or(by_kind);
    work.set(
        CLASS,
        json!({"group": group, "kind": kind, "name": class["name"]}),
    );
    if work.from.kind.name == "NodePool" {
        work.note(
            CLASS,
            format!("now names the group {group} and the kind {kind}, and no version"),
        );
    }
}

pub fn to_v1(work: &mut Work) {
    const EXPIRY: &str = "spec.disruption.expireAfter";
    let was_beta = work.from.kind.name == "NodePool";
    work.set("apiVersion", "karpenter.sh/v1");
    if work
        .take_as_written("spec.template.spec.resources")
        .is_some()
    {
        work.note(
            "spec.template.spec.resources",
            "has no equivalent, and is left out",
        );
    }
    if work.get(POLICY) != "WhenEmpty" {
        work.set(POLICY, "WhenEmptyOrUnderutilized");
        if work.get(AFTER).is_null() {
            work.set(AFTER, "0s");
        }
        if was_beta {
            work.note(
                POLICY,
                format!(
                    "is now WhenEmptyOrUnderutilized, with consolidateAfter: {}",
                    Field::root(work.get(AFTER)).shown()
                ),
            );
        }
    }
    let expiry = work.take(EXPIRY).unwrap_or_else(|| "720h".into());
    work.set("spec.template.spec.expireAfter", expiry.clone());
    let field = if was_beta {
        EXPIRY
    } else {
        "spec.ttlSecondsUntilExpired"
    };
    work.note(
        field,
        format!(
            "is now spec.template.spec.expireAfter: {}; changing it replaces every node",
            Field::root(&expiry).shown()
        ),
    );
    if expiry != "Never" {
        let budgets: Vec<_> = Budget::of_pool(&work.manifest)
            .iter()
            .map(Budget::to_string)
            .collect();
        work.note(
            field,
            format!(
                "expiry now ignores the disruption budgets ({}), and does not wait for a replacement",
                budgets.join("; ")
            ),
        );
    }
}
