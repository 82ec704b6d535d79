//! The EBS volumes that an EC2 class of any generation gives its nodes.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde_json::{Value, json};

use crate::domain::kubernetes::disk::Disk;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kinds::karpenter::image_family;
use crate::domain::templates::setting::{Setting, SettingGroup};

pub const VOLUME_TYPES: &[&str] = &["gp3", "gp2", "io1", "io2", "st1", "sc1", "standard"];
/// The largest volume that Karpenter accepts is 64T.
pub const MOST_BYTES: i64 = 64_000_000_000_000;
const BYTES_PER_GIB: i64 = 1 << 30;
/// What EC2 chooses for a mapping without a type.
const EC2_DEFAULT_TYPE: &str = "gp2";

/// A size in whole GiB, rounded up as Karpenter does.
pub fn gib(size: &Field) -> Option<i64> {
    let exact = size.quantity()? / Decimal::from(BYTES_PER_GIB);
    exact.ceil().to_i64()
}

/// The `blockDeviceMappings` that a class of an image family gets if it has none.
pub fn default_mappings(family: &str) -> Value {
    let mappings = match family {
        "Custom" => Vec::new(),
        "Bottlerocket" => {
            vec![
                default_mapping("/dev/xvda", "4Gi"),
                default_mapping("/dev/xvdb", "20Gi"),
            ]
        }
        "Ubuntu" => vec![default_mapping("/dev/sda1", "20Gi")],
        _ if family.starts_with("Windows") => vec![default_mapping("/dev/sda1", "50Gi")],
        _ => vec![default_mapping("/dev/xvda", "20Gi")],
    };
    mappings.into()
}

fn default_mapping(device: &str, size: &str) -> Value {
    json!({
        "deviceName": device,
        "ebs": {
            "volumeSize": size,
            "volumeType": "gp3",
            "encrypted": true,
        },
    })
}

/// The mappings that a class has, or else those of its image family.
fn effective_mappings(spec: &Field) -> Value {
    let written = spec.get("blockDeviceMappings");
    if written.is_set() {
        written.value.clone()
    } else {
        default_mappings(image_family::of_spec(spec))
    }
}

/// The volumes of each node of a class. Those of a user's own launch template are not known.
pub fn of_class(manifest: &Value) -> Vec<Disk> {
    let spec = Field::root(&manifest["spec"]);
    if spec.get("launchTemplate").exists() {
        return Vec::new();
    }

    let mappings = effective_mappings(&spec);
    Field::root(&mappings)
        .items()
        .iter()
        .map(disk_of_mapping)
        .collect()
}

fn disk_of_mapping(mapping: &Field) -> Disk {
    let ebs = mapping.get("ebs");
    Disk {
        device: mapping.get("deviceName").shown(),
        volume_type: ebs
            .get("volumeType")
            .text()
            .unwrap_or(EC2_DEFAULT_TYPE)
            .to_owned(),
        gib: gib(&ebs.get("volumeSize")),
        iops: ebs.get("iops").int().unwrap_or(0),
        throughput: ebs.get("throughput").int().unwrap_or(0),
    }
}

/// The schemas of the fields of a mapping's `ebs` that are alike in every generation.
pub fn shared_ebs_fields() -> Vec<(&'static str, Value)> {
    vec![
        ("deleteOnTermination", flag()),
        ("encrypted", flag()),
        ("iops", whole()),
        ("kmsKeyID", text()),
        ("snapshotID", text()),
        ("throughput", whole()),
    ]
}

pub fn section() -> Section {
    let entries = [
        Entry::text("Device", "deviceName"),
        Entry::text("Size", "ebs.volumeSize"),
        Entry::choice("Type", "ebs.volumeType", VOLUME_TYPES),
        Entry::number("IOPS", "ebs.iops"),
        Entry::number("MiB/s", "ebs.throughput"),
        Entry::flag("Encrypted", "ebs.encrypted"),
    ];
    Section::list("Disks", "spec.blockDeviceMappings", &entries)
}

pub fn settings(spec: &Field) -> Vec<Setting> {
    let are_defaults = !spec.get("blockDeviceMappings").is_set();
    let mappings = effective_mappings(spec);

    let mut settings = Vec::new();
    for mapping in Field::root(&mappings).items() {
        let device = mapping.get("deviceName").shown();
        let mut setting = SettingGroup("Disks").written(&device, describe(&mapping.get("ebs")));
        setting.default = are_defaults;
        settings.push(setting);
    }
    settings
}

/// Describes a volume, as in `20Gi, gp3, 3000 IOPS, encrypted`.
fn describe(ebs: &Field) -> String {
    let units = [
        ("volumeSize", ""),
        ("volumeType", ""),
        ("iops", " IOPS"),
        ("throughput", " MiB/s"),
    ];

    let mut description = String::new();
    for (name, unit) in units {
        let field = ebs.get(name);
        if field.exists() {
            description += &format!("{}{unit}, ", field.shown());
        }
    }

    if ebs.value["encrypted"] == true {
        description + "encrypted"
    } else {
        description + "encrypted only if the account says so"
    }
}
