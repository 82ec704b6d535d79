//! Selector terms for subnets, security groups and images. Terms are alternatives; a term's fields must all hold.

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::check::Findings;
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;

pub const SUBNETS: &str = "subnetSelectorTerms";
pub const GROUPS: &str = "securityGroupSelectorTerms";
pub const IMAGES: &str = "amiSelectorTerms";

/// A list of terms whose ids start with `prefix`, and which may have these other fields.
pub fn schema(prefix: &str, others: &[&str]) -> Value {
    let id = matching(
        &format!("{prefix}-[0-9a-z]+"),
        &format!("an id such as {prefix}-0123abcd"),
    );
    let mut tags = map(text());
    tags["maxProperties"] = 20.into();
    list(object(
        others
            .iter()
            .map(|name| (*name, text()))
            .chain([("id", id), ("tags", tags)]),
    ))
    .sized(1..=30)
}

/// `alone` are the fields that may not share their term.
pub fn check(terms: &Field, alone: &[&str], findings: &mut Findings) {
    for term in terms.items().iter().filter(|term| term.value.is_object()) {
        let entries = term.entries();
        findings.require(
            entries.iter().any(|(name, _)| *name != "owner"),
            term,
            "selects nothing; give it an id, a name or tags",
        );
        for name in alone
            .iter()
            .filter(|name| entries.len() > 1 && term.name(name).exists())
        {
            findings.reject(&term.name(name), "must be alone in its term");
        }
        for (key, value) in term.get("tags").entries() {
            findings.require(
                !key.is_empty() && value.text() != Some(""),
                &value,
                "may have neither an empty key nor an empty value",
            );
        }
    }
}

pub fn check_network(spec: &Field, findings: &mut Findings) {
    check(&spec.get(SUBNETS), &["id"], findings);
    check(&spec.get(GROUPS), &["id", "name"], findings);
}

pub fn network_sections() -> [Section; 2] {
    let (id, tags) = (
        ("Id", "id", Control::Text),
        ("Tags", "tags", Control::Pairs),
    );
    [
        Section::list("Subnets", "spec.subnetSelectorTerms", &[id, tags]),
        Section::list(
            "Security groups",
            "spec.securityGroupSelectorTerms",
            &[id, ("Name", "name", Control::Text), tags],
        ),
    ]
}

/// The ids of a selector that names nothing but ids, as terms or as an alpha map.
pub fn only_ids(selector: &Field) -> Option<Vec<String>> {
    match selector.entries().as_slice() {
        [("aws-ids" | "aws::ids", ids)] => Some(
            ids.text()?
                .split(',')
                .map(|id| id.trim().to_owned())
                .collect(),
        ),
        [] if selector.is_set() => selector
            .items()
            .iter()
            .map(|term| term.get("id").text().map(str::to_owned))
            .collect(),
        _ => None,
    }
}
