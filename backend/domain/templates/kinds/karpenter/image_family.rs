//! The image family of an EC2 class, which decides its default disks and the format of `userData`.

use crate::domain::manifests::field::Field;

/// The families that an alias can name.
const WITH_ALIAS: [&str; 6] = [
    "AL2",
    "AL2023",
    "Bottlerocket",
    "Windows2019",
    "Windows2022",
    "Windows2025",
];
const DEFAULT: &str = "AL2";

/// The family that an alias such as `al2023@latest` names.
pub fn of_alias(alias: &str) -> Option<&'static str> {
    let name = alias.split('@').next()?;
    WITH_ALIAS
        .into_iter()
        .find(|family| family.to_lowercase() == name)
}

/// The family that a class names, or else that of its alias, or else the default.
pub fn of_spec<'a>(spec: &Field<'a>) -> &'a str {
    if let Some(family) = spec.get("amiFamily").text() {
        return family;
    }

    for term in spec.get("amiSelectorTerms").items() {
        if let Some(family) = term.get("alias").text().and_then(of_alias) {
            return family;
        }
    }
    DEFAULT
}
