//! Provisioner, the alpha pool.

use serde_json::Value;

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kind::{Api, Home, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{
    aws_node_template, drift, kubelet, machine, names, node_pool, requirements,
};
use crate::domain::templates::schema;
use crate::domain::templates::setting::Setting;

pub const PROVISIONER: TemplateKind = TemplateKind {
    name: "Provisioner",
    home: Home::Cluster(Api {
        group: "karpenter.sh",
        versions: &["v1alpha5"],
        plural: "provisioners",
        resource: Resource::Provisioners,
        hash_annotation: "karpenter.sh/provisioner-hash",
    }),
    starters: &[Starter {
        id: "provisioner",
        title: "Provisioner, for Karpenter up to 0.32",
        source: include_str!("starters/provisioner.yaml"),
    }],
    schema: spec_schema,
    check,
    form,
    settings,
    drift: drift::of_pool,
};

fn spec_schema(version: &str) -> Value {
    object(requirements::fields(version).into_iter().chain([
        ("annotations", map(text())),
        ("consolidation", object([("enabled", flag())])),
        ("kubeletConfiguration", kubelet::schema(true)),
        ("labels", map(text())),
        ("limits", object([("resources", map(quantity()))])),
        ("provider", anything()),
        (
            "providerRef",
            object([("apiVersion", text()), ("kind", text()), ("name!", text())]),
        ),
        ("ttlSecondsAfterEmpty", whole()),
        ("ttlSecondsUntilExpired", whole()),
        ("weight", within(1..=100)),
    ]))
}

fn check(subject: &Subject, findings: &mut Findings) {
    let (spec, version) = (subject.root.get("spec"), subject.version);
    names::check_alpha_name(&subject.root, findings);
    let (inline, named) = (spec.get("provider"), spec.get("providerRef"));
    findings.require(
        inline.exists() != named.exists(),
        &named,
        "or provider must be set, and not both",
    );
    if inline.value.is_object() {
        schema::check_built_in(&aws_node_template::schema(), &inline, findings);
        aws_node_template::check_provider(subject, &inline, findings);
        for field in ["userData", "amiSelector", "detailedMonitoring"]
            .map(|name| inline.get(name))
            .iter()
            .filter(|field| field.exists())
        {
            findings.doubt(
                field,
                "has no effect in an inline provider; use an AWSNodeTemplate",
            );
        }
    }
    let ttls = [
        spec.get("ttlSecondsAfterEmpty"),
        spec.get("ttlSecondsUntilExpired"),
    ];
    ttls.iter().for_each(|ttl| {
        findings.require(
            ttl.int().is_none_or(|seconds| seconds >= 0),
            ttl,
            "may not be negative",
        )
    });
    findings.reject_unless(
        !ttls[0].exists() || spec.value["consolidation"]["enabled"] != true,
        &ttls[0],
        "cannot be set together with consolidation",
    );
    requirements::check_labels(&spec.get("labels"), version, findings);
    requirements::check(&spec.get("requirements"), version, findings);
    requirements::check_taints(&spec, version, findings);
    kubelet::check(&spec.get("kubeletConfiguration"), true, findings);
}

fn form(_: &Value) -> Vec<Section> {
    use Control::*;
    let own = [
        Section::fields(
            "Template, limits and labels",
            "spec",
            &[
                ("Node template", "providerRef.name", Text),
                ("Weight", "weight", Number),
                ("Limits", "limits.resources", Pairs),
                ("Node labels", "labels", Pairs),
            ],
        ),
        Section::fields(
            "Disruption",
            "spec",
            &[
                ("Consolidation", "consolidation.enabled", Flag),
                (
                    "Seconds until an empty node goes",
                    "ttlSecondsAfterEmpty",
                    Number,
                ),
                (
                    "Seconds until a node expires",
                    "ttlSecondsUntilExpired",
                    Number,
                ),
            ],
        ),
    ];
    requirements::sections("v1alpha5")
        .into_iter()
        .chain(own)
        .collect()
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let disruption = vec![
        Setting::of(
            "Disruption",
            "Consolidation",
            &spec.get("consolidation.enabled"),
            "false",
        ),
        Setting::of(
            "Disruption",
            "Seconds until an empty node goes",
            &spec.get("ttlSecondsAfterEmpty"),
            "never",
        ),
        Setting::of(
            "Disruption",
            "Seconds until a node expires",
            &spec.get("ttlSecondsUntilExpired"),
            "never",
        ),
    ];
    let inline = Some(spec.get("provider"))
        .filter(Field::exists)
        .map(|inline| machine::settings(&inline, "v1alpha1"));
    [
        node_pool::requirement_settings(manifest),
        disruption,
        node_pool::limit_settings(&spec.get("limits.resources")),
        inline.unwrap_or_default(),
    ]
    .concat()
}
