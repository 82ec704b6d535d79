//! Converts an AWSNodeTemplate to an EC2NodeClass of v1beta1, and such a class to v1.

use serde_json::{Value, json};

use crate::domain::manifests::field::{Field, FieldPath, Step};
use crate::domain::templates::conversion::draft::Draft;
use crate::domain::templates::conversion::options::Supplied;
use crate::domain::templates::conversion::selectors;
use crate::domain::templates::kinds::karpenter::{disks, tags};
use crate::domain::templates::placeholder;

const FAMILY: &str = "spec.amiFamily";
const IMAGES: &str = "spec.amiSelectorTerms";
const MAPPINGS: &str = "spec.blockDeviceMappings";
const PROFILE: &str = "spec.instanceProfile";

/// The fields of an AWSNodeTemplate's `spec` that v1beta1 has in some form.
const CONVERTIBLE_FIELDS: [&str; 11] = [
    "amiFamily",
    "amiSelector",
    "blockDeviceMappings",
    "context",
    "detailedMonitoring",
    "instanceProfile",
    "metadataOptions",
    "securityGroupSelector",
    "subnetSelector",
    "tags",
    "userData",
];

pub fn to_beta(class: &mut Draft, supplied: Supplied) {
    class.set("apiVersion", "karpenter.k8s.aws/v1beta1");
    class.set("kind", "EC2NodeClass");

    if class.take("spec.launchTemplate").is_some() {
        let message =
            "has no equivalent. Supply its image, security groups, disks and user data as fields";
        class.refuse("spec.launchTemplate", message);
    }
    drop_inconvertible_fields(class);
    selectors::to_terms(class);

    if class.get(FAMILY).is_null() {
        class.set(FAMILY, "AL2");
        class.note(FAMILY, "set to AL2, which was the default");
    }
    if class.get(PROFILE).is_null() {
        set_role(class, supplied);
    }
    // An alpha block that was there at all got EC2's defaults, and not Karpenter's.
    if !class.get("spec.metadataOptions").is_null() {
        keep_metadata_option(class, "httpTokens", "optional".into());
        keep_metadata_option(class, "httpPutResponseHopLimit", 1.into());
    }
    round_disk_sizes(class);
    drop_restricted_tags(class, "v1beta1");
}

fn drop_inconvertible_fields(class: &mut Draft) {
    let Some(Value::Object(spec)) = class.get_mut("spec") else {
        return;
    };

    let mut dropped: Vec<_> = spec.keys().cloned().collect();
    dropped.retain(|name| !CONVERTIBLE_FIELDS.contains(&name.as_str()));
    for name in &dropped {
        spec.remove(name);
    }
    for name in dropped {
        class.note(
            &format!("spec.{name}"),
            "has no equivalent, and is left out",
        );
    }
}

/// The alpha releases had a default instance profile in their own settings.
fn set_role(class: &mut Draft, supplied: Supplied) {
    let Some(role) = supplied.role else {
        class.refuse(
            PROFILE,
            "has no default any more. Supply the nodes' IAM role (--role)",
        );
        return;
    };
    class.set("spec.role", role);
    class.note(
        PROFILE,
        format!("has no default any more; spec.role is set to {role}"),
    );
}

/// Writes out a metadata option's old default, since the newer CRD has another.
pub fn keep_metadata_option(class: &mut Draft, name: &str, old_default: Value) {
    let field = format!("spec.metadataOptions.{name}");
    if class.get(&field).is_null() {
        let message =
            format!("set to {old_default}, which is what nodes got; the default is now another");
        class.note(&field, message);
        class.set(&field, old_default);
    }
}

/// The newer CRDs take only whole numbers of Gi, G, Ti or T.
fn round_disk_sizes(class: &mut Draft) {
    let original = class.manifest.clone();
    for mapping in Field::root(&original).get(MAPPINGS).items() {
        let size = mapping.get("ebs.volumeSize");
        let written = size.shown();
        if !is_whole_size(&written)
            && let Some(gib) = disks::gib(&size)
        {
            size.path
                .set(&mut class.manifest, Some(format!("{gib}Gi").into()));
            let message = format!("has {written} written as {gib}Gi, the size that was launched");
            class.note(MAPPINGS, message);
        }
    }
}

fn is_whole_size(size: &str) -> bool {
    let number = ["Gi", "G", "Ti", "T"]
        .iter()
        .find_map(|unit| size.strip_suffix(unit));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn drop_restricted_tags(class: &mut Draft, version: &str) {
    let Value::Object(written) = class.get("spec.tags").clone() else {
        return;
    };

    for key in written.keys() {
        if tags::is_restricted(key, version) {
            let path = FieldPath::of("spec.tags").then(Step::Key(key.clone()));
            path.set(&mut class.manifest, None);
            class.note(
                "spec.tags",
                format!("loses {key}, which Karpenter now sets itself"),
            );
        }
    }
}

pub fn to_v1(class: &mut Draft, supplied: Supplied) {
    class.set("apiVersion", "karpenter.k8s.aws/v1");
    let family = class.get(FAMILY).as_str().unwrap_or_default().to_owned();

    // In v1 a class must select its images. Before, its family could do that.
    match class.take(IMAGES) {
        Some(terms) => class.set(IMAGES, terms),
        None if family == "Ubuntu" => select_ubuntu_image(class, supplied),
        None => select_by_alias(class, &family),
    }

    if family == "Ubuntu" {
        class.set(FAMILY, "AL2");
        class.note(
            FAMILY,
            "is now AL2, which boots an Ubuntu image in the same way",
        );
        keep_ubuntu_root_disk(class);
    }
    if family == "Custom" {
        let message =
            "must now register the node with the taint karpenter.sh/unregistered:NoExecute";
        class.note("spec.userData", message);
    }
    keep_metadata_option(class, "httpPutResponseHopLimit", 2.into());
    drop_restricted_tags(class, "v1");
}

fn select_ubuntu_image(class: &mut Draft, supplied: Supplied) {
    let Some(ami) = supplied.ami else {
        let message = "Ubuntu is gone from v1, and no image is found for it. Supply an AMI";
        class.refuse(FAMILY, message);
        return;
    };
    class.set(IMAGES, json!([{"id": ami}]));
    class.note(
        FAMILY,
        format!("no longer finds an Ubuntu image; {ami} is selected"),
    );
}

fn select_by_alias(class: &mut Draft, family: &str) {
    if placeholder::is_unfilled(class.get(FAMILY)) {
        let message = format!("is {family}, and the image's alias depends on it. Supply its value");
        class.refuse(FAMILY, message);
        return;
    }

    let alias = format!("{}@latest", family.to_lowercase());
    class.take(FAMILY);
    class.set(IMAGES, json!([{"alias": alias}]));
    let message = format!(
        "became the alias {alias}. \
         As before, a new image replaces the nodes; pin a version to stop that"
    );
    class.note(FAMILY, message);
}

/// Ubuntu boots from `/dev/sda1`, which the family AL2 neither provides nor looks for.
fn keep_ubuntu_root_disk(class: &mut Draft) {
    let Some(mappings) = class
        .get_mut(MAPPINGS)
        .and_then(Value::as_array_mut)
        .filter(|mappings| !mappings.is_empty())
    else {
        let mut defaults = disks::default_mappings("Ubuntu");
        defaults[0]["rootVolume"] = true.into();
        class.set(MAPPINGS, defaults);
        class.note(MAPPINGS, "set to the disk that Ubuntu got by default");
        return;
    };

    if mappings.iter().any(|mapping| mapping["rootVolume"] == true) {
        return;
    }
    if let Some(root) = mappings
        .iter_mut()
        .find(|mapping| mapping["deviceName"] == "/dev/sda1")
    {
        root["rootVolume"] = true.into();
        class.note(
            MAPPINGS,
            "marks /dev/sda1 as the root volume, since AL2 looks for another",
        );
    }
}
