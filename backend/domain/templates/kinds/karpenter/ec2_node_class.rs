//! EC2NodeClass, v1beta1 and v1.

use serde_json::{Value, json};

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kind::{Api, Home, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{advice, drift, kubelet, machine, selectors};

pub const EC2_NODE_CLASS: TemplateKind = TemplateKind {
    name: "EC2NodeClass",
    home: Home::Cluster(Api {
        group: "karpenter.k8s.aws",
        versions: &["v1", "v1beta1"],
        plural: "ec2nodeclasses",
        resource: Resource::Ec2NodeClasses,
        hash_annotation: "karpenter.k8s.aws/ec2nodeclass-hash",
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
    schema,
    check,
    form,
    settings: |manifest| {
        machine::settings(&Field::root(&manifest["spec"]), manifest::version(manifest))
    },
    drift: drift::of_ec2_node_class,
};

fn families(version: &str) -> &'static [&'static str] {
    match version {
        "v1" => &[
            "AL2",
            "AL2023",
            "Bottlerocket",
            "Custom",
            "Windows2019",
            "Windows2022",
            "Windows2025",
        ],
        _ => &[
            "AL2",
            "AL2023",
            "Bottlerocket",
            "Custom",
            "Ubuntu",
            "Windows2019",
            "Windows2022",
        ],
    }
}

fn schema(version: &str) -> Value {
    let is_v1 = version == "v1";
    let mut ebs = machine::ebs_fields(disk_size());
    ebs.extend(is_v1.then(|| ("volumeInitializationRate", within(100..=300))));
    let options = object([
        (
            "httpEndpoint",
            one_of(machine::SWITCH).by_default("enabled"),
        ),
        (
            "httpProtocolIPv6",
            one_of(machine::SWITCH).by_default("disabled"),
        ),
        (
            "httpPutResponseHopLimit",
            within(1..=64).by_default(if is_v1 { 1 } else { 2 }),
        ),
        ("httpTokens", one_of(machine::TOKENS).by_default("required")),
    ]);
    let shared = [
        ("associatePublicIPAddress", flag()),
        (
            "blockDeviceMappings",
            list(object([
                ("deviceName", text()),
                ("ebs", object(ebs)),
                ("rootVolume", flag()),
            ]))
            .sized(0..=50),
        ),
        ("context", text()),
        ("detailedMonitoring", flag()),
        ("instanceProfile", filled()),
        ("instanceStorePolicy", one_of(&["RAID0"])),
        ("metadataOptions", options.by_default(json!({}))),
        ("role", filled()),
        (
            "securityGroupSelectorTerms!",
            selectors::schema("sg", &["name"]),
        ),
        ("subnetSelectorTerms!", selectors::schema("subnet", &[])),
        ("tags", map(text())),
        ("userData", text()),
    ];
    let own = match is_v1 {
        true => vec![
            ("amiFamily", one_of(families(version))),
            (
                "amiSelectorTerms!",
                selectors::schema("ami", &["alias", "name", "owner", "ssmParameter"]),
            ),
            (
                "capacityReservationSelectorTerms",
                selectors::schema("cr", &["instanceMatchCriteria", "ownerID"]).sized(0..=30),
            ),
            ("connectionTracking", anything()),
            ("cpuOptions", anything()),
            ("ipPrefixCount", count()),
            ("kubelet", kubelet::schema(false)),
            ("networkInterfaces", list(anything())),
            ("placementGroupSelector", anything()),
        ],
        false => vec![
            ("amiFamily!", one_of(families(version))),
            (
                "amiSelectorTerms",
                selectors::schema("ami", &["name", "owner"]).sized(0..=30),
            ),
        ],
    };
    object(shared.into_iter().chain(own))
}

fn check(subject: &Subject, findings: &mut Findings) {
    let spec = subject.root.get("spec");
    advice::check(&spec, subject.version, findings);
    if subject.has_crd {
        return;
    }
    let identities = ["role", "instanceProfile"]
        .iter()
        .filter(|name| spec.get(name).exists())
        .count();
    findings.reject_unless(
        identities == 1,
        &spec.get("role"),
        "or instanceProfile must be set, and not both",
    );
    selectors::check_network(&spec, findings);
    selectors::check(
        &spec.get("capacityReservationSelectorTerms"),
        &["id"],
        findings,
    );
    check_image(&spec, subject.version, findings);
    machine::check_tags(
        &spec.get("tags"),
        |key| machine::is_restricted_tag(key, subject.version),
        findings,
    );
    kubelet::check(&spec.get("kubelet"), false, findings);

    let mappings = spec.get("blockDeviceMappings").items();
    for mapping in mappings
        .iter()
        .filter(|mapping| mapping.value["rootVolume"] == true)
        .skip(1)
    {
        findings.error(&mapping.get("rootVolume"), "may be true for one disk only");
    }
    for ebs in mappings
        .iter()
        .map(|mapping| mapping.get("ebs"))
        .filter(Field::exists)
    {
        let (size, has_snapshot) = (ebs.get("volumeSize"), ebs.get("snapshotID").exists());
        findings.require(
            size.exists() || has_snapshot,
            &size,
            "is required without a snapshotID",
        );
        findings.require(
            size.quantity()
                .is_none_or(|bytes| bytes <= 64_000_000_000_000i64.into()),
            &size,
            "must be at most 64T",
        );
        let rate = ebs.get("volumeInitializationRate");
        findings.reject_unless(!rate.exists() || has_snapshot, &rate, "needs a snapshotID");
    }
}

fn check_image(spec: &Field, version: &str, findings: &mut Findings) {
    let (family, terms) = (spec.get("amiFamily"), spec.get(selectors::IMAGES));
    selectors::check(&terms, &["id", "alias"], findings);
    if version != "v1" {
        return findings.require(
            family.text() != Some("Custom") || terms.is_set(),
            &terms,
            "is required when amiFamily is Custom",
        );
    }
    let Some(alias) = terms
        .items()
        .iter()
        .map(|term| term.get("alias"))
        .find(Field::exists)
    else {
        return findings.require(
            family.exists() || !terms.value.is_array(),
            &family,
            "is required unless the image is chosen by alias",
        );
    };
    findings.reject_unless(terms.items().len() == 1, &alias, "must be the only term");
    let written = alias.shown();
    match (machine::family_of_alias(&written), written.split_once('@')) {
        (Some(named), Some((_, release))) if !release.is_empty() && written.len() <= 30 => {
            findings.require(
                !named.starts_with("Windows") || release == "latest",
                &alias,
                "must end in @latest for Windows",
            );
            let agrees = family.text().is_none_or(|family| [named, "Custom"].contains(&family));
            findings.require(agrees, &family, &format!("must be {named} or Custom, to go with the alias"));
        }
        _ => findings.error(
            &alias,
            "must be al2, al2023, bottlerocket or windows2019, 2022 or 2025, then @ and a version or latest",
        ),
    }
}

fn form(manifest: &Value) -> Vec<Section> {
    use Control::*;
    let version = manifest::version(manifest);
    let image = [
        ("Alias", "alias", Text),
        ("Id", "id", Text),
        ("Name", "name", Text),
        ("Owner", "owner", Text),
        ("Tags", "tags", Pairs),
    ];
    let own = [
        Section::fields(
            "Family and identity",
            "spec",
            &[
                ("Image family", "amiFamily", Choice(families(version))),
                ("Role", "role", Text),
                ("Instance profile", "instanceProfile", Text),
            ],
        ),
        Section::list(
            "Images",
            "spec.amiSelectorTerms",
            &image[usize::from(version != "v1")..],
        ),
    ];
    own.into_iter()
        .chain(selectors::network_sections())
        .chain(machine::sections())
        .collect()
}
