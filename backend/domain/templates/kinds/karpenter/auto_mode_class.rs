//! The kind NodeClass, which is the class of EKS Auto Mode, where AWS runs Karpenter.

use serde_json::{Value, json};

use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{Api, Home, Role, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{class_drift, disks, selectors, tags};
use crate::domain::templates::setting::{Setting, SettingGroup};

pub const AUTO_MODE_CLASS: TemplateKind = TemplateKind {
    name: "NodeClass",
    home: Home::Cluster(Api {
        group: "eks.amazonaws.com",
        versions: &["v1"],
        plural: "nodeclasses",
        resource: Resource::NodeClasses,
        hash_annotation: "eks.amazonaws.com/nodeclass-hash",
        is_karpenters: false,
        role: Role::Class { disks: data_volume },
    }),
    starters: &[Starter {
        id: "auto-mode",
        title: "NodeClass for EKS Auto Mode",
        source: include_str!("starters/auto-mode.yaml"),
    }],
    harmless_fields: include_str!("harmless.txt"),
    schema,
    check,
    form,
    settings,
    drift: class_drift::of_auto_mode_class,
};

const RESTRICTED_TAGS: [&str; 5] = [
    "karpenter.sh/provisioner-name",
    "karpenter.sh/nodepool",
    "karpenter.sh/nodeclaim",
    "karpenter.sh/managed-by",
    "eks.amazonaws.com/nodeclass",
];

fn data_volume(manifest: &Value) -> Vec<Disk> {
    let storage = Field::root(&manifest["spec"]["ephemeralStorage"]);
    vec![Disk {
        device: "Data volume".to_owned(),
        volume_type: storage.get("volumeType").text().unwrap_or("gp3").to_owned(),
        gib: disks::gib(&storage.get("size")),
        iops: storage.get("iops").int().unwrap_or(0),
        throughput: storage.get("throughput").int().unwrap_or(0),
    }]
}

fn schema(_version: &str) -> Value {
    let storage = object([
        ("iops", within(3_000..=16_000).by_default(3_000)),
        ("kmsKeyID", text()),
        ("size", disk_size().by_default("80Gi")),
        ("throughput", within(125..=1_000).by_default(125)),
    ]);
    let network_policy = one_of(&["DefaultAllow", "DefaultDeny"]).by_default("DefaultAllow");
    let event_logs = one_of(&["Enabled", "Disabled"]).by_default("Disabled");
    let snat_policy = one_of(&["Random", "Disabled"]).by_default("Random");

    object([
        ("ephemeralStorage", storage.by_default(json!({}))),
        ("instanceProfile", filled()),
        ("networkPolicy", network_policy),
        ("networkPolicyEventLogs", event_logs),
        ("role", filled()),
        ("securityGroupSelectorTerms!", selectors::groups_schema()),
        ("snatPolicy", snat_policy),
        ("subnetSelectorTerms!", selectors::subnets_schema()),
        ("tags", map(text())),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    if subject.has_crd {
        return;
    }
    let spec = subject.root.get("spec");

    if !spec.get("instanceProfile").exists() {
        findings.require(&spec.get("role"));
    }
    selectors::check_network(&spec, findings);
    tags::check(&spec.get("tags"), is_restricted_tag, findings);
}

fn is_restricted_tag(key: &str) -> bool {
    RESTRICTED_TAGS.contains(&key) || key.starts_with("kubernetes.io/cluster")
}

fn form(_manifest: &Value) -> Vec<Section> {
    let disk = [
        Entry::text("Size", "size"),
        Entry::number("IOPS", "iops"),
        Entry::number("MiB/s", "throughput"),
    ];

    let mut sections = vec![
        Section::fields("Identity", "spec", &[Entry::text("Role", "role")]),
        Section::fields("Disk", "spec.ephemeralStorage", &disk),
    ];
    sections.extend(selectors::network_sections());
    sections.push(tags::section());
    sections
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let storage = spec.get("ephemeralStorage");

    let disk = SettingGroup("Disk");
    let network = SettingGroup("Network");
    let mut settings = vec![
        disk.key_or(&storage, "size", "80Gi"),
        disk.key_or(&storage, "iops", "3000"),
        disk.key_or(&storage, "throughput", "125"),
        network.key_or(&spec, "networkPolicy", "DefaultAllow"),
        network.key_or(&spec, "snatPolicy", "Random"),
    ];
    settings.extend(tags::written_settings(&spec));
    settings
}
