//! What an EC2 instance gets from a class of any generation: disks, metadata options and tags.

use serde_json::{Value, json};

use crate::domain::kubernetes::disk::Disk;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::Findings;
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kinds::karpenter::advice;
use crate::domain::templates::setting::Setting;

pub const VOLUME_TYPES: &[&str] = &["gp3", "gp2", "io1", "io2", "st1", "sc1", "standard"];
pub const SWITCH: &[&str] = &["enabled", "disabled"];
pub const TOKENS: &[&str] = &["required", "optional"];
const FAMILIES: &[&str] = &[
    "AL2",
    "AL2023",
    "Bottlerocket",
    "Windows2019",
    "Windows2022",
    "Windows2025",
];

/// The family that an alias such as `al2023@latest` names.
pub fn family_of_alias(alias: &str) -> Option<&'static str> {
    FAMILIES
        .iter()
        .copied()
        .find(|family| Some(family.to_lowercase().as_str()) == alias.split('@').next())
}

/// The family that decides the default disks and the format of `userData`.
pub fn family<'a>(spec: &Field<'a>) -> &'a str {
    let alias = || {
        spec.get("amiSelectorTerms")
            .items()
            .iter()
            .find_map(|term| family_of_alias(term.get("alias").text()?))
    };
    spec.get("amiFamily").text().or_else(alias).unwrap_or("AL2")
}

/// The mappings that a class without any gets.
pub fn default_mappings(family: &str) -> Value {
    let disks: &[_] = match family {
        "Custom" => &[],
        "Bottlerocket" => &[("/dev/xvda", "4Gi"), ("/dev/xvdb", "20Gi")],
        "Ubuntu" => &[("/dev/sda1", "20Gi")],
        _ if family.starts_with("Windows") => &[("/dev/sda1", "50Gi")],
        _ => &[("/dev/xvda", "20Gi")],
    };
    let mapping = |(device, size): &(&str, &str)| json!({"deviceName": device, "ebs": {"volumeSize": size, "volumeType": "gp3", "encrypted": true}});
    disks.iter().map(mapping).collect()
}

/// The EBS volumes that each node of a class gets.
pub fn disks(manifest: &Value) -> Vec<Disk> {
    let spec = Field::root(&manifest["spec"]);
    let disk = |device: String, ebs: &Field, size: &str, default_type: &str| Disk {
        device,
        volume_type: ebs
            .get("volumeType")
            .text()
            .unwrap_or(default_type)
            .to_owned(),
        gib: advice::gib(&ebs.get(size)),
        iops: ebs.get("iops").int().unwrap_or(0),
        throughput: ebs.get("throughput").int().unwrap_or(0),
    };
    let (own, defaults) = (
        spec.get("blockDeviceMappings"),
        default_mappings(family(&spec)),
    );
    match manifest["kind"].as_str() {
        Some("NodeClass") => vec![disk(
            "Data volume".to_owned(),
            &spec.get("ephemeralStorage"),
            "size",
            "gp3",
        )],
        Some("EC2NodeClass" | "AWSNodeTemplate") if !spec.get("launchTemplate").exists() => {
            let mappings = if own.is_set() {
                own.items()
            } else {
                Field::root(&defaults).items()
            };
            // A mapping without a type gets EC2's default.
            mappings
                .iter()
                .map(|mapping| {
                    disk(
                        mapping.get("deviceName").shown(),
                        &mapping.get("ebs"),
                        "volumeSize",
                        "gp2",
                    )
                })
                .collect()
        }
        _ => Vec::new(),
    }
}

pub fn ebs_fields(size: Value) -> Vec<(&'static str, Value)> {
    vec![
        ("deleteOnTermination", flag()),
        ("encrypted", flag()),
        ("iops", whole()),
        ("kmsKeyID", text()),
        ("snapshotID", text()),
        ("throughput", whole()),
        ("volumeSize", size),
        ("volumeType", one_of(VOLUME_TYPES)),
    ]
}

/// Whether Karpenter sets a tag itself, in an API version, and so refuses it.
pub fn is_restricted_tag(key: &str, version: &str) -> bool {
    let own: &[_] = match version {
        "v1" => &[
            "karpenter.sh/nodepool",
            "karpenter.sh/nodeclaim",
            "karpenter.k8s.aws/ec2nodeclass",
            "eks:eks-cluster-name",
        ],
        "v1beta1" => &[
            "karpenter.sh/nodepool",
            "karpenter.sh/nodeclaim",
            "karpenter.k8s.aws/ec2nodeclass",
            "karpenter.sh/managed-by",
        ],
        _ => &["karpenter.sh/provisioner-name", "karpenter.sh/managed-by"],
    };
    let is_cluster_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    own.contains(&key)
        || match version {
            "v1" | "v1beta1" => key.starts_with("kubernetes.io/cluster"),
            _ => key
                .strip_prefix("kubernetes.io/cluster/")
                .is_some_and(is_cluster_name),
        }
}

pub fn check_tags(tags: &Field, is_restricted: impl Fn(&str) -> bool, findings: &mut Findings) {
    for (key, _) in tags.entries() {
        findings.require(!key.is_empty(), tags, "may not have an empty key");
        findings.require(
            !is_restricted(key),
            tags,
            &format!("may not have {key}, which Karpenter sets itself"),
        );
    }
}

pub fn sections() -> [Section; 3] {
    use Control::*;
    [
        Section::list(
            "Disks",
            "spec.blockDeviceMappings",
            &[
                ("Device", "deviceName", Text),
                ("Size", "ebs.volumeSize", Text),
                ("Type", "ebs.volumeType", Choice(VOLUME_TYPES)),
                ("IOPS", "ebs.iops", Number),
                ("MiB/s", "ebs.throughput", Number),
                ("Encrypted", "ebs.encrypted", Flag),
            ],
        ),
        Section::fields(
            "Metadata options",
            "spec.metadataOptions",
            &[
                ("Endpoint", "httpEndpoint", Choice(SWITCH)),
                ("Tokens", "httpTokens", Choice(TOKENS)),
                ("Hop limit", "httpPutResponseHopLimit", Number),
                ("IPv6", "httpProtocolIPv6", Choice(SWITCH)),
            ],
        ),
        tags_section(),
    ]
}

pub fn tags_section() -> Section {
    Section::fields("Tags", "spec", &[("Tags", "tags", Control::Pairs)])
}

pub fn settings(spec: &Field, version: &str) -> Vec<Setting> {
    if spec.get("launchTemplate").exists() {
        return [
            vec![Setting::of(
                "Image",
                "Launch template",
                &spec.get("launchTemplate"),
                "",
            )],
            tags(spec, version),
        ]
        .concat();
    }
    let mut settings = vec![Setting::of(
        "Image",
        "Family",
        &spec.get("amiFamily"),
        family(spec),
    )];
    let (own, defaults) = (
        spec.get("blockDeviceMappings"),
        default_mappings(family(spec)),
    );
    for mapping in if own.is_set() {
        own.items()
    } else {
        Field::root(&defaults).items()
    } {
        let part = |name: &str, unit: &str| {
            mapping
                .get("ebs")
                .name(name)
                .exists()
                .then(|| mapping.get("ebs").name(name).shown() + unit)
        };
        let encryption = if mapping.value["ebs"]["encrypted"] == true {
            "encrypted"
        } else {
            "encrypted only if the account says so"
        };
        let parts = [
            part("volumeSize", ""),
            part("volumeType", ""),
            part("iops", " IOPS"),
            part("throughput", " MiB/s"),
            Some(encryption.to_owned()),
        ];
        settings.push(Setting::new(
            "Disks",
            &mapping.get("deviceName").shown(),
            Vec::from_iter(parts.into_iter().flatten()).join(", "),
            !own.is_set(),
        ));
    }
    let options = spec.get("metadataOptions");
    // An alpha block that is there at all gets EC2's defaults, not Karpenter's.
    let (hops, tokens) = match version {
        "v1" => ("1", "required"),
        "v1alpha1" if options.exists() => ("1", "optional"),
        _ => ("2", "required"),
    };
    let defaults = [
        ("httpEndpoint", "enabled"),
        ("httpTokens", tokens),
        ("httpPutResponseHopLimit", hops),
        ("httpProtocolIPv6", "disabled"),
    ];
    settings.extend(
        defaults.map(|(name, default)| {
            Setting::of("Metadata options", name, &options.get(name), default)
        }),
    );
    [settings, tags(spec, version)].concat()
}

fn tags(spec: &Field, version: &str) -> Vec<Setting> {
    let by_version: &[_] = match version {
        "v1" => &[("eks:eks-cluster-name", "CLUSTER")],
        "v1beta1" => &[("karpenter.sh/managed-by", "CLUSTER")],
        _ => &[
            ("Name", "karpenter.sh/provisioner-name/POOL"),
            ("karpenter.sh/provisioner-name", "POOL"),
        ],
    };
    let newer = [
        ("Name", "NODE"),
        ("karpenter.sh/nodepool", "POOL"),
        ("karpenter.sh/nodeclaim", "CLAIM"),
        ("karpenter.k8s.aws/ec2nodeclass", "CLASS"),
    ];
    let added = by_version
        .iter()
        .chain(newer.iter().filter(|_| version != "v1alpha1"))
        .chain(&[("kubernetes.io/cluster/CLUSTER", "owned")]);
    let added = added.filter(|(key, _)| !spec.get("tags").name(key).exists());
    own_tags(spec)
        .into_iter()
        .chain(added.map(|(key, value)| Setting::new("Instance tags", key, *value, true)))
        .collect()
}

pub fn own_tags(spec: &Field) -> Vec<Setting> {
    spec.get("tags")
        .entries()
        .iter()
        .map(|(key, value)| Setting::of("Instance tags", key, value, ""))
        .collect()
}
