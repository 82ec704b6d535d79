//! Converts a Provisioner to a NodePool of v1beta1, and such a pool to v1.

use serde_json::{Value, json};

use crate::domain::manifests::field::Field;
use crate::domain::scheduling::budgets::Budget;
use crate::domain::scheduling::requirement;
use crate::domain::templates::conversion::draft::Draft;
use crate::domain::templates::conversion::options::ApiVersion;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds::karpenter::aks_node_class::AKS_NODE_CLASS;
use crate::domain::templates::kinds::karpenter::aws_node_template::AWS_NODE_TEMPLATE;
use crate::domain::templates::kinds::karpenter::ec2_node_class::EC2_NODE_CLASS;

/// Where a Provisioner has the kubelet's settings.
pub const ALPHA_KUBELET: &str = "spec.kubeletConfiguration";
/// Where a NodePool of v1beta1 has the kubelet's settings.
pub const BETA_KUBELET: &str = "spec.template.spec.kubelet";

const CLASS: &str = "spec.template.spec.nodeClassRef";
const POLICY: &str = "spec.disruption.consolidationPolicy";
const DELAY: &str = "spec.disruption.consolidateAfter";
const ALPHA_DELAY: &str = "spec.ttlSecondsAfterEmpty";
const ALPHA_EXPIRY: &str = "spec.ttlSecondsUntilExpired";
const BETA_EXPIRY: &str = "spec.disruption.expireAfter";
const V1_EXPIRY: &str = "spec.template.spec.expireAfter";
const ALPHA_REQUIREMENTS: &str = "spec.requirements";
const REQUIREMENTS: &str = "spec.template.spec.requirements";

/// Converts a Provisioner. An inline provider is returned as an alpha template of its own.
pub fn to_beta<'a>(pool: &mut Draft<'a>, to: ApiVersion) -> Option<Draft<'a>> {
    pool.set("apiVersion", "karpenter.sh/v1beta1");
    pool.set("kind", "NodePool");

    move_requirements(pool);
    rename_annotation(pool);
    pool.move_field("spec.labels", "spec.template.metadata.labels");
    pool.move_field("spec.annotations", "spec.template.metadata.annotations");
    pool.move_field("spec.taints", "spec.template.spec.taints");
    pool.move_field("spec.startupTaints", "spec.template.spec.startupTaints");
    pool.move_field("spec.limits.resources", "spec.limits");
    move_kubelet(pool, to);

    move_consolidation(pool);
    move_ttl_until_expired(pool);
    let message = "gets the default disruption budget: up to 10% of the nodes may go at once";
    pool.note("spec", message);

    move_provider(pool)
}

fn move_requirements(pool: &mut Draft) {
    let taken = pool.take(ALPHA_REQUIREMENTS).unwrap_or_default();
    let written = Field::root(&taken);

    let mut requirements = Vec::new();
    for item in written.items() {
        let key = item.get("key").shown();
        if key == "karpenter.k8s.aws/instance-pods" {
            let message =
                format!("loses {key}, which is no longer a label; more types may be launched");
            pool.note(ALPHA_REQUIREMENTS, message);
            continue;
        }

        let mut converted = item.value.clone();
        let stable_key = requirement::stable_key(&key);
        if stable_key != key {
            converted["key"] = stable_key.into();
            pool.note(
                ALPHA_REQUIREMENTS,
                format!("has {key} written as {stable_key}"),
            );
        }
        requirements.push(converted);
    }

    for default in requirement::alpha_defaults(&written) {
        let key = shown(&default["key"]);
        let operator = shown(&default["operator"]);
        let values = shown(&default["values"]);
        let message =
            format!("gains {key} {operator} {values}, which was a default and is none any more");
        pool.note(ALPHA_REQUIREMENTS, message);
        requirements.push(default);
    }

    pool.set(REQUIREMENTS, requirements);
    pool.note(ALPHA_REQUIREMENTS, format!("moved to {REQUIREMENTS}"));
}

fn rename_annotation(pool: &mut Draft) {
    if let Some(Value::Object(annotations)) = pool.get_mut("spec.annotations")
        && let Some(value) = annotations.remove("karpenter.sh/do-not-consolidate")
    {
        annotations.insert("karpenter.sh/do-not-disrupt".to_owned(), value);
        let message =
            "has do-not-consolidate written as do-not-disrupt, which also holds back drift";
        pool.note("spec.annotations", message);
    }
}

fn move_kubelet(pool: &mut Draft, to: ApiVersion) {
    let runtime = format!("{ALPHA_KUBELET}.containerRuntime");
    if pool.take(&runtime).is_some() {
        pool.note(&runtime, "has no equivalent; nodes always run containerd");
    }

    // The newer CRDs take reserved amounts only as texts.
    for name in ["kubeReserved", "systemReserved"] {
        if let Some(Value::Object(amounts)) = pool.get_mut(&format!("{ALPHA_KUBELET}.{name}")) {
            for amount in amounts.values_mut() {
                *amount = shown(amount).into();
            }
        }
    }

    if to == ApiVersion::V1beta1 {
        pool.move_field(ALPHA_KUBELET, BETA_KUBELET);
    } else if let Some(kubelet) = pool.take_even_if_empty(ALPHA_KUBELET) {
        // The settings move on to the class, and get their note then.
        pool.set(BETA_KUBELET, kubelet);
    }
}

fn move_consolidation(pool: &mut Draft) {
    let consolidation = pool.take("spec.consolidation").unwrap_or_default();
    let ttl_after_empty = pool.take(ALPHA_DELAY);

    if consolidation["enabled"] == true {
        pool.set(POLICY, "WhenUnderutilized");
        pool.note("spec.consolidation", format!("became {POLICY}"));
        return;
    }

    pool.set(POLICY, "WhenEmpty");
    if let Some(ttl) = ttl_after_empty {
        let delay = duration(&ttl);
        let message = format!("became the policy WhenEmpty with consolidateAfter: {delay}");
        pool.note(ALPHA_DELAY, message);
        pool.set(DELAY, delay);
    } else {
        let message = "is not set, so nodes were never removed. \
            consolidateAfter: Never keeps that; the default would consolidate";
        pool.note(ALPHA_DELAY, message);
        pool.set(DELAY, "Never");
    }
}

fn move_ttl_until_expired(pool: &mut Draft) {
    if let Some(ttl) = pool.take(ALPHA_EXPIRY) {
        let expiry = duration(&ttl);
        pool.note(ALPHA_EXPIRY, format!("became expireAfter: {expiry}"));
        pool.set(BETA_EXPIRY, expiry);
    } else {
        let message = "is not set, so nodes never expired. \
            expireAfter: Never keeps that; the default is 720h";
        pool.note(ALPHA_EXPIRY, message);
        pool.set(BETA_EXPIRY, "Never");
    }
}

/// Writes a number of seconds, or a placeholder for one, as a duration.
fn duration(ttl: &Value) -> String {
    match ttl.as_i64() {
        Some(seconds) if seconds > 0 && seconds % 3_600 == 0 => format!("{}h", seconds / 3_600),
        Some(seconds) if seconds > 0 && seconds % 60 == 0 => format!("{}m", seconds / 60),
        Some(seconds) => format!("{seconds}s"),
        None => format!("{}s", with_braces(&shown(ttl))),
    }
}

/// Writes `$TTL` as `${TTL}`, so that a unit after it does not become part of the name.
fn with_braces(placeholder: &str) -> String {
    match placeholder.strip_prefix('$') {
        Some(name) if name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            format!("${{{name}}}")
        }
        _ => placeholder.to_owned(),
    }
}

/// Makes the pool name its class, and returns an inline provider as that class.
fn move_provider<'a>(pool: &mut Draft<'a>) -> Option<Draft<'a>> {
    let class_name = match pool.take("spec.providerRef") {
        Some(reference) => reference["name"].clone(),
        None => pool.name().into(),
    };
    let reference = json!({
        "apiVersion": "karpenter.k8s.aws/v1beta1",
        "kind": EC2_NODE_CLASS.name,
        "name": class_name,
    });
    pool.set(CLASS, reference);

    let Some(inline) = pool.take("spec.provider") else {
        pool.note(
            "spec.providerRef",
            format!("became {CLASS}, which names an EC2NodeClass"),
        );
        return None;
    };
    pool.note(
        "spec.provider",
        "became an EC2NodeClass with the pool's name",
    );
    let class = json!({
        "metadata": {"name": class_name},
        "spec": inline,
    });
    Some(Draft::derived_from(pool.input, class))
}

/// Gives a beta pool's reference the group and the kind of its class, which v1 requires.
pub fn complete_class_reference(pool: &mut Draft, source: &Source) {
    let written = pool.take(CLASS).unwrap_or_default();

    let kind = match written["kind"].as_str() {
        Some(kind) if kind != AWS_NODE_TEMPLATE.name => kind,
        _ if is_on_azure(pool, &written, source) => AKS_NODE_CLASS.name,
        _ => EC2_NODE_CLASS.name,
    };
    let group = match written["apiVersion"].as_str() {
        Some(api_version) => api_version.split('/').next().unwrap_or_default(),
        None if kind == AKS_NODE_CLASS.name => AKS_NODE_CLASS.group(),
        None => EC2_NODE_CLASS.group(),
    };

    let reference = json!({
        "group": group,
        "kind": kind,
        "name": written["name"],
    });
    pool.set(CLASS, reference);
    if !pool.was_provisioner() {
        let message = format!("now names the group {group} and the kind {kind}, and no version");
        pool.note(CLASS, message);
    }
}

/// Guesses the cloud of a pool whose reference does not have the kind of its class.
fn is_on_azure(pool: &Draft, reference: &Value, source: &Source) -> bool {
    let class_is_in_source = source.documents.iter().any(|document| {
        document.kind.name == AKS_NODE_CLASS.name && reference["name"] == document.name()
    });
    class_is_in_source || mentions_azure(pool.get(REQUIREMENTS)) || mentions_azure(reference)
}

fn mentions_azure(value: &Value) -> bool {
    value.to_string().contains(AKS_NODE_CLASS.group())
}

pub fn to_v1(pool: &mut Draft) {
    pool.set("apiVersion", "karpenter.sh/v1");

    let resources = "spec.template.spec.resources";
    if pool.take_even_if_empty(resources).is_some() {
        pool.note(resources, "has no equivalent, and is left out");
    }
    if pool.get(POLICY) != "WhenEmpty" {
        rename_policy(pool);
    }
    move_expiry(pool);
}

/// `WhenUnderutilized` has a new name in v1, and needs a delay.
fn rename_policy(pool: &mut Draft) {
    pool.set(POLICY, "WhenEmptyOrUnderutilized");
    if pool.get(DELAY).is_null() {
        pool.set(DELAY, "0s");
    }

    if !pool.was_provisioner() {
        let delay = shown(pool.get(DELAY));
        let message = format!("is now WhenEmptyOrUnderutilized, with consolidateAfter: {delay}");
        pool.note(POLICY, message);
    }
}

fn move_expiry(pool: &mut Draft) {
    let field_in_input = if pool.was_provisioner() {
        ALPHA_EXPIRY
    } else {
        BETA_EXPIRY
    };
    let value = pool.take(BETA_EXPIRY).unwrap_or_else(|| "720h".into());
    let expiry = shown(&value);

    pool.set(V1_EXPIRY, value);
    let message = format!("is now {V1_EXPIRY}: {expiry}; changing it replaces every node");
    pool.note(field_in_input, message);

    if expiry != "Never" {
        let budgets: Vec<_> = Budget::of_pool(&pool.manifest)
            .iter()
            .map(Budget::to_string)
            .collect();
        let message = format!(
            "expiry now ignores the disruption budgets ({}), and does not wait for a replacement",
            budgets.join("; ")
        );
        pool.note(field_in_input, message);
    }
}

/// A value as it is written in a note.
fn shown(value: &Value) -> String {
    Field::root(value).shown()
}
