//! The kind AWSNodeTemplate, which is the class of Karpenter's alpha API.
//!
//! Its CRD checks little but types, and its rules were in a webhook. So ours apply with a CRD too.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{Api, Home, Role, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{
    advice, class_drift, disks, machine, names, release, selectors, tags,
};
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::setting::Setting;

pub const AWS_NODE_TEMPLATE: TemplateKind = TemplateKind {
    name: "AWSNodeTemplate",
    home: Home::Cluster(Api {
        group: "karpenter.k8s.aws",
        versions: &[VERSION],
        plural: "awsnodetemplates",
        resource: Resource::AwsNodeTemplates,
        hash_annotation: "karpenter.k8s.aws/nodetemplate-hash",
        is_karpenters: true,
        role: Role::Class {
            disks: disks::of_class,
        },
    }),
    starters: &[Starter {
        id: "awsnodetemplate",
        title: "AWSNodeTemplate, for Karpenter up to 0.32",
        source: include_str!("starters/awsnodetemplate.yaml"),
    }],
    harmless_fields: include_str!("harmless.txt"),
    schema: |_| spec_schema(),
    check,
    form,
    settings,
    drift: class_drift::of_aws_node_template,
};

/// The only API version of this kind.
pub const VERSION: &str = "v1alpha1";

const FAMILIES: &[&str] = &[
    "AL2",
    "Bottlerocket",
    "Ubuntu",
    "Custom",
    "Windows2019",
    "Windows2022",
];
const FAMILIES_BEFORE_WINDOWS: &[&str] = &["AL2", "Bottlerocket", "Ubuntu", "Custom"];
/// The fields that a user's own launch template already decides.
const DECIDED_BY_LAUNCH_TEMPLATE: [&str; 7] = [
    "securityGroupSelector",
    "metadataOptions",
    "amiFamily",
    "instanceProfile",
    "blockDeviceMappings",
    "userData",
    "amiSelector",
];
const LEAST_DISK_BYTES: i64 = 1_000_000_000;

const RESTRICTED_TAGS_SINCE: Version = Version(0, 28, 0);
const WINDOWS_SINCE: Version = Version(0, 29, 0);
const WINDOWS_USER_DATA_SINCE: Version = Version(0, 30, 0);
/// From this release on, `aws::ids` is checked too, and a selector with ids may have nothing else.
const STRICT_IDS_SINCE: Version = Version(0, 30, 0);

static ID: LazyLock<Regex> = LazyLock::new(|| pattern("(?<prefix>subnet|sg|ami)-[0-9a-z]"));

/// The schema of the `spec`, which is also that of a Provisioner's inline `provider`.
pub fn spec_schema() -> Value {
    let mut ebs = disks::shared_ebs_fields();
    ebs.push(("volumeSize", quantity()));
    ebs.push(("volumeType", text()));
    let mapping = object([("deviceName", text()), ("ebs", object(ebs))]);

    let metadata_options = object([
        ("httpEndpoint", text()),
        ("httpProtocolIPv6", text()),
        ("httpPutResponseHopLimit", whole()),
        ("httpTokens", text()),
    ]);

    object([
        ("amiFamily", text()),
        ("amiSelector", map(text())),
        ("apiVersion", text()),
        ("blockDeviceMappings", list(mapping)),
        ("context", text()),
        ("detailedMonitoring", flag()),
        ("instanceProfile", text()),
        ("kind", text()),
        ("launchTemplate", text()),
        ("metadataOptions", metadata_options),
        ("securityGroupSelector", map(text())),
        ("subnetSelector", map(text())),
        ("tags", map(text())),
        ("userData", text()),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    release::check_api_version(subject, findings);
    names::check_alpha_name(&subject.root, findings);
    check_spec(subject, &subject.root.get("spec"), findings);
}

/// Applies the rules of the `spec`, which are also those of a Provisioner's inline `provider`.
pub fn check_spec(subject: &Subject, spec: &Field, findings: &mut Findings) {
    check_required_fields(spec, findings);
    check_selector(subject, &spec.get("subnetSelector"), "subnet", findings);
    check_selector(subject, &spec.get("securityGroupSelector"), "sg", findings);
    check_selector(subject, &spec.get("amiSelector"), "ami", findings);
    check_family(subject, spec, findings);

    let restricts_tags = release::is_at_least(subject, RESTRICTED_TAGS_SINCE);
    let is_restricted = |key: &str| restricts_tags && tags::is_restricted(key, VERSION);
    tags::check(&spec.get("tags"), is_restricted, findings);

    check_metadata_options(&spec.get("metadataOptions"), findings);
    for mapping in spec.get("blockDeviceMappings").items() {
        check_mapping(&mapping, findings);
    }
    advice::check(spec, VERSION, findings);
}

fn check_required_fields(spec: &Field, findings: &mut Findings) {
    let subnets = spec.get("subnetSelector");
    if !subnets.is_set() {
        findings.error(&subnets, "is required");
    }

    if !spec.get("launchTemplate").is_set() {
        let groups = spec.get("securityGroupSelector");
        if !groups.is_set() {
            findings.error(&groups, "is required without a launchTemplate");
        }
        return;
    }

    for name in DECIDED_BY_LAUNCH_TEMPLATE {
        let field = spec.get(name);
        // The webhook drops empty maps and lists before it looks, except for `metadataOptions`.
        if field.is_set() || (name == "metadataOptions" && field.exists()) {
            findings.error_at_key(&field, "cannot be set together with launchTemplate");
        }
    }
}

/// Checks a selector of things whose ids start with `id_prefix`.
fn check_selector(subject: &Subject, selector: &Field, id_prefix: &str, findings: &mut Findings) {
    let is_strict = release::is_at_least(subject, STRICT_IDS_SINCE);
    let entries = selector.entries();

    for (key, value) in &entries {
        selectors::check_tag(key, value, findings);

        let lists_ids = *key == "aws-ids" || (*key == "aws::ids" && is_strict);
        if lists_ids {
            check_ids(value, id_prefix, findings);
            if is_strict && entries.len() > 1 {
                findings.error(selector, format!("may have no other key beside {key}"));
            }
        }
    }
}

/// Checks a text of ids with commas between them.
fn check_ids(ids: &Field, prefix: &str, findings: &mut Findings) {
    let Some(text) = ids.text() else {
        return;
    };

    for item in text.split(',').map(str::trim) {
        let is_id = ID.captures_iter(item).any(|id| &id["prefix"] == prefix);
        if !is_id {
            let message = format!("has {item:?}, which is not an id such as {prefix}-0123abcd");
            findings.error(ids, message);
        }
    }
}

fn check_family(subject: &Subject, spec: &Field, findings: &mut Findings) {
    let family = spec.get("amiFamily");
    let has_windows = release::is_at_least(subject, WINDOWS_SINCE);
    let families = if has_windows {
        FAMILIES
    } else {
        FAMILIES_BEFORE_WINDOWS
    };
    findings.check_choice(&family, families);

    // An inline provider cannot select images.
    let is_inline = spec.path.to_string().ends_with("provider");
    let images = spec.get("amiSelector");
    if family.text() == Some("Custom") && !is_inline && !images.is_set() {
        findings.error(&images, "is required when amiFamily is Custom");
    }

    let is_windows = has_windows && family.shown().starts_with("Windows");
    let user_data = spec.get("userData");
    if is_windows && user_data.is_set() && !release::is_at_least(subject, WINDOWS_USER_DATA_SINCE) {
        findings.error(
            &user_data,
            "cannot be set for Windows before Karpenter 0.30",
        );
    }
}

fn check_metadata_options(options: &Field, findings: &mut Findings) {
    findings.check_choice(&options.get("httpEndpoint"), machine::SWITCH);
    findings.check_choice(&options.get("httpProtocolIPv6"), machine::SWITCH);
    findings.check_choice(&options.get("httpTokens"), machine::TOKENS);

    let hop_limit = options.get("httpPutResponseHopLimit");
    if hop_limit
        .int()
        .is_some_and(|hops| !(1..=64).contains(&hops))
    {
        findings.error(&hop_limit, "must be from 1 to 64");
    }
}

fn check_mapping(mapping: &Field, findings: &mut Findings) {
    let ebs = mapping.get("ebs");
    findings.require(&mapping.get("deviceName"));
    findings.require(&ebs);
    findings.check_choice(&ebs.get("volumeType"), disks::VOLUME_TYPES);

    let size = ebs.get("volumeSize");
    if ebs.exists() && !size.exists() && !ebs.get("snapshotID").exists() {
        findings.error(&size, "is required without a snapshotID");
    }

    let allowed = Decimal::from(LEAST_DISK_BYTES)..=Decimal::from(disks::MOST_BYTES);
    let is_out_of_range = match size.quantity() {
        Some(bytes) => !allowed.contains(&bytes),
        // This is a number that is too large to read. The schema reports other texts.
        None => size.shown().starts_with(|c: char| c.is_ascii_digit()),
    };
    if is_out_of_range {
        findings.error(
            &size,
            "must be from 1G to 64T; a number without a unit is bytes",
        );
    }
}

fn form(_manifest: &Value) -> Vec<Section> {
    let image = [
        Entry::choice("Family", "amiFamily", FAMILIES),
        Entry::pairs("Selector", "amiSelector"),
    ];
    let network = [
        Entry::pairs("Subnets", "subnetSelector"),
        Entry::pairs("Security groups", "securityGroupSelector"),
        Entry::text("Instance profile", "instanceProfile"),
    ];

    let mut sections = vec![
        Section::fields("Image", "spec", &image),
        Section::fields("Network and identity", "spec", &network),
    ];
    sections.extend(machine::sections());
    sections
}

fn settings(manifest: &Value) -> Vec<Setting> {
    machine::settings(&Field::root(&manifest["spec"]), VERSION)
}
