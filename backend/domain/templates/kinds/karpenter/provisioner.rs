//! The kind Provisioner, which is the pool of Karpenter's alpha API.
//!
//! It names an AWSNodeTemplate in `providerRef`, or has such a template's `spec` inline, in
//! `provider`. Its rules were in a webhook, so ours apply with a CRD too.

use serde_json::Value;

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{Api, Home, Pool, Role, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{
    aws_node_template, class_reference, kubelet, labels, machine, names, node_pool, pool_drift,
    release, requirements, taints,
};
use crate::domain::templates::rules::structure;
use crate::domain::templates::setting::{Setting, SettingGroup};

pub const PROVISIONER: TemplateKind = TemplateKind {
    name: "Provisioner",
    home: Home::Cluster(Api {
        group: "karpenter.sh",
        versions: &[VERSION],
        plural: "provisioners",
        resource: Resource::Provisioners,
        hash_annotation: "karpenter.sh/provisioner-hash",
        is_karpenters: true,
        role: Role::Pool(Pool {
            node_label: "karpenter.sh/provisioner-name",
            class_of: class_reference::class_of,
            class_meant: class_reference::meant_by_provisioner,
        }),
    }),
    starters: &[Starter {
        id: "provisioner",
        title: "Provisioner, for Karpenter up to 0.32",
        source: include_str!("starters/provisioner.yaml"),
    }],
    harmless_fields: include_str!("harmless.txt"),
    schema,
    check,
    form,
    settings,
    drift: pool_drift::of_provisioner,
};

/// The only API version of this kind.
const VERSION: &str = "v1alpha5";

const EMPTY_TTL_LABEL: &str = "Seconds until an empty node goes";
const EXPIRY_TTL_LABEL: &str = "Seconds until a node expires";

fn schema(_version: &str) -> Value {
    let reference = object([("apiVersion", text()), ("kind", text()), ("name!", text())]);
    object([
        ("annotations", map(text())),
        ("consolidation", object([("enabled", flag())])),
        ("kubeletConfiguration", kubelet::schema(VERSION)),
        ("labels", map(text())),
        ("limits", object([("resources", map(quantity()))])),
        ("provider", anything()),
        ("providerRef", reference),
        ("requirements", requirements::schema(VERSION)),
        ("startupTaints", taints::schema()),
        ("taints", taints::schema()),
        ("ttlSecondsAfterEmpty", whole()),
        ("ttlSecondsUntilExpired", whole()),
        ("weight", within(1..=100)),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    let spec = subject.root.get("spec");

    release::check_api_version(subject, findings);
    names::check_alpha_name(&subject.root, findings);
    check_provider(subject, &spec, findings);
    check_ttls(&spec, findings);
    labels::check(&spec.get("labels"), VERSION, findings);
    requirements::check(&spec.get("requirements"), VERSION, findings);
    taints::check(&spec, VERSION, findings);
    kubelet::check(&spec.get("kubeletConfiguration"), VERSION, findings);
}

fn check_provider(subject: &Subject, spec: &Field, findings: &mut Findings) {
    let inline = spec.get("provider");
    let reference = spec.get("providerRef");
    if inline.exists() == reference.exists() {
        findings.error(&reference, "or provider must be set, and not both");
    }
    if !inline.value.is_object() {
        return;
    }

    structure::check_built_in(&aws_node_template::spec_schema(), &inline, findings);
    aws_node_template::check_spec(subject, &inline, findings);

    for name in ["userData", "amiSelector", "detailedMonitoring"] {
        let field = inline.get(name);
        if field.exists() {
            let message = "has no effect in an inline provider; use an AWSNodeTemplate";
            findings.warn_at_key(&field, message);
        }
    }
}

fn check_ttls(spec: &Field, findings: &mut Findings) {
    let after_empty = spec.get("ttlSecondsAfterEmpty");
    let until_expired = spec.get("ttlSecondsUntilExpired");
    for ttl in [&after_empty, &until_expired] {
        if ttl.int().is_some_and(|seconds| seconds < 0) {
            findings.error(ttl, "may not be negative");
        }
    }

    if after_empty.exists() && spec.value["consolidation"]["enabled"] == true {
        findings.error_at_key(&after_empty, "cannot be set together with consolidation");
    }
}

fn form(_manifest: &Value) -> Vec<Section> {
    let general = [
        Entry::text("Node template", "providerRef.name"),
        Entry::number("Weight", "weight"),
        Entry::pairs("Limits", "limits.resources"),
        Entry::pairs("Node labels", "labels"),
    ];
    let disruption = [
        Entry::flag("Consolidation", "consolidation.enabled"),
        Entry::number(EMPTY_TTL_LABEL, "ttlSecondsAfterEmpty"),
        Entry::number(EXPIRY_TTL_LABEL, "ttlSecondsUntilExpired"),
    ];

    vec![
        requirements::section("spec.requirements", VERSION),
        taints::section("spec.taints"),
        Section::fields("Template, limits and labels", "spec", &general),
        Section::fields("Disruption", "spec", &disruption),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);

    let disruption = SettingGroup("Disruption");
    let mut settings = requirements::settings(manifest);
    settings.extend([
        disruption.field_or("Consolidation", &spec.get("consolidation.enabled"), "false"),
        disruption.field_or(EMPTY_TTL_LABEL, &spec.get("ttlSecondsAfterEmpty"), "never"),
        disruption.field_or(
            EXPIRY_TTL_LABEL,
            &spec.get("ttlSecondsUntilExpired"),
            "never",
        ),
    ]);
    settings.extend(node_pool::limit_settings(&spec.get("limits.resources")));

    let inline = spec.get("provider");
    if inline.exists() {
        settings.extend(machine::settings(&inline, aws_node_template::VERSION));
    }
    settings
}
