//! The schema, the rules and the form of a class's selectors for subnets, groups and images.
//!
//! A selector is a list of *terms*. It selects what any of its terms selects, and a term selects
//! what matches all of its fields. In the alpha API, a selector is one map of tags instead.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::Findings;
use crate::domain::templates::form::section::{Entry, Section};

pub const SUBNETS: &str = "subnetSelectorTerms";
pub const GROUPS: &str = "securityGroupSelectorTerms";
pub const IMAGES: &str = "amiSelectorTerms";

/// The schema of a list of terms. Each may have an `id`, `tags`, and these other texts.
pub fn schema(id_prefix: &str, other_fields: &[&str]) -> Value {
    let id_pattern = format!("{id_prefix}-[0-9a-z]+");
    let id = matching(&id_pattern, &format!("an id such as {id_prefix}-0123abcd"));
    let mut tags = map(text());
    tags["maxProperties"] = 20.into();

    let mut fields = vec![("id", id), ("tags", tags)];
    for &name in other_fields {
        fields.push((name, text()));
    }
    list(object(fields)).sized(1..=30)
}

pub fn subnets_schema() -> Value {
    schema("subnet", &[])
}

pub fn groups_schema() -> Value {
    schema("sg", &["name"])
}

/// Checks a list of terms. Each of the `exclusive_fields` must be alone in its term.
pub fn check(terms: &Field, exclusive_fields: &[&str], findings: &mut Findings) {
    for term in terms.items() {
        if !term.value.is_object() {
            continue;
        }

        let entries = term.entries();
        if entries.iter().all(|(name, _)| *name == "owner") {
            findings.error(&term, "selects nothing; give it an id, a name or tags");
        }

        for name in exclusive_fields {
            let field = term.name(name);
            if field.exists() && entries.len() > 1 {
                findings.error_at_key(&field, "must be alone in its term");
            }
        }

        for (key, value) in term.get("tags").entries() {
            check_tag(key, &value, findings);
        }
    }
}

/// Checks one tag that a selector looks for.
pub fn check_tag(key: &str, value: &Field, findings: &mut Findings) {
    if key.is_empty() || value.text() == Some("") {
        findings.error(value, "may have neither an empty key nor an empty value");
    }
}

/// Checks the selectors for subnets and for security groups.
pub fn check_network(spec: &Field, findings: &mut Findings) {
    check(&spec.get(SUBNETS), &["id"], findings);
    check(&spec.get(GROUPS), &["id", "name"], findings);
}

pub fn network_sections() -> [Section; 2] {
    let id = Entry::text("Id", "id");
    let name = Entry::text("Name", "name");
    let tags = Entry::pairs("Tags", "tags");
    [
        Section::list("Subnets", "spec.subnetSelectorTerms", &[id, tags]),
        Section::list(
            "Security groups",
            "spec.securityGroupSelectorTerms",
            &[id, name, tags],
        ),
    ]
}

/// The ids of a selector that names nothing but ids, as terms or as an alpha map.
pub fn only_ids(selector: &Field) -> Option<BTreeSet<String>> {
    match selector.entries().as_slice() {
        [("aws-ids" | "aws::ids", ids)] => {
            let ids = ids.text()?.split(',');
            Some(ids.map(|id| id.trim().to_owned()).collect())
        }
        [] if selector.is_set() => {
            let mut ids = BTreeSet::new();
            for term in selector.items() {
                ids.insert(term.get("id").text()?.to_owned());
            }
            Some(ids)
        }
        _ => None,
    }
}
