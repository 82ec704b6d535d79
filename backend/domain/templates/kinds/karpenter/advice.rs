//! Warnings about an EC2 class: what Karpenter accepts, and people regret.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::manifests::field::Field;
use crate::domain::templates::check::Findings;
use crate::domain::templates::kinds::karpenter::machine;

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let shapes =
        r"\b(AKIA|ASIA)[0-9A-Z]{16}\b|BEGIN [A-Z ]*PRIVATE KEY|\bgh[pousr]_\w{30}|\bxox[abp]-\w";
    let assigned = r#"(?i:(password|passwd|secret|token|api[_-]?key|access[_-]?key)"?\s*[=:]\s*["']?[\w+/!@#%^&*.-]{6,}(["'\s]|$))"#;
    Regex::new(&format!("{shapes}|{assigned}")).expect("a valid pattern")
});

type Limit = Option<RangeInclusive<i64>>;

/// The GiB, IOPS and MiB/s that EBS allows. `None` cannot be set.
fn limits(volume_type: &str) -> Option<[Limit; 3]> {
    Some(match volume_type {
        "gp3" => [Some(1..=16_384), Some(3_000..=16_000), Some(125..=1_000)],
        "gp2" => [Some(1..=16_384), None, None],
        "io1" | "io2" => [Some(4..=16_384), Some(100..=64_000), None],
        "st1" | "sc1" => [Some(125..=16_384), None, None],
        "standard" => [Some(1..=1_024), None, None],
        _ => return None,
    })
}

/// A size in whole GiB, rounded up as Karpenter does.
pub fn gib(size: &Field) -> Option<i64> {
    (size.quantity()? / rust_decimal::Decimal::from(1 << 30))
        .ceil()
        .to_i64()
}

pub fn check(spec: &Field, version: &str, findings: &mut Findings) {
    disks(spec, findings);
    let (options, tokens) = (
        spec.get("metadataOptions"),
        spec.get("metadataOptions.httpTokens"),
    );
    if options.value["httpEndpoint"] != "disabled" {
        if tokens.text() == Some("optional") {
            findings.warn(
                &tokens,
                "allows IMDSv1, through which a forged request can read the node's credentials",
            );
        } else if version == "v1alpha1" && options.exists() && !tokens.exists() {
            findings
                .warn(&tokens, "is not set, and so allows IMDSv1: a partial block gets none of Karpenter's defaults");
        }
    }
    image(spec, version, findings);
    user_data(spec, findings);
}

fn disks(spec: &Field, findings: &mut Findings) {
    let mut devices = HashSet::new();
    for mapping in spec.get("blockDeviceMappings").items() {
        if mapping
            .get("deviceName")
            .text()
            .is_some_and(|device| !devices.insert(device))
        {
            findings.warn(
                &mapping.get("deviceName"),
                "is used twice, so launches will fail",
            );
        }
        let ebs = mapping.get("ebs");
        if ebs.value.is_object() && ebs.value["encrypted"] != true && !ebs.get("kmsKeyID").exists()
        {
            findings.warn(
                &ebs.get("encrypted"),
                "is not true, so the disk is unencrypted unless the account encrypts by default",
            );
        }
        let Some((kind, limits)) = ebs
            .get("volumeType")
            .text()
            .and_then(|kind| Some((kind, limits(kind)?)))
        else {
            continue;
        };
        let (size, iops, throughput) = (
            ebs.get("volumeSize"),
            ebs.get("iops"),
            ebs.get("throughput"),
        );
        let values = [
            (gib(&size), size, "GiB"),
            (iops.int(), iops, "IOPS"),
            (throughput.int(), throughput, "MiB/s"),
        ];
        for ((value, field, unit), limit) in values.into_iter().zip(limits) {
            match (value, limit) {
                (Some(_), None) => findings.warn(
                    &field,
                    format!("cannot be set on {kind}, so launches will fail"),
                ),
                (Some(value), Some(limit)) if !limit.contains(&value) => {
                    findings.warn(
                        &field,
                        format!(
                            "is outside the {} to {} {unit} of {kind}",
                            limit.start(),
                            limit.end()
                        ),
                    );
                }
                _ => {}
            }
        }
    }
}

fn image(spec: &Field, version: &str, findings: &mut Findings) {
    const UNPINNED: &str =
        "does not pin the image, so a new one can replace every node with no change here";
    let selector = spec.get(if version == "v1alpha1" {
        "amiSelector"
    } else {
        "amiSelectorTerms"
    });
    let moves = |term: &Field| {
        let name = term.get("name").text().or(term.name("aws::name").text());
        match term.get("alias").text() {
            Some(alias) => alias.ends_with("@latest"),
            None => {
                !["id", "aws-ids", "aws::ids"]
                    .iter()
                    .any(|id| term.name(id).exists())
                    && name.is_none_or(|name| name.contains('*'))
            }
        }
    };
    let terms = if selector.value.is_array() {
        selector.items()
    } else {
        vec![selector.clone()]
    };
    let is_left_out = version == "v1" && !selector.exists() || spec.get("launchTemplate").exists();
    if let Some(term) = terms.iter().find(|term| !is_left_out && moves(term)) {
        findings.warn(term, UNPINNED);
    }
}

/// The messages never quote the script, since viewers see them.
fn user_data(spec: &Field, findings: &mut Findings) {
    let field = spec.get("userData");
    let Some(script) = field.text().filter(|script| !script.trim().is_empty()) else {
        return;
    };
    if let Some(found) = SECRET.find(script) {
        let line = script[..found.start()].matches('\n').count() + 1;
        findings.warn(
            &field,
            format!("seems to hold a secret, on its line {line}. Whoever can describe an instance can read it"),
        );
    }
    let is_toml = script
        .parse::<toml_edit::DocumentMut>()
        .is_ok_and(|table| table.contains_key("settings"));
    let is_mime = script.contains("MIME-Version") || script.contains("Content-Type:");
    let is_shell = script.trim_start().starts_with("#!");
    let is_node_config = script.contains("node.eks.aws/");
    let wanted = match machine::family(spec) {
        "Custom" => return,
        "Bottlerocket" if script.parse::<toml_edit::DocumentMut>().is_err() => "TOML",
        "AL2" | "Ubuntu" if is_toml || is_node_config || script.contains("<powershell>") => {
            "a shell script or MIME"
        }
        "AL2023" if is_toml || script.contains("<powershell>") => {
            "a NodeConfig, a shell script or MIME"
        }
        family
            if family.starts_with("Windows")
                && (is_toml || is_mime || is_shell || is_node_config) =>
        {
            "PowerShell"
        }
        _ => return,
    };
    findings.warn(
        &field,
        format!(
            "is not {wanted}, which {} expects; nodes may never join",
            machine::family(spec)
        ),
    );
}
