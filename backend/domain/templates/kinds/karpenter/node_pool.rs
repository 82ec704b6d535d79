//! The kind NodePool, in v1beta1 and v1, which says which nodes Karpenter may launch and remove.

use serde_json::{Value, json};

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::shape::*;
use crate::domain::scheduling::budgets::{self, Budget};
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{Api, Home, Pool, Role, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::class_reference::{self, Mismatch};
use crate::domain::templates::kinds::karpenter::{
    kubelet, labels, pool_drift, release, requirements, taints,
};
use crate::domain::templates::setting::{Setting, SettingGroup};

pub const NODE_POOL: TemplateKind = TemplateKind {
    name: "NodePool",
    home: Home::Cluster(Api {
        group: "karpenter.sh",
        versions: &["v1", "v1beta1"],
        plural: "nodepools",
        resource: Resource::NodePools,
        hash_annotation: "karpenter.sh/nodepool-hash",
        is_karpenters: true,
        role: Role::Pool(Pool {
            node_label: "karpenter.sh/nodepool",
            class_of: class_reference::class_of,
            class_meant: class_reference::meant_by_node_pool,
        }),
    }),
    starters: &[
        Starter {
            id: "general",
            title: "NodePool for general use",
            source: include_str!("starters/general.yaml"),
        },
        Starter {
            id: "gpu",
            title: "NodePool for GPU jobs",
            source: include_str!("starters/gpu.yaml"),
        },
    ],
    harmless_fields: include_str!("harmless.txt"),
    schema,
    check,
    form,
    settings,
    drift: pool_drift::of_node_pool,
};

const DEFAULT_EXPIRY: &str = "720h";

/// The consolidation policies of an API version. The first is the default.
fn policies(version: &str) -> &'static [&'static str] {
    if version == "v1" {
        &["WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced"]
    } else {
        &["WhenUnderutilized", "WhenEmpty"]
    }
}

fn default_policy(version: &str) -> &'static str {
    policies(version)[0]
}

/// The path of `expireAfter` below `spec`, which has moved in v1.
fn expiry_path(version: &str) -> &'static str {
    if version == "v1" {
        "template.spec.expireAfter"
    } else {
        "disruption.expireAfter"
    }
}

/// The schema of `spec`. A name that ends in `!` marks a required field.
fn schema(version: &str) -> Value {
    let metadata = object([("labels", map(text())), ("annotations", map(text()))]);
    let template = object([("metadata", metadata), ("spec!", node_schema(version))]);

    let mut fields = vec![
        ("disruption", disruption_schema(version)),
        ("limits", map(quantity())),
        ("template!", template),
        ("weight", within(1..=100)),
    ];
    if version == "v1" {
        fields.push(("replicas", count()));
    }
    object(fields)
}

/// The schema of `template.spec`, which describes each node.
fn node_schema(version: &str) -> Value {
    let mut fields = vec![
        ("taints", taints::schema()),
        ("startupTaints", taints::schema()),
    ];

    if version == "v1" {
        let group = matching("^[^/]+$", "an API group, without a version");
        let class = object([("group!", group), ("kind!", filled()), ("name!", filled())]);
        let grace_period = matching(r"^(\d+[smh])+$", "a duration such as 48h");
        fields.extend([
            (
                "requirements!",
                requirements::schema(version).sized(0..=100),
            ),
            ("expireAfter", expiry_schema()),
            ("nodeClassRef!", class),
            ("terminationGracePeriod", grace_period),
        ]);
    } else {
        let class = object([("apiVersion", text()), ("kind", text()), ("name!", text())]);
        fields.extend([
            ("requirements!", requirements::schema(version).sized(0..=30)),
            ("nodeClassRef!", class),
            ("kubelet", kubelet::schema(version)),
            ("resources", object([])),
        ]);
    }
    object(fields)
}

fn expiry_schema() -> Value {
    duration_or_never().by_default(DEFAULT_EXPIRY)
}

fn disruption_schema(version: &str) -> Value {
    let policy = one_of(policies(version)).by_default(default_policy(version));
    let budgets = list(budget_schema(version))
        .sized(0..=50)
        .by_default(json!([{"nodes": "10%"}]));
    let mut fields = vec![("consolidationPolicy", policy), ("budgets", budgets)];

    if version == "v1" {
        fields.push(("consolidateAfter!", duration_or_never()));
        object(fields).by_default(json!({"consolidateAfter": "0s"}))
    } else {
        fields.push(("consolidateAfter", duration_or_never()));
        fields.push(("expireAfter", expiry_schema()));
        object(fields).by_default(json!({}))
    }
}

fn budget_schema(version: &str) -> Value {
    let nodes = matching(
        r"^(\d+|\d{1,2}%|100%)$",
        "a number of nodes, or a percentage up to 100%",
    );
    let schedule = matching(budgets::SCHEDULE_PATTERN, "a cron schedule of five fields");
    let duration = matching(
        r"^(\d+h|\d+m|\d+h\d+m)(0s)?$",
        "a duration in hours and minutes, such as 8h",
    );

    let mut fields = vec![
        ("nodes", nodes.by_default("10%")),
        ("schedule", schedule),
        ("duration", duration),
    ];
    if version == "v1" {
        let reason = one_of(&["Empty", "Underutilized", "Drifted"]);
        fields.push(("reasons", list(reason)));
    }
    object(fields)
}

fn check(subject: &Subject, findings: &mut Findings) {
    let spec = subject.root.get("spec");
    let version = subject.version;
    let budgets = spec.get("disruption.budgets").items();

    release::check_api_version(subject, findings);
    for budget in &budgets {
        check_schedule(&budget.get("schedule"), findings);
    }
    if let Some(mismatch) = Mismatch::of_pool(subject.root.value) {
        findings.warn(&mismatch.field, mismatch.consequence());
    }
    if subject.has_crd {
        return;
    }

    let node = spec.get("template.spec");
    requirements::check(&node.get("requirements"), version, findings);
    labels::check(&spec.get("template.metadata.labels"), version, findings);
    taints::check(&node, version, findings);
    kubelet::check(&node.get("kubelet"), version, findings);

    for budget in &budgets {
        if budget.get("schedule").exists() != budget.get("duration").exists() {
            findings.error(budget, "needs both schedule and duration, or neither");
        }
    }
    if version == "v1beta1" {
        check_beta_consolidation(&spec.get("disruption"), findings);
    }
    if version == "v1" && spec.get("replicas").exists() {
        check_static_pool(&spec, findings);
    }
}

fn check_schedule(schedule: &Field, findings: &mut Findings) {
    if schedule
        .text()
        .is_some_and(|text| !budgets::is_readable(text))
    {
        let message =
            "is not a schedule that can be read, and Karpenter then allows no disruption at all";
        findings.warn(schedule, message);
    }
}

fn check_beta_consolidation(disruption: &Field, findings: &mut Findings) {
    let policy = disruption.get("consolidationPolicy");
    if findings.is_unknown(&policy) {
        return;
    }

    let delay = disruption.get("consolidateAfter");
    if policy.text() == Some("WhenEmpty") {
        if !delay.exists() {
            findings.error(&delay, "is required with the policy WhenEmpty");
        }
    } else if delay.text().is_some_and(|text| text != "Never") {
        findings.error(
            &delay,
            "can only be Never with the policy WhenUnderutilized",
        );
    }
}

/// Checks a pool that has `replicas`, and so keeps a fixed number of nodes.
fn check_static_pool(spec: &Field, findings: &mut Findings) {
    let weight = spec.get("weight");
    if weight.exists() {
        findings.error_at_key(&weight, "cannot be set together with replicas");
    }

    for (resource, limit) in spec.get("limits").entries() {
        if resource != "nodes" {
            findings.error_at_key(
                &limit,
                "cannot be set together with replicas; only nodes can",
            );
        }
    }
}

fn form(manifest: &Value) -> Vec<Section> {
    let version = manifest::version(manifest);

    let general = [
        Entry::text("Node class", "template.spec.nodeClassRef.name"),
        Entry::number("Weight", "weight"),
        Entry::pairs("Limits", "limits"),
        Entry::pairs("Node labels", "template.metadata.labels"),
    ];
    let disruption = [
        Entry::choice(
            "Consolidation",
            "disruption.consolidationPolicy",
            policies(version),
        ),
        Entry::text("Consolidate after", "disruption.consolidateAfter"),
        Entry::text("Expire after", expiry_path(version)),
    ];
    let mut budget = vec![
        Entry::text("Nodes", "nodes"),
        Entry::text("Schedule, UTC", "schedule"),
        Entry::text("Duration", "duration"),
    ];
    if version == "v1" {
        budget.push(Entry::words("Reasons", "reasons"));
    }

    vec![
        requirements::section("spec.template.spec.requirements", version),
        taints::section("spec.template.spec.taints"),
        Section::fields("Class, limits and labels", "spec", &general),
        Section::fields("Disruption", "spec", &disruption),
        Section::list("Budgets", "spec.disruption.budgets", &budget),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let version = manifest::version(manifest);
    let policy = spec.get("disruption.consolidationPolicy");
    let delay = spec.get("disruption.consolidateAfter");
    let expiry = spec.get(expiry_path(version));

    let disruption = SettingGroup("Disruption");
    let mut settings = requirements::settings(manifest);
    settings.extend([
        disruption.field_or("Consolidation", &policy, default_policy(version)),
        disruption.field_or("Consolidate after", &delay, "0s"),
        disruption.field_or("Expire after", &expiry, DEFAULT_EXPIRY),
    ]);

    for budget in Budget::of_pool(manifest) {
        let mut setting = disruption.written("Budget", budget.to_string());
        setting.default = !spec.get("disruption.budgets").exists();
        settings.push(setting);
    }

    settings.extend(limit_settings(&spec.get("limits")));
    settings
}

/// The settings for a pool's map of limits by resource.
pub fn limit_settings(limits: &Field) -> Vec<Setting> {
    let group = SettingGroup("Limits");
    if limits.is_set() {
        group.entries(limits)
    } else {
        vec![group.by_default("All resources", "unlimited")]
    }
}
