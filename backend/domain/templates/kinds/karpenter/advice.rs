//! Warnings about an EC2 class: what Karpenter accepts, and people regret.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use toml_edit::DocumentMut;

use crate::domain::manifests::field::Field;
use crate::domain::templates::findings::Findings;
use crate::domain::templates::kinds::karpenter::{disks, image_family};
use crate::domain::templates::pattern::pattern;

/// Matches a well-known kind of key, or a value that is assigned to the name of a secret.
static SECRET_IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    let keys =
        r"\b(AKIA|ASIA)[0-9A-Z]{16}\b|BEGIN [A-Z ]*PRIVATE KEY|\bgh[pousr]_\w{30}|\bxox[abp]-\w";
    let name = "password|passwd|secret|token|api[_-]?key|access[_-]?key";
    let value = r#"["']?[\w+/!@#%^&*.-]{6,}(["'\s]|$)"#;
    pattern(&format!(r#"{keys}|(?i:({name})"?\s*[=:]\s*{value})"#))
});

pub fn check(spec: &Field, version: &str, findings: &mut Findings) {
    check_disks(spec, findings);
    check_metadata_options(&spec.get("metadataOptions"), version, findings);
    check_image_is_pinned(spec, version, findings);
    check_user_data(spec, findings);
}

fn check_disks(spec: &Field, findings: &mut Findings) {
    let mut device_names = HashSet::new();
    for mapping in spec.get("blockDeviceMappings").items() {
        let device = mapping.get("deviceName");
        if let Some(name) = device.text()
            && !device_names.insert(name)
        {
            findings.warn(&device, "is used twice, so launches will fail");
        }

        let ebs = mapping.get("ebs");
        let is_encrypted = ebs.value["encrypted"] == true || ebs.get("kmsKeyID").exists();
        if ebs.value.is_object() && !is_encrypted {
            let message =
                "is not true, so the disk is unencrypted unless the account encrypts by default";
            findings.warn(&ebs.get("encrypted"), message);
        }

        check_volume_limits(&ebs, findings);
    }
}

/// What EBS allows for a type of volume. `None` is a value that cannot be set.
struct VolumeLimits {
    gib: RangeInclusive<i64>,
    iops: Option<RangeInclusive<i64>>,
    mib_per_second: Option<RangeInclusive<i64>>,
}

impl VolumeLimits {
    fn of_type(volume_type: &str) -> Option<Self> {
        match volume_type {
            "gp3" => Some(Self {
                gib: 1..=16_384,
                iops: Some(3_000..=16_000),
                mib_per_second: Some(125..=1_000),
            }),
            "io1" | "io2" => Some(Self {
                gib: 4..=16_384,
                iops: Some(100..=64_000),
                mib_per_second: None,
            }),
            "gp2" => Some(Self::only_size(1..=16_384)),
            "st1" | "sc1" => Some(Self::only_size(125..=16_384)),
            "standard" => Some(Self::only_size(1..=1_024)),
            _ => None,
        }
    }

    fn only_size(gib: RangeInclusive<i64>) -> Self {
        Self {
            gib,
            iops: None,
            mib_per_second: None,
        }
    }
}

/// A number that a volume asks for, and what its type allows.
struct Demand<'a> {
    field: &'a Field<'a>,
    amount: Option<i64>,
    unit: &'static str,
    allowed: Option<RangeInclusive<i64>>,
}

fn check_volume_limits(ebs: &Field, findings: &mut Findings) {
    let volume_type = ebs.get("volumeType").text().unwrap_or_default();
    let Some(limits) = VolumeLimits::of_type(volume_type) else {
        return;
    };

    let size = ebs.get("volumeSize");
    let iops = ebs.get("iops");
    let throughput = ebs.get("throughput");
    let demands = [
        Demand {
            field: &size,
            amount: disks::gib(&size),
            unit: "GiB",
            allowed: Some(limits.gib),
        },
        Demand {
            field: &iops,
            amount: iops.int(),
            unit: "IOPS",
            allowed: limits.iops,
        },
        Demand {
            field: &throughput,
            amount: throughput.int(),
            unit: "MiB/s",
            allowed: limits.mib_per_second,
        },
    ];

    for demand in demands {
        let Some(amount) = demand.amount else {
            continue;
        };
        let message = match demand.allowed {
            Some(allowed) if allowed.contains(&amount) => continue,
            Some(allowed) => {
                let (least, most) = allowed.into_inner();
                format!(
                    "is outside the {least} to {most} {} of {volume_type}",
                    demand.unit
                )
            }
            None => format!("cannot be set on {volume_type}, so launches will fail"),
        };
        findings.warn(demand.field, message);
    }
}

fn check_metadata_options(options: &Field, version: &str, findings: &mut Findings) {
    if options.value["httpEndpoint"] == "disabled" {
        return;
    }

    let tokens = options.get("httpTokens");
    if tokens.text() == Some("optional") {
        let message =
            "allows IMDSv1, through which a forged request can read the node's credentials";
        findings.warn(&tokens, message);
    } else if version == "v1alpha1" && options.exists() && !tokens.exists() {
        let message =
            "is not set, and so allows IMDSv1: a partial block gets none of Karpenter's defaults";
        findings.warn(&tokens, message);
    }
}

fn check_image_is_pinned(spec: &Field, version: &str, findings: &mut Findings) {
    let selector_name = if version == "v1alpha1" {
        "amiSelector"
    } else {
        "amiSelectorTerms"
    };
    let selector = spec.get(selector_name);

    // In v1 a missing selector is an error already. Before v1 it means the latest image.
    let has_error = version == "v1" && !selector.exists();
    if has_error || spec.get("launchTemplate").exists() {
        return;
    }

    let terms = if selector.value.is_array() {
        selector.items()
    } else {
        vec![selector]
    };
    if let Some(term) = terms.iter().find(|term| !pins_image(term)) {
        let message =
            "does not pin the image, so a new one can replace every node with no change here";
        findings.warn(term, message);
    }
}

/// Whether a term, or an alpha selector, will always select the same image.
fn pins_image(term: &Field) -> bool {
    if let Some(alias) = term.get("alias").text() {
        return !alias.ends_with("@latest");
    }

    let has_id = ["id", "aws-ids", "aws::ids"]
        .iter()
        .any(|key| term.name(key).exists());
    let name = term.name("name").text().or(term.name("aws::name").text());
    has_id || name.is_some_and(|name| !name.contains('*'))
}

/// The messages never quote the script, since viewers see them.
fn check_user_data(spec: &Field, findings: &mut Findings) {
    let user_data = spec.get("userData");
    let script = user_data.text().unwrap_or_default();
    if script.trim().is_empty() {
        return;
    }

    if let Some(secret) = SECRET_IN_SCRIPT.find(script) {
        let line = script[..secret.start()].matches('\n').count() + 1;
        let message = format!(
            "seems to hold a secret, on its line {line}. \
             Whoever can describe an instance can read it"
        );
        findings.warn(&user_data, message);
    }

    let family = image_family::of_spec(spec);
    if let Some(format) = missed_format(script, family) {
        let message = format!("is not {format}, which {family} expects; nodes may never join");
        findings.warn(&user_data, message);
    }
}

/// Names the format that an image family expects, if the script is clearly in another.
fn missed_format(script: &str, family: &str) -> Option<&'static str> {
    let toml = script.parse::<DocumentMut>();
    let is_bottlerocket = toml
        .as_ref()
        .is_ok_and(|table| table.contains_key("settings"));
    let is_mime = script.contains("MIME-Version") || script.contains("Content-Type:");
    let is_shell = script.trim_start().starts_with("#!");
    let is_node_config = script.contains("node.eks.aws/");
    let is_powershell = script.contains("<powershell>");
    let is_for_linux = is_bottlerocket || is_mime || is_shell || is_node_config;

    match family {
        "Bottlerocket" if toml.is_err() => Some("TOML"),
        "AL2" | "Ubuntu" if is_bottlerocket || is_node_config || is_powershell => {
            Some("a shell script or MIME")
        }
        "AL2023" if is_bottlerocket || is_powershell => {
            Some("a NodeConfig, a shell script or MIME")
        }
        _ if family.starts_with("Windows") && is_for_linux => Some("PowerShell"),
        _ => None,
    }
}
