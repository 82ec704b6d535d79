//! The kind AKSNodeClass, which is Karpenter's class on Azure.

use serde_json::Value;

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{Api, Home, Role, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{class_drift, tags};
use crate::domain::templates::setting::{Setting, SettingGroup};

pub const AKS_NODE_CLASS: TemplateKind = TemplateKind {
    name: "AKSNodeClass",
    home: Home::Cluster(Api {
        group: "karpenter.azure.com",
        versions: &["v1beta1", "v1alpha2"],
        plural: "aksnodeclasses",
        resource: Resource::AksNodeClasses,
        hash_annotation: "karpenter.azure.com/aksnodeclass-hash",
        is_karpenters: false,
        role: Role::Class {
            disks: |_| Vec::new(),
        },
    }),
    starters: &[Starter {
        id: "aks",
        title: "AKSNodeClass with Azure Linux",
        source: include_str!("starters/aks.yaml"),
    }],
    harmless_fields: include_str!("harmless.txt"),
    schema,
    check,
    form,
    settings,
    drift: class_drift::of_aks_node_class,
};

const FAMILIES: &[&str] = &["Ubuntu", "Ubuntu2204", "Ubuntu2404", "AzureLinux"];
const SUBNET_ID: &str = concat!(
    r"(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+",
    r"/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$",
);

fn schema(_version: &str) -> Value {
    object([
        ("artifactStreaming", anything()),
        ("fipsMode", one_of(&["FIPS", "Disabled"])),
        ("gpu", anything()),
        ("imageFamily", one_of(FAMILIES).by_default("Ubuntu")),
        ("kubelet", kubelet_schema()),
        ("linuxOSConfig", anything()),
        ("localDNS", anything()),
        ("maxPods", within(10..=250)),
        ("osDiskSizeGB", within(30..=2048).by_default(128)),
        ("security", anything()),
        ("tags", map(text())),
        (
            "vnetSubnetID",
            matching(SUBNET_ID, "the resource id of a subnet"),
        ),
    ])
}

fn kubelet_schema() -> Value {
    object([
        ("allowedUnsafeSysctls", list(text())),
        ("containerLogMaxFiles", whole()),
        ("containerLogMaxSize", text()),
        ("cpuCFSQuota", flag()),
        ("cpuCFSQuotaPeriod", text()),
        ("cpuManagerPolicy", text()),
        ("failSwapOn", flag()),
        ("imageGCHighThresholdPercent", within(0..=100)),
        ("imageGCLowThresholdPercent", within(0..=100)),
        ("podPidsLimit", whole()),
        ("topologyManagerPolicy", text()),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    if subject.has_crd {
        return;
    }
    let spec = subject.root.get("spec");

    let fips_mode = spec.get("fipsMode");
    let names_ubuntu_release = spec.get("imageFamily").shown().starts_with("Ubuntu2");
    if fips_mode.text() == Some("FIPS") && names_ubuntu_release {
        findings.error(&fips_mode, "needs the family Ubuntu or AzureLinux");
    }

    for (key, value) in spec.get("tags").entries() {
        if key.len() > 512 || key.contains(['<', '>', '%', '&', '?', '\\']) {
            let message = "must have a key of at most 512 characters, without < > % & ? or \\";
            findings.error(&value, message);
        }
        if value.shown().len() > 256 {
            findings.error(&value, "may have at most 256 characters");
        }
    }
}

fn form(_manifest: &Value) -> Vec<Section> {
    let machine = [
        Entry::choice("Image family", "imageFamily", FAMILIES),
        Entry::number("OS disk, GB", "osDiskSizeGB"),
        Entry::number("Most pods", "maxPods"),
        Entry::text("Subnet", "vnetSubnetID"),
    ];
    vec![
        Section::fields("Machine", "spec", &machine),
        tags::section(),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let default_family = match manifest::version(manifest) {
        "v1alpha2" => "the CRD's default Ubuntu",
        _ => "Ubuntu",
    };

    let machine = SettingGroup("Machine");
    let mut settings = vec![
        machine.field_or("Image family", &spec.get("imageFamily"), default_family),
        machine.field_or("OS disk, GB", &spec.get("osDiskSizeGB"), "128"),
        machine.field_or("Subnet", &spec.get("vnetSubnetID"), "the cluster's"),
    ];
    settings.extend(tags::written_settings(&spec));
    settings
}
