//! AKSNodeClass, of Karpenter on Azure.

use serde_json::Value;

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kind::{Api, Home, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{drift, machine};
use crate::domain::templates::setting::Setting;

pub const AKS_NODE_CLASS: TemplateKind = TemplateKind {
    name: "AKSNodeClass",
    home: Home::Cluster(Api {
        group: "karpenter.azure.com",
        versions: &["v1beta1", "v1alpha2"],
        plural: "aksnodeclasses",
        resource: Resource::AksNodeClasses,
        hash_annotation: "karpenter.azure.com/aksnodeclass-hash",
    }),
    starters: &[Starter {
        id: "aks",
        title: "AKSNodeClass with Azure Linux",
        source: include_str!("starters/aks.yaml"),
    }],
    schema,
    check,
    form,
    settings,
    drift: drift::of_aks_node_class,
};

const FAMILIES: &[&str] = &["Ubuntu", "Ubuntu2204", "Ubuntu2404", "AzureLinux"];

fn schema(_: &str) -> Value {
    let unchecked = [
        "artifactStreaming",
        "gpu",
        "linuxOSConfig",
        "localDNS",
        "security",
    ]
    .map(|name| (name, anything()));
    let subnet = r"(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$";
    object(unchecked.into_iter().chain([
        ("fipsMode", one_of(&["FIPS", "Disabled"])),
        ("imageFamily", one_of(FAMILIES).by_default("Ubuntu")),
        ("kubelet", kubelet()),
        ("maxPods", within(10..=250)),
        ("osDiskSizeGB", within(30..=2048).by_default(128)),
        ("tags", map(text())),
        (
            "vnetSubnetID",
            matching(subnet, "the resource id of a subnet"),
        ),
    ]))
}

fn kubelet() -> Value {
    let words = [
        "containerLogMaxSize",
        "cpuCFSQuotaPeriod",
        "cpuManagerPolicy",
        "topologyManagerPolicy",
    ]
    .map(|name| (name, text()));
    object(words.into_iter().chain([
        ("allowedUnsafeSysctls", list(text())),
        ("containerLogMaxFiles", whole()),
        ("cpuCFSQuota", flag()),
        ("failSwapOn", flag()),
        ("imageGCHighThresholdPercent", within(0..=100)),
        ("imageGCLowThresholdPercent", within(0..=100)),
        ("podPidsLimit", whole()),
    ]))
}

fn check(subject: &Subject, findings: &mut Findings) {
    let spec = subject.root.get("spec");
    if subject.has_crd {
        return;
    }
    let is_numbered = spec.get("imageFamily").shown().starts_with("Ubuntu2");
    findings.require(
        spec.value["fipsMode"] != "FIPS" || !is_numbered,
        &spec.get("fipsMode"),
        "needs the family Ubuntu or AzureLinux",
    );
    for (key, value) in spec.get("tags").entries() {
        let holds = key.len() <= 512 && !key.contains(['<', '>', '%', '&', '?', '\\']);
        findings.require(
            holds,
            &value,
            "must have a key of at most 512 characters, without < > % & ? or \\",
        );
        findings.require(
            value.shown().len() <= 256,
            &value,
            "may have at most 256 characters",
        );
    }
}

fn form(_: &Value) -> Vec<Section> {
    use Control::*;
    let fields = [
        ("Image family", "imageFamily", Choice(FAMILIES)),
        ("OS disk, GB", "osDiskSizeGB", Number),
        ("Most pods", "maxPods", Number),
        ("Subnet", "vnetSubnetID", Text),
    ];
    vec![
        Section::fields("Machine", "spec", &fields),
        machine::tags_section(),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let family = if manifest::version(manifest) == "v1alpha2" {
        "the CRD's default Ubuntu"
    } else {
        "Ubuntu"
    };
    let machine = [
        Setting::of("Machine", "Image family", &spec.get("imageFamily"), family),
        Setting::of("Machine", "OS disk, GB", &spec.get("osDiskSizeGB"), "128"),
        Setting::of(
            "Machine",
            "Subnet",
            &spec.get("vnetSubnetID"),
            "the cluster's",
        ),
    ];
    machine
        .into_iter()
        .chain(machine::own_tags(&spec))
        .collect()
}
