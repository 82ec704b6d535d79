//! Tests Typhoon's sample modules, and the lists of its variables at two releases.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::data::{data, read};
use crate::support::{Server, id_of};

#[tokio::test]
#[ignore = "needs test-data"]
async fn every_sample_is_imported_and_exported_unchanged() {
    let server = Server::start(&[]).await;
    let files: Vec<_> = std::fs::read_dir(data("provisioners/typhoon"))
        .unwrap()
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    assert_eq!(files.len(), 8);

    for source in files {
        let template = server
            .post("/templates", json!({"source": source}))
            .await
            .json(201);
        let path = format!("/api/v1/templates/{}/export", id_of(&template));
        assert_eq!(server.page(&path).await.text, source);
    }
}

/// Returns the names of those variables of a module that pass.
fn variable_names(module: &Value, passes: impl Fn(&Value) -> bool) -> BTreeSet<&str> {
    let variables = module["variables"].as_array().unwrap();
    variables
        .iter()
        .filter(|variable| passes(variable))
        .map(|variable| variable["name"].as_str().unwrap())
        .collect()
}

/// Returns the `source` by which Terraform names a module at its release.
fn module_address(module: &Value) -> String {
    let platform = module["platform"].as_str().unwrap();
    let os = module["os"].as_str().unwrap();
    let folder = module["module"].as_str().unwrap().replace("cluster", "");
    let version = module["version"].as_str().unwrap();
    format!("github.com/poseidon/typhoon//{platform}/{os}/kubernetes/{folder}?ref={version}")
}

/// Validates a module that sets these variables, and returns the variables that the errors name.
async fn refused_variables(server: &Server, address: &str, names: &BTreeSet<&str>) -> Vec<String> {
    let lines: String = names
        .iter()
        .map(|name| format!("{name} = var.x\n"))
        .collect();
    let source = format!("module \"m\" {{\nsource = \"{address}\"\n{lines}}}");
    let result = server
        .post("/templates/validate", json!({"source": source}))
        .await
        .json(200);

    let mut refused = Vec::new();
    for error in result["errors"].as_array().unwrap() {
        // A field starts with the module's name and a dot.
        let field = error["field"].as_str().unwrap();
        refused.push(field["m.".len()..].to_owned());
    }
    refused
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn each_module_has_exactly_the_variables_of_its_release() {
    let server = Server::start(&[]).await;
    let modules: Vec<Value> =
        serde_json::from_str(&read("provisioners/typhoon-variables.json")).unwrap();
    let mut all_names = BTreeSet::new();
    for module in &modules {
        all_names.extend(variable_names(module, |_| true));
    }

    for module in &modules {
        let address = module_address(module);

        let required = variable_names(module, |variable| variable["required"] == true);
        let mut missing = refused_variables(&server, &address, &BTreeSet::new()).await;
        missing.sort();
        assert_eq!(missing, Vec::from_iter(required), "{address}");

        let foreign = &all_names - &variable_names(module, |_| true);
        let unknown = refused_variables(&server, &address, &all_names).await;
        assert_eq!(unknown, Vec::from_iter(foreign), "{address}");
    }
}
