//! The kind EC2NodeClass, in v1beta1 and v1, which is Karpenter's class on AWS.

use serde_json::{Value, json};

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{Api, Home, Role, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{
    advice, class_drift, disks, image_family, kubelet, machine, release, selectors, tags,
};
use crate::domain::templates::setting::Setting;

pub const EC2_NODE_CLASS: TemplateKind = TemplateKind {
    name: "EC2NodeClass",
    home: Home::Cluster(Api {
        group: "karpenter.k8s.aws",
        versions: &["v1", "v1beta1"],
        plural: "ec2nodeclasses",
        resource: Resource::Ec2NodeClasses,
        hash_annotation: "karpenter.k8s.aws/ec2nodeclass-hash",
        is_karpenters: true,
        role: Role::Class {
            disks: disks::of_class,
        },
    }),
    starters: &[
        Starter {
            id: "al2023",
            title: "EC2NodeClass with Amazon Linux 2023",
            source: include_str!("starters/al2023.yaml"),
        },
        Starter {
            id: "bottlerocket",
            title: "EC2NodeClass with Bottlerocket",
            source: include_str!("starters/bottlerocket.yaml"),
        },
    ],
    harmless_fields: include_str!("harmless.txt"),
    schema,
    check,
    form,
    settings,
    drift: class_drift::of_ec2_node_class,
};

const V1_FAMILIES: &[&str] = &[
    "AL2",
    "AL2023",
    "Bottlerocket",
    "Custom",
    "Windows2019",
    "Windows2022",
    "Windows2025",
];
const BETA_FAMILIES: &[&str] = &[
    "AL2",
    "AL2023",
    "Bottlerocket",
    "Custom",
    "Ubuntu",
    "Windows2019",
    "Windows2022",
];
const LONGEST_ALIAS: usize = 30;

fn schema(version: &str) -> Value {
    let mut fields = vec![
        ("associatePublicIPAddress", flag()),
        ("blockDeviceMappings", mappings_schema(version)),
        ("context", text()),
        ("detailedMonitoring", flag()),
        ("instanceProfile", filled()),
        ("instanceStorePolicy", one_of(&["RAID0"])),
        ("metadataOptions", metadata_options_schema(version)),
        ("role", filled()),
        ("securityGroupSelectorTerms!", selectors::groups_schema()),
        ("subnetSelectorTerms!", selectors::subnets_schema()),
        ("tags", map(text())),
        ("userData", text()),
    ];

    if version == "v1" {
        let images = selectors::schema("ami", &["alias", "name", "owner", "ssmParameter"]);
        let reservations = selectors::schema("cr", &["instanceMatchCriteria", "ownerID"]);
        fields.extend([
            ("amiFamily", one_of(V1_FAMILIES)),
            ("amiSelectorTerms!", images),
            (
                "capacityReservationSelectorTerms",
                reservations.sized(0..=30),
            ),
            ("connectionTracking", anything()),
            ("cpuOptions", anything()),
            ("ipPrefixCount", count()),
            ("kubelet", kubelet::schema(version)),
            ("networkInterfaces", list(anything())),
            ("placementGroupSelector", anything()),
        ]);
    } else {
        let images = selectors::schema("ami", &["name", "owner"]);
        fields.push(("amiFamily!", one_of(BETA_FAMILIES)));
        fields.push(("amiSelectorTerms", images.sized(0..=30)));
    }
    object(fields)
}

fn mappings_schema(version: &str) -> Value {
    let mut ebs = disks::shared_ebs_fields();
    ebs.push(("volumeSize", disk_size()));
    ebs.push(("volumeType", one_of(disks::VOLUME_TYPES)));
    if version == "v1" {
        ebs.push(("volumeInitializationRate", within(100..=300)));
    }

    let mapping = object([
        ("deviceName", text()),
        ("ebs", object(ebs)),
        ("rootVolume", flag()),
    ]);
    list(mapping).sized(0..=50)
}

fn metadata_options_schema(version: &str) -> Value {
    let switch = one_of(machine::SWITCH);
    let default_hop_limit = if version == "v1" { 1 } else { 2 };
    let hop_limit = within(1..=64).by_default(default_hop_limit);

    let options = object([
        ("httpEndpoint", switch.clone().by_default("enabled")),
        ("httpProtocolIPv6", switch.by_default("disabled")),
        ("httpPutResponseHopLimit", hop_limit),
        ("httpTokens", one_of(machine::TOKENS).by_default("required")),
    ]);
    options.by_default(json!({}))
}

fn check(subject: &Subject, findings: &mut Findings) {
    let spec = subject.root.get("spec");
    let version = subject.version;

    release::check_api_version(subject, findings);
    advice::check(&spec, version, findings);
    if subject.has_crd {
        return;
    }

    let role = spec.get("role");
    if role.exists() == spec.get("instanceProfile").exists() {
        findings.error_at_key(&role, "or instanceProfile must be set, and not both");
    }

    selectors::check_network(&spec, findings);
    selectors::check(
        &spec.get("capacityReservationSelectorTerms"),
        &["id"],
        findings,
    );
    check_image(&spec, version, findings);
    tags::check(
        &spec.get("tags"),
        |key| tags::is_restricted(key, version),
        findings,
    );
    kubelet::check(&spec.get("kubelet"), version, findings);
    check_mappings(&spec.get("blockDeviceMappings").items(), findings);
}

fn check_image(spec: &Field, version: &str, findings: &mut Findings) {
    let family = spec.get("amiFamily");
    let terms = spec.get(selectors::IMAGES);
    selectors::check(&terms, &["id", "alias"], findings);

    if version != "v1" {
        if family.text() == Some("Custom") && !terms.is_set() {
            findings.error(&terms, "is required when amiFamily is Custom");
        }
        return;
    }

    let items = terms.items();
    if let Some(alias) = items
        .iter()
        .map(|term| term.get("alias"))
        .find(Field::exists)
    {
        if items.len() > 1 {
            findings.error_at_key(&alias, "must be the only term");
        }
        check_alias(&alias, &family, findings);
    } else if terms.value.is_array() && !family.exists() {
        findings.error(&family, "is required unless the image is chosen by alias");
    }
}

/// Checks an alias such as `al2023@latest`, and that `amiFamily` agrees with it.
fn check_alias(alias: &Field, family: &Field, findings: &mut Findings) {
    let written = alias.shown();
    let (_, release) = written.split_once('@').unwrap_or_default();

    let is_well_formed = !release.is_empty() && written.len() <= LONGEST_ALIAS;
    let named_family = match image_family::of_alias(&written) {
        Some(named_family) if is_well_formed => named_family,
        _ => {
            let message = "must be al2, al2023, bottlerocket or windows2019, 2022 or 2025, \
                then @ and a version or latest";
            findings.error(alias, message);
            return;
        }
    };

    if named_family.starts_with("Windows") && release != "latest" {
        findings.error(alias, "must end in @latest for Windows");
    }
    if family
        .text()
        .is_some_and(|family| family != named_family && family != "Custom")
    {
        let message = format!("must be {named_family} or Custom, to go with the alias");
        findings.error(family, message);
    }
}

fn check_mappings(mappings: &[Field], findings: &mut Findings) {
    let root_volumes = mappings
        .iter()
        .filter(|mapping| mapping.value["rootVolume"] == true);
    for further_root in root_volumes.skip(1) {
        findings.error(
            &further_root.get("rootVolume"),
            "may be true for one disk only",
        );
    }

    for mapping in mappings {
        let ebs = mapping.get("ebs");
        if ebs.exists() {
            check_ebs(&ebs, findings);
        }
    }
}

fn check_ebs(ebs: &Field, findings: &mut Findings) {
    let has_snapshot = ebs.get("snapshotID").exists();

    let size = ebs.get("volumeSize");
    if !size.exists() && !has_snapshot {
        findings.error(&size, "is required without a snapshotID");
    }
    if size
        .quantity()
        .is_some_and(|bytes| bytes > disks::MOST_BYTES.into())
    {
        findings.error(&size, "must be at most 64T");
    }

    let rate = ebs.get("volumeInitializationRate");
    if rate.exists() && !has_snapshot {
        findings.error_at_key(&rate, "needs a snapshotID");
    }
}

fn form(manifest: &Value) -> Vec<Section> {
    let is_v1 = manifest::version(manifest) == "v1";

    let families = if is_v1 { V1_FAMILIES } else { BETA_FAMILIES };
    let identity = [
        Entry::choice("Image family", "amiFamily", families),
        Entry::text("Role", "role"),
        Entry::text("Instance profile", "instanceProfile"),
    ];

    let mut image = Vec::new();
    if is_v1 {
        image.push(Entry::text("Alias", "alias"));
    }
    image.extend([
        Entry::text("Id", "id"),
        Entry::text("Name", "name"),
        Entry::text("Owner", "owner"),
        Entry::pairs("Tags", "tags"),
    ]);

    let mut sections = vec![
        Section::fields("Family and identity", "spec", &identity),
        Section::list("Images", "spec.amiSelectorTerms", &image),
    ];
    sections.extend(selectors::network_sections());
    sections.extend(machine::sections());
    sections
}

fn settings(manifest: &Value) -> Vec<Setting> {
    machine::settings(&Field::root(&manifest["spec"]), manifest::version(manifest))
}
