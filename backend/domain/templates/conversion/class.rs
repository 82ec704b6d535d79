//! AWSNodeTemplate to EC2NodeClass, and EC2NodeClass to v1.

use serde_json::{Map, Value, json};

use crate::domain::manifests::field::{Field, FieldPath, Step};
use crate::domain::templates::conversion::Work;
use crate::domain::templates::conversion::options::Supplied;
use crate::domain::templates::kinds::karpenter::{advice, machine, selectors};
use crate::domain::templates::placeholder;

const MOST_TERMS: usize = 30;
const ALPHA_FIELDS: &str = "amiFamily amiSelector blockDeviceMappings context detailedMonitoring instanceProfile \
    metadataOptions securityGroupSelector subnetSelector tags userData";

pub fn to_beta<'a>(mut work: Work<'a>, supplied: Supplied) -> Work<'a> {
    work.set("apiVersion", "karpenter.k8s.aws/v1beta1");
    work.set("kind", "EC2NodeClass");
    if work.take("spec.launchTemplate").is_some() {
        work.refuse(
            "spec.launchTemplate",
            "has no equivalent. Supply its image, security groups, disks and user data as fields",
        );
    }
    work.keep_only(ALPHA_FIELDS);
    for (old, new) in [
        ("subnetSelector", selectors::SUBNETS),
        ("securityGroupSelector", selectors::GROUPS),
        ("amiSelector", selectors::IMAGES),
    ] {
        let field = format!("spec.{old}");
        if let Some(Value::Object(selector)) = work.take(&field) {
            let terms = terms(&mut work, &field, &selector);
            work.set(&format!("spec.{new}"), terms);
            work.note(&field, format!("became spec.{new}"));
        }
    }
    if work.get("spec.amiFamily").is_null() {
        work.set("spec.amiFamily", "AL2");
        work.note("spec.amiFamily", "set to AL2, which was the default");
    }
    if work.get("spec.instanceProfile").is_null() {
        match supplied.role {
            Some(role) => {
                work.set("spec.role", role);
                work.note(
                    "spec.instanceProfile",
                    format!("has no default any more; spec.role is set to {role}"),
                );
            }
            None => work.refuse(
                "spec.instanceProfile",
                "has no default any more. Supply the nodes' IAM role (--role)",
            ),
        }
    }
    if !work.get("spec.metadataOptions").is_null() {
        keep_option(&mut work, "httpTokens", "optional".into());
        keep_option(&mut work, "httpPutResponseHopLimit", 1.into());
    }
    round_sizes(&mut work);
    drop_restricted_tags(&mut work, "v1beta1");
    work
}

fn terms(work: &mut Work, field: &str, selector: &Map<String, Value>) -> Vec<Value> {
    let split = |value: &Value| {
        value
            .as_str()
            .unwrap_or_default()
            .split(',')
            .map(|part| Value::from(part.trim()))
            .collect::<Vec<_>>()
    };
    if let Some(ids) = selector.get("aws-ids").or(selector.get("aws::ids")) {
        if selector.len() > 1 {
            work.note(
                field,
                "keeps only its ids, which must now stand alone; check that its other keys did not rule some out",
            );
        }
        if placeholder::is_unfilled(ids) {
            work.note(field, "has a placeholder, which must now stand for one id. Add a term for each further id");
        }
        return split(ids).into_iter().map(|id| json!({"id": id})).collect();
    }
    let is_image = field.ends_with("amiSelector");
    let mut terms = vec![json!({})];
    for (key, value) in selector {
        // In an image's name or tag, a comma was never a separator.
        let values = if is_image && key != "aws::owners" {
            vec![value.clone()]
        } else {
            split(value)
        };
        let with = |value: &Value, mut term: Value| {
            match key.as_str() {
                "aws::name" if is_image => term["name"] = value.clone(),
                "aws::owners" if is_image => term["owner"] = value.clone(),
                _ => term["tags"][key] = value.clone(),
            }
            term
        };
        if values.len() * terms.len() > MOST_TERMS {
            work.refuse(
                field,
                format!("would need more than {MOST_TERMS} terms. Supply ids, or one tag that covers them"),
            );
            return Vec::new();
        }
        terms = values
            .iter()
            .flat_map(|value| terms.iter().map(|term| with(value, term.clone())))
            .collect();
    }
    if is_image && terms.iter().any(|term| term["tags"].is_object()) {
        work.note(field, "selects by tag. Tags on an image no longer act as requirements; put those in the NodePool");
    }
    if is_image && !selector.contains_key("aws::owners") && !selector.contains_key("aws::name") {
        work.note(
            field,
            "gains the owners self and amazon, which were the default",
        );
        let owned = |term: &Value| {
            ["self", "amazon"].map(|owner| json!({"tags": term["tags"], "owner": owner}))
        };
        return terms.iter().flat_map(owned).collect();
    }
    terms
}

/// Writes what was the default, since the newer CRD has another.
pub fn keep_option(work: &mut Work, name: &str, value: Value) {
    let field = format!("spec.metadataOptions.{name}");
    if work.get(&field).is_null() {
        work.note(
            &field,
            format!("set to {value}, which is what nodes got; the default is now another"),
        );
        work.set(&field, value);
    }
}

fn round_sizes(work: &mut Work) {
    let mappings = work.get("spec.blockDeviceMappings").clone();
    for (index, mapping) in Field::root(&mappings).items().iter().enumerate() {
        let (size, written) = (
            mapping.get("ebs.volumeSize"),
            mapping.get("ebs.volumeSize").shown(),
        );
        let is_whole = ["Gi", "G", "Ti", "T"].iter().any(|unit| {
            written
                .strip_suffix(unit)
                .is_some_and(|number| number.parse::<u32>().is_ok())
        });
        if let Some(gib) = advice::gib(&size).filter(|_| !is_whole) {
            work.manifest["spec"]["blockDeviceMappings"][index]["ebs"]["volumeSize"] =
                format!("{gib}Gi").into();
            work.note(
                "spec.blockDeviceMappings",
                format!("has {written} written as {gib}Gi, the size that was launched"),
            );
        }
    }
}

fn drop_restricted_tags(work: &mut Work, version: &str) {
    let Value::Object(tags) = work.get("spec.tags").clone() else {
        return;
    };
    for key in tags
        .keys()
        .filter(|key| machine::is_restricted_tag(key, version))
    {
        FieldPath::of("spec.tags")
            .then(Step::Key(key.clone()))
            .set(&mut work.manifest, None);
        work.note(
            "spec.tags",
            format!("loses {key}, which Karpenter now sets itself"),
        );
    }
}

pub fn to_v1(work: &mut Work, supplied: Supplied) {
    const TERMS: &str = "spec.amiSelectorTerms";
    work.set("apiVersion", "karpenter.k8s.aws/v1");
    let family = work
        .get("spec.amiFamily")
        .as_str()
        .unwrap_or_default()
        .to_owned();
    match (family.as_str(), work.take(TERMS), supplied.ami) {
        (_, Some(terms), _) => work.set(TERMS, terms),
        ("Ubuntu", None, Some(ami)) => {
            work.set(TERMS, json!([{"id": ami}]));
            work.note(
                "spec.amiFamily",
                format!("no longer finds an Ubuntu image; {ami} is selected"),
            );
        }
        ("Ubuntu", None, None) => work.refuse(
            "spec.amiFamily",
            "Ubuntu is gone from v1, and no image is found for it. Supply an AMI",
        ),
        (_, None, _) if placeholder::is_unfilled(work.get("spec.amiFamily")) => work.refuse(
            "spec.amiFamily",
            format!("is {family}, and the image's alias depends on it. Supply its value"),
        ),
        (_, None, _) => {
            let alias = format!("{}@latest", family.to_lowercase());
            work.take("spec.amiFamily");
            work.set(TERMS, json!([{"alias": alias}]));
            work.note(
                "spec.amiFamily",
                format!(
                    "became the alias {alias}. As before, a new image replaces the nodes; pin a version to stop that"
                ),
            );
        }
    }
    if family == "Ubuntu" {
        work.set("spec.amiFamily", "AL2");
        work.note(
            "spec.amiFamily",
            "is now AL2, which boots an Ubuntu image in the same way",
        );
        if work
            .get("spec.blockDeviceMappings")
            .as_array()
            .is_none_or(Vec::is_empty)
        {
            let mut mappings = machine::default_mappings("Ubuntu");
            mappings[0]["rootVolume"] = true.into();
            work.set("spec.blockDeviceMappings", mappings);
            work.note(
                "spec.blockDeviceMappings",
                "set to the disk that Ubuntu got by default",
            );
        }
        let mappings = work
            .get("spec.blockDeviceMappings")
            .as_array()
            .cloned()
            .unwrap_or_default();
        let root = mappings
            .iter()
            .position(|mapping| mapping["deviceName"] == "/dev/sda1");
        if let Some(root) =
            root.filter(|_| mappings.iter().all(|mapping| mapping["rootVolume"] != true))
        {
            work.manifest["spec"]["blockDeviceMappings"][root]["rootVolume"] = true.into();
            work.note(
                "spec.blockDeviceMappings",
                "marks /dev/sda1 as the root volume, since AL2 looks for another",
            );
        }
    }
    if family == "Custom" {
        work.note(
            "spec.userData",
            "must now register the node with the taint karpenter.sh/unregistered:NoExecute",
        );
    }
    keep_option(work, "httpPutResponseHopLimit", 2.into());
    drop_restricted_tags(work, "v1");
}
