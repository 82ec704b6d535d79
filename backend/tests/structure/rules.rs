//! The rules that the imports and the folders of the program must follow.

use regex::Regex;

use super::imports::{Imports, LAYERS, is_within};
use crate::support::sources;

/// The features, from the lowest up. In `domain`, each imports only from those before it.
const FEATURES: &[&str] = &[
    "base",
    "kubernetes",
    "prices",
    "costs",
    "allocation",
    "records",
    "history",
    "bills",
    "manifests",
    "scheduling",
    "templates",
    "plans",
    "previews",
    "advisories",
    "observations",
    "state",
    "accounts",
    "nodes",
    "workloads",
    "pools",
    "clusters",
    "findings",
    "overview",
    "search",
    "series",
    "access",
];

/// What one layer may use, and which folders it has besides those of features.
struct Layer {
    name: &'static str,
    lower_layers: &'static [&'static str],
    forbidden_crates: &'static [&'static str],
    own_folders: &'static [&'static str],
}

const RULES: [Layer; LAYERS.len()] = [
    Layer {
        name: "domain",
        lower_layers: &[],
        forbidden_crates: &["axum", "sqlx", "kube", "reqwest", "tokio"],
        own_folders: &[],
    },
    Layer {
        name: "collect",
        lower_layers: &["domain"],
        forbidden_crates: &["axum", "sqlx"],
        own_folders: &["clouds", "demo", "oidc"],
    },
    Layer {
        name: "store",
        lower_layers: &["domain"],
        forbidden_crates: &["axum", "kube", "reqwest"],
        own_folders: &["ingest", "postgres", "runtime"],
    },
    Layer {
        name: "service",
        lower_layers: &["domain", "collect", "store"],
        forbidden_crates: &["axum", "sqlx", "kube"],
        own_folders: &["collector", "demo", "runtime", "shared"],
    },
    Layer {
        name: "http",
        lower_layers: &["domain", "service"],
        forbidden_crates: &["sqlx", "kube", "reqwest"],
        own_folders: &["demo", "grafana", "runtime", "shared"],
    },
    Layer {
        name: "cli",
        lower_layers: &["domain", "collect", "store", "service", "http"],
        forbidden_crates: &["sqlx", "kube"],
        own_folders: &["template"],
    },
];

#[test]
fn a_layer_imports_only_from_the_layers_below_it() {
    let imports = Imports::of_program();
    for layer in RULES {
        for (module, imported) in &imports.0 {
            if !is_within(module, layer.name) {
                continue;
            }
            for other in imported {
                let is_lower = layer
                    .lower_layers
                    .iter()
                    .any(|lower| is_within(other, lower));
                assert!(
                    is_lower || is_within(other, layer.name),
                    "{module} imports {other}"
                );
            }
        }
    }
}

#[test]
fn a_layer_uses_no_crate_that_belongs_to_another() {
    let comments = Regex::new(r"(?m)^\s*//.*$").unwrap();
    for layer in RULES {
        let crates = layer.forbidden_crates.join("|");
        let start_of_path = Regex::new(&format!(r"[^:.\w](?:{crates})::")).unwrap();
        for (file, source) in sources(layer.name) {
            let code = comments.replace_all(&source, "");
            let found = start_of_path.find(&code).map(|found| found.as_str());
            assert_eq!(found, None, "in {file}");
        }
    }
}

#[test]
fn a_feature_has_the_same_name_in_every_layer() {
    for layer in RULES {
        for (file, _) in sources(layer.name) {
            let parts: Vec<&str> = file.split('/').collect();
            if let [_layer, folder, _, ..] = parts.as_slice() {
                let is_known = FEATURES.contains(folder) || layer.own_folders.contains(folder);
                assert!(is_known, "{file} is in the folder of no feature");
            }
        }
    }
}

/// The place of a module of `domain` in the order of features.
fn rank_in_domain(module: &str) -> Option<usize> {
    FEATURES
        .iter()
        .position(|feature| is_within(module, &format!("domain::{feature}")))
}

#[test]
fn in_the_domain_a_feature_imports_only_from_those_before_it() {
    let mut imports_between_features = 0;
    for (module, imported) in &Imports::of_program().0 {
        let Some(rank) = rank_in_domain(module) else {
            continue;
        };
        for other in imported {
            let other_rank = rank_in_domain(other).unwrap();
            assert!(
                other_rank <= rank,
                "{module} imports {other}, which comes later"
            );
            if other_rank < rank {
                imports_between_features += 1;
            }
        }
    }
    assert!(imports_between_features > 100, "the imports were not found");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Imports::of_program().find_circle(), None);
}

#[test]
fn no_file_imports_from_the_module_that_declares_it() {
    for (module, imported) in &Imports::of_program().0 {
        for other in imported {
            assert!(!is_within(module, other), "{module} imports from {other}");
        }
    }
}
