//! What an EC2 instance gets from a class of any generation: an image, disks, metadata options and
//! tags. This file puts those together for the form and for the effective values.

use crate::domain::manifests::field::Field;
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kinds::karpenter::{disks, image_family, tags};
use crate::domain::templates::setting::{Setting, SettingGroup};

/// The values of a metadata option that is on or off.
pub const SWITCH: &[&str] = &["enabled", "disabled"];
/// The values of the metadata option `httpTokens`.
pub const TOKENS: &[&str] = &["required", "optional"];

pub fn sections() -> [Section; 3] {
    let options = [
        Entry::choice("Endpoint", "httpEndpoint", SWITCH),
        Entry::choice("Tokens", "httpTokens", TOKENS),
        Entry::number("Hop limit", "httpPutResponseHopLimit"),
        Entry::choice("IPv6", "httpProtocolIPv6", SWITCH),
    ];
    [
        disks::section(),
        Section::fields("Metadata options", "spec.metadataOptions", &options),
        tags::section(),
    ]
}

pub fn settings(spec: &Field, version: &str) -> Vec<Setting> {
    let image = SettingGroup("Image");
    let launch_template = spec.get("launchTemplate");

    let mut settings = Vec::new();
    if launch_template.exists() {
        // A user's own launch template decides all but the tags.
        settings.push(image.written("Launch template", launch_template.shown()));
    } else {
        settings.push(image.field_or(
            "Family",
            &spec.get("amiFamily"),
            image_family::of_spec(spec),
        ));
        settings.extend(disks::settings(spec));
        settings.extend(metadata_settings(&spec.get("metadataOptions"), version));
    }
    settings.extend(tags::ec2_settings(spec, version));
    settings
}

fn metadata_settings(options: &Field, version: &str) -> [Setting; 4] {
    // An alpha block that is there at all gets EC2's defaults, and not Karpenter's.
    let gets_ec2_defaults = version == "v1alpha1" && options.exists();
    let tokens = if gets_ec2_defaults {
        "optional"
    } else {
        "required"
    };
    let hop_limit = if gets_ec2_defaults || version == "v1" {
        "1"
    } else {
        "2"
    };

    let group = SettingGroup("Metadata options");
    [
        group.key_or(options, "httpEndpoint", "enabled"),
        group.key_or(options, "httpTokens", tokens),
        group.key_or(options, "httpPutResponseHopLimit", hop_limit),
        group.key_or(options, "httpProtocolIPv6", "disabled"),
    ]
}
