//! The NodeClass of EKS Auto Mode.

use serde_json::{Value, json};

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kind::{Api, Home, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{drift, machine, selectors};
use crate::domain::templates::setting::Setting;

pub const AUTO_MODE_CLASS: TemplateKind = TemplateKind {
    name: "NodeClass",
    home: Home::Cluster(Api {
        group: "eks.amazonaws.com",
        versions: &["v1"],
        plural: "nodeclasses",
        resource: Resource::NodeClasses,
        hash_annotation: "eks.amazonaws.com/nodeclass-hash",
    }),
    starters: &[Starter {
        id: "auto-mode",
        title: "NodeClass for EKS Auto Mode",
        source: include_str!("starters/auto-mode.yaml"),
    }],
    schema,
    check,
    form,
    settings,
    drift: drift::of_auto_mode_class,
};

fn schema(_: &str) -> Value {
    let storage = object([
        ("iops", within(3_000..=16_000).by_default(3_000)),
        ("kmsKeyID", text()),
        ("size", disk_size().by_default("80Gi")),
        ("throughput", within(125..=1_000).by_default(125)),
    ]);
    object([
        ("ephemeralStorage", storage.by_default(json!({}))),
        ("instanceProfile", filled()),
        (
            "networkPolicy",
            one_of(&["DefaultAllow", "DefaultDeny"]).by_default("DefaultAllow"),
        ),
        (
            "networkPolicyEventLogs",
            one_of(&["Enabled", "Disabled"]).by_default("Disabled"),
        ),
        ("role", filled()),
        (
            "securityGroupSelectorTerms!",
            selectors::schema("sg", &["name"]),
        ),
        (
            "snatPolicy",
            one_of(&["Random", "Disabled"]).by_default("Random"),
        ),
        ("subnetSelectorTerms!", selectors::schema("subnet", &[])),
        ("tags", map(text())),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    let spec = subject.root.get("spec");
    if subject.has_crd {
        return;
    }
    findings.require(
        spec.get("role").exists() || spec.get("instanceProfile").exists(),
        &spec.get("role"),
        "is required",
    );
    selectors::check_network(&spec, findings);
    let own = [
        "karpenter.sh/provisioner-name",
        "karpenter.sh/nodepool",
        "karpenter.sh/nodeclaim",
        "karpenter.sh/managed-by",
        "eks.amazonaws.com/nodeclass",
    ];
    machine::check_tags(
        &spec.get("tags"),
        |key| own.contains(&key) || key.starts_with("kubernetes.io/cluster"),
        findings,
    );
}

fn form(_: &Value) -> Vec<Section> {
    use Control::*;
    let disk = [
        ("Size", "size", Text),
        ("IOPS", "iops", Number),
        ("MiB/s", "throughput", Number),
    ];
    let own = [
        Section::fields("Identity", "spec", &[("Role", "role", Text)]),
        Section::fields("Disk", "spec.ephemeralStorage", &disk),
    ];
    own.into_iter()
        .chain(selectors::network_sections())
        .chain([machine::tags_section()])
        .collect()
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let disk =
        [("size", "80Gi"), ("iops", "3000"), ("throughput", "125")].map(|(name, default)| {
            Setting::of(
                "Disk",
                name,
                &spec.get("ephemeralStorage").name(name),
                default,
            )
        });
    let network = [("networkPolicy", "DefaultAllow"), ("snatPolicy", "Random")]
        .map(|(name, default)| Setting::of("Network", name, &spec.get(name), default));
    disk.into_iter()
        .chain(network)
        .chain(machine::own_tags(&spec))
        .collect()
}
