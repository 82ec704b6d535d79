//! AWSNodeTemplate. Its CRD checks little but types; the rules were in a webhook.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kind::{Api, Home, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{advice, drift, machine, names};

pub const AWS_NODE_TEMPLATE: TemplateKind = TemplateKind {
    name: "AWSNodeTemplate",
    home: Home::Cluster(Api {
        group: "karpenter.k8s.aws",
        versions: &["v1alpha1"],
        plural: "awsnodetemplates",
        resource: Resource::AwsNodeTemplates,
        hash_annotation: "karpenter.k8s.aws/nodetemplate-hash",
    }),
    starters: &[Starter {
        id: "awsnodetemplate",
        title: "AWSNodeTemplate, for Karpenter up to 0.32",
        source: include_str!("starters/awsnodetemplate.yaml"),
    }],
    schema: |_| schema(),
    check,
    form,
    settings: |manifest| machine::settings(&Field::root(&manifest["spec"]), "v1alpha1"),
    drift: drift::of_aws_node_template,
};

const FAMILIES: &[&str] = &[
    "AL2",
    "Bottlerocket",
    "Ubuntu",
    "Custom",
    "Windows2019",
    "Windows2022",
];
/// What a launch template of one's own already decides.
const DECIDED_BY_LAUNCH_TEMPLATE: &[&str] = &[
    "securityGroupSelector",
    "metadataOptions",
    "amiFamily",
    "instanceProfile",
    "blockDeviceMappings",
    "userData",
    "amiSelector",
];

static ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(subnet|sg|ami)-[0-9a-z]").expect("a valid pattern"));

pub fn schema() -> Value {
    let mut ebs = machine::ebs_fields(quantity());
    ebs.push(("volumeType", text()));
    let texts = [
        "amiFamily",
        "apiVersion",
        "context",
        "instanceProfile",
        "kind",
        "launchTemplate",
        "userData",
    ]
    .map(|name| (name, text()));
    let maps = [
        "amiSelector",
        "securityGroupSelector",
        "subnetSelector",
        "tags",
    ]
    .map(|name| (name, map(text())));
    let options = [
        ("httpEndpoint", text()),
        ("httpProtocolIPv6", text()),
        ("httpPutResponseHopLimit", whole()),
        ("httpTokens", text()),
    ];
    object(texts.into_iter().chain(maps).chain([
        (
            "blockDeviceMappings",
            list(object([("deviceName", text()), ("ebs", object(ebs))])),
        ),
        ("detailedMonitoring", flag()),
        ("metadataOptions", object(options)),
    ]))
}

fn check(subject: &Subject, findings: &mut Findings) {
    names::check_alpha_name(&subject.root, findings);
    check_provider(subject, &subject.root.get("spec"), findings);
}

/// The rules that it shares with a Provisioner's inline `provider`.
pub fn check_provider(subject: &Subject, spec: &Field, findings: &mut Findings) {
    // The webhook drops empty maps and lists before it looks, but keeps an empty `metadataOptions`.
    let is_set = |name: &str| {
        spec.get(name).is_set() || name == "metadataOptions" && spec.get(name).exists()
    };
    findings.require(
        is_set("subnetSelector"),
        &spec.get("subnetSelector"),
        "is required",
    );
    if is_set("launchTemplate") {
        for name in DECIDED_BY_LAUNCH_TEMPLATE
            .iter()
            .filter(|name| is_set(name))
        {
            findings.reject(
                &spec.get(name),
                "cannot be set together with launchTemplate",
            );
        }
    } else {
        findings.require(
            is_set("securityGroupSelector"),
            &spec.get("securityGroupSelector"),
            "is required without a launchTemplate",
        );
    }
    for (name, prefix) in [
        ("subnetSelector", "subnet"),
        ("securityGroupSelector", "sg"),
        ("amiSelector", "ami"),
    ] {
        check_selector(subject, &spec.get(name), prefix, findings);
    }
    let family = spec.get("amiFamily");
    check_choice(
        &family,
        if subject.since(29) {
            FAMILIES
        } else {
            &FAMILIES[..4]
        },
        findings,
    );
    if family.text() == Some("Custom") && !spec.path.to_string().ends_with("provider") {
        findings.require(
            is_set("amiSelector"),
            &spec.get("amiSelector"),
            "is required when amiFamily is Custom",
        );
    }
    if family.shown().starts_with("Windows") && subject.since(29) && !subject.since(30) {
        findings.require(
            !is_set("userData"),
            &spec.get("userData"),
            "cannot be set for Windows before Karpenter 0.30",
        );
    }
    machine::check_tags(
        &spec.get("tags"),
        |key| subject.since(28) && machine::is_restricted_tag(key, "v1alpha1"),
        findings,
    );

    let options = spec.get("metadataOptions");
    check_choice(&options.get("httpEndpoint"), machine::SWITCH, findings);
    check_choice(&options.get("httpProtocolIPv6"), machine::SWITCH, findings);
    check_choice(&options.get("httpTokens"), machine::TOKENS, findings);
    let hops = options.get("httpPutResponseHopLimit");
    findings.require(
        hops.int().is_none_or(|hops| (1..=64).contains(&hops)),
        &hops,
        "must be from 1 to 64",
    );
    spec.get("blockDeviceMappings")
        .items()
        .iter()
        .for_each(|mapping| check_mapping(mapping, findings));
    advice::check(spec, "v1alpha1", findings);
}

fn check_choice(field: &Field, choices: &[&str], findings: &mut Findings) {
    findings.require(
        field.text().is_none_or(|text| choices.contains(&text)),
        field,
        &format!("must be one of {}", choices.join(", ")),
    );
}

fn check_selector(subject: &Subject, selector: &Field, prefix: &str, findings: &mut Findings) {
    let entries = selector.entries();
    for (key, value) in &entries {
        findings.require(
            !key.is_empty() && value.text() != Some(""),
            value,
            "may have neither an empty key nor an empty value",
        );
        if *key == "aws-ids" || *key == "aws::ids" && subject.since(30) {
            let is_id = |item: &str| ID.captures_iter(item).any(|found| &found[1] == prefix);
            for item in value
                .text()
                .into_iter()
                .flat_map(|ids| ids.split(','))
                .filter(|item| !is_id(item))
            {
                findings.error(
                    value,
                    format!(
                        "has {:?}, which is not an id such as {prefix}-0123abcd",
                        item.trim()
                    ),
                );
            }
            findings.require(
                entries.len() == 1 || !subject.since(30),
                selector,
                &format!("may have no other key beside {key}"),
            );
        }
    }
}

fn check_mapping(mapping: &Field, findings: &mut Findings) {
    let (ebs, size) = (mapping.get("ebs"), mapping.get("ebs.volumeSize"));
    findings.require(
        mapping.get("deviceName").exists(),
        &mapping.get("deviceName"),
        "is required",
    );
    findings.require(ebs.exists(), &ebs, "is required");
    check_choice(&ebs.get("volumeType"), machine::VOLUME_TYPES, findings);
    findings.require(
        !ebs.exists() || size.exists() || ebs.get("snapshotID").exists(),
        &size,
        "is required without a snapshotID",
    );
    let bytes = Decimal::from(1_000_000_000)..=Decimal::from(64_000_000_000_000i64);
    let holds = size.quantity().map_or(
        !size.shown().starts_with(|c: char| c.is_ascii_digit()),
        |size| bytes.contains(&size),
    );
    findings.require(
        holds,
        &size,
        "must be from 1G to 64T; a number without a unit is bytes",
    );
}

fn form(_: &Value) -> Vec<Section> {
    use Control::*;
    let own = [
        Section::fields(
            "Image",
            "spec",
            &[
                ("Family", "amiFamily", Choice(FAMILIES)),
                ("Selector", "amiSelector", Pairs),
            ],
        ),
        Section::fields(
            "Network and identity",
            "spec",
            &[
                ("Subnets", "subnetSelector", Pairs),
                ("Security groups", "securityGroupSelector", Pairs),
                ("Instance profile", "instanceProfile", Text),
            ],
        ),
    ];
    own.into_iter().chain(machine::sections()).collect()
}
