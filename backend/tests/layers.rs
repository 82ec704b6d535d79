//! Imports point inward.

use regex::Regex;

use crate::support::sources;

/// Each layer, with the layers and crates that it may not use.
const FORBIDDEN: [(&str, &str); 6] = [
    (
        "domain",
        "collect|store|service|http|cli|axum|sqlx|kube|reqwest|tokio",
    ),
    ("collect", "store|service|cli|axum|sqlx"),
    ("store", "collect|service|http|cli|axum|kube|reqwest"),
    ("service", "http|cli|axum|sqlx|kube"),
    ("http", "collect|store|cli|sqlx|kube|reqwest"),
    ("cli", "sqlx|kube"),
];

#[test]
fn no_layer_uses_one_that_lies_outside_it() {
    let comments = Regex::new(r"(?m)^\s*//.*$").unwrap();
    for (layer, forbidden) in FORBIDDEN {
        // The start of a path, alone or as an entry of `use crate::{...}`.
        let path = Regex::new(&format!(
            r"(?:crate::|[^:.\w])(?:{forbidden})::|crate::(?:{forbidden})\b|(?m)^    (?:{forbidden}),$"
        ))
        .unwrap();
        for (file, source) in sources(layer) {
            let code = comments.replace_all(&source, "");
            assert_eq!(
                path.find(&code).map(|found| found.as_str()),
                None,
                "in {file}"
            );
        }
    }
}
